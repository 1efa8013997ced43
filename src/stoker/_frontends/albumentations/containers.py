"""The containers that choose which of their transforms run."""

import random
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from stoker._core.callers import warn_user
from stoker._frontends.albumentations.arguments import to_bool, to_int
from stoker._frontends.albumentations.base_compose import BaseCompose
from stoker._frontends.albumentations.running import run_part
from stoker._frontends.albumentations.sample import Sample


class Sequential(BaseCompose):
    """Applies all of its transforms in order, each by its own `p`. It groups them inside a `Compose`."""

    def __init__(self, transforms: Sequence[Any], p: float = 0.5) -> None:
        super().__init__(transforms, p)

    def _choose(self, rng: random.Random, force: bool) -> Iterable[Any]:
        return self.transforms if force or rng.random() < self.p else ()


def weigh(transforms: Sequence[Any]) -> list[float]:
    """The parts' `p`, scaled to a sum of 1. One with 1.x's `always_apply` counts with the `p` that it was given."""
    weights = [
        getattr(part, "p", 1.0) if getattr(part, "_weight", None) is None else part._weight for part in transforms
    ]
    if weights and not (total := sum(weights)) > 0:
        raise ValueError("at least one of transforms must have a p above 0")
    return [weight / total for weight in weights]


class OneOf(BaseCompose):
    """Applies one of its transforms, which is chosen in proportion to their `p`."""

    _forces_parts = True

    def __init__(self, transforms: Sequence[Any], p: float = 0.5) -> None:
        super().__init__(transforms, p)
        self.transforms_ps = weigh(self.transforms)

    def _choose(self, rng: random.Random, force: bool) -> Iterable[Any]:
        if not (force or rng.random() < self.p):
            return ()
        left, weights = rng.random(), self.transforms_ps
        if len(weights) != len(self.transforms):
            weights = weigh(self.transforms)
        for at, weight in enumerate(weights):
            if (left := left - weight) < 0:
                return (self.transforms[at],)
        return self.transforms[-1:]


class OneOrOther(BaseCompose):
    """Applies `first` with probability `p`, and otherwise `second`. They may also be given as `transforms`."""

    _forces_parts = True

    def __init__(
        self, first: Any = None, second: Any = None, transforms: Sequence[Any] | None = None, p: float = 0.5
    ) -> None:
        if transforms is None and (first is None or second is None):
            raise ValueError("it needs both first and second, or transforms")
        super().__init__([first, second] if transforms is None else transforms, p)
        if len(self) != 2:
            warn_user(f"OneOrOther chooses the first or the last of its transforms, and has {len(self)} instead of 2")

    def _choose(self, rng: random.Random, force: bool) -> Iterable[Any]:
        return self.transforms[:1] if rng.random() < self.p else self.transforms[-1:]


class SomeOf(BaseCompose):
    """Chooses `n` of its transforms with equal chances, and applies them in their order, each by its own `p`.

    Args:
        replace: Whether one may be chosen several times.
    """

    def __init__(self, transforms: Sequence[Any], n: int = 1, replace: bool = False, p: float = 1) -> None:
        super().__init__(transforms, p)
        self.n, self.replace = to_int("n", n, 0), to_bool("replace", replace)
        if not replace and self.n > len(self):
            warn_user(f"n is {n}, but there are only {len(self)} transforms, so all are chosen")
            self.n = len(self)

    def _draw_places(self, rng: random.Random) -> list[int]:
        places = range(len(self))
        return rng.choices(places, k=self.n) if self.replace and places else rng.sample(places, min(self.n, len(self)))

    def _choose(self, rng: random.Random, force: bool) -> Iterable[Any]:
        return [self.transforms[at] for at in sorted(self._draw_places(rng))] if rng.random() < self.p else ()

    def _describe_arguments(self) -> dict[str, Any]:
        return {"n": self.n, "replace": self.replace}


class RandomOrder(SomeOf):
    """Like `SomeOf`, but applies the `n` transforms in a random order."""

    def _choose(self, rng: random.Random, force: bool) -> Iterable[Any]:
        return [self.transforms[at] for at in self._draw_places(rng)] if rng.random() < self.p else ()


class SelectiveChannelTransform(BaseCompose):
    """Applies its transforms to some `channels` of `image`. They must keep the size and the number of channels."""

    def __init__(self, transforms: Sequence[Any], channels: Sequence[int] = (0, 1, 2), p: float = 1.0) -> None:
        super().__init__(transforms, p)
        self.channels = channels

    def _run(self, sample: Sample, force: bool = False) -> None:
        if not (self.replay_mode or force or sample.rng.random() < self.p):
            return
        shape, channels = sample.shape, [to_int("channels", channel) for channel in self.channels]
        if sample.main != "image" or len(shape) < 3 or not all(-shape[2] <= at < shape[2] for at in channels):
            raise ValueError(
                f"SelectiveChannelTransform needs an image with the channels {channels}, not of shape {shape}"
            )
        data = sample.compute()
        others = {key: value for key, value in data.items() if key not in sample.targets}
        inner = Sample(others | {"image": data["image"][..., channels]}, sample.aliases, sample.rng, self._family)
        inner.applied = sample.applied
        for part in self.transforms:
            run_part(part, inner)
        changed, image = np.atleast_3d(inner.compute()["image"]), data["image"].copy()
        if changed.shape != (*shape[:2], len(channels)):
            raise ValueError(f"SelectiveChannelTransform: its transforms must keep the shape, but give {changed.shape}")
        image[..., channels] = changed
        sample.replace(data | {"image": image})

    def _describe_arguments(self) -> dict[str, Any]:
        return {"channels": self.channels}

    def get_dict_with_id(self) -> dict[str, Any]:
        return super().get_dict_with_id() | self._describe_arguments()
