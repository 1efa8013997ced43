"""Primitives that summarize a tensor, and those that turn a summary back into pixels."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from stoker._backends.gpu.kernels.code import (
    F32,
    F64,
    I32,
    U8,
    Number,
    Value,
    Variable,
    clamp,
    equal,
    maximum,
    minimum,
    rounded_to_even,
    where,
)
from stoker._backends.gpu.kernels.emitters import Access, Cost, emits
from stoker._backends.gpu.kernels.kernel import Index, Kernel, Plan, product, unravelled
from stoker._backends.gpu.kernels.pointwise import broadcast_index
from stoker._core.batch import Array
from stoker._graph.columns import Column, Planned, is_known, is_same
from stoker._graph.primitives import Tensor
from stoker._graph.statistics import LEVELS, BlendedLookup, EqualizingTable, Histogram, Reduce, Reduction


def _share_out(kernel: Kernel, groups: Sequence[Planned], tile_shape: tuple[int, int]) -> Value:
    """Gives each row of lanes one entry of a result, and returns its number."""

    def tiles(plan: Plan, height: int, width: int) -> Array:
        return np.asarray(-(-product([plan.of(size) for size in groups]) // height))

    kernel.tiles, kernel.tile_shape = tiles, tile_shape
    number: Value = kernel.line("{} * BY", I32, kernel.tile) + kernel.lanes()[0]
    return number


@contextmanager
def _folding(kernel: Kernel, tensor: Tensor, source: Tensor, index: Sequence[Number]) -> Iterator[tuple[Value, Value]]:
    """Loops over the elements that belong to each row's entry, BX at a time. Gives them, and which lanes have one."""
    extents: list[Number] = []
    for axis, size in enumerate(kernel.shape(source)):
        kept = is_same(source.shape[axis], tensor.shape[axis])
        folded = is_known(tensor.shape[axis], 1) or equal(kernel.shape(tensor)[axis], 1)
        extents.append(1 if kept else where(folded, size, 1))
    count = kernel.constant(product(extents), I32)
    with kernel.loop(kernel.line("({} + BX - 1) // BX", I32, count)) as step:
        position = kernel.line("{} * BX", I32, step) + kernel.lanes()[1]
        parts = zip(index, unravelled(position, extents), strict=True)
        value = kernel.element(source, [first + further for first, further in parts])
        yield kernel.line("tl.broadcast_to({}, (BY, BX))", value.dtype, value), position < count


