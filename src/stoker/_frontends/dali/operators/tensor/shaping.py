"""Operators that change a tensor's type, shape or layout, or join tensors."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from stoker._frontends.dali.operators.arguments import DataType
from stoker._ir import columns
from stoker._ir.columns import (
    Column,
    Condition,
    Planned,
    equal,
    is_known,
    is_same,
    maximum,
    require,
    round_to_int,
    where,
)
from stoker._ir.primitives import Concatenate, Tensor, make
from stoker._ir.tensors import tensor_of, transpose_view, volume
from stoker._ir.terms import evaluate_term, saturate_cast, term
from stoker._ops.arguments import FINITE, Ints, SampleFloats, SampleInts, Vector, at_least, kind_of
from stoker._ops.declaration import operator
from stoker._ops.tensor.shaping import reshape_to


@operator("cast")
def cast(input: Tensor, /, *, dtype: DataType) -> Tensor:
    """Converts the elements to another type.

    For an integer type, numbers are rounded, with halves away from zero, and clamped to its range, and not-a-number
    becomes 0. For `BOOL`, whatever does not round to 0 is true.

    Args:
        dtype: The type of the result.
    """
    if dtype.kind == "b" and input.dtype.kind == "f":
        numbers = saturate_cast(input, np.promote_types(input.dtype, np.float32))
        rounds_to_zero = term("less", term("absolute", numbers), tensor_of(0.5, numbers.dtype))
        return evaluate_term(term("equal", rounds_to_zero, tensor_of(False, bool)))
    return evaluate_term(saturate_cast(input, dtype))


def _check_alike(parts: Sequence[Tensor]) -> None:
    first = parts[0]
    for index, part in enumerate(parts):
        if part.dtype != first.dtype:
            raise TypeError(
                f"the inputs must have one type, but input 0 is {first.dtype} and input {index} is {part.dtype}: "
                "convert them with fn.cast"
            )
        if part.ndim != first.ndim:
            raise ValueError(
                f"the inputs must have as many axes, but input 0 has {first.ndim} and input {index} has {part.ndim}"
            )


def _find_common_shape(parts: Sequence[Tensor], but_axis: int | None = None) -> list[Planned]:
    first = parts[0]
    rule = "one shape" if but_axis is None else f"one shape apart from axis {but_axis}"
    for index, part in enumerate(parts[1:], 1):
        fits: Condition = True
        for axis, extents in enumerate(zip(first.shape, part.shape, strict=True)):
            if axis != but_axis:
                fits = fits & equal(*extents)
        message = f"the inputs must have {rule}, but input 0 has {{}} and input {index} has {{}}"
        require(fits, message, columns.stack(*first.shape), columns.stack(*part.shape))
    return [
        next((extent for extent in extents if isinstance(extent, int)), extents[0])
        for extents in zip(*(part.shape for part in parts), strict=True)
    ]


def _check_axis_name(axis_name: str) -> None:
    if len(axis_name) != 1:
        raise ValueError(f"axis_name must be one letter, but axis_name={axis_name!r}")


def _find_first_layout(parts: Sequence[Tensor]) -> str:
    return next((part.layout for part in parts if part.layout), "")


def _normalize_axis(axis: int, count: int) -> int:
    if not -count <= axis < count:
        raise ValueError(f"axis must be between {-count} and {count - 1}, but axis={axis}")
    return axis % count


@operator("cat")
def cat(
    input_0: Tensor, /, *inputs: Tensor, axis: int = 0, axis_name: str | None = None, given: frozenset[str]
) -> Tensor:
    """Joins tensors of one type along an axis that they have. Their other extents must be equal.

    The result has the first input's layout.

    Args:
        axis: The axis to join along. A negative one counts from the end.
        axis_name: That axis's letter in the layout, in place of `axis`.
    """
    parts = (input_0, *inputs)
    _check_alike(parts)
    if input_0.ndim == 0:
        raise ValueError("scalars have no axis to join along: use fn.stack")
    if axis_name is not None:
        if "axis" in given:
            raise ValueError("axis and axis_name cannot be used together")
        _check_axis_name(axis_name)
        if (axis := _find_first_layout(parts).find(axis_name)) < 0:
            raise ValueError(f"axis_name={axis_name!r} is not in the inputs' layout {_find_first_layout(parts)!r}")
    axis = _normalize_axis(axis, input_0.ndim)
    if not inputs:
        return input_0
    shape = _find_common_shape(parts, axis)
    shape[axis] = sum(part.shape[axis] for part in parts)
    return make(Concatenate(parts, axis), input_0.dtype, shape, input_0.layout)


@operator("stack")
def stack(input_0: Tensor, /, *inputs: Tensor, axis: int = 0, axis_name: str | None = None) -> Tensor:
    """Joins tensors of one type and shape along a new axis.

    Args:
        axis: The new axis's place in the result. A negative one counts from the end.
        axis_name: The new axis's letter, which is added to the inputs' layout. Without it the result has no layout.
    """
    parts = (input_0, *inputs)
    _check_alike(parts)
    axis = _normalize_axis(axis, input_0.ndim + 1)
    layout = ""
    if axis_name is not None:
        _check_axis_name(axis_name)
        layout = _find_first_layout(parts)
        if input_0.ndim and not layout:
            raise ValueError(f"axis_name={axis_name!r} needs inputs with a layout: give them one with fn.reshape")
        layout = layout[:axis] + axis_name + layout[axis:]
    shape = _find_common_shape(parts)
    layers = tuple(reshape_to(part, [*part.shape[:axis], 1, *part.shape[axis:]], layout) for part in parts)
    if not inputs:
        return layers[0]
    return make(Concatenate(layers, axis), input_0.dtype, [*shape[:axis], len(parts), *shape[axis:]], layout)


@operator("transpose")
def transpose(
    input: Tensor, /, *, perm: Ints | None = None, output_layout: str | None = None, transpose_layout: bool = True
) -> Tensor:
    """Puts the axes in another order.

    Args:
        perm: For each axis of the result, the axis of the input: [2, 0, 1] turns HWC into CHW. By default the order is
            reversed.
        output_layout: The result's layout, whatever `transpose_layout` says.
        transpose_layout: Whether the layout's letters move with their axes. Otherwise the layout stays as it is.
    """
    order = tuple(reversed(range(input.ndim))) if perm is None else perm
    if sorted(order) != list(range(input.ndim)):
        raise ValueError(f"perm must name each of the input's {input.ndim} axes once, from 0, but perm={list(order)}")
    if output_layout is None:
        return transpose_view(input, order, None if transpose_layout else input.layout)
    if len(output_layout) != input.ndim:
        raise ValueError(f"output_layout={output_layout!r} must have a letter for each of the {input.ndim} axes")
    return transpose_view(input, order, output_layout)


def _entries_of(vector: Vector) -> tuple[Planned, ...]:
    return vector.entries(vector.fixed_length())


def _select_extents(data: Tensor, src_dims: Vector) -> list[Planned]:
    extents = []
    for chosen in _entries_of(src_dims):
        message = f"each of src_dims must be -1 or one of the input's {data.ndim} axes, not {{}}"
        require(chosen < data.ndim, message, chosen)
        extent: Planned = 1
        for axis, size in enumerate(data.shape):
            extent = where(equal(chosen, axis), size, extent)
        extents.append(extent)
    return extents


def _compute_relative_extents(data: Tensor, rel_shape: Vector, src_dims: Vector | None) -> list[Planned]:
    factors = _entries_of(rel_shape)
    extents = list(data.shape[: len(factors)]) if src_dims is None else _select_extents(data, src_dims)
    if src_dims is not None and len(factors) != len(extents):
        raise ValueError(f"rel_shape and src_dims must be as long, but have {len(factors)} and {len(extents)} numbers")
    if len(factors) > len(extents):
        require(
            len(factors) == data.ndim + 1 and factors[-1] < 0,
            f"rel_shape has {len(factors)} numbers, but the input has {data.ndim} axes: add axes with src_dims",
        )
        extents.append(1)
    return [
        where(factor < 0, -1, extent if is_known(factor, 1) else _scale_extent(extent, factor))
        for extent, factor in zip(extents, factors, strict=True)
    ]


def _scale_extent(extent: Planned, factor: Planned) -> Planned:
    # In float32, as DALI multiplies: that decides which products are exact halves.
    return round_to_int(columns.cast(extent, np.float32) * columns.cast(factor, np.float32))


def _infer_free_extent(data: Tensor, extents: Sequence[Planned], free: Sequence[Planned]) -> list[Planned]:
    """Infers the extent that is marked as free from the others, and checks the number of elements."""
    asked = columns.stack(*extents)
    require(
        sum(columns.cast(flag) for flag in free) <= 1, "only one extent can be negative, but {} is asked for", asked
    )
    # Extents that both shapes have cancel, so the free one is often a constant or one of the input's extents.
    left, divisors = list(data.shape), []
    for extent, is_free in zip(extents, free, strict=True):
        extent = where(is_free, 1, extent)
        match = next((index for index, size in enumerate(left) if is_same(size, extent)), None)
        if match is None:
            divisors.append(extent)
        else:
            del left[match]
    divisor = volume(divisors)
    rest = volume(left) if is_known(divisor, 1) else volume(left) // maximum(divisor, 1)
    shape = [where(is_free, rest, extent) for extent, is_free in zip(extents, free, strict=True)]
    if not (is_known(divisor, 1) and (is_known(rest, 1) or any(is_known(flag, True) for flag in free))):
        fits = equal(volume(shape), volume(data.shape))
        require(fits, "a sample of shape {} cannot be given the shape {}", columns.stack(*data.shape), asked)
    return [extent if isinstance(extent, Column) else int(extent) for extent in shape]


def resolve_shape(
    data: Tensor,
    elements: Tensor,
    shape_input: Tensor | None,
    shape: Vector | None,
    rel_shape: Vector | None,
    src_dims: Vector | None,
) -> list[Planned]:
    """Returns the shape that `reshape`'s arguments give to `elements`. The arguments refer to the axes of `data`."""
    if shape_input is not None:
        if shape is not None:
            raise ValueError("shape and a second input cannot be used together")
        shape = kind_of(SampleInts).plan("the shape input", shape_input)
    if shape is not None:
        if rel_shape is not None or src_dims is not None:
            raise ValueError("a shape cannot be used together with rel_shape or src_dims")
        return _infer_free_extent(elements, _entries_of(shape), [extent < 0 for extent in _entries_of(shape)])
    if rel_shape is not None:
        free = [factor < 0 for factor in _entries_of(rel_shape)]
        return _infer_free_extent(elements, _compute_relative_extents(data, rel_shape, src_dims), free)
    if src_dims is not None:
        return _infer_free_extent(elements, _select_extents(data, src_dims), [False] * src_dims.fixed_length())
    return list(elements.shape)


