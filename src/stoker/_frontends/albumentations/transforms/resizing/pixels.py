"""Resizes lazy arrays as `cv2.resize` does."""

from typing import Any

import numpy as np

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
_UINT8 = np.dtype(np.uint8)


def to_interpolation(name: str, value: Any) -> int:
    return to_choice(name, value, _METHODS)


def _resize(image: Tensor, *planned: Column, filtering: tuple[float, ...]) -> Tensor:
    return resize_by_scales(image, *planned, *filtering)


def resize(
    array: LazyArray,
    size: tuple[int, int],
    interpolation: int,
    by_area: bool | None = None,
    factor: float | None = None,
) -> LazyArray:
    """`size` is the result's height and width.

    Args:
        by_area: Whether INTER_AREA stands in for `interpolation` this time, or None if it never does.
        factor: What `size` was rounded from, as OpenCV's `fx` and `fy`. It then spaces the result's pixels.
    """
    shape, (height, width) = array.shape, size
    if height == shape[0] and width == shape[1]:
        if isinstance(array.source, np.ndarray):
            return array
        factor = None  # the step stays, since an optional one would keep later crops out of the decoder
    if not (shape[0] and shape[1]):
        raise ValueError(f"an empty image or mask cannot be resized, and this one has the shape {shape}")
    method = (
        "area" if by_area else _METHODS.get(interpolation) or _METHODS[to_interpolation("interpolation", interpolation)]
    )
    down, across = compute_scales(method, shape, size, factor)
    filtering, shape = choose_filtering(method, down, across, array.dtype == _UINT8), (height, width, *shape[2:])
    if by_area is None and method != "area":
        return array.then(_resize, height, width, down, across, shape=shape, filtering=filtering)
    return array.then(_resize, height, width, down, across, *filtering, shape=shape, filtering=())
