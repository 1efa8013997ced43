"""Operators that blank out parts of their input."""

from collections.abc import Sequence

import numpy as np

from stoker._frontends.dali.operators.geometry.surfaces import convert_fill, resolve_axes, surface_of
from stoker._ir.columns import equal, require, stack
from stoker._ir.primitives import Reshape, Tensor, make
from stoker._ir.tensors import tensor_of
from stoker._ir.terms import Operand, evaluate_term, saturate_cast, term
from stoker._ops.arguments import Ints, SampleFloats, Vector
from stoker._ops.declaration import default, operator
from stoker._ops.drawing.erasing import GridNumber, GridTile, fill_boxes, mask_grid


def _resolve_erased_axes(input: Tensor, axes: Sequence[int], axis_names: str, given: frozenset[str]) -> Sequence[int]:
    if "axis_names" in given and axis_names:
        return resolve_axes(input, None, axis_names)
    if "axes" not in given or not axes:
        axes = [axis for axis in range(input.ndim) if input.layout[axis : axis + 1] != "C"]
    return resolve_axes(input, axes, None)


def _to_elements(coordinates: Vector, normalized: bool, input: Tensor, axes: Sequence[int]) -> Operand:
    """Returns float32 numbers of elements, with a row for each region and a column for each axis."""
    count = len(axes)
    message = f"{coordinates.name} must have {count} number(s) for each region, one for each axis, but has {{}} in all"
    require(equal(coordinates.length % count, 0), message, coordinates.length)
    shape = (coordinates.length // count, count)
    if coordinates.source is None:
        numbers: Operand = tensor_of(coordinates.values, np.float32, shape)
    else:
        numbers = saturate_cast(make(Reshape(coordinates.source), coordinates.source.dtype, shape), np.float32)
    if not normalized:
        return numbers
    return term("multiply", numbers, tensor_of(stack(*(input.shape[axis] for axis in axes)), np.float32, (count,)))


@operator("erase")
def erase(
    input: Tensor,
    /,
    *,
    anchor: SampleFloats = default(()),
    shape: SampleFloats = default(()),
    axes: Ints = (1, 0),
    axis_names: str = "HW",
    fill_value: SampleFloats = default((0.0,)),
    centered_anchor: bool = False,
    normalized: bool = False,
    normalized_anchor: bool = False,
    normalized_shape: bool = False,
    given: frozenset[str],
) -> Tensor:
    """Overwrites boxes in a tensor with any number of axes. What lies outside the tensor is ignored.

    Args:
        anchor: Where each box starts: a number for each of the axes, then the next box's. The number of boxes may vary
            from sample to sample. The start and the end drop their fractions. By default the boxes start at 0.
        shape: The boxes' extents, in the same way.
        axes: The axes that the numbers are for. A box spans all of the others. If neither this nor `axis_names` is
            given, the numbers are for every axis but C, in order.
        axis_names: The same, as letters of the input's layout. It wins over `axes`.
        fill_value: What to write: one number, or one for each channel. Integer types drop fractions, and wrap.
        centered_anchor: Whether `anchor` holds the boxes' centres.
        normalized: Whether both `anchor` and `shape` are shares of the input's extents.
        normalized_anchor: The same for `anchor` alone.
        normalized_shape: The same for `shape` alone.
    """
    if "normalized" in given and given & {"normalized_anchor", "normalized_shape"}:
        raise ValueError("normalized cannot be given together with normalized_anchor or normalized_shape")
    chosen = _resolve_erased_axes(input, axes, axis_names, given)
    lengths = _to_elements(shape, normalized or normalized_shape, input, chosen)
    if "anchor" in given:
        message = "anchor and shape must have as many numbers, not {} and {}"
        require(equal(anchor.length, shape.length), message, anchor.length, shape.length)
        starts = _to_elements(anchor, normalized or normalized_anchor, input, chosen)
    else:
        starts = term("subtract", lengths, lengths)
    if centered_anchor:
        starts = term("subtract", starts, term("multiply", lengths, tensor_of(0.5, np.float32)))

    channel_axis = input.layout.index("C") if "C" in input.layout else None
    channels = 1 if channel_axis is None else input.shape[channel_axis]
    message = "fill_value must have 1 number or one for each of the {} channel(s) on the input's C axis, not {}"
    require(equal(fill_value.length, 1) | equal(fill_value.length, channels), message, channels, fill_value.length)
    fill = tensor_of(convert_fill(fill_value.values, input.dtype), input.dtype, (fill_value.length,))
    return fill_boxes(input, stack(*chosen), evaluate_term(starts), evaluate_term(lengths), fill, channel_axis)


@operator("grid_mask")
def grid_mask(
    input: Tensor,
    /,
    *,
    tile: GridTile = 100,
    ratio: GridNumber = 0.5,
    angle: GridNumber = 0.0,
    shift_x: GridNumber = 0.0,
    shift_y: GridNumber = 0.0,
) -> Tensor:
    """Blacks out a regular grid of squares: GridMask (arXiv:2001.04086). The frames of a sequence share one grid.

    Args:
        tile: The distance in pixels from one square to the next.
        ratio: A square's side, as a share of `tile`.
        angle: Turns the grid about the top left corner, in radians.
        shift_x: Moves the turned grid along its own x axis, in pixels.
        shift_y: The same along its y axis.
    """
    return mask_grid(input, surface_of(input).axes, tile, ratio, angle, (shift_x, shift_y))