def resolve_layout(data: Tensor, ndim: int, layout: str | None) -> str:
    if layout is None:
        return data.layout if ndim == data.ndim else ""
    if layout and len(layout) != ndim:
        raise ValueError(f"layout={layout!r} must have a letter for each of the result's {ndim} axes")
    return layout


@operator("reshape")
def reshape(
    data: Tensor,
    shape_input: Tensor | None = None,
    /,
    *,
    shape: SampleInts | None = None,
    rel_shape: Annotated[SampleFloats, FINITE] | None = None,
    src_dims: Annotated[SampleInts, at_least(-1)] | None = None,
    layout: str | None = None,
) -> Tensor:
    """Gives the same elements, in the same order, another shape or layout. A second input can stand for `shape`.

    Args:
        shape: The result's extents. One may be negative, and then takes what the others leave.
        rel_shape: In place of `shape`, factors for the input's extents. The products are rounded. One may be negative,
            as in `shape`, and if it is the last, it may stand for an axis that the input lacks.
        src_dims: For each axis of the result, the axis of the input whose extent it takes, or -1 for an extent of 1.
            `rel_shape` then multiplies these.
        layout: The result's layout. By default the input's is kept if the number of axes stays.
    """
    if all(value is None for value in (shape_input, shape, rel_shape, src_dims, layout)):
        raise ValueError("give a shape, rel_shape, src_dims or layout")
    extents = resolve_shape(data, data, shape_input, shape, rel_shape, src_dims)
    return reshape_to(data, extents, resolve_layout(data, len(extents), layout))
