"""Tensors that are filled with given values."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DALIDataType, DType
from stoker._frontends.dali.operators.arguments import DataType
from stoker._frontends.dali.operators.tensor import shaping
from stoker._ir import columns
from stoker._ir.columns import (
    Condition,
    Planned,
    calculate,
    equal,
    expect_int,
    is_known,
    is_same,
    require,
    stack,
    where,
)
from stoker._ir.primitives import Lookup, Stride, Table, Tensor, make
from stoker._ir.tensors import slice_view, tensor_of, values_of, volume
from stoker._ir.terms import Operand, evaluate_term, saturate_array, saturate_cast, term
from stoker._ops.arguments import Floats, Ints, SampleInts, Vector, at_least
from stoker._ops.declaration import default, operator
from stoker._ops.tensor.shaping import reshape_to

Shape = Annotated[SampleInts, at_least(0)]

# A result this small is computed by planning, so that it can be an argument without ending a segment.
_MAX_PLANNED_SIZE = 16


def _broadcast_rows(values: Array, shape: tuple[int, ...]) -> Array:
    aligned = values.reshape(len(values), *(1,) * (len(shape) + 1 - values.ndim), *values.shape[1:])
    return np.broadcast_to(aligned, (len(values), *shape))


def _broadcast_to(value: Tensor, shape: Sequence[Planned], layout: str | None = None) -> Tensor:
    """Broadcasts `value` to the shape. It may have more axes than that, if they come first and have extent 1."""
    if layout and len(layout) != len(shape):
        raise ValueError(f"layout={layout!r} must have a letter for each of the result's {len(shape)} axes")
    fits: Condition = True
    strides = [Stride(None)] * len(shape)
    for axis, size in enumerate(value.shape):
        place = axis + len(shape) - value.ndim
        if is_known(size, 1):
            continue
        if place >= 0:
            strides[place] = Stride(axis, 1 if is_same(size, shape[place]) else where(equal(size, 1), 0, 1))
        fits = fits & (equal(size, 1) | (place >= 0 and equal(size, shape[place])))
    require(fits, "a fill value of shape {} cannot be broadcast to the shape {}", stack(*value.shape), stack(*shape))
    is_planned = isinstance(value.primitive, Table) and value.fixed_size is not None and value.ndim <= len(shape)
    if is_planned and is_known(fits, True) and not any(isinstance(size, columns.Column) for size in shape):
        extents = tuple(map(expect_int, shape))
        if math.prod(extents) <= _MAX_PLANNED_SIZE:
            values = calculate(_broadcast_rows, values_of(value), shape=extents)
            return tensor_of(values, value.dtype, extents, layout or "")
    return slice_view(value, (0,) * value.ndim, strides, shape, layout or "")


def _to_extents(shape: Vector | None) -> tuple[Planned, ...]:
    return () if shape is None else shape.entries(shape.fixed_length())


def _cast(value: Tensor, dtype: DType) -> Tensor:
    result: Tensor = shaping.cast.body(value, dtype=dtype)
    return result


@operator("constant")
def constant(
    *,
    fdata: Floats | None = None,
    idata: Ints | None = None,
    shape: Annotated[Ints, at_least(0)] | None = None,
    dtype: DataType | None = None,
    layout: str = "",
) -> Tensor:
    """Gives every sample the same tensor. `types.Constant` does so for an array.

    Args:
        fdata: The elements in order, as floats, or one number for all of them.
        idata: The same as integers, in place of `fdata`.
        shape: The result's shape. By default it has one axis.
        dtype: The type to which the numbers are rounded and clamped: float32 for `fdata` and int32 for `idata` by
            default.
        layout: The result's layout.
    """
    if (fdata is None) == (idata is None):
        raise ValueError("give either fdata or idata")
    if idata is not None and not all(-(2**63) <= number < 2**63 for number in idata):
        raise ValueError("each of idata must fit in int64")
    values: Array = np.array(fdata, np.float32) if idata is None else np.array(idata, np.int64)
    if dtype is None:
        dtype = np.dtype(np.float32 if idata is None else np.int32)
    values = np.asarray(np.abs(values) >= 0.5) if dtype.kind == "b" else saturate_array(values, dtype)
    shape = values.shape if shape is None else shape
    if len(values) == 1:
        return _broadcast_to(tensor_of(values, dtype), shape, layout)
    if len(values) != math.prod(shape):
        raise ValueError(f"shape={list(shape)} needs 1 or {math.prod(shape)} values, but there are {len(values)}")
    if layout and len(layout) != len(shape):
        raise ValueError(f"layout={layout!r} must have a letter for each of the result's {len(shape)} axes")
    return tensor_of(values.reshape(1, *shape), dtype, shape, layout)


@operator("full")
def full(fill_value: Tensor, /, *, shape: Shape | None = None, layout: str | None = None) -> Tensor:
    """Fills a tensor with the input, which broadcasts as in NumPy and gives the result its type.

    Args:
        shape: The result's shape. Without it, the result is a scalar.
        layout: The result's layout.
    """
    return _broadcast_to(fill_value, _to_extents(shape), layout)


@operator("full_like")
def full_like(data_like: Tensor, fill_value: Tensor, /) -> Tensor:
    """Fills a tensor of the first input's shape, type and layout with the second, which broadcasts as in NumPy."""
    return _broadcast_to(_cast(fill_value, data_like.dtype), data_like.shape, data_like.layout)