@emits(Reduce, Cost.WHOLE, Access.MANY)
def _reduce(kernel: Kernel, tensor: Tensor, reduce: Reduce) -> None:
    # Many short folds, such as those over a pixel's channels, lie side by side. A long one gets all lanes.
    varying = sum(isinstance(size, Column) for size in tensor.shape)
    many = varying > 1 or (not varying and math.prod(tensor.shape) > 1024)
    number = _share_out(kernel, tensor.shape, (128, 4) if many else (1, 1024))
    shape, dtype, reduction = kernel.shape(tensor), tensor.dtype, reduce.reduction
    index = tuple(unravelled(number, shape))
    neutral: Number = 0
    if is_extreme := reduction in (Reduction.MINIMUM, Reduction.MAXIMUM):
        lowest, highest = (-math.inf, math.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        neutral = highest if reduction == Reduction.MINIMUM else lowest
    total = kernel.variable(neutral, dtype)
    with _folding(kernel, tensor, reduce.source, index) as (value, exists):
        value, before = value.to(dtype), total.value
        if reduce.center is not None:
            value = value - kernel.element(reduce.center, broadcast_index(kernel, reduce.center, tensor, index)).to(F64)
            value = value * value
        if is_extreme:
            exists = exists & (value < before if reduction == Reduction.MINIMUM else value > before)
        total.value = where(exists, value if is_extreme else before + value, before)
    fold = {Reduction.MINIMUM: "min", Reduction.MAXIMUM: "max"}.get(reduction, "sum")
    result = kernel.line(f"folds.{fold}({{}}, 1)[:, None].to(tl.{dtype.name})", dtype, total.value)
    kernel.store(kernel.pointer(kernel.address(tensor), dtype), number, result, number < product(shape))


def store_levels(kernel: Kernel, tensor: Tensor, values: Value) -> None:
    level = kernel.line(f"tl.arange(0, {LEVELS})", I32)
    pointer = kernel.pointer(kernel.address(tensor), tensor.dtype)
    kernel.store(pointer, kernel.tile * LEVELS + level, values.to(tensor.dtype), level >= 0)


@emits(Histogram, Cost.WHOLE, Access.MANY)
def _histogram(kernel: Kernel, tensor: Tensor, histogram: Histogram) -> None:
    index = unravelled(_share_out(kernel, tensor.shape[:-1], (1, 1024)), kernel.shape(tensor)[:-1])
    counts = Variable(kernel.line(f"tl.full(({LEVELS},), 0, tl.int32)", I32))
    with _folding(kernel, tensor, histogram.source, index) as (value, exists):
        template = f"tl.histogram(tl.reshape({{}}, (BX,)), {LEVELS}, mask=tl.reshape({{}}, (BX,)))"
        counts.value = counts.value + kernel.line(template, I32, value.to(I32), exists)
    store_levels(kernel, tensor, counts.value)


def counts_of_tile(kernel: Kernel, tables: Tensor, histograms: Tensor) -> tuple[Value, Value]:
    """Gives each program one table to make, and returns the levels and their counts."""
    _share_out(kernel, tables.shape[:-1], (1, LEVELS))
    level = kernel.line(f"tl.arange(0, {LEVELS})", I32)
    return level, kernel.flat_element(histograms, kernel.tile * LEVELS + level).to(I32)


@emits(EqualizingTable, Cost.WHOLE, Access.MEMORY)
def _equalizing_table(kernel: Kernel, tensor: Tensor, table: EqualizingTable) -> None:
    level, counts = counts_of_tile(kernel, tensor, table.counts)
    total = counts.call("folds.sum")
    if not is_known(table.clip_limit, 0):
        multiple = kernel.scalar(F64, table.clip_limit)
        limit = maximum(minimum(multiple * total.to(F64) / LEVELS, total.to(F64)), 1).to(I32)
        cut = minimum(counts, where(multiple > 0, limit, total))
        excess = total - cut.call("folds.sum")
        distance = LEVELS // maximum(excess % LEVELS, 1)
        gets_one = (level % distance).equals(0) & (level // distance < excess % LEVELS)
        counts = cut + excess // LEVELS + gets_one.to(I32)
    if table.from_darkest:
        counts = where(level.equals(where(counts > 0, level, LEVELS).call("folds.min")), 0, counts)
        total = counts.call("folds.sum")
    sums = kernel.line("folds.cumsum({}, 0)", I32, counts)
    scaled = rounded_to_even(sums.to(F32) * ((LEVELS - 1) / maximum(total, 1).to(F32))).to(I32)
    store_levels(kernel, tensor, where(total.equals(0), level, scaled))


@emits(BlendedLookup, Cost.HIGH, lambda tensor: [Access.SAME, Access.MANY])
def _blended_lookup(kernel: Kernel, tensor: Tensor, lookup: BlendedLookup, index: Index) -> Value:
    def neighbours(axis: int) -> tuple[list[Value], Value]:
        """The two tiles whose centres lie on either side of the pixel, and the weight of the second."""
        position = kernel.constant(index[axis], I32).to(F32) * (1 / kernel.scalar(F32, lookup.tile[axis])) - 0.5
        last = kernel.shape(lookup.tables)[axis] - 1
        return [clamp(position.floor().to(I32) + step, 0, last) for step in (0, 1)], position - position.floor()

    (rows, down), (columns, across) = neighbours(0), neighbours(1)
    level = kernel.element(lookup.source, index).to(I32)
    corners = [[kernel.element(lookup.tables, (y, x, index[2], level)).to(F32) for x in columns] for y in rows]
    upper, lower = (left * (1 - across) + right * across for left, right in corners)
    return rounded_to_even(upper * (1 - down) + lower * down).to(I32).to(U8)
