"""Resizes lazy arrays as `cv2.resize` does."""

from typing import Any

import numpy as np

from stoker._core.batch import Shape
from stoker._core.enums import DType
from stoker._frontends.albumentations import opencv
from stoker._frontends.albumentations.arguments import to_choice
from stoker._ir.columns import Column
from stoker._ir.primitives import Tensor
from stoker._lazy.arrays.array import LazyArray
from stoker._ops.geometry.opencv_resizing import Method, choose_filtering, compute_scales, resize_by_scales

_METHODS: dict[int, Method] = {
    opencv.INTER_NEAREST: "nearest",
    opencv.INTER_LINEAR: "linear",
    opencv.INTER_CUBIC: "cubic",
    opencv.INTER_AREA: "area",
    opencv.INTER_LANCZOS4: "lanczos4",
    opencv.INTER_LINEAR_EXACT: "linear-exact",
    opencv.INTER_NEAREST_EXACT: "nearest-exact",
}


def to_interpolation(name: str, value: Any) -> int:
    return to_choice(name, value, _METHODS)


def plan_resize(
    shape: Shape,
    size: Shape,
    dtype: DType,
    interpolation: int,
    by_area: bool | None = None,
    factor: float | None = None,
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The arguments of `resize_by_scales` after the size: those that vary by sample, and the rest.

    Args:
        by_area: Whether INTER_AREA stands in for `interpolation` this time, or None if it never does.
        factor: What `size` was rounded from, as OpenCV's `fx` and `fy`. It then spaces the result's pixels.
    """
    if not (shape[0] and shape[1]):
        raise ValueError(f"an empty image or mask cannot be resized, and this one has the shape {shape}")
    method = (
        "area" if by_area else _METHODS.get(interpolation) or _METHODS[to_interpolation("interpolation", interpolation)]
    )
    down, across = scales = compute_scales(method, shape, size, factor)
    filtering = choose_filtering(method, down, across, dtype)
    return (scales, filtering) if by_area is None and method != "area" else (scales + filtering, ())


def _resize(image: Tensor, *planned: Column, fixed: tuple[float, ...]) -> Tensor:
    return resize_by_scales(image, *planned, *fixed)


def resize(array: LazyArray, size: tuple[int, int], interpolation: int, by_area: bool | None = None) -> LazyArray:
    """To this height and width. `by_area` is as for `plan_resize`."""
    shape, (height, width) = array.shape, size
    # Over a decoder the step stays, since an optional one would keep later crops out of it.
    if height == shape[0] and width == shape[1] and isinstance(array.source, np.ndarray):
        return array
    values, fixed = plan_resize(shape, size, array.dtype, interpolation, by_area)
    return array.then(_resize, height, width, *values, shape=(height, width, *shape[2:]), fixed=fixed)