@operator("zeros")
def zeros(
    *, shape: Shape | None = None, dtype: DataType = default(DALIDataType.INT32), layout: str | None = None
) -> Tensor:
    """Makes a tensor of zeros.

    Args:
        shape: The result's shape. Without it, the result is a scalar.
        dtype: The type of the result.
        layout: The result's layout.
    """
    return _broadcast_to(tensor_of(0, dtype), _to_extents(shape), layout)


@operator("zeros_like")
def zeros_like(data_like: Tensor, /, *, dtype: DataType | None = None) -> Tensor:
    """Makes zeros in the input's shape and layout.

    Args:
        dtype: The type of the result, which is the input's by default.
    """
    return _broadcast_to(tensor_of(0, data_like.dtype if dtype is None else dtype), data_like.shape, data_like.layout)


@operator("ones")
def ones(
    *, shape: Shape | None = None, dtype: DataType = default(DALIDataType.INT32), layout: str | None = None
) -> Tensor:
    """Makes a tensor of ones.

    Args:
        shape: The result's shape. Without it, the result is a scalar.
        dtype: The type of the result.
        layout: The result's layout.
    """
    return _broadcast_to(tensor_of(1, dtype), _to_extents(shape), layout)


@operator("ones_like")
def ones_like(data_like: Tensor, /, *, dtype: DataType | None = None) -> Tensor:
    """Makes ones in the input's shape and layout.

    Args:
        dtype: The type of the result, which is the input's by default.
    """
    return _broadcast_to(tensor_of(1, data_like.dtype if dtype is None else dtype), data_like.shape, data_like.layout)


def _match_classes(classes: Tensor, count: int, axis: int) -> Operand:
    """Compares `classes`, which has extent 1 on `axis`, with 0 to `count - 1` along that axis."""
    numbers: Operand = classes
    if classes.dtype.kind == "f":
        numbers = saturate_cast(classes, np.float64)
        numbers = term("maximum", term("floor", numbers), term("minimum", term("ceil", numbers), tensor_of(0, float)))
    elif classes.dtype.kind == "b" or count - 1 > np.iinfo(classes.dtype).max:
        numbers = saturate_cast(classes, np.int64)
    # Converted once for each element, and not for each class.
    numbers = evaluate_term(numbers)
    shape = (count, *(1,) * (classes.ndim - 1 - axis))
    return term("equal", numbers, tensor_of(np.arange(count).reshape(1, *shape), numbers.dtype, shape))


@operator("one_hot")
def one_hot(
    input: Tensor,
    /,
    *,
    num_classes: Annotated[int, at_least(0)] = 0,
    axis: int = -1,
    axis_name: str | None = None,
    dtype: DataType = default(DALIDataType.FLOAT),
    on_value: float = 1.0,
    off_value: float = 0.0,
    given: frozenset[str],
) -> Tensor:
    """Turns class numbers into a new axis, with `on_value` at the class's index and `off_value` elsewhere.

    A fraction is dropped, and a number that is no class gives `off_value` throughout. Unless `axis` is given, an
    input whose samples all have one element, such as a reader's labels, counts as a scalar.

    Args:
        num_classes: The extent of the new axis.
        axis: Its place in the result, or -1 for the end.
        axis_name: Its letter, which is added to the input's layout. Without it the result has no layout.
        dtype: The type of the result.
        on_value: The value for an element's class. For an integer type it loses its fraction and is clamped.
        off_value: The value for the other classes.
    """
    shape, layout = list(input.shape), input.layout
    if "axis" not in given and is_known(volume(shape), 1):
        shape, layout = [], ""
    if not -1 <= axis <= len(shape):
        raise ValueError(f"axis must be between -1 and {len(shape)}, but axis={axis}")
    axis %= len(shape) + 1
    if axis_name is not None and len(axis_name) != 1:
        raise ValueError(f"axis_name must be one letter, but axis_name={axis_name!r}")
    if axis_name is not None and shape and not layout:
        raise ValueError(f"axis_name={axis_name!r} needs an input with a layout: give it one with fn.reshape")
    layout = layout[:axis] + axis_name + layout[axis:] if axis_name else ""
    matches = _match_classes(reshape_to(input, [*shape[:axis], 1, *shape[axis:]], ""), num_classes, axis)
    if (off_value, on_value) == (0, 1):
        return evaluate_term(saturate_cast(matches, dtype), layout)
    values = np.array([off_value, on_value], np.float32)
    # With an entry for every byte, a lookup need not check its indices.
    table = np.resize(saturate_array(np.trunc(values) if dtype.kind in "iu" else values, dtype), (1, 256))
    indices = evaluate_term(saturate_cast(matches, np.uint8))
    return make(Lookup(indices, tensor_of(table, dtype, (256,))), dtype, indices.shape, layout)
