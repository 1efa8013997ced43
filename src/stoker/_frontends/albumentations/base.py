"""The base classes of transforms.

A transform of stoker's draws in `_draw`, with plain Python, and changes each target in an `_apply` method. For pixels,
that only notes steps on a `LazyArray`. The public methods of the same names are built on these.
"""

import random
from collections.abc import Mapping
from typing import Any

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.arguments import to_float
from stoker._frontends.albumentations.construction import wrap_constructor
from stoker._frontends.albumentations.randomness import RandomSource
from stoker._frontends.albumentations.sample import Sample
from stoker._lazy.arrays.array import LazyArray

# With Albumentations' keys, "shape" among them. A large array may be a `LazyArray`, until the user looks.
Params = dict[str, Any]
Data = Mapping[str, Any]


class BasicTransform:
    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "__init__" in vars(cls) and cls.__module__.startswith("stoker."):
            cls.__init__ = wrap_constructor(cls, cls.__init__)  # type: ignore[method-assign]

    def __init__(self, p: float = 0.5) -> None:
        self.p = to_float("p", p, 0, 1)
        self.processors: dict[str, Any] = {}
        self._params: Params = {}
        self._additional_targets: dict[str, str] = {}
        self._random = RandomSource()

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        """`shape` is the image's. In `data`, pixels are real or lazy, and looking at them ends a program."""
        return {}

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        raise NotImplementedError

    def _change(self, sample: Sample, params: Params) -> None:
        raise NotImplementedError

    def _run(self, sample: Sample, force: bool = False) -> None:
        if self.p <= 0 or not (force or self.p >= 1 or sample.rng.random() < self.p):
            self._params = {}
            return
        params = self._params = self._draw(sample.rng, shape := sample.shape, sample.data)
        params["shape"] = shape
        self._change(sample, params)

    @property
    def params(self) -> Params:
        """What the latest call drew."""
        settings = {name: getattr(self, name) for name in ("interpolation", "fill", "fill_mask") if hasattr(self, name)}
        return (settings if self._params else {}) | {name: _to_real(value) for name, value in self._params.items()}

    def get_processor(self, key: str) -> Any:
        return self.processors.get(key)

    def apply_with_params(self, params: Params, *args: Any, **kwargs: Any) -> dict[str, Any]:
        sample = Sample(kwargs, self._additional_targets, self._random.begin_call(), None)
        self._change(sample, params)
        return sample.finish()

    def __call__(self, *args: Any, force_apply: bool = False, **kwargs: Any) -> dict[str, Any]:
        sample = Sample(kwargs, self._additional_targets, self._random.begin_call(), None)
        self._run(sample, force_apply)
        return sample.finish()


def _to_real(value: Any) -> Any:
    return value.compute() if isinstance(value, LazyArray) else value


class ImageOnlyTransform(BasicTransform):
    def _change(self, sample: Sample, params: Params) -> None:
        data = sample.data
        for key, kind in sample.targets.items():
            if kind == "image":
                data[key] = self._apply(data[key], params)


class DualTransform(BasicTransform):
    def _apply_to_mask(self, mask: LazyArray, params: Params) -> LazyArray:
        return self._apply(mask, params)

    def _apply_to_bboxes(self, bboxes: Array, params: Params) -> Array:
        """Rows of x_min, y_min, x_max and y_max as shares of the sides, and then other columns. There is at least one."""
        raise NotImplementedError

    def _apply_to_keypoints(self, keypoints: Array, params: Params) -> Array:
        """Rows of x, y, z, the angle in radians and the scale, and then other columns. There is at least one."""
        raise NotImplementedError

    def _change(self, sample: Sample, params: Params) -> None:
        data = sample.data
        for key, kind in sample.targets.items():
            if kind == "image":
                data[key] = self._apply(data[key], params)
            elif kind == "mask":
                data[key] = self._apply_to_mask(data[key], params)
            elif len(rows := data[key]):
                data[key] = (self._apply_to_bboxes if kind == "bboxes" else self._apply_to_keypoints)(rows, params)
