"""Operators that make affine matrices, which planning computes, and the one that applies them to points."""

from dataclasses import dataclass
from functools import reduce
from typing import Annotated

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DALIDataType
from stoker._frontends.dali.operators.arguments import DataType
from stoker._ir.columns import Computed, Planned, calculate, equal, mask_inactive, maximum, require, stack, where
from stoker._ir.primitives import ColorMatrix, Tensor, make
from stoker._ir.tensors import tensor_of
from stoker._ops.arguments import FINITE, Rule, SampleFloat, SampleFloats, Vector, within
from stoker._ops.declaration import default, operator
from stoker._ops.geometry.affine import (
    center_at,
    compose,
    make_affine,
    make_box_to_box,
    make_diagonal,
    make_rotation_2d,
    make_rotation_3d,
    make_shear,
    read_matrix,
)
from stoker._ops.geometry.matrices import is_finite

_MAX_DIMENSIONS = 6
_SHEAR_DIMENSIONS = {2: 2, 6: 3}
_SHEAR_ANGLE = Rule(lambda angles: np.abs(angles) <= 90, "between -90 and 90")

Numbers = Annotated[SampleFloats, FINITE]


@dataclass(frozen=True)
class Order:
    """Which of the input's transform and the operator's own comes first.

    Args:
        reverse_order: Whether points go through this transform before the input's, instead of after it.
    """

    reverse_order: bool = False


def _count_dimensions(input: Tensor | None) -> int | None:
    """The input transform's number of dimensions, if there is an input and its shape is static."""
    if input is None:
        return None
    if input.ndim != 2:
        raise ValueError(f"an input must be a matrix of n rows and n + 1 columns, but has {input.ndim} axes")
    return input.shape[0] if isinstance(input.shape[0], int) else None


def _to_tensor(matrices: Computed, ndim: int) -> Tensor:
    if not 1 <= ndim <= _MAX_DIMENSIONS:
        raise ValueError(f"a transform must have 1 to {_MAX_DIMENSIONS} dimensions, not {ndim}")
    return tensor_of(matrices, np.float32, (ndim, ndim + 1), "**")


def _combine_with_input(matrices: Computed, ndim: int, input: Tensor | None, order: Order) -> Tensor:
    if input is not None:
        pair = read_matrix(input, (ndim, ndim + 1), "the input"), matrices
        matrices = calculate(compose, *(pair[::-1] if order.reverse_order else pair))
    return _to_tensor(matrices, ndim)


def _read_numbers(vector: Vector, count: int, *, repeat_single: bool = False) -> Computed:
    """The argument as a vector of `count` numbers for each row."""
    entries = vector.entries(count, repeat_single=repeat_single)
    return vector.values if isinstance(vector.length, int) and vector.length == count else stack(*entries)


def _make_centered(linear: Computed, center: Vector | None, ndim: int) -> Computed:
    if center is None:
        return calculate(make_affine, linear, np.zeros((1, ndim)))
    return calculate(center_at, linear, _read_numbers(center, ndim))


def _has_length(axis: Array) -> Array:
    return np.asarray(axis.any(axis=1))


@operator("transforms.combine", framewise_from=0)
def combine(input_0: Tensor, input_1: Tensor, /, *inputs: Tensor, reverse_order: bool = False) -> Tensor:
    """One affine transform that takes points through each of the inputs in turn.

    Args:
        reverse_order: Whether points go through the last input first.
    """
    tensors = [input_0, input_1, *inputs]
    ndim = next(filter(None, map(_count_dimensions, tensors)), None)
    if ndim is None:
        raise ValueError("the inputs must be matrices of n rows and n + 1 columns, with the same n in every sample")
    matrices = [read_matrix(tensor, (ndim, ndim + 1), f"input {index}") for index, tensor in enumerate(tensors)]
    ordered = matrices[::-1] if reverse_order else matrices
    return _to_tensor(reduce(lambda first, second: calculate(compose, first, second), ordered), ndim)


