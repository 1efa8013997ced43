"""Resizing, with both passes in one kernel."""

from collections.abc import Sequence

import numpy as np

from stoker._backends.triton.kernels.code import (
    F32,
    I32,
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
from stoker._backends.triton.kernels.movement import load_fill
from stoker._backends.triton.kernels.taps import NEAREST_KINDS, Taps, count_taps
from stoker._core.batch import Array
from stoker._ir.columns import Column, is_known
from stoker._ir.primitives import Intermediate, Resample, Tensor

# One thread sums an output's taps, and must not keep the GPU for minutes.
_MAX_TAPS = 2**28
_IN_BYTES = 1 << Intermediate.BYTES_ACROSS | 1 << Intermediate.BYTES_DOWN


def _has_few_taps(kind_y: Array, radius_y: Array, kind_x: Array, radius_x: Array) -> Array:
    return np.asarray(count_taps(kind_y, radius_y) * count_taps(kind_x, radius_x) <= _MAX_TAPS)


def _invert_total_weight(total_weight: Value) -> Value:
    total: Value = where(total_weight.equals(0), 1, total_weight)
    return total.reciprocal()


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
    for first, second, chosen in ((across, down, where(starts_down, 0, 1)), (down, across, where(starts_down, 1, 0))):
        if not isinstance(chosen, Value) and not chosen:
            continue
        normalizer = _invert_total_weight(first.total_weight())
        with kernel.loop(second.count * chosen) as outer:
            lines = [WeightedSum(kernel, source.dtype) for _ in pixel]
            with kernel.loop(first.count) as inner:
                weight = first.drop_sliver(first.weight(inner))
                for line, index in zip(lines, pixel, strict=True):
                    line.add(read(index, {first: inner, second: outer}), weight)
            weight = second.weight(outer)
            divisor.value = divisor.value + weight
            weight = second.drop_sliver(weight)
            for total, line in zip(sums, lines, strict=True):
                level, factor = line.scaled, normalizer * line.unit
                if is_float is True:
                    total.value = level.fma(weight * factor, total.value)
                else:
                    level = where(is_float, level * factor, clamp((level * factor + 0.5).floor(), 0, 255))
                    total.value = level.fma(weight, total.value)
    normalizer = _invert_total_weight(divisor.value)
    return [saturate(total.value * normalizer, tensor.dtype) for total in sums]
