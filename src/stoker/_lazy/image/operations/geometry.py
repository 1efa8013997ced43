"""Crops, padding, flips, resizing and warps."""

import math
import operator
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
import PIL.Image
from PIL.Image import Resampling, Transform, Transpose

from stoker._core.batch import Array
from stoker._ir.columns import Column, Planned
from stoker._ir.primitives import ExactWarp, Filter, Intermediate, Sampling, Stride, Tensor, make
from stoker._ir.tensors import crop_view, slice_view
from stoker._lazy.image.recipes import Recipe, Step
from stoker._ops.geometry.resampling import resample
from stoker._ops.geometry.resizing import FILTERS, choose_pillow_order
from stoker._ops.geometry.windows import copy_window

_BLACK = np.zeros((1, 1))
_FLOAT_BOX = struct.Struct("4f")
_MAX_COORDINATE = 2**30
_FILTERS = {Resampling[name.upper()]: (int(kind), reach) for name, (kind, reach) in FILTERS.items()}
_FILTERS[Resampling.NEAREST] = int(Filter.NEAREST_SUMMED), 0.0
_TAPS = {Resampling.NEAREST: 1, Resampling.BILINEAR: 2, Resampling.BICUBIC: 4}
# Whether the source's rows and its columns are read backwards, and whether they change places.
_TRANSPOSITIONS = {
    Transpose.FLIP_LEFT_RIGHT: (False, True, False),
    Transpose.FLIP_TOP_BOTTOM: (True, False, False),
    Transpose.ROTATE_180: (True, True, False),
    Transpose.TRANSPOSE: (False, False, True),
    Transpose.ROTATE_90: (False, True, True),
    Transpose.ROTATE_270: (True, False, True),
    Transpose.TRANSVERSE: (True, True, True),
}


def _lower_crop(pixels: Tensor, top: Column, left: Column, height: Column, width: Column) -> Tensor:
    return crop_view(pixels, {0: (top, height), 1: (left, width)})


def _lower_pad(pixels: Tensor, top: Column, left: Column, height: Column, width: Column, fill: Column) -> Tensor:
    return copy_window(pixels, {0: (top, height), 1: (left, width)}, fill=fill, channel_axis=2)


def _lower_transpose(pixels: Tensor, top: Column, left: Column, down: Column, across: Column, swaps: bool) -> Tensor:
    strides, order = (Stride(0, down), Stride(1, across), Stride(2)), (1, 0, 2) if swaps else (0, 1, 2)
    return slice_view(pixels, (top, left, 0), [strides[at] for at in order], [pixels.shape[at] for at in order], "HWC")


def _lower_resize(
    pixels: Tensor, height: Column, width: Column, kind: Column, between: Column, *rest: Column
) -> Tensor:
    """`rest` has the radii, and for a box also the origins and the scales."""
    radii = rest[:2]
    origins: Sequence[Planned] = rest[2:4] or [0.0, 0.0]
    # In this form, the passes can see that the whole source is read.
    scales = rest[4:] or (pixels.shape[0] / height, pixels.shape[1] / width)
    samplings = [Sampling(kind, *axis) for axis in zip(origins, scales, radii, strict=True)]
    return resample(pixels, 0, (height, width), samplings, pixels.dtype, "HWC", cut_at_edges=True, between=between)


def _lower_transform(
    pixels: Tensor, height: Column, width: Column, matrix: Column, taps: Column, fill: Column
) -> Tensor:
    return make(ExactWarp(pixels, matrix, taps, fill), np.uint8, (height, width, pixels.shape[2]), "HWC")


_CROP, _PAD = Step("crop", _lower_crop, is_cheap=True), Step("pad", _lower_pad)
_TRANSPOSE = {swaps: Step("transpose", _lower_transpose, (swaps,), is_cheap=True) for swaps in (False, True)}
_RESIZE, _TRANSFORM = Step("resize", _lower_resize), Step("transform", _lower_transform)


def _is_ordinary(width: int, height: int) -> bool:
    """Pillow has rules of its own for empty images, and warns of huge ones."""
    limit = min(PIL.Image.MAX_IMAGE_PIXELS or _MAX_COORDINATE, _MAX_COORDINATE)
    return width > 0 and height > 0 and width * height <= limit


def _read_size(size: Any) -> tuple[int, int]:
    width, height = size
    return operator.index(width), operator.index(height)


def _to_fill(color: Any) -> Array:
    return np.array(color, np.float64).reshape(1, -1)