@operator("transforms.crop", framewise_from=0)
def crop(
    input: Tensor | None = None,
    /,
    *,
    from_start: Numbers = default((0.0,)),
    from_end: Numbers = default((1.0,)),
    to_start: Numbers = default((0.0,)),
    to_end: Numbers = default((1.0,)),
    absolute: bool = False,
    order: Order,
) -> Tensor:
    """The affine matrix that maps one box onto another, combined with the input matrix if there is one.

    Each corner has a number for each dimension, or one number for all.

    Args:
        from_start: The point that goes to `to_start`.
        from_end: The point that goes to `to_end`. It differs from `from_start` in every dimension.
        to_start: The first corner of the target box.
        to_end: Its opposite corner.
        absolute: Whether each start and end are put in increasing order first, so that nothing is mirrored.
    """
    corners = [(from_start, 0.0), (from_end, 1.0), (to_start, 0.0), (to_end, 1.0)]
    lengths = [corner.fixed_length() for corner, _ in corners]
    ndim = max(lengths) if max(lengths) > 1 else _count_dimensions(input) or 1
    values = [
        _read_numbers(corner, ndim, repeat_single=True) if corner.length else np.full((1, ndim), if_empty)
        for corner, if_empty in corners
    ]
    matrices = calculate(make_box_to_box, *values, absolute=absolute)
    problem = "from_start and from_end must differ in every dimension, but are {} and {}"
    require(calculate(is_finite, matrices), problem, *values[:2])
    return _combine_with_input(matrices, ndim, input, order)


@operator("transforms.rotation", framewise_from=0)
def rotation(
    input: Tensor | None = None,
    /,
    *,
    angle: Annotated[SampleFloat, FINITE],
    axis: Numbers | None = None,
    center: Numbers | None = None,
    order: Order,
) -> Tensor:
    """The affine matrix of a rotation, combined with the input matrix if there is one.

    Args:
        angle: In degrees. In the plane, a positive one turns the x axis towards the y axis.
        axis: Three numbers, not all 0, to rotate in space around that direction.
        center: The point that stays in place, by default the origin.
    """
    if axis is None:
        ndim, linear = 2, calculate(make_rotation_2d, angle)
    else:
        direction = _read_numbers(axis, 3)
        require(calculate(_has_length, direction), "axis must have a length, but is {}", direction)
        ndim, linear = 3, calculate(make_rotation_3d, angle, direction)
    return _combine_with_input(_make_centered(linear, center, ndim), ndim, input, order)


@operator("transforms.scale", framewise_from=0)
def scale(
    input: Tensor | None = None,
    /,
    *,
    scale: Numbers,
    center: Numbers | None = None,
    ndim: Annotated[int, within(1, _MAX_DIMENSIONS)] | None = None,
    order: Order,
) -> Tensor:
    """The affine matrix of a scaling, combined with the input matrix if there is one.

    Args:
        scale: A factor for each dimension, or one for all.
        center: The point that stays in place, by default the origin.
        ndim: The number of dimensions, for when neither `scale` nor the input tells it.
    """
    ndim = ndim or _count_dimensions(input) or scale.fixed_length()
    linear = calculate(make_diagonal, _read_numbers(scale, ndim, repeat_single=True))
    return _combine_with_input(_make_centered(linear, center, ndim), ndim, input, order)


@operator("transforms.shear", framewise_from=0)
def shear(
    input: Tensor | None = None,
    /,
    *,
    shear: Numbers | None = None,
    angles: Annotated[SampleFloats, _SHEAR_ANGLE] | None = None,
    center: Numbers | None = None,
    order: Order,
) -> Tensor:
    """The affine matrix of a shear, combined with the input matrix if there is one.

    Args:
        shear: The entries off the diagonal, row by row: xy and yx in the plane, or xy, xz, yx, yz, zx and zy in space.
            The factor xy is how far x moves for each step in y.
        angles: Instead of `shear`, the angles in degrees whose tangents those factors are.
        center: The point that stays in place, by default the origin.
    """
    given = shear or angles
    if given is None or (shear and angles):
        raise TypeError("exactly one of shear and angles must be given")
    if given.fixed_length() not in _SHEAR_DIMENSIONS:
        raise ValueError(f"{given.name} must have 2 numbers, or 6 in space, not {given.length}")
    ndim = _SHEAR_DIMENSIONS[given.fixed_length()]
    linear = calculate(make_shear, given.values if shear else np.tan(np.radians(given.values)), ndim=ndim)
    return _combine_with_input(_make_centered(linear, center, ndim), ndim, input, order)


