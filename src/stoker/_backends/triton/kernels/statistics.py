"""Primitives that summarize a tensor, and those that turn a summary back into pixels."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from stoker._backends.triton.kernels.code import (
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
    round_to_even,
    where,
)
from stoker._backends.triton.kernels.emitters import EMITTERS, Access, Cost, emits
from stoker._backends.triton.kernels.kernel import Index, Kernel, Plan, product, unravel
from stoker._backends.triton.kernels.pointwise import broadcast_index
from stoker._core.batch import Array
from stoker._core.enums import DType
from stoker._ir.columns import Column, Planned, expect_int, is_known, is_same
from stoker._ir.primitives import (
    LEVELS,
    BlendedLookup,
    EqualizingTable,
    Histogram,
    Primitive,
    Reduce,
    Reduction,
    Tensor,
)

# A program sums up at least this many elements of a large sample, which gets about a program for each multiprocessor.
_MIN_PART_SIZE = 2**14
_PROGRAMS_PER_SAMPLE = 128
# Below this many elements, or with more entries than this, sharing the work is not worth a second launch.
_LARGE_SAMPLE = 2**18
_FEW_ENTRIES = 16


@dataclass(frozen=True, eq=False)
class PartialSummaries(Primitive):
    """The `Reduce` or `Histogram` of each part of a source, along a new first axis. Small samples fill only some."""

    whole: Tensor

    def inputs(self) -> list[Tensor]:
        return self.whole.primitive.inputs()


@dataclass(frozen=True, eq=False)
class MergeSummaries(Primitive):
    parts: Tensor


def _entries_of(summary: Tensor) -> tuple[Planned, ...]:
    """The shape of the independent entries of a summary, without a histogram's axis of levels."""
    return summary.shape[:-1] if isinstance(summary.primitive, Histogram) else summary.shape


def count_max_parts(tensor: Tensor) -> int:
    """Into how many parts a summary's source may be split."""
    if not isinstance(tensor.primitive, Reduce | Histogram) or not tensor.fixed_size:
        return 1
    entries, size = expect_int(math.prod(_entries_of(tensor))), tensor.primitive.source.fixed_size
    return _PROGRAMS_PER_SAMPLE // entries if entries <= _FEW_ENTRIES and (size is None or size >= _LARGE_SAMPLE) else 1


