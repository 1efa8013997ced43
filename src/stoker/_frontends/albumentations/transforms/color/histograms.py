"""Transforms that spread the levels evenly."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.arguments import to_bool, to_choice, to_int_range
from stoker._frontends.albumentations.base import Data, ImageOnlyTransform, Params
from stoker._frontends.albumentations.transforms.color.checks import UINT8, Limit, check_grey_or_rgb, to_range_from_one
from stoker._frontends.albumentations.transforms.color.conversions import through_bytes
from stoker._ir.columns import Column
from stoker._ir.primitives import LEVELS, Concatenate, Lookup, Tensor, make
from stoker._ir.tensors import tensor_of
from stoker._lazy.arrays.array import LazyArray
from stoker._ops.color.histograms import count_levels, equalize_adaptively, make_equalizing_tables
from stoker._ops.color.matrices import RGB_TO_YRB, YCRCB_TO_RGB, YRB_TO_YCRCB, apply_matrix

_UNCHANGED_CHROMA = np.tile(np.arange(LEVELS), (1, 2))


def _convert(image: Tensor, matrix: Array, channels: int = 3) -> Tensor:
    return apply_matrix(image, matrix[:channels].reshape(1, -1), channels, UINT8, image.layout)


@through_bytes
def _equalize(image: Tensor, mask: Tensor | None = None, *, mode: str, by_channels: bool, inclusive: bool) -> Tensor:
    by_luma = not by_channels and image.shape[2] == 3
    counts = count_levels(_convert(image, RGB_TO_YRB, 1) if by_luma else image, 0, mask)
    tables = make_equalizing_tables(counts, like_pillow=mode == "pil", inclusive=inclusive)
    if by_luma:
        image = _convert(_convert(image, RGB_TO_YRB), YRB_TO_YCRCB)
        others = tensor_of(_UNCHANGED_CHROMA, UINT8, (1, 1, 2, LEVELS))
        tables = make(Concatenate((tables, others), 2), UINT8, (1, 1, 3, LEVELS))
    image = make(Lookup(image, tables), UINT8, image.shape, image.layout)
    return _convert(image, YCRCB_TO_RGB) if by_luma else image


def _to_user_value(value: Any) -> Any:
    return value.compute() if isinstance(value, LazyArray) else value


class Equalize(ImageOnlyTransform):
    """Makes the levels of grey or RGB about equally frequent. float32 is rounded to bytes for that.

    Args:
        mode: "cv" for OpenCV's table, or "pil" for one like Pillow's.
        by_channels: Whether each channel is treated by itself. Otherwise only the luma of YCrCb changes.
        mask: Only the pixels where this is not 0 are counted. It may be a function that makes the mask.
        mask_params: The keys of the call that such a function gets, besides `image`.
    """

    def __init__(
        self,
        mode: str = "cv",
        by_channels: bool = True,
        mask: Array | Callable[..., Any] | None = None,
        mask_params: Sequence[str] = (),
        p: float = 0.5,
    ) -> None:
        super().__init__(p)
        if not (mask is None or isinstance(mask, np.ndarray) or callable(mask)):
            raise ValueError(f"mask must be an array, a function or None, not {type(mask).__name__}")
        if not isinstance(mask_params, list | tuple) or not all(isinstance(key, str) for key in mask_params):
            raise ValueError(f"mask_params must be a list of keys, not {mask_params!r}")
        self.mode = to_choice("mode", mode, ("cv", "pil"))
        self.by_channels = to_bool("by_channels", by_channels)
        self.mask, self.mask_params = mask, mask_params

    @property
    def targets_as_params(self) -> list[str]:
        return list(self.mask_params)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        if not callable(self.mask):
            return {"mask": self.mask}
        keys = ("image", *self.mask_params)
        if missing := [key for key in keys if key not in data]:
            raise ValueError(f"Equalize: the function for the mask needs {missing}, which the call lacks")
        return {"mask": self.mask(**{key: _to_user_value(data[key]) for key in keys})}

    def _load_mask(self, mask: Array, image: LazyArray) -> LazyArray:
        loaded = LazyArray(np.asarray(mask).astype(UINT8, copy=False))
        counts = {1, image.channels if self.by_channels else 1}
        if loaded.ndim not in (2, 3) or loaded.shape[:2] != image.shape[:2] or loaded.channels not in counts:
            rule = f"the image's size, {image.shape[:2]}, and {' or '.join(map(str, counts))} channels"
            raise ValueError(f"Equalize: the mask must have {rule}, but has the shape {loaded.shape}")
        return loaded

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        check_grey_or_rgb(self, image, ValueError)
        masks = () if params["mask"] is None else (self._load_mask(params["mask"], image),)
        inclusive = self._legacy is None  # 1.3.1 has Pillow's own table
        return image.then(_equalize, using=masks, mode=self.mode, by_channels=self.by_channels, inclusive=inclusive)


@through_bytes
def _clahe(image: Tensor, clip_limit: Column, *, rows: int, columns: int) -> Tensor:
    return equalize_adaptively(image, rows, columns, clip_limit, luma_only=True, like_opencv=True)


class CLAHE(ImageOnlyTransform):
    """Equalizes grey, or the lightness of RGB, in tiles that blend together. float32 is rounded to bytes for that.

    Args:
        clip_limit: The range of the multiple of the mean count at which a tile's histogram is cut, or `x` for `(1, x)`.
            More gives more contrast.
        tile_grid_size: How many tiles there are across, and how many down.
    """

    def __init__(self, clip_limit: Limit = 4.0, tile_grid_size: tuple[int, int] = (8, 8), p: float = 0.5) -> None:
        super().__init__(p)
        self.clip_limit = to_range_from_one("clip_limit", clip_limit)
        self.tile_grid_size = to_int_range("tile_grid_size", tile_grid_size, 1, ordered=False)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        return {"clip_limit": rng.uniform(*self.clip_limit)}

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        check_grey_or_rgb(self, image)
        columns, rows = self.tile_grid_size
        return image.then(_clahe, float(params["clip_limit"]), rows=rows, columns=columns)