@operator("transforms.translation", framewise_from=0)
def translation(input: Tensor | None = None, /, *, offset: Numbers, order: Order) -> Tensor:
    """The affine matrix of a translation, combined with the input matrix if there is one.

    Args:
        offset: The distance in each dimension.
    """
    ndim = offset.fixed_length()
    return _combine_with_input(calculate(make_affine, np.eye(ndim)[None], offset.values), ndim, input, order)


def _pick_entries(values: Array, indices: Array) -> Array:
    """Indexes each row without raising: an index past the end takes the last number, and an empty row gives 0."""
    if not values.size:
        return np.zeros((1, 1))
    return np.take_along_axis(values, np.minimum(indices, values.shape[1] - 1), axis=1)


def _make_point_matrices(given: Array, offset: Array, inputs: Array, outputs: Array, has_offset: bool) -> Array:
    """Each row's `outputs` by `inputs + 1` numbers, flat, and padded to the longest."""
    inputs = inputs[:, None]
    row, column = np.divmod(np.arange(int(outputs.max()) * (int(inputs.max()) + 1)), inputs + 1)
    if given.shape[1] == 1:
        return np.where(column == inputs, _pick_entries(offset, row), np.where(row == column, given, 0))
    entries = _pick_entries(given, row * (inputs + has_offset) + column)
    return entries if has_offset else np.where(column == inputs, _pick_entries(offset, row), entries)


@operator("coord_transform")
def coord_transform(
    input: Tensor,
    /,
    *,
    M: SampleFloats | None = None,
    T: SampleFloats | None = None,
    MT: SampleFloats | None = None,
    dtype: DataType = default(DALIDataType.FLOAT),
) -> Tensor:
    """Computes `M @ point + T`, in float32, for each point along the input's last axis.

    Args:
        M: A row for each coordinate of the result, with a number for each of the input. A single number scales all
            coordinates. By default it is the identity.
        T: A number for each coordinate of the result, or one for all. By default it is 0.
        MT: Instead of those two, `M` with `T` as a last column, which is what `fn.transforms` make.
        dtype: The result's type. Integers are rounded and clamped.
    """
    if MT and (M or T):
        raise TypeError("MT cannot be given together with M or T")
    if input.ndim == 0:
        raise ValueError("the input must have an axis of coordinates, but is a scalar")
    inputs = input.shape[-1]
    require(inputs > 0, "the input's last axis must hold the coordinates, but is empty")
    matrix = MT or M or Vector("M", np.ones((1, 1)), 1)
    columns = maximum(inputs + (MT is not None), 1)
    single = equal(matrix.length, 1)
    fits = (matrix.length > 0) & equal(matrix.length % columns, 0)
    found: Planned = matrix.length
    if matrix.source is not None and matrix.source.ndim >= 2:
        if matrix.source.ndim > 2:
            raise ValueError(f"{matrix.name} must be a matrix, but has {matrix.source.ndim} axes")
        fits, found = fits & equal(matrix.source.shape[1], columns), stack(*matrix.source.shape)
    problem = matrix.name + " must have rows of {} numbers for points of {} coordinates, but its size is {}"
    require(single | fits, problem, columns, inputs, found)
    outputs = where(single, inputs, matrix.length // columns)
    if T:
        require(equal(T.length, 1) | equal(T.length, outputs), "T must have 1 or {} numbers, not {}", outputs, T.length)
    sizes = (size if isinstance(size, int | np.integer) else mask_inactive(size, 1) for size in (inputs, outputs))
    offset = T.values if T else np.zeros((1, 1))
    entries = calculate(_make_point_matrices, matrix.values, offset, *sizes, has_offset=MT is not None)
    return make(ColorMatrix(input, entries), dtype, (*input.shape[:-1], outputs), input.layout)
