"""Operators that add or drop axes of extent 1, or take another view of a tensor's type and shape."""

from typing import Annotated

import numpy as np

from stoker._core.enums import DALIDataType, DType
from stoker._frontends.dali.operators.arguments import DataType
from stoker._frontends.dali.operators.tensor import indexing, shaping
from stoker._ir.columns import Column, Planned, calculate, entry, equal, expect_int, is_known, require, stack, where
from stoker._ir.primitives import Reshape, Tensor, make
from stoker._ir.tensors import volume
from stoker._ir.terms import evaluate_term, saturate_cast
from stoker._ops.arguments import FINITE, Ints, SampleFloats, SampleInts, at_least
from stoker._ops.declaration import default, operator
from stoker._ops.tensor.shaping import reshape_to


def _find_named_axes(axis_names: str, layout: str) -> list[int]:
    if any(name not in layout for name in axis_names):
        raise ValueError(f"each letter of axis_names={axis_names!r} must be in the input's layout {layout!r}")
    return [layout.index(name) for name in axis_names]


def _select_extent(data: Tensor, chosen: Planned) -> Planned:
    extent: Planned = 1
    for axis, size in enumerate(data.shape):
        extent = where(equal(chosen, axis), size, extent)
    return extent


@operator("squeeze")
def squeeze(data: Tensor, /, *, axes: SampleInts | None = None, axis_names: str | None = None) -> Tensor:
    """Drops axes of extent 1. An empty sample may lose any axes, as long as it stays empty.

    Args:
        axes: The axes to drop. A negative one counts from the end. If they vary by sample, the result has no layout.
        axis_names: Their letters in the layout, in place of `axes`.
    """
    if (axes is None) == (axis_names is None):
        raise ValueError("give either axes or axis_names")
    asked = _find_named_axes(axis_names or "", data.layout) if axes is None else axes.entries(axes.fixed_length())
    for axis in asked:
        require((axis >= -data.ndim) & (axis < data.ndim), f"the input has {data.ndim} axes, so no axis {{}}", axis)
    if len(asked) > data.ndim:
        raise ValueError(f"{len(asked)} axes cannot be dropped from an input that has {data.ndim}")
    in_order = calculate(np.sort, stack(*(axis % data.ndim for axis in asked)), axis=1)
    dropped = [entry(in_order, index) for index in range(len(asked))]
    remaining: list[Planned] = list(range(data.ndim - len(dropped)))
    for index, axis in enumerate(dropped):
        require(index == 0 or dropped[index - 1] < axis, "axis {} is named twice", axis)
        remaining = [where(axis <= place, place + 1, place) for place in remaining]
    shape = [_select_extent(data, axis) for axis in remaining]
    fits = is_known(volume([_select_extent(data, axis) for axis in dropped]), 1) or equal(
        volume(shape), volume(data.shape)
    )
    require(fits, "the axes {} must have extent 1, but the shape is {}", in_order, stack(*data.shape))
    has_layout = data.layout and not isinstance(in_order, Column)
    layout = "".join(data.layout[expect_int(axis)] for axis in remaining) if has_layout else ""
    return reshape_to(data, shape, layout)


@operator("expand_dims")
def expand_dims(data: Tensor, /, *, axes: Annotated[Ints, at_least(0)], new_axis_names: str = "") -> Tensor:
    """Adds axes of extent 1.

    Args:
        axes: Their places in the result.
        new_axis_names: A letter for each, which is added to the input's layout. Without them the result has no layout.
    """
    ndim = data.ndim + len(axes)
    if len(set(axes)) < len(axes) or max(axes, default=-1) >= ndim:
        raise ValueError(f"axes must be different places among the result's {ndim} axes, but axes={list(axes)}")
    if new_axis_names and len(new_axis_names) != len(axes):
        raise ValueError(f"new_axis_names={new_axis_names!r} must have a letter for each of the {len(axes)} new axes")
    if new_axis_names and data.ndim and not data.layout:
        raise ValueError(f"new_axis_names={new_axis_names!r} needs an input with a layout: give it one with fn.reshape")
    shape, layout = list(data.shape), data.layout
    for axis in sorted(axes):
        shape.insert(axis, 1)
        layout = layout[:axis] + new_axis_names[axes.index(axis)] + layout[axis:] if new_axis_names else ""
    return reshape_to(data, shape, layout)


def _view_as_type(data: Tensor, dtype: DType) -> Tensor:
    """Views the same bytes as another type. The last axis grows or shrinks."""
    if dtype == data.dtype:
        return data
    if dtype.kind == "b":  # kernels rely on a bool's byte being 0 or 1
        return evaluate_term(saturate_cast(_view_as_type(data, np.dtype(np.uint8)), dtype))
    shape = list(data.shape)
    if dtype.itemsize != data.dtype.itemsize:
        if not shape:
            raise ValueError(f"a scalar of {data.dtype} has no axis to hold {dtype}: give a shape")
        size = shape[-1] * data.dtype.itemsize
        require(equal(size % dtype.itemsize, 0), f"{{}} bytes are not a whole number of {dtype}", size)
        shape[-1] = size // dtype.itemsize
    return make(Reshape(data), dtype, shape, data.layout)


@operator("reinterpret")
def reinterpret(
    data: Tensor,
    shape_input: Tensor | None = None,
    /,
    *,
    dtype: DataType | None = None,
    shape: SampleInts | None = None,
    rel_shape: Annotated[SampleFloats, FINITE] | None = None,
    src_dims: Annotated[SampleInts, at_least(-1)] | None = None,
    layout: str | None = None,
) -> Tensor:
    """Reads the same bytes as another type, shape or layout. A second input can stand for `shape`.

    Args:
        dtype: The type of the result. Without `shape` or `rel_shape`, the last axis changes to make the bytes fit.
        shape: The result's extents. One may be negative, and then takes what the others leave.
        rel_shape: In place of `shape`, factors for the input's extents, as in `reshape`.
        src_dims: For each axis of the result, the axis of the input whose extent it takes, or -1 for an extent of 1.
        layout: The result's layout. By default the input's is kept if the number of axes stays.
    """
    has_extents = any(value is not None for value in (shape_input, shape, rel_shape))
    if not has_extents and dtype is None and src_dims is None and layout is None:
        raise ValueError("give a dtype, shape, rel_shape, src_dims or layout")
    dtype = data.dtype if dtype is None else dtype
    elements = data
    if has_extents and dtype != data.dtype:
        elements = _view_as_type(reshape_to(data, [volume(data.shape)], ""), dtype)
    extents = shaping.resolve_shape(data, elements, shape_input, shape, rel_shape, src_dims)
    return _view_as_type(reshape_to(elements, extents, shaping.resolve_layout(data, len(extents), layout)), dtype)


@operator("cast_like")
def cast_like(input_0: Tensor, input_1: Tensor, /) -> Tensor:
    """Converts the first input to the type of the second, as `cast` does."""
    result: Tensor = shaping.cast.body(input_0, dtype=input_1.dtype)
    return result


@operator("copy")
def copy(input: Tensor, /) -> Tensor:
    """Gives the input again. No operator changes its inputs, so this costs nothing."""
    return input


@operator("shapes", renamed={"type": "dtype"})
def shapes(input: Tensor, /, *, dtype: DataType = default(DALIDataType.INT64)) -> Tensor:
    """Gives each sample's shape, as a node's `shape()` does. The sample itself is not computed for this.

    Args:
        dtype: The type of the result, of 32 or 64 bits.
    """
    result: Tensor = indexing.shape_of.body(input, dtype=dtype)
    return result
