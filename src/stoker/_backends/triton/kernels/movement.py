"""Primitives that only move elements. They are arithmetic on indices, inside whichever kernel reads them."""

from collections.abc import Sequence

import numpy as np

from stoker._backends.triton.kernels.code import (
    BOOL,
    F32,
    I32,
    Number,
    Value,
    Variable,
    clamp,
    logical_and,
    maximum,
    minimum,
    multiply,
    saturate,
    where,
)
from stoker._backends.triton.kernels.emitters import Access, Cost, emits, find_channel_axis
from stoker._backends.triton.kernels.kernel import MAX_OFFSET, Index, Kernel, offset_of, replace_item
from stoker._core.batch import Array
from stoker._core.enums import DType
from stoker._ir.columns import Planned, is_known, is_same
from stoker._ir.primitives import Border, Concatenate, Copy, Reshape, Select, Slice, Take, Tensor


def _period(size: Number, border: Border) -> Number:
    return maximum({Border.WRAP: size, Border.REFLECT_101: 2 * size - 2}.get(border, 2 * size), 1)


def _phase(index: Value, size: Number, border: Border) -> Number:
    rest = index % _period(size, border)
    return where(rest < 0, rest + _period(size, border), rest)


def _fold(phase: Value, size: Number, border: Border) -> Number:
    if border == Border.WRAP:
        return phase
    return minimum(phase, _period(size, border) - int(border == Border.REFLECT_1001) - phase)


def apply_border(kernel: Kernel, index: Number, size: Number, border: Border) -> tuple[Number, Number]:
    """Maps an index into the axis by the border mode. Also returns whether to read it, instead of the fill."""
    if border == Border.CONSTANT:
        return index, logical_and(index >= 0, index < size)
    if border == Border.CLAMP:
        return clamp(index, 0, size - 1), size > 0
    return _fold(_phase(kernel.constant(index, I32), size, border), size, border), size > 0


class Cursor:
    """Computes `apply_border` for consecutive indices, without a division for each."""

    def __init__(self, kernel: Kernel, start: Value, size: Number, border: Border) -> None:
        self._kernel, self._size, self._border = kernel, size, border
        self._next = Variable(_phase(start, size, border) if border > Border.CLAMP else start)

    def advance(self) -> Number:
        index, size, border = self._next.value, self._size, self._border
        if border <= Border.CLAMP:
            self._next.value = index + 1
            return apply_border(self._kernel, index, size, border)[0]
        self._next.value = where(index.equals(_period(size, border) - 1), 0, index + 1)
        return _fold(index, size, border)


def load_fill(kernel: Kernel, tensor: Tensor, fill: Planned, dtype: DType, axis: int, index: Index) -> Value:
    """Loads the fill, which has one number or one for each element of a pixel. `axis` is the image's y axis."""
    position = offset_of(kernel.shape(tensor)[axis + 2 :], index[axis + 2 :])
    return kernel.entry_or_only(kernel.vector(tensor, fill, dtype), position)


def is_near(origin: Array) -> Array:
    return np.asarray(np.abs(origin) <= MAX_OFFSET)


TOO_FAR = "on the GPU, a window must start within 2^30 elements of a border that repeats"


@emits(Slice, Cost.FREE, Access.MOVED)
def _emit_slice(kernel: Kernel, tensor: Tensor, view: Slice, index: Index) -> Value:
    moved = list(kernel.integers(tensor, view.starts))
    steps = kernel.integers((tensor, "steps"), [stride.step for stride in view.strides])
    for position, (axis, _), step in zip(index, view.strides, steps, strict=True):
        if axis is not None:
            moved[axis] = moved[axis] + multiply(position, step)
    return kernel.element(view.source, moved)


def _get_non_unit_axes(tensor: Tensor) -> list[int]:
    return [axis for axis, size in enumerate(tensor.shape) if not is_known(size, 1)]


def _only_changes_unit_axes(tensor: Tensor) -> bool:
    (source,) = tensor.primitive.inputs()
    before, after = ([side.shape[axis] for axis in _get_non_unit_axes(side)] for side in (source, tensor))
    return (
        source.dtype.itemsize == tensor.dtype.itemsize
        and len(before) == len(after)
        and all(map(is_same, before, after))
    )


