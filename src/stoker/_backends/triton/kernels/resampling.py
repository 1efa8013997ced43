"""Resizing, with both passes in one kernel."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from stoker._backends.triton.kernels.code import (
    F32,
    I32,
    U8,
    Number,
    Value,
    WeightedSum,
    clamp,
    equal,
    logical_and,
    saturate,
    where,
)
from stoker._backends.triton.kernels.emitters import Access, Cost, emits, get_two_axes
from stoker._backends.triton.kernels.kernel import Index, Kernel, replace_pair
from stoker._backends.triton.kernels.movement import load_fill, read_run
from stoker._backends.triton.kernels.taps import NEAREST_KINDS, Taps, count_taps
from stoker._core.batch import Array
from stoker._ir.columns import Column, is_known
from stoker._ir.primitives import Filter, Intermediate, Resample, Tensor

# One thread sums an output's taps, and must not keep the GPU for minutes.
_MAX_TAPS = 2**28
_NARROW_RUNS, _WIDE_RUNS = (2, 3, 4, 6), (4, 6, 8)
_IN_BYTES = 1 << Intermediate.BYTES_ACROSS | 1 << Intermediate.BYTES_DOWN


def _has_few_taps(kind_y: Array, radius_y: Array, kind_x: Array, radius_x: Array) -> Array:
    return np.asarray(count_taps(kind_y, radius_y) * count_taps(kind_x, radius_x) <= _MAX_TAPS)


def _invert_total_weight(total_weight: Value) -> Value:
    total: Value = where(total_weight.equals(0), 1, total_weight)
    return total.reciprocal()


def _list_run_widths(resample: Resample) -> tuple[int, ...]:
    """The numbers of taps across that get an unrolled line. A float that is not finite would spread through it."""
    if resample.source.dtype != U8 or resample.padding is not None:
        return ()
    return _NARROW_RUNS if is_known(resample.samplings[1].filter, Filter.TRIANGLE) else _WIDE_RUNS


@emits(Resample, Cost.HIGH, Access.MANY, axes=get_two_axes)
def _emit_resample(kernel: Kernel, tensor: Tensor, resample: Resample, pixel: Sequence[Index]) -> list[Value]:
    axis, source, kind_between = resample.axis, resample.source, resample.intermediate
    down, across = (Taps(kernel, tensor, resample, side, pixel[0][axis + side]) for side in (0, 1))
    supports = [value for sampling in resample.samplings for value in (sampling.filter, sampling.radius)]
    kernel.require(tensor, "the image shrinks too much for the GPU: resize it in two steps", _has_few_taps, *supports)

    def read(index: Index, taps: dict[Taps, Number]) -> Value:
        (y, has_row), (x, has_column) = down.place(taps[down]), across.place(taps[across])
        value = kernel.element(source, replace_pair(index, axis, y, x))
        if resample.padding is not None:
            fill = load_fill(kernel, tensor, resample.padding.fill, source.dtype, axis, index)
            value = where(logical_and(has_row, has_column), value, fill)
        return value

    if all(any(is_known(sampling.filter, kind) for kind in NEAREST_KINDS) for sampling in resample.samplings):
        return [saturate(read(index, {down: 0, across: 0}), tensor.dtype) for index in pixel]

    between = kernel.scalar(I32, kind_between) if isinstance(kind_between, Column) else int(kind_between)
    starts_down = equal(between, Intermediate.BYTES_DOWN.value)
    is_float = equal(_IN_BYTES >> between & 1, 0)
    sums, divisor = [kernel.variable(0, F32) for _ in pixel], kernel.variable(0, F32)

    def sum_lines(taps: Taps, line_weight: Value, sum_line: Callable[[Value], list[WeightedSum]]) -> None:
        """The second pass. `sum_line` gives the first for one of its taps."""
        normalizer = _invert_total_weight(line_weight)
        with kernel.loop(taps.count) as tap:
            lines, weight = sum_line(tap), taps.weight(tap)
            divisor.value = divisor.value + weight
            weight = taps.drop_sliver(weight)
            for total, line in zip(sums, lines, strict=True):
                level, factor = line.scaled, normalizer * line.unit
                if is_float is True:
                    total.value = level.fma(weight * factor, total.value)
                else:
                    level = where(is_float, level * factor, clamp((level * factor + 0.5).floor(), 0, 255))
                    total.value = level.fma(weight, total.value)

    def sum_in_loop(first: Taps, second: Taps, outer: Value) -> list[WeightedSum]:
        lines = [WeightedSum(kernel, source.dtype) for _ in pixel]
        with kernel.loop(first.count) as inner:
            weight = first.drop_sliver(first.weight(inner))
            for line, index in zip(lines, pixel, strict=True):
                line.add(read(index, {first: inner, second: outer}), weight)
        return lines

    def sum_run(start: Value, weights: list[Value], outer: Value) -> list[WeightedSum]:
        lines = [WeightedSum(kernel, source.dtype) for _ in pixel]
        for line, index in zip(lines, pixel, strict=True):
            first = replace_pair(index, axis, down.place(outer)[0], start)
            for element, weight in zip(read_run(kernel, source, first, axis + 1, len(weights)), weights, strict=True):
                line.add(element, weight)
        return lines

    starts_across = ~starts_down if isinstance(starts_down, Value) else not starts_down
    if starts_across is not False and (widths := _list_run_widths(resample)):
        chosen = where(starts_across, across.choose_width(widths), 0)
        start, weights, line_weight = across.gather(chosen, max(widths))
        for width in widths:
            with kernel.branch(chosen.equals(width)):
                sum_lines(down, line_weight, partial(sum_run, start, weights[:width]))
        starts_across = logical_and(starts_across, chosen.equals(0))
    for first, second, chosen in ((across, down, starts_across), (down, across, starts_down)):
        if chosen is not False:
            with kernel.branch(chosen):
                sum_lines(second, first.total_weight(), partial(sum_in_loop, first, second))
    normalizer = _invert_total_weight(divisor.value)
    return [saturate(total.value * normalizer, tensor.dtype) for total in sums]