def _count_parts(most: Array, *shape: Array) -> Array:
    return np.asarray(np.clip(product(shape) * most // (_PROGRAMS_PER_SAMPLE * _MIN_PART_SIZE), 1, most))


def _get_part_arguments(whole: Tensor) -> tuple[Planned, ...]:
    return count_max_parts(whole), *whole.primitive.inputs()[0].shape


def _assign_entries(kernel: Kernel, groups: Sequence[Planned], tile_shape: tuple[int, int]) -> Value:
    """Assigns one entry of a result, or of one of its parts, to each row of lanes, and returns its number."""
    made = kernel.result.primitive
    arguments = _get_part_arguments(made.whole) if isinstance(made, PartialSummaries) else None

    def tiles(plan: Plan, height: int, width: int) -> Array:
        parts = 1 if arguments is None else _count_parts(*map(plan.of, arguments))
        return np.asarray(-(-product([plan.of(size) for size in groups]) // height) * parts)

    kernel.tiles, kernel.tile_shape = tiles, tile_shape
    number: Value = kernel.line("{} * BY", I32, kernel.tile) + kernel.lanes()[0]
    return number


@contextmanager
def _loop_over_entry(
    kernel: Kernel, tensor: Tensor, source: Tensor, index: Sequence[Number]
) -> Iterator[tuple[Value, Value]]:
    """Loops over the elements that belong to each row's entry, BX at a time. Gives them, and which lanes have one."""
    extents: list[Number] = []
    for axis, size in enumerate(kernel.shape(source)):
        kept = is_same(source.shape[axis], tensor.shape[axis])
        folded = is_known(tensor.shape[axis], 1) or equal(kernel.shape(tensor)[axis], 1)
        extents.append(1 if kept else where(folded, size, 1))
    count = kernel.constant(product(extents), I32)
    part: Number = 0
    parts: Number = 1
    if tensor is not kernel.result:
        part = kernel.tile // math.prod(_entries_of(tensor))
        parts = kernel.scalar(I32, *_get_part_arguments(tensor), function=_count_parts)
    with kernel.loop((kernel.line("({} + BX - 1) // BX", I32, count) - part + (parts - 1)) // parts) as step:
        position = kernel.line("{} * BX", I32, step * parts + part) + kernel.lanes()[1]
        pairs = zip(index, unravel(position, extents), strict=True)
        value = kernel.element(source, [first + further for first, further in pairs])
        yield kernel.line("tl.broadcast_to({}, (BY, BX))", value.dtype, value), position < count


def _unravel_entry(kernel: Kernel, summary: Tensor, number: Value) -> Index:
    extents = kernel.shape(summary)[: len(_entries_of(summary))]
    return tuple(unravel(number if summary is kernel.result else number % product(extents), extents))


def _get_neutral_element(reduction: Reduction, dtype: DType) -> Number:
    if reduction not in (Reduction.MINIMUM, Reduction.MAXIMUM):
        return 0
    lowest, highest = (-math.inf, math.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return highest if reduction == Reduction.MINIMUM else lowest


def _combine(reduction: Reduction, total: Value, value: Value) -> Number:
    if reduction not in (Reduction.MINIMUM, Reduction.MAXIMUM):
        return total + value
    return where(value < total if reduction == Reduction.MINIMUM else value > total, value, total)


@emits(PartialSummaries, Cost.WHOLE, Access.MANY)
def _emit_partial_summaries(kernel: Kernel, tensor: Tensor, partial: PartialSummaries) -> None:
    whole = partial.whole
    EMITTERS[type(whole.primitive)].write(kernel, whole, whole.primitive)


@emits(MergeSummaries, Cost.HIGH, Access.MEMORY, stands_alone=lambda tensor: True)
def _emit_merge_summaries(kernel: Kernel, tensor: Tensor, merge: MergeSummaries, index: Index) -> Number:
    assert isinstance(merge.parts.primitive, PartialSummaries)
    whole = merge.parts.primitive.whole
    reduction = whole.primitive.reduction if isinstance(whole.primitive, Reduce) else Reduction.SUM
    total = kernel.variable(_get_neutral_element(reduction, tensor.dtype), tensor.dtype)
    with kernel.loop(kernel.scalar(I32, *_get_part_arguments(whole), function=_count_parts)) as part:
        total.value = _combine(reduction, total.value, kernel.element(merge.parts, (part, *index)))
    return total.value


@emits(Reduce, Cost.WHOLE, Access.MANY)
def _emit_reduce(kernel: Kernel, tensor: Tensor, reduce: Reduce) -> None:
    # Many short folds, such as those over a pixel's channels, lie side by side. A long one gets all lanes.
    varying = sum(isinstance(size, Column) for size in tensor.shape)
    many = varying > 1 or (not varying and math.prod(tensor.shape) > 1024)
    number = _assign_entries(kernel, tensor.shape, (128, 4) if many else (1, 1024))
    dtype, reduction = tensor.dtype, reduce.reduction
    index = _unravel_entry(kernel, tensor, number)
    total = kernel.variable(_get_neutral_element(reduction, dtype), dtype)
    with _loop_over_entry(kernel, tensor, reduce.source, index) as (value, exists):
        value = value.to(dtype)
        if reduce.center is not None:
            value = value - kernel.element(reduce.center, broadcast_index(kernel, reduce.center, tensor, index)).to(F64)
            value = value * value
        total.value = where(exists, _combine(reduction, total.value, value), total.value)
    fold = {Reduction.MINIMUM: "min", Reduction.MAXIMUM: "max"}.get(reduction, "sum")
    result = kernel.line(f"folds.{fold}({{}}, 1)[:, None].to(tl.{dtype.name})", dtype, total.value)
    pointer = kernel.pointer(kernel.address(kernel.result), dtype)
    kernel.store(pointer, number, result, number < product(kernel.shape(kernel.result)))


def store_levels(kernel: Kernel, tensor: Tensor, values: Value) -> None:
    level = kernel.line(f"tl.arange(0, {LEVELS})", I32)
    pointer = kernel.pointer(kernel.address(tensor), tensor.dtype)
    kernel.store(pointer, kernel.tile * LEVELS + level, values.to(tensor.dtype), level >= 0)


@emits(Histogram, Cost.WHOLE, Access.MANY)
def _emit_histogram(kernel: Kernel, tensor: Tensor, histogram: Histogram) -> None:
    index = _unravel_entry(kernel, tensor, _assign_entries(kernel, tensor.shape[:-1], (1, 1024)))
    counts = Variable(kernel.line(f"tl.full(({LEVELS},), 0, tl.int32)", I32))
    with _loop_over_entry(kernel, tensor, histogram.source, index) as (value, exists):
        template = f"tl.histogram(tl.reshape({{}}, (BX,)), {LEVELS}, mask=tl.reshape({{}}, (BX,)))"
        counts.value = counts.value + kernel.line(template, I32, value.to(I32), exists)
    store_levels(kernel, kernel.result, counts.value)


def load_tile_counts(kernel: Kernel, tables: Tensor, histograms: Tensor) -> tuple[Value, Value]:
    """Gives each program one table to make, and returns the levels and their counts."""
    _assign_entries(kernel, tables.shape[:-1], (1, LEVELS))
    level = kernel.line(f"tl.arange(0, {LEVELS})", I32)
    return level, kernel.flat_element(histograms, kernel.tile * LEVELS + level).to(I32)


@emits(EqualizingTable, Cost.WHOLE, Access.MEMORY)
def _emit_equalizing_table(kernel: Kernel, tensor: Tensor, table: EqualizingTable) -> None:
    level, counts = load_tile_counts(kernel, tensor, table.counts)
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
    scaled = round_to_even(sums.to(F32) * ((LEVELS - 1) / maximum(total, 1).to(F32))).to(I32)
    store_levels(kernel, tensor, where(total.equals(0), level, scaled))


@emits(BlendedLookup, Cost.HIGH, lambda tensor: [Access.SAME, Access.MANY])
def _emit_blended_lookup(kernel: Kernel, tensor: Tensor, lookup: BlendedLookup, index: Index) -> Value:
    def neighbours(axis: int) -> tuple[list[Value], Value]:
        """The two tiles whose centres lie on either side of the pixel, and the weight of the second."""
        position = kernel.constant(index[axis], I32).to(F32) * (1 / kernel.scalar(F32, lookup.tile[axis])) - 0.5
        last = kernel.shape(lookup.tables)[axis] - 1
        return [clamp(position.floor().to(I32) + step, 0, last) for step in (0, 1)], position - position.floor()

    (rows, down), (columns, across) = neighbours(0), neighbours(1)
    level = kernel.element(lookup.source, index).to(I32)
    corners = [[kernel.element(lookup.tables, (y, x, index[2], level)).to(F32) for x in columns] for y in rows]
    upper, lower = (left * (1 - across) + right * across for left, right in corners)
    return round_to_even(upper * (1 - down) + lower * down).to(I32).to(U8)
