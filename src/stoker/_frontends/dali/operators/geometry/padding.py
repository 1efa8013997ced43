"""Operators that put a border around their input."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np

from stoker._core.batch import Array
from stoker._frontends.dali.operators.geometry.surfaces import convert_fill, resolve_axes, surface_of
from stoker._frontends.dali.operators.tensor.mixing import plan_largest_extent
from stoker._ir.columns import Planned, calculate, cast, equal, expect_rows, is_known, is_same, maximum, require, where
from stoker._ir.primitives import Tensor
from stoker._ops.arguments import Ints, SampleFloat, SampleInts, Vector, within
from stoker._ops.declaration import operator
from stoker._ops.geometry.windows import copy_window

_MAX_EXTENT = 2**40
_Share = Annotated[SampleFloat, within(0, 1)]


def _may_need_the_largest(arguments: Mapping[str, Any]) -> bool:
    shape = arguments.get("shape")
    return not (type(shape) is tuple and shape and min(shape) > 0)


def _read_per_axis(vector: Vector | None, count: int, otherwise: int) -> Sequence[Planned]:
    if vector is None or is_known(vector.length, 0):
        return [otherwise] * count
    return vector.entries(count, repeat_single=True)


def _compute_padded_size(input: Tensor, axis: int, least: Planned, multiple: Planned) -> Planned:
    size: Planned = maximum(input.shape[axis], least)
    # The other samples can be read only if `_may_need_the_largest` was true.
    if not is_known(least > 0, True):
        size = where(least > 0, size, plan_largest_extent(input, axis))
    return size if is_known(multiple, 1) else (size + (multiple - 1)) // multiple * multiple


def _pad_to_shape(
    input: Tensor, origin: Sequence[Planned], shape: Sequence[Planned], fill: Planned, axis: int | None
) -> Tensor:
    if all(map(is_same, shape, input.shape)):
        return input
    return copy_window(input, dict(enumerate(zip(origin, shape, strict=True))), fill=fill, channel_axis=axis)


@operator("pad", mixes_samples=_may_need_the_largest)
def pad(
    input: Tensor,
    /,
    *,
    axes: SampleInts | None = None,
    axis_names: str | None = None,
    shape: Annotated[SampleInts, within(-_MAX_EXTENT, _MAX_EXTENT)] | None = None,
    align: Annotated[SampleInts, within(1, _MAX_EXTENT)] | None = None,
    fill_value: SampleFloat = 0.0,
) -> Tensor:
    """Extends axes at their ends, by default to the largest extent in the batch. It never cuts anything off.

    Args:
        axes: The axes to extend, by default all. Negative ones count from the last.
        axis_names: The same, as letters of the input's layout.
        shape: The least extent, for all of those axes or for each. 0 or less stands for the batch's largest.
        align: The extents are then rounded up to multiples of this. To do only that, give `shape=1`.
        fill_value: What the new elements hold. Integer types drop its fraction, and wrap.
    """
    chosen = resolve_axes(input, axes.entries(axes.fixed_length()) if axes else None, axis_names)
    rules = list(
        zip(chosen, _read_per_axis(shape, len(chosen), -1), _read_per_axis(align, len(chosen), 1), strict=True)
    )
    sizes: list[Planned] = list(input.shape)
    for index in range(input.ndim):
        for axis, least, multiple in rules:
            if not is_known(applies := equal(axis, index), False):
                sizes[index] = where(applies, _compute_padded_size(input, index, least, multiple), sizes[index])
    return _pad_to_shape(input, [0] * input.ndim, sizes, cast(convert_fill(fill_value, input.dtype), np.float64), None)


def _scale_size(share: Array, size: Array) -> Array:
    return np.asarray(np.multiply(share, size, dtype=np.float32), np.int64)


@operator("paste")
def paste(
    input: Tensor,
    /,
    *,
    ratio: Annotated[SampleFloat, within(1, 2**24)],
    fill_value: Ints,
    paste_x: _Share = 0.5,
    paste_y: _Share = 0.5,
    min_canvas_size: Annotated[SampleFloat, within(0, 2**24)] = 0.0,
    n_channels: int = 3,
    given: frozenset[str],
) -> Tensor:
    """Puts each image on a larger canvas of one colour. `bbox_paste` moves its boxes along.

    Args:
        ratio: The canvas's height and width over the image's. Fractions of a pixel are dropped.
        fill_value: The colour: one number, or one for each channel.
        paste_x: Where the image lies, from 0 (at the left edge) to 1 (at the right edge).
        paste_y: The same from top to bottom.
        min_canvas_size: The least height and width of the canvas.
        n_channels: If it is given, images with another number of channels are refused.
    """
    surface = surface_of(input)
    if "n_channels" in given:
        message = f"n_channels={n_channels}, but the input has {{}}"
        require(equal(surface.channels, n_channels), message, surface.channels)
    if len(fill_value) != 1:
        message = f"fill_value must have 1 number or one for each of the input's {{}} channels, not {len(fill_value)}"
        require(equal(surface.channels, len(fill_value)), message, surface.channels)
    origin: list[Planned] = [0] * input.ndim
    shape: list[Planned] = list(input.shape)
    for axis, position in zip(expect_rows(surface.axes)[0].tolist(), (paste_y, paste_x), strict=True):
        size = input.shape[axis]
        shape[axis] = maximum(calculate(_scale_size, ratio, size), maximum(size, cast(min_canvas_size)))
        origin[axis] = -calculate(_scale_size, position, shape[axis] - size)
    fill = cast(convert_fill(np.array([fill_value], np.float64), input.dtype), np.float64)
    return _pad_to_shape(input, origin, shape, fill, surface.channel_axis if len(fill_value) > 1 else None)
