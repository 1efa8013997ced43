"""Common ways to make tensors, and to move values between planning and execution."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, overload

import numpy as np

from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext, Failure
from stoker._core.enums import DType
from stoker._ir.columns import (
    CONTEXT,
    Column,
    Computed,
    Extent,
    Planned,
    as_rows,
    attribute,
    calculate,
    cast,
    entry,
    equal,
    require,
)
from stoker._ir.nodes import Node
from stoker._ir.primitives import Copy, Load, Slice, Stream, Stride, Table, Tensor, make
from stoker._ir.scope import current_scope

# Inputs up to this size get a static shape, since they may be arguments whose length matters.
_MAX_STATIC_EXTENT = 16


class TensorType(NamedTuple):
    """The input type that a program is specialized for. An extent of None is dynamic."""

    dtype: DType
    shape: tuple[int | None, ...]
    layout: str

    @classmethod
    def of(cls, batch: Batch) -> "TensorType":
        shape = batch.uniform_shape()
        small = shape is not None and len(shape) <= 2 and max(shape, default=0) <= _MAX_STATIC_EXTENT
        return cls(batch.dtype, shape if small and shape is not None else (None,) * batch.ndim, batch.layout)

    @classmethod
    def with_channels(cls, batch: Batch) -> "TensorType":
        """Like `of`, but with a static channel count, so that GPU kernels can process a pixel's channels together."""
        kind, axis = cls.of(batch), batch.layout.find("C")
        counts = set(batch.shapes[:, axis].tolist()) if axis >= 0 else set()
        if len(counts) != 1 or max(counts) > _MAX_STATIC_EXTENT:
            return kind
        return kind._replace(shape=(*kind.shape[:axis], counts.pop(), *kind.shape[axis + 1 :]))


def load_batch(batch: Column, kind: TensorType) -> Tensor:
    """A tensor that reads a `Batch` in place."""
    shapes = attribute(batch, "shapes")
    shape = [entry(shapes, axis) if size is None else size for axis, size in enumerate(kind.shape)]
    return Tensor(Load(batch, attribute(batch, "addresses")), kind.dtype, shape, kind.layout)


class Excerpt(Column):
    """`read(holder, top, left, height, width)`, which copies a window of an HWC image into a `Batch`.

    A pass narrows the window to what the program reads.
    """


def load_excerpt(read: Callable[..., Batch], holder: Column, start: Sequence[Planned], size: Sequence[Planned]) -> Load:
    window = [value if isinstance(value, Column) else as_rows(value) for value in (*start, *size)]
    batch = Excerpt(read, holder, *window)
    return Load(batch, attribute(batch, "addresses"))


def materialize(tensor: Tensor) -> Column:
    """The tensor as a `Batch`, for planning to read. Computing it ends a segment."""
    if isinstance(tensor.primitive, Load):
        return tensor.primitive.batch
    return current_scope().memoize(("stored", tensor), lambda: Column(None, tensor))


def _stack_rows(context: BatchContext, batch: Batch, guard: Array, origin: Node) -> Array:
    if batch.array is not None:
        return batch.array
    rows = np.flatnonzero(context.active & guard).tolist()
    shape = batch.sample(rows[0]).shape if rows else (1,) * batch.ndim
    values = np.zeros((batch.rows, *shape), batch.dtype)
    for row in rows:
        sample = batch.sample(row)
        if sample.shape == shape:
            values[row] = sample
        else:
            problem = f"an argument must have one shape throughout a batch, but has {shape} and {sample.shape}"
            context.fail(row, Failure(origin, origin.describe(problem), blames_data=False))
    return values


def values_of(tensor: Tensor) -> Computed:
    """The tensor's elements as a planned value, whose shape is the rows and then the tensor's."""
    if tensor.fixed_size is None:
        scope = current_scope()
        return calculate(_stack_rows, CONTEXT, materialize(tensor), scope.guard, origin=scope.origin)
    if isinstance(tensor.primitive, Table):
        return calculate(_reshape_table, tensor.primitive.values, shape=tensor.shape)
    return calculate(Batch.dense, materialize(tensor))


def _reshape_table(values: Array, shape: tuple[int, ...]) -> Array:
    # A table's entries may be longer than its samples, and shorter if no row takes its branch.
    size = math.prod(shape)
    flat = values.reshape(len(values), math.prod(values.shape[1:]))[:, :size]
    if flat.shape[1] < size:
        flat = np.zeros((len(values), size), values.dtype)
    return flat.reshape(len(values), *shape)


def _take_first(values: Array) -> Array:
    return values.reshape(len(values), -1)[:, 0] if values.size else np.zeros(len(values), values.dtype)


@overload
def volume(shape: Sequence[Extent]) -> Extent: ...
@overload
def volume(shape: Sequence[Planned]) -> Planned: ...
def volume(shape: Sequence[Planned]) -> Planned:
    size: Planned = 1
    for extent in shape:
        size = size * extent
    return size


def scalar_of(tensor: Tensor, what: str) -> Computed:
    """The single element that each sample of the tensor must have."""
    size = volume(tensor.shape)
    require(equal(size, 1), what + " must be a single number for each sample, not {} numbers", size)
    return values_of(tensor) if tensor.ndim == 0 else calculate(_take_first, values_of(tensor))


def tensor_of(value: Planned, dtype: Any, shape: Sequence[Planned] = (), layout: str = "") -> Tensor:
    """A planned value as a tensor. The first axis of a constant array is the batch axis, and is not in `shape`."""
    return make(Table(cast(value, dtype)), dtype, shape, layout)


def slice_view(
    source: Tensor, starts: Sequence[Planned], strides: Sequence[Stride], shape: Sequence[Planned], layout: str
) -> Tensor:
    """A copy of a `Slice`. A pass drops the copy, so that the next primitive reads the source in place."""
    view = make(Slice(source, tuple(starts), tuple(strides)), source.dtype, shape, layout)
    return make(Copy(view, (0,) * view.ndim), source.dtype, shape, layout)


def crop_view(source: Tensor, window: Mapping[int, tuple[Planned, Planned]]) -> Tensor:
    """Crops the source. `window` maps some of the axes to a start and a length, which must lie inside it."""
    parts = [window.get(axis, (0, size)) for axis, size in enumerate(source.shape)]
    strides = [Stride(axis) for axis in range(source.ndim)]
    return slice_view(source, [start for start, _ in parts], strides, [length for _, length in parts], source.layout)


def transpose_view(source: Tensor, order: Sequence[int], layout: str | None = None) -> Tensor:
    """Axis `i` of the result is axis `order[i]` of the source. Without a layout, the source's is permuted."""
    if layout is None:
        layout = "".join(source.layout[axis] for axis in order) if source.layout else ""
    if list(order) == list(range(source.ndim)) and layout == source.layout:
        return source
    shape = [source.shape[axis] for axis in order]
    return slice_view(source, (0,) * source.ndim, [Stride(axis) for axis in order], shape, layout)


def get_random_stream() -> Stream:
    """The random stream of the operator that is being lowered."""
    key = current_scope().random_key
    assert key is not None, "the operator is not declared as random"
    seed = attribute(CONTEXT, "seed") if key.seed is None else Column(lambda context: context.get_seeds(key), CONTEXT)
    return Stream(seed, key.number, attribute(CONTEXT, "epochs"), attribute(CONTEXT, "positions"))
