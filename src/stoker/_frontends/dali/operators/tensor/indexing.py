"""A node's subscripts and its shape."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._core.stored import stored_as
from stoker._frontends.dali.operators.arguments import DataType
from stoker._ir.columns import (
    Planned,
    calculate,
    cast,
    equal,
    is_known,
    maximum,
    minimum,
    not_equal,
    require,
    stack,
    where,
)
from stoker._ir.primitives import Stride, Table, Tensor
from stoker._ir.tensors import scalar_of, slice_view, tensor_of, values_of
from stoker._ops.arguments import Unchecked
from stoker._ops.declaration import default, operator

# Larger than any extent, and small enough that sums of such numbers fit in 64 bits.
MAX_INDEX = 2**60


@stored_as("pipeline/new-axis")
@dataclass(frozen=True)
class NewAxis:
    """In a subscript, adds an axis of length 1. `newaxis("C")` also names it in the layout."""

    name: str | None = None

    def __call__(self, name: str | None = None) -> "NewAxis":
        if name is not None and not (isinstance(name, str) and len(name) == 1):
            raise ValueError(f"an axis is named with a single letter, not {name!r}")
        return NewAxis(name)


@dataclass(frozen=True)
class Input:
    """In a subscript, an index that is a node. `position` counts the inputs after the one that is indexed."""

    position: int


Subscript = int | Input | slice | NewAxis | EllipsisType


def _to_index(tensor: Tensor) -> Planned:
    if tensor.dtype.kind not in "iu":
        raise TypeError(f"an index must be an integer, not {tensor.dtype}: convert it with fn.cast")
    if tensor.ndim:
        raise ValueError(f"an index must be a scalar, but has {tensor.ndim} axes")
    index = scalar_of(tensor, "an index")
    if tensor.dtype.itemsize == 8:
        index = calculate(_clamp_indices, index)
    return cast(index)


def _clamp_indices(values: Array) -> Array:
    return np.maximum(np.minimum(values, MAX_INDEX), -MAX_INDEX if values.dtype.kind == "i" else 0)


def _wrap_negative(index: Planned, extent: Planned) -> Planned:
    return where(index < 0, index + extent, index)


def _resolve_slice(
    start: Planned | None, stop: Planned | None, step: Planned, extent: Planned
) -> tuple[Planned, Planned, Planned]:
    """Returns the first index, the step and the length, by Python's rules."""
    if start is None and stop is None and is_known(step, 1):
        return 0, 1, extent
    require(not_equal(step, 0), "the step of a slice cannot be zero")
    backward = step < 0
    lowest = where(backward, -1, 0)
    highest = extent + lowest

    def bound(index: Planned | None, missing: Planned) -> Planned:
        return missing if index is None else minimum(maximum(_wrap_negative(index, extent), lowest), highest)

    first, end = bound(start, where(backward, highest, lowest)), bound(stop, where(backward, lowest, highest))
    if is_known(step, 1):
        return first, 1, maximum(end - first, 0)
    length = maximum(-((first - end) // where(equal(step, 0), 1, step)), 0)
    # A step that is never taken may be too long to become a stride in bytes.
    return maximum(first, 0), step if is_known(step, -1) else where(length > 1, step, 1), length


def _expand_ellipsis(subscripts: Sequence[Subscript], ndim: int) -> list[Subscript]:
    used = sum(not isinstance(item, NewAxis | EllipsisType) for item in subscripts)
    if used > ndim:
        raise ValueError(f"there are {used} indices, but the data has {ndim} axes")
    at = subscripts.index(...) if ... in subscripts else len(subscripts)
    return [*subscripts[:at], *[slice(None)] * (ndim - used), *subscripts[at + 1 :]]


def _index_rows(values: Array, subscripts: tuple[Any, ...]) -> Array:
    plain = (
        None if isinstance(item, NewAxis) else slice(*item) if isinstance(item, tuple) else item for item in subscripts
    )
    return values[(slice(None), *plain)]


@operator("subscript")
def subscript(source: Tensor, /, *indices: Tensor, subscripts: Unchecked) -> Tensor:
    def planned(index: Any) -> Planned:
        return _to_index(indices[index.position]) if isinstance(index, Input) else index

    starts: list[Planned] = []
    strides: list[Stride] = []
    shape: list[Planned] = []
    letters: list[str | None] = []
    subscripts = _expand_ellipsis(subscripts, source.ndim)
    for item in subscripts:
        axis = len(starts)
        if isinstance(item, NewAxis):
            strides.append(Stride(None))
            shape.append(1)
            letters.append(item.name)
        elif isinstance(item, slice):
            step = 1 if item.step is None else planned(item.step)
            start, step, length = _resolve_slice(planned(item.start), planned(item.stop), step, source.shape[axis])
            starts.append(start)
            strides.append(Stride(axis, step))
            shape.append(length)
            letters.append(source.layout[axis] if source.layout else None)
        else:
            index, extent = planned(item), source.shape[axis]
            starts.append(start := _wrap_negative(index, extent))
            inside = (start >= 0) & (start < extent)
            require(inside, f"index {{}} is out of range for axis {axis}, whose length is {{}}", index, extent)

    if None in letters and any(isinstance(item, NewAxis) and item.name for item in subscripts):
        raise ValueError("a new axis can be named only if the data has a layout and every new axis is named")
    layout = "" if None in letters else "".join(map(str, letters))
    if isinstance(source.primitive, Table) and source.fixed_size and not indices and _are_inside(subscripts, source):
        # These numbers are planned, and the result stays planned, so that `shape()[0]` can be an argument at no cost.
        hashable = tuple((s.start, s.stop, s.step) if isinstance(s, slice) else s for s in subscripts)
        return tensor_of(calculate(_index_rows, values_of(source), subscripts=hashable), source.dtype, shape, layout)
    return slice_view(source, starts, strides, shape, layout)


def _are_inside(subscripts: Sequence[Subscript], source: Tensor) -> bool:
    """Whether constant subscripts are valid. In a branch, an invalid one must fail only the samples that reach it."""
    indexing = [item for item in subscripts if not isinstance(item, NewAxis | Input | EllipsisType)]
    return all(
        item.step != 0 if isinstance(item, slice) else -extent <= item < extent
        for item, extent in zip(indexing, source.shape, strict=True)
    )


@operator("shape")
def shape_of(source: Tensor, /, *, dtype: DataType = default(np.int64)) -> Tensor:
    if dtype.itemsize < 4:
        raise TypeError(f"dtype must have 32 or 64 bits to hold a shape, but is {dtype}")
    return tensor_of(stack(*source.shape), dtype, (source.ndim,))
