"""Crops, flips and padding."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from stoker._core.batch import Array
from stoker._ir.columns import Column, Condition, Planned, maximum, minimum, where
from stoker._ir.primitives import Border, Copy, Select, Stride, Tensor, make
from stoker._ir.tensors import slice_view, transpose_view

Span = tuple[Planned, Planned]  # start and length
Window = Mapping[int, Span]  # by axis. The axes that it lacks are whole


def clamp_to(values: Array, limit: ArrayLike) -> Array:
    """Clamps to the range from 0 to `limit`."""
    clamped: Array = np.minimum(np.maximum(values, 0), limit)
    return clamped


def trim_span(span: Span, size: Planned) -> Span:
    """The part of a span that lies on an axis of this size."""
    start, end = (minimum(maximum(edge, 0), size) for edge in (span[0], span[0] + span[1]))
    return start, end - start


def view_window(
    source: Tensor, window: Window, flips: Mapping[int, Planned], order: Sequence[int], layout: str
) -> Tensor:
    """A view of a window inside the source, reversed where `flips` is not zero, with the axes put in `order`."""
    starts, strides, shape = [], [], []
    for axis, size in enumerate(source.shape):
        start, length = window.get(axis, (0, size))
        flag = flips.get(axis, 0)
        starts.append(where(flag, start + (length - 1), start))
        strides.append(Stride(axis, where(flag, -1, 1)))
        shape.append(length)
    return slice_view(source, starts, [strides[axis] for axis in order], [shape[axis] for axis in order], layout)


def flip(source: Tensor, flips: Mapping[int, Planned]) -> Tensor:
    """Reverses the axes whose flag is not zero. A flag that varies by sample changes a stride, with no branch."""
    return view_window(source, {}, flips, range(source.ndim), source.layout)


def transpose_if(source: Tensor, condition: Condition) -> Tensor:
    """Swaps the first two axes where the condition holds, and keeps their names. Either result is a view."""
    swapped = transpose_view(source, (1, 0, *range(2, source.ndim)), source.layout)
    if not isinstance(condition, Column):
        return swapped if condition else source
    shape = [where(condition, *sizes) for sizes in zip(swapped.shape, source.shape, strict=True)]
    return make(Select(condition, swapped, source), source.dtype, shape, source.layout)


def locate_window(span: Span, inside: Span, flipped: Planned = 0) -> Planned:
    """Where `span` starts, counted from the start of a view of `inside` on the same axis."""
    (start, length), (first, count) = span, inside
    return where(flipped, first + count - start - length, start - first)


def copy_window(
    source: Tensor,
    window: Window,
    border: Border = Border.CONSTANT,
    fill: Planned = 0,
    channel_axis: int | None = None,
) -> Tensor:
    """Copies a window that may reach outside the source, where `border` pads it.

    `fill` is one number, or one for each index of `channel_axis`.
    """
    origin, shape = zip(*(window.get(axis, (0, size)) for axis, size in enumerate(source.shape)), strict=True)
    return make(Copy(source, origin, border, fill, channel_axis), source.dtype, shape, source.layout)
