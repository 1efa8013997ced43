"""Transforms that hold others."""

from collections.abc import Sequence
from typing import Any

from stoker._frontends.albumentations.base import BasicTransform
from stoker._frontends.albumentations.randomness import RandomSource
from stoker._frontends.albumentations.sample import Sample


class Compose:
    def __init__(self, transforms: Sequence[BasicTransform], seed: int | None = None) -> None:
        self.transforms, self._random = transforms, RandomSource(seed)
        self._family = " ".join(type(transform).__name__ for transform in transforms)

    def _run(self, sample: Sample, force: bool = False) -> None:
        for transform in self.transforms:
            transform._run(sample)

    def __call__(self, *args: Any, force_apply: bool = False, **data: Any) -> dict[str, Any]:
        sample = Sample(data, {}, self._random.begin_call(), self._family)
        self._run(sample, force_apply)
        return sample.finish()
