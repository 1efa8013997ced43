"""Which source pixels an output of a resampling reads along one axis, and their weights, as in taps.cpp."""

import functools
from collections.abc import Callable

import numpy as np

from stoker._backends.triton.kernels.code import (
    F32,
    F64,
    I32,
    Number,
    Value,
    Variable,
    clamp,
    logical_and,
    maximum,
    minimum,
    where,
)
from stoker._backends.triton.kernels.kernel import MAX_OFFSET, Kernel
from stoker._backends.triton.kernels.movement import TOO_FAR, apply_border, is_near
from stoker._core.batch import Array
from stoker._ir.columns import Column, Planned, is_known
from stoker._ir.primitives import Border, Filter, Resample, Tensor

NEAREST_KINDS = (
    Filter.NEAREST,
    Filter.NEAREST_SUMMED,
    Filter.NEAREST_FLOAT,
    Filter.NEAREST_FLOAT_SHIFTED,
    Filter.NEAREST_START,
)


def _keys_cubic(a: float, x: Array) -> Array:
    return np.where(x < 1, ((a + 2) * x - (a + 3)) * x * x + 1, a * (((x - 5) * x + 8) * x - 4))


def _lanczos3(x: Array) -> Array:
    return np.asarray(np.sinc(x) * np.sinc(x / 3))


# The number of intervals in each filter's table, its radius, and its formula.
_FILTERS: dict[Filter, tuple[int, int, Callable[[Array], Array]]] = {
    Filter.TRIANGLE: (2, 1, lambda x: 1 - x),
    Filter.CUBIC: (128, 2, functools.partial(_keys_cubic, -0.5)),
    Filter.LANCZOS3: (192, 3, _lanczos3),
    Filter.GAUSSIAN: (64, 2, lambda x: np.exp(-x * x)),
    Filter.FINE_CUBIC: (2048, 2, functools.partial(_keys_cubic, -0.5)),
    Filter.FINE_LANCZOS3: (3072, 3, _lanczos3),
    Filter.SHARP_CUBIC: (2048, 2, functools.partial(_keys_cubic, -0.75)),
    Filter.HAMMING: (1024, 1, lambda x: np.sinc(x) * (0.54 + 0.46 * np.cos(np.pi * x))),
    Filter.LANCZOS4: (4096, 4, lambda x: np.sinc(x) * np.sinc(x / 4)),
}
_WEIGHTS = np.concatenate([np.pad(f(np.abs(np.linspace(-r, r, n + 1))), (1, 2)) for n, r, f in _FILTERS.values()])
_WEIGHTS = _WEIGHTS.astype(np.float32)
# Each entry is a weight and the step to the next.
_TABLES = np.column_stack([_WEIGHTS, np.diff(_WEIGHTS, append=_WEIGHTS[-1])]).reshape(1, -1)
_LENGTHS = np.array([_FILTERS[kind][0] + 4 if kind in _FILTERS else 0 for kind in Filter])
_IS_NEAREST = np.array([kind in NEAREST_KINDS for kind in Filter])


def _get_table_start(kind: Array) -> Array:
    return np.asarray((_LENGTHS.cumsum() - _LENGTHS).take(kind, mode="clip"))


def _get_table_end(kind: Array) -> Array:
    return np.asarray(_LENGTHS.take(kind, mode="clip") - 2)


def _compute_entries_per_pixel(kind: Array, radius: Array) -> Array:
    return np.asarray((_get_table_end(kind) - 2) / (2 * radius))


def _compute_gaussian_width(radius: Array) -> Array:
    """Rounds exactly as the CPU does, since that decides whether a pixel at the filter's edge is included."""
    sigma = (radius.astype(np.float32).astype(np.float64) / 2 / np.sqrt(2)).astype(np.float32)
    return np.asarray(64 / (64 / (np.float32(4 * np.sqrt(2)) * sigma)))


def _compute_gaussian_start(origin: Array, scale: Array, radius: Array) -> Array:
    return np.asarray(
        origin.astype(np.float32) + (scale.astype(np.float32) / 2 - 0.5 - _compute_gaussian_width(radius) / 2)
    )


