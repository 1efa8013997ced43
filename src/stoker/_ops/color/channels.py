"""Finds the axis of channels, reorders them, and mixes them into grey."""

from collections.abc import Sequence

import numpy as np

from stoker._ir.columns import Computed, Planned
from stoker._ir.primitives import ColorMatrix, Take, Tensor, make
from stoker._ir.tensors import crop_view
from stoker._ir.terms import evaluate_term, saturate_cast, term
from stoker._ops.tensor.elementwise import combine, to_float, truncate
from stoker._ops.tensor.shaping import repeat_axis

# Pillow's weights for grey. Their sums over bytes are exact in float32.
PILLOW_LUMA = (19595 / 2**16, 38470 / 2**16, 7471 / 2**16)
# OpenCV's for integers. They are exact too.
OPENCV_LUMA = (9798 / 2**15, 19235 / 2**15, 3735 / 2**15)
# A colour matrix rounds to the nearest level. With this offset it rounds down.
_ROUND_DOWN = -0.49999


def find_channel_axis(images: Tensor) -> int:
    """Returns the axis C of the layout. Without a layout, it is the last of three or more axes."""
    if "C" in images.layout:
        return images.layout.index("C")
    if images.layout or images.ndim < 3:
        found = f"the layout {images.layout}" if images.layout else f"{images.ndim} axes and no layout"
        raise ValueError(f"the input must have an axis of channels, but has {found}")
    return images.ndim - 1


def take_channels(images: Tensor, channel_axis: int, indices: Computed, count: Planned) -> Tensor:
    """Channel `i` of the result's `count` is channel `indices[i]` of the input."""
    shape = (*images.shape[:channel_axis], count, *images.shape[channel_axis + 1 :])
    return make(Take(images, channel_axis, indices), images.dtype, shape, images.layout)


def to_grey(images: Tensor, channel_axis: int, count: int, weights: Sequence[float], *, round_down: bool) -> Tensor:
    """Gives `count` equal channels: the weighted sum of three channels, or else copies of the only one."""
    grey, is_rgb = images, images.shape[channel_axis] == 3
    if is_rgb and channel_axis == images.ndim - 1 and images.dtype in (np.uint8, np.float32):
        row = (*weights, _ROUND_DOWN if round_down and images.dtype == np.uint8 else 0)
        matrix = ColorMatrix(images, np.array([row * count], np.float32))
        return make(matrix, images.dtype, (*images.shape[:-1], count), images.layout)
    if is_rgb:
        red, green, blue = (
            combine("multiply", to_float(crop_view(images, {channel_axis: (channel, 1)})), weight)
            for channel, weight in enumerate(weights)
        )
        total = term("add", term("add", red, green), blue)
        grey = evaluate_term(truncate(total, images.dtype) if round_down else saturate_cast(total, images.dtype))
    return grey if count == 1 else repeat_axis(grey, channel_axis, count, images.layout)
