"""Pillow's enhancements, which move an image towards or away from a duller copy of itself, and its turn of hue.

A factor of 0 gives the dull copy, and 1 the image. Results are clamped between black and white, and integers are
rounded down. `axis` is that of the height, and the width's is the next.
"""

from collections.abc import Sequence

import numpy as np

from stoker._ir.columns import Planned
from stoker._ir.primitives import ColorMatrix, HueScale, Reduction, ShiftHue, Tensor, make
from stoker._ir.terms import Operand, evaluate_term, saturate_cast, term
from stoker._ops.color.levels import floor_to_levels
from stoker._ops.tensor.elementwise import combine, to_float
from stoker._ops.tensor.reductions import collapse_axes, divide_sum, reduce_to


def blend(images: Tensor, dull: Operand, factor: Planned) -> Tensor:
    """Computes `dull + (images - dull) * factor`. With the images' own grey as `dull`, that scales the saturation."""
    values = to_float(images)
    dull = saturate_cast(dull, values.dtype)
    return floor_to_levels(term("add", dull, combine("multiply", term("subtract", values, dull), factor)), images)


def blend_with_grey(images: Tensor, weights: Sequence[float], factor: Planned) -> Tensor:
    """Scales the saturation of uint8 RGB as HWC in one pass. Unlike the others, it rounds to the nearest level."""
    matrix = ColorMatrix(images, np.array([(*weights, 0)], np.float32), factor)
    return make(matrix, np.uint8, images.shape, images.layout)


def scale_brightness(images: Tensor, factor: Planned) -> Tensor:
    """Blends with black."""
    return floor_to_levels(combine("multiply", to_float(images), factor), images)


def scale_contrast(images: Tensor, grey: Tensor, axis: int, factor: Planned, *, round_mean: bool) -> Tensor:
    """Blends each frame with the mean of its `grey`, which has one channel. Pillow rounds that mean to a level."""
    total = reduce_to(grey, Reduction.SUM, collapse_axes(grey, axis, axis + 1))
    mean = divide_sum(total, images.shape[axis] * images.shape[axis + 1])
    mean = saturate_cast(mean, np.int32) if round_mean else mean
    return blend(images, evaluate_term(saturate_cast(mean, to_float(images).dtype)), factor)


def shift_hue(images: Tensor, turn: Planned, *, quantized: bool) -> Tensor:
    """Turns the hue of HSV by a share of the circle. The images are uint8 as HWC, or float32 as CHW.

    With `quantized`, hue and saturation pass through bytes, as in Pillow.
    """
    scale = HueScale.BYTE if quantized else HueScale.CONTINUOUS
    return make(ShiftHue(images, turn, scale), images.dtype, images.shape, images.layout)


def shift_hsv(images: Tensor, turn: Planned, saturation: Planned = 0, value: Planned = 0) -> Tensor:
    """Turns the hue of uint8 HWC, and adds levels to its saturation and value, in OpenCV's HSV of bytes."""
    return make(
        ShiftHue(images, turn, HueScale.DOUBLE_DEGREES, saturation, value), np.uint8, images.shape, images.layout
    )