def count_taps(kind: Array, radius: Array) -> Array:
    width = np.where((kind == Filter.BOX) | (kind == Filter.AREA), 2 * radius + 1, (2 * radius).astype(np.float32))
    width = np.where(kind == Filter.AREA_PAIR, 2, width)
    if (kind == Filter.GAUSSIAN).any():
        width = np.where(kind == Filter.GAUSSIAN, _compute_gaussian_width(radius), width)
    return np.where(_IS_NEAREST.take(kind, mode="clip"), 1, np.ceil(width))


def _is_finite(origin: Array, scale: Array, radius: Array, first: Array, count: Array) -> Array:
    return np.asarray(np.abs(origin) + np.abs(scale) * (first + count) + radius < MAX_OFFSET)


class Taps:
    """The filter taps of the output at one position, along the first or the second `side` of a resampling."""

    def __init__(self, kernel: Kernel, tensor: Tensor, resample: Resample, side: int, position: Number) -> None:
        self._kernel, self._tensor, self._cut = kernel, tensor, resample.cut_at_edges
        self._sampling = sampling = resample.samplings[side]
        axis, padding = resample.axis + side, resample.padding
        self._stored = self._length = kernel.shape(resample.source)[axis]
        self._outputs, self._padding = kernel.shape(tensor)[axis], None
        length: Planned = resample.source.shape[axis]
        if padding is not None:
            length, origin = padding.axes[side]
            self._length, self._padding = kernel.integer(length), (kernel.integer(origin), padding.border)
            if padding.border > Border.CLAMP:
                kernel.require(tensor, TOO_FAR, is_near, origin)
        kernel.require(tensor, "an empty image cannot be resized", lambda length: length > 0, length)
        region = sampling.origin, sampling.scale, sampling.radius, sampling.first_output, tensor.shape[axis]
        kernel.require(tensor, "the region to resize is not finite", _is_finite, *region)

        self.count = kernel.steps(tensor, kernel.scalar(I32, sampling.filter, sampling.radius, function=count_taps))
        self._origin, self._scale, self._radius = (kernel.scalar(F64, value) for value in sampling[1:4])
        if side and resample.mirrored:
            position = self._outputs - 1 - position
        self._number = kernel.constant(position + kernel.integer(sampling.first_output), I32)
        self._center = self._origin + (self._number.to(F64) + 0.5) * self._scale
        start = self._specialize(self._center - 0.5 - self._radius, self._round_gaussian_start, Filter.GAUSSIAN)
        start = self._specialize(start, lambda _: (self._center - 0.5).to(F32).to(F64) - self._radius, Filter.LANCZOS4)
        first = self._specialize(
            start.call("tl.ceil"), lambda _: (self._center - self._radius + 0.5).floor(), Filter.BOX
        )
        first = self._specialize(first, lambda _: (self._center - self._radius).floor(), Filter.AREA)
        first = self._specialize(first, lambda _: self._find_start().floor(), Filter.AREA_PAIR)
        self._pixel = self._specialize(first, lambda _: self._find_nearest_center().floor(), *NEAREST_KINDS)
        self._phase: Value = (self._pixel - start).to(F32)
        # `_is_finite` keeps it in range for every output that exists.
        self._first = self._pixel.to(I32) - kernel.integer(sampling.first_stored)
        self._rate = kernel.scalar(F32, sampling.filter, sampling.radius, function=_compute_entries_per_pixel)

    def _specialize(self, usual: Value, special: Callable[[Value], Number], *kinds: Filter) -> Value:
        """`special(usual)` for some kinds of filter. It is written only if a sample can have one of them."""
        chosen = self._sampling.filter
        if not isinstance(chosen, Column):
            return usual.like(special(usual)) if chosen in kinds else usual
        is_chosen = (sum(1 << kind for kind in kinds) >> self._kernel.scalar(I32, chosen) & 1).differs(0)
        value: Value = where(is_chosen, special(usual), usual)
        return value

    def _round_gaussian_start(self, exact: Value) -> Number:
        first = self._kernel.scalar(F32, *self._sampling[1:4], function=_compute_gaussian_start)
        rounded = (self._number.to(F32) * self._scale.to(F32) + first).to(F64)
        return where(abs(rounded - exact) < 0.25, rounded, exact)

    def _sum_center(self, center: Value) -> Number:
        kernel, sampling = self._kernel, self._sampling
        total = Variable(self._origin + 0.5 * self._scale + self._number.to(F64) * 0.0)
        last = kernel.integer(sampling.first_output) + kernel.constant(self._outputs, I32)
        steps = self._specialize(last.like(0), lambda _: last, Filter.NEAREST_SUMMED)
        with kernel.loop(kernel.steps(self._tensor, steps)) as done:
            total.value = where(done < self._number, total.value + self._scale, total.value)
        return total.value

    def _find_start(self) -> Value:
        start: Value = self._origin + self._number.to(F64) * self._scale
        return start

    def _find_nearest_center(self) -> Value:
        center = self._specialize(self._center, lambda exact: exact.to(F32).to(F64), Filter.NEAREST_FLOAT)
        center = self._specialize(center, lambda _: self._find_start(), Filter.NEAREST_START)
        center = self._specialize(
            center, lambda exact: ((exact - 0.5).to(F32) + 0.5).to(F64), Filter.NEAREST_FLOAT_SHIFTED
        )
        return self._specialize(center, self._sum_center, Filter.NEAREST_SUMMED)

    def place(self, tap: Number) -> tuple[Number, Number]:
        """The tap's index in the source, and whether it has one."""
        index = clamp(self._first + tap, 0, self._length - 1)
        if self._padding is None:
            return index, True
        return apply_border(self._kernel, index + self._padding[0], self._stored, self._padding[1])

    def _look_up_weight(self, tap: Value) -> Number:
        kernel, kind = self._kernel, self._sampling.filter
        if is_known(kind, Filter.TRIANGLE):
            return maximum(1 - abs(tap.to(F32).fma(self._rate, self._phase.fma(self._rate, -1))), 0)
        position = (self._phase + tap.to(F32)) * self._rate
        tables = kernel.vector(None, _TABLES, F32)
        position = minimum(1 + position, kernel.scalar(F32, kind, function=_get_table_end))
        entry = kernel.scalar(I32, kind, function=_get_table_start) + position.to(I32)
        address, volume = kernel.address(tables), kernel.volume(tables)
        level, slope = (kernel.load(address, volume, F32, (None, 2), (entry, part)) for part in (0, 1))
        return (position - position.to(I32).to(F32)).fma(slope, level)

    def _compute_box_weight(self, tap: Value) -> Value:
        pixel = self._pixel + tap.to(F64)
        position = (pixel - self._center + 0.5) * (1 / (2 * self._radius))
        inside: Value = (pixel < (self._center + self._radius + 0.5).floor()) & (position > -0.5) & (position <= 0.5)
        return inside.to(F32)

    def _compute_area_weight(self, tap: Value) -> Number:
        pixel = self._pixel + tap.to(F64)
        covered = minimum(self._center + self._radius, pixel + 1) - maximum(self._center - self._radius, pixel)
        return where(self._is_inside(tap), maximum(covered.to(F32), 0), 0)

    def _compute_area_pair_weight(self, tap: Value) -> Number:
        beyond = ((self._number + 1).to(F64) - (self._pixel + 1 - self._origin) / self._scale).to(F32)
        second = where(beyond < 1, maximum(beyond, 0), 0)
        return where(tap > 0, second, 1 - second)

    def _is_inside(self, tap: Value) -> Number:
        return logical_and(self._first + tap >= 0, self._first + tap < self._length)

    def drop_sliver(self, weight: Value) -> Value:
        """What is applied of a tap's weight."""
        return self._specialize(weight, lambda _: where(weight > 1e-3, weight, 0), Filter.AREA)

    def weight(self, tap: Value) -> Value:
        """The tap's weight, before normalization."""
        weight = self._specialize(self._kernel.constant(0, F32), lambda _: self._look_up_weight(tap), *_FILTERS)
        weight = self._specialize(weight, lambda _: self._compute_box_weight(tap), Filter.BOX)
        weight = self._specialize(weight, lambda _: self._compute_area_weight(tap), Filter.AREA)
        weight = self._specialize(weight, lambda _: self._compute_area_pair_weight(tap), Filter.AREA_PAIR)
        if self._cut:
            weight = where(self._is_inside(tap), weight, 0)
        return self._specialize(weight, lambda _: 1, *NEAREST_KINDS)

    def total_weight(self) -> Value:
        total = Variable(self._phase.to(I32).to(F32) * 0.0)
        with self._kernel.loop(self.count) as tap:
            total.value = total.value + self.weight(tap)
        weight: Value = total.value
        return weight
