"""What goes into holes, which are rows of x_min, y_min, x_max and y_max."""

from functools import lru_cache
from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DType
from stoker._frontends.albumentations.arguments import Fill, is_sequence
from stoker._frontends.albumentations.noise_maps import make_stream
from stoker._ir.columns import Column
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import tensor_of
from stoker._lazy.arrays.array import LazyArray
from stoker._lazy.report import report_fallback
from stoker._ops.drawing.erasing import draw_levels, fill_rectangles, paste_patches

NAMED_FILLS = ("random", "random_uniform", "inpaint_telea", "inpaint_ns")
_INPAINT_RADIUS = 3


@lru_cache(maxsize=256)
def _make_color(name: str, fill: Fill, dtype: DType, channels: int) -> Array:
    try:
        color = np.array(fill, dtype).ravel()
    except (OverflowError, ValueError):
        raise ValueError(f"{name} must be within the range of {dtype}, not {fill!r}") from None
    if len(color) not in (1, channels):
        raise ValueError(f"{name} must have 1 number or one for each of {channels} channel(s), not {len(color)}")
    color = np.resize(color, channels)
    color.flags.writeable = False
    return color


def to_color(name: str, fill: Any, dtype: DType, channels: int) -> Array:
    """A level for each channel. Integers lose their fractions."""
    if type(fill) not in (float, tuple):
        fill = tuple(map(float, fill)) if is_sequence(fill) else float(fill)
    return _make_color(name, fill, dtype, channels)


def _to_corners(holes: Column, count: Column) -> Tensor:
    return tensor_of(holes, np.int64, (count, 2, 2))


def _fill_holes(image: Tensor, holes: Column, count: Column, color: Column) -> Tensor:
    return fill_rectangles(image, _to_corners(holes, count), tensor_of(color, image.dtype, image.shape[2:]))


def _fill_holes_with_colors(image: Tensor, holes: Column, count: Column, seed: Column) -> Tensor:
    colors = draw_levels(make_stream(seed), (count, image.shape[2]), image.dtype)
    return fill_rectangles(image, _to_corners(holes, count), colors)


def _fill_holes_with_noise(
    image: Tensor, holes: Column, count: Column, seed: Column, height: Column, width: Column
) -> Tensor:
    patches = draw_levels(make_stream(seed), (count, height, width, image.shape[2]), image.dtype)
    return paste_patches(image, _to_corners(holes, count), patches)


def _inpaint(image: LazyArray, holes: Array, fill: str) -> LazyArray:
    if image.channels not in (1, 3):
        raise ValueError(f"fill={fill!r} needs an image of 1 or 3 channels, not {image.channels}")
    if image.dtype not in (np.uint8, np.float32):
        raise ValueError(f"fill={fill!r} needs an image of uint8 or float32, not {image.dtype}")
    try:
        import cv2
    except ImportError:
        raise ImportError(f"fill={fill!r} needs OpenCV: pip install opencv-python-headless") from None
    pixels = image.compute()
    report_fallback(f"fill={fill!r}", "OpenCV", "stoker has no inpainting")
    missing = np.zeros(image.shape[:2], np.uint8)
    for left, top, right, bottom in holes.tolist():
        missing[top:bottom, left:right] = 1
    levels = pixels if image.dtype == np.uint8 else np.rint(pixels.clip(0, 1) * 255).astype(np.uint8)
    # OpenCV treats one channel differently from three equal ones, and Albumentations gives it three.
    frames = levels.reshape(-1, *missing.shape, image.channels).repeat(3 // image.channels, -1)
    method = cv2.INPAINT_TELEA if fill == "inpaint_telea" else cv2.INPAINT_NS
    mended = np.array([cv2.inpaint(frame, missing, _INPAINT_RADIUS, method) for frame in frames], np.uint8)
    result: Array = np.ascontiguousarray(mended[..., : image.channels]).reshape(pixels.shape)
    result = result if image.dtype == np.uint8 else result / np.float32(255)
    return LazyArray(result, image.family, image.count is not None)


def fill_holes(image: LazyArray, holes: Any, name: str, fill: Any, seed: int = 0) -> LazyArray:
    """`name` is that of the argument that `fill` came from."""
    if not (count := len(holes)):
        return image
    holes = np.asarray(holes, np.int64)
    if type(fill) is not str:
        return image.then(_fill_holes, holes, count, to_color(name, fill, image.dtype, image.channels))
    if fill == "random_uniform":
        return image.then(_fill_holes_with_colors, holes, count, int(seed))
    if fill == "random":
        width, height = np.abs(holes[:, 2:] - holes[:, :2]).max(0).tolist()
        return image.then(_fill_holes_with_noise, holes, count, int(seed), max(height, 1), max(width, 1))
    if fill not in NAMED_FILLS:
        raise ValueError(f"{name} must be numbers or one of {', '.join(map(repr, NAMED_FILLS))}, not {fill!r}")
    return _inpaint(image, holes, fill)
