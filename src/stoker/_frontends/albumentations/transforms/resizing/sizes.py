"""Transforms that resize the whole image."""

import random
from collections.abc import Iterable, Sequence
from typing import Any

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.arguments import is_sequence, to_float, to_int, to_range
from stoker._frontends.albumentations.base import Data, Params
from stoker._frontends.albumentations.opencv import INTER_LINEAR, INTER_NEAREST
from stoker._frontends.albumentations.targets.geometry import scale_keypoints
from stoker._frontends.albumentations.transforms.resizing.base import AreaTargets, Resizing
from stoker._lazy.arrays.array import LazyArray


class Resize(Resizing):
    """Resizes to `height` and `width`, whatever the aspect ratio.

    Args:
        interpolation: One of OpenCV's `INTER_` numbers, for images.
        mask_interpolation: Likewise for masks. Any but the two nearest kinds blends classes.
        area_for_downscale: "image" or "image_mask" to give those `INTER_AREA` where a side shrinks.
    """

    def __init__(
        self,
        height: int,
        width: int,
        interpolation: int = INTER_LINEAR,
        mask_interpolation: int = INTER_NEAREST,
        area_for_downscale: AreaTargets = None,
        p: float = 1,
    ) -> None:
        super().__init__(interpolation, mask_interpolation, area_for_downscale, p)
        self.height, self.width = to_int("height", height, 1), to_int("width", width, 1)

    def _find_size(self, array: LazyArray, params: Params) -> tuple[int, int]:
        return self.height, self.width

    def _apply_to_keypoints(self, keypoints: Array, params: Params) -> Array:
        shape = params["shape"]
        return scale_keypoints(keypoints, self.width / shape[1], self.height / shape[0])


class _Scaling(Resizing):
    """Multiplies both sides by the parameter "scale"."""

    def _shrinks(self, array: LazyArray, size: tuple[int, int], params: Params) -> bool:
        return bool(params["scale"] < 1)

    def _apply_to_keypoints(self, keypoints: Array, params: Params) -> Array:
        return scale_keypoints(keypoints, params["scale"], params["scale"])


class RandomScale(_Scaling):
    """Multiplies both sides by one random factor, and rounds them down.

    Args:
        scale_limit: The range of the factor, minus 1. A single number `x` means from `-x` to `x`.
        interpolation: As for `Resize`, and so are `mask_interpolation` and `area_for_downscale`.
    """

    def __init__(
        self,
        scale_limit: tuple[float, float] | float = (-0.1, 0.1),
        interpolation: int = INTER_LINEAR,
        mask_interpolation: int = INTER_NEAREST,
        area_for_downscale: AreaTargets = None,
        p: float = 0.5,
    ) -> None:
        super().__init__(interpolation, mask_interpolation, area_for_downscale, p)
        if is_sequence(scale_limit):
            ends = to_range("scale_limit", scale_limit, ordered=False)
            self.scale_limit = min(ends), max(ends)
        else:
            limit = to_float("scale_limit", scale_limit)
            self.scale_limit = -limit, limit

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        return {"scale": rng.uniform(*self.scale_limit) + 1}

    def _find_size(self, array: LazyArray, params: Params) -> tuple[int, int]:
        shape, scale = array.shape, params["scale"]
        height, width = int(shape[0] * scale), int(shape[1] * scale)
        if height < 1 or width < 1:
            raise ValueError(f"scale_limit gave the factor {scale:.3g}, which leaves no pixel of the shape {shape}")
        return height, width


def _to_sizes(value: Any) -> int | list[int]:
    if isinstance(value, str) or not (is_sequence(value) or isinstance(value, set | frozenset)):
        return to_int("max_size", value, 1)
    if not len(value):
        raise ValueError("max_size must have at least one size to choose from")
    return [to_int("max_size", size, 1) for size in value]


def _to_limits(value: Any) -> tuple[int | None, int | None]:
    if not is_sequence(value) or len(value) != 2 or all(side is None for side in value):
        raise ValueError(f"max_size_hw must be a height and a width, of which one may be None, not {value!r}")
    height, width = (None if side is None else to_int("max_size_hw", side, 1) for side in value)
    return height, width


class _Fitting(_Scaling):
    def __init__(
        self,
        max_size: int | Sequence[int] | None = None,
        max_size_hw: tuple[int | None, int | None] | None = None,
        interpolation: int = INTER_LINEAR,
        mask_interpolation: int = INTER_NEAREST,
        area_for_downscale: AreaTargets = None,
        p: float = 1,
    ) -> None:
        super().__init__(interpolation, mask_interpolation, area_for_downscale, p)
        if (max_size is None) == (max_size_hw is None):
            raise ValueError("exactly one of max_size and max_size_hw must be given")
        self.max_size = None if max_size is None else _to_sizes(max_size)
        self.max_size_hw = None if max_size_hw is None else _to_limits(max_size_hw)

    def _choose(self, scales: Iterable[float]) -> float:
        """Among those that would bring each side to its limit."""
        raise NotImplementedError

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        size = self.max_size
        if size is None:
            limits = zip(self.max_size_hw or (), shape, strict=False)
            return {"scale": self._choose(limit / side for limit, side in limits if limit is not None)}
        limit = rng.choice(size) if isinstance(size, list | tuple) else size
        return {"scale": self._choose((limit / shape[0], limit / shape[1]))}

    def _find_size(self, array: LazyArray, params: Params) -> tuple[int, int]:
        shape, scale = array.shape, params["scale"]
        return round(shape[0] * scale) or 1, round(shape[1] * scale) or 1


class LongestMaxSize(_Fitting):
    """Shrinks or enlarges, at the same aspect ratio, until the image just fits inside a size.

    Args:
        max_size: The longer side's new length, or several to choose from.
        max_size_hw: In its place, the greatest height and width. One of them may be None.
        interpolation: As for `Resize`, and so are `mask_interpolation` and `area_for_downscale`.
    """

    def _choose(self, scales: Iterable[float]) -> float:
        return min(scales)


class SmallestMaxSize(_Fitting):
    """Shrinks or enlarges, at the same aspect ratio, until the image just covers a size.

    Args:
        max_size: The shorter side's new length, or several to choose from.
        max_size_hw: In its place, the least height and width. One of them may be None.
        interpolation: As for `Resize`, and so are `mask_interpolation` and `area_for_downscale`.
    """

    def _choose(self, scales: Iterable[float]) -> float:
        return max(scales)
