"""Primitives that compute each pixel from those around it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from stoker._backends.triton.kernels.code import (
    F32,
    I32,
    Number,
    Value,
    WeightedSum,
    logical_and,
    maximum,
    minimum,
    saturate,
    where,
)
from stoker._backends.triton.kernels.emitters import Access, Cost, emits, get_two_axes
from stoker._backends.triton.kernels.kernel import Index, Kernel, replace_item, replace_pair
from stoker._backends.triton.kernels.movement import Cursor, apply_border
from stoker._core.batch import Array
from stoker._core.enums import DType
from stoker._ir.columns import Planned
from stoker._ir.primitives import Border, Convolve, Correlate, Order, Primitive, Rank, Tensor


@dataclass(frozen=True, eq=False)
class ConvolveAxis(Primitive):
    """One pass of a `Convolve`. Tails that weigh less than `negligible` together are left out."""

    source: Tensor
    axis: int
    window: Planned
    border: Border
    negligible: float
    from_middle: bool


def _compute_radius(window: Array, negligible: Array, from_middle: Array) -> Array:
    taps = window.reshape(len(window), -1)
    tail = taps[:, :0:-1] if from_middle[0] else taps[:, : taps.shape[1] // 2]
    return np.asarray((2 * np.abs(tail).cumsum(axis=1) >= negligible).sum(axis=1))


# A `Convolve` is split into its two passes before kernels are written.
@emits(Convolve, Cost.HIGH, Access.MANY)
@emits(ConvolveAxis, Cost.HIGH, Access.MANY, axes=lambda half: (half.axis,))
def _emit_convolve_axis(kernel: Kernel, tensor: Tensor, half: ConvolveAxis, pixel: Sequence[Index]) -> list[Value]:
    window = kernel.vector(tensor, half.window, F32)
    radius = kernel.scalar(I32, half.window, half.negligible, half.from_middle, function=_compute_radius)
    sums = [WeightedSum(kernel, half.source.dtype) for _ in pixel]
    cursor = Cursor(kernel, pixel[0][half.axis] - radius, kernel.shape(tensor)[half.axis], half.border)
    with kernel.loop(kernel.steps(tensor, 2 * radius + 1)) as tap:
        weight = kernel.entry(
            window, abs(tap - radius) if half.from_middle else kernel.volume(window) // 2 - radius + tap
        )
        at = cursor.advance()
        for total, index in zip(sums, pixel, strict=True):
            total.add(kernel.element(half.source, replace_item(index, half.axis, at)), weight)
    return [saturate(total.scaled * total.unit, tensor.dtype) for total in sums]


def _make_window_reader(
    kernel: Kernel, filter: Correlate | Rank, border: Border
) -> Callable[[Index, Value, Value], tuple[Value, Number]]:
    """Returns a function that reads the element at a row and column of a pixel's window, and whether it exists."""
    axis, anchor = filter.axis, [kernel.scalar(I32, anchor) for anchor in filter.anchor]
    height, width = kernel.shape(filter.source)[axis : axis + 2]

    def read(index: Index, row: Value, column: Value) -> tuple[Value, Number]:
        y, has_row = apply_border(kernel, index[axis] - anchor[0] + row, height, border)
        x, has_column = apply_border(kernel, index[axis + 1] - anchor[1] + column, width, border)
        return kernel.element(filter.source, replace_pair(index, axis, y, x)), logical_and(has_row, has_column)

    return read


@emits(Correlate, Cost.HIGH, Access.MANY, axes=get_two_axes)
def _emit_correlate(kernel: Kernel, tensor: Tensor, correlate: Correlate, pixel: Sequence[Index]) -> list[Value]:
    read = _make_window_reader(kernel, correlate, Border.CLAMP if correlate.border is None else correlate.border)
    sizes, fill = kernel.shape(correlate.weights), kernel.scalar(F32, correlate.fill)
    sums = [kernel.variable(0, F32) for _ in pixel]
    with kernel.loop(kernel.steps(tensor, sizes[0])) as row, kernel.loop(sizes[1]) as column:
        weight = kernel.element(correlate.weights, (row, column)).to(F32)
        for total, index in zip(sums, pixel, strict=True):
            value, exists = read(index, row, column)
            added = where(exists, value.to(F32), fill).fma(weight, total.value)
            total.value = where(weight.equals(0), total.value, added)
    values = [saturate(total.value, tensor.dtype) for total in sums]
    if correlate.border is not None:
        return values
    fits: Number = True
    for axis, anchor, size in zip(get_two_axes(correlate), correlate.anchor, sizes, strict=True):
        start = pixel[0][axis] - kernel.scalar(I32, anchor)
        fits = logical_and(fits, (start >= 0) & (start + size <= kernel.shape(tensor)[axis]))
    own = [kernel.element(correlate.source, index) for index in pixel]
    return [where(fits, *sides) for sides in zip(values, own, strict=True)]


def _to_ordered_bits(bits: Value, dtype: DType, *, back: bool = False) -> Value:
    """Maps a type's bits to unsigned numbers that sort in the same order, or with `back` the other way."""
    top = 1 << (8 * dtype.itemsize - 1)
    flipped: Value = bits ^ (top if dtype.kind in "if" else 0)
    if dtype.kind == "f":
        flipped = where(bits < top if back else bits >= top, flipped ^ (top - 1), flipped)
    return flipped


@emits(Rank, Cost.HIGH, Access.MANY, axes=get_two_axes)
def _emit_rank(kernel: Kernel, tensor: Tensor, rank: Rank, pixel: Sequence[Index]) -> list[Value]:
    read, dtype = _make_window_reader(kernel, rank, rank.border), tensor.dtype
    height, width = (kernel.steps(tensor, kernel.scalar(I32, size)) for size in rank.size)
    unsigned, bits = np.dtype(f"u{dtype.itemsize}"), 8 * dtype.itemsize

    def key(index: Index, row: Value, column: Value) -> Value:
        return _to_ordered_bits(read(index, row, column)[0].bits_as(unsigned), dtype)

    found = [kernel.variable((2**bits - 1) * (rank.order == Order.MINIMUM), unsigned) for _ in pixel]
    if rank.order != Order.MEDIAN:
        better = minimum if rank.order == Order.MINIMUM else maximum
        with kernel.loop(height) as row, kernel.loop(width) as column:
            for best, index in zip(found, pixel, strict=True):
                best.value = better(best.value, key(index, row, column))
    else:
        # Bit by bit, the largest number that at most half of the window is below.
        with kernel.loop(bits) as done:
            trials = [best.value | (1 << (bits - 1 - done).to(unsigned)) for best in found]
            counts = [kernel.variable(0, I32) for _ in pixel]
            with kernel.loop(height) as row, kernel.loop(width) as column:
                for below, trial, index in zip(counts, trials, pixel, strict=True):
                    below.value = below.value + (key(index, row, column) < trial).to(I32)
            for best, below, trial in zip(found, counts, trials, strict=True):
                best.value = where(below.value <= height * width // 2, trial, best.value)
    return [_to_ordered_bits(best.value, dtype, back=True).bits_as(dtype) for best in found]