def cut_window(image: Recipe, left: int, top: int, width: int, height: int, color: Any = 0) -> Recipe | None:
    """A window that may reach past the edges, where it has the colour of a pixel as `getpixel` gives it."""
    x, y = max(left, 0), max(top, 0)
    inside = min(left + width, image.size[0]) - x, min(top + height, image.size[1]) - y
    if not _is_ordinary(width, height) or min(inside) <= 0:
        return None
    if inside != image.size:
        if (earlier := image.operation).step is _CROP:
            image = earlier.sources[0].then(
                _CROP, earlier.values[0] + y, earlier.values[1] + x, *inside[::-1], size=inside
            )
        else:
            image = image.then(_CROP, y, x, *inside[::-1], size=inside)
    if inside == (width, height):
        return image
    return image.then(_PAD, top - y, left - x, height, width, _to_fill(color), size=(width, height))


def crop(image: Recipe, box: Any = None) -> Recipe | None:
    if box is None:
        return image
    if not isinstance(box, tuple | list):
        return None
    left, top, right, bottom = [int(round(edge)) for edge in box]  # noqa: RUF046 (not every type rounds to an int)
    return cut_window(image, left, top, right - left, bottom - top)


def transpose(image: Recipe, method: Any) -> Recipe | None:
    upwards, leftwards, swaps = _TRANSPOSITIONS[Transpose(operator.index(method))]
    width, height = image.size
    values = (height - 1) * upwards, (width - 1) * leftwards, 1 - 2 * upwards, 1 - 2 * leftwards
    return image.then(_TRANSPOSE[swaps], *values, size=(height, width) if swaps else image.size)


def resize(image: Recipe, size: Any, resample: Any = None, box: Any = None, reducing_gap: Any = None) -> Recipe | None:
    size = width, height = _read_size(size)
    kind, reach = _FILTERS[Resampling.BICUBIC if resample is None else Resampling(operator.index(resample))]
    if image.mode == "P":
        kind, reach = _FILTERS[Resampling.NEAREST]
    whole = 0, 0, *image.size
    # Pillow reads a box as float32, and subtracts in that type too.
    left, top, right, bottom = edges = whole if box is None else _round_to_float32(box)
    spans = image.size if box is None else _round_to_float32((right - left, bottom - top, 0, 0))[:2]
    is_inside = 0 <= left < right <= image.size[0] and 0 <= top < bottom <= image.size[1]
    if not is_inside or not _is_ordinary(width, height):
        return None
    across, down = spans[0] / width, spans[1] / height
    if reducing_gap is not None and (reducing_gap < 1 or (reach and max(across, down) / reducing_gap > 1.999)):
        return None  # from a factor of 2 on, Pillow first averages blocks of pixels
    if spans == size and left % 1 == top % 1 == 0:
        return cut_window(image, int(left), int(top), width, height)
    between = choose_pillow_order(*image.size[::-1], height, width) if reach else Intermediate.FLOATS
    values = height, width, kind, int(between), max(down, 1) * reach, max(across, 1) * reach
    return image.then(_RESIZE, *values, *(() if edges == whole else (top, left, down, across)), size=size)


def _round_to_float32(box: Sequence[float]) -> tuple[float, ...]:
    try:
        return _FLOAT_BOX.unpack(_FLOAT_BOX.pack(*box))
    except struct.error as error:
        raise TypeError(error) from None


def transform(
    image: Recipe,
    size: Any,
    method: Any,
    data: Any = None,
    resample: Any = Resampling.NEAREST,
    fill: Any = 1,
    fillcolor: Any = None,
) -> Recipe | None:
    """Pillow passes `fill` only to handlers."""
    if not isinstance(size, tuple | list) or isinstance(method, PIL.Image.ImageTransformHandler):
        return None
    size = width, height = _read_size(size)
    taps = _TAPS[Resampling(operator.index(resample))]
    if method == Transform.EXTENT:
        left, top, right, bottom = data
        data = (right - left) / width, 0, left, 0, (bottom - top) / height, top
    count = {Transform.AFFINE: 6, Transform.EXTENT: 6, Transform.PERSPECTIVE: 8}[Transform(operator.index(method))]
    if len(data) < count or not all(map(math.isfinite, data[:count])) or not _is_ordinary(width, height):
        return None
    color = _BLACK if fillcolor is None else _to_fill(PIL.Image.new(image.mode, (1, 1), fillcolor).getpixel((0, 0)))
    matrix = np.array([[*map(float, data[:count])]])
    return image.then(_TRANSFORM, height, width, matrix, 1 if image.mode == "P" else taps, color, size=size)