@emits(
    Reshape,
    Cost.FREE,
    lambda tensor: [Access.MOVED if _only_changes_unit_axes(tensor) else Access.MEMORY],
    # A GPU cannot read wider elements from an address that is not a multiple of their size.
    takes=lambda tensor: tensor.dtype.itemsize <= tensor.primitive.source.dtype.itemsize,
)
def _emit_reshape(kernel: Kernel, tensor: Tensor, reshape: Reshape, index: Index) -> Value:
    source = reshape.source
    if _only_changes_unit_axes(tensor):
        moved = dict(zip(_get_non_unit_axes(source), (index[axis] for axis in _get_non_unit_axes(tensor)), strict=True))
        return kernel.element(source, [moved.get(axis, 0) for axis in range(source.ndim)]).bits_as(tensor.dtype)
    volume = kernel.volume(source) * (source.dtype.itemsize // tensor.dtype.itemsize)
    return kernel.load(kernel.address(source), volume, tensor.dtype, kernel.shape(tensor), index)


@emits(Select, Cost.FREE, Access.SAME)
def _emit_select(kernel: Kernel, tensor: Tensor, select: Select, index: Index) -> Value:
    sides = [kernel.element(side, index) for side in (select.if_true, select.if_false)]
    chosen: Value = where(kernel.scalar(BOOL, select.condition), *sides)
    return chosen


def _get_axis_access(tensor: Tensor) -> Sequence[Access]:
    primitive = tensor.primitive
    assert isinstance(primitive, Concatenate | Take)
    return [Access.SAME if primitive.axis == find_channel_axis(tensor) else Access.MOVED] * len(primitive.inputs())


@emits(Concatenate, Cost.FREE, _get_axis_access)
def _emit_concatenate(kernel: Kernel, tensor: Tensor, joined: Concatenate, index: Index) -> Value:
    value, position = kernel.constant(0, tensor.dtype), index[joined.axis]
    for part in joined.parts:
        extent = kernel.shape(part)[joined.axis]
        if (holds := logical_and(position >= 0, position < extent)) is not False:
            at = 0 if is_known(part.shape[joined.axis], 1) else position
            value = where(holds, kernel.element(part, replace_item(index, joined.axis, at)), value)
        position = position - extent
    return value


@emits(Take, Cost.FREE, _get_axis_access)
def _emit_take(kernel: Kernel, tensor: Tensor, take: Take, index: Index) -> Value:
    position = kernel.entry(kernel.vector(tensor, take.indices, I32), index[take.axis])
    return kernel.element(take.source, replace_item(index, take.axis, position))


def _get_padded_axes(tensor: Tensor) -> list[int]:
    copy = tensor.primitive
    assert isinstance(copy, Copy)
    pairs = zip(copy.origin, copy.source.shape, tensor.shape, strict=True)
    return [axis for axis, (start, old, new) in enumerate(pairs) if not (is_known(start, 0) and is_same(old, new))]


@emits(Copy, Cost.FREE, lambda tensor: [Access.MOVED if _get_padded_axes(tensor) else Access.SAME])
def _emit_copy(kernel: Kernel, tensor: Tensor, copy: Copy, index: Index) -> Value:
    moved, exists = list(index), True
    for axis in _get_padded_axes(tensor):
        if copy.border > Border.CLAMP:
            kernel.require(tensor, TOO_FAR, is_near, copy.origin[axis])
        position = index[axis] + kernel.integers(tensor, copy.origin)[axis]
        moved[axis], found = apply_border(kernel, position, kernel.shape(copy.source)[axis], copy.border)
        exists = logical_and(exists, found)

    def by_channel(values: Planned, dtype: DType, at: Sequence[Number]) -> Value:
        channel = None if copy.channel_axis is None else at[copy.channel_axis]
        return kernel.entry_or_only(kernel.vector(tensor, values, dtype), channel)

    value = kernel.element(copy.source, moved)
    if copy.affine is not None:
        scale, bias = (by_channel(values, F32, moved) for values in copy.affine)
        value = saturate(value.to(F32).fma(scale, bias), tensor.dtype)
    return value if exists is True else where(exists, value, by_channel(copy.fill, tensor.dtype, index))
