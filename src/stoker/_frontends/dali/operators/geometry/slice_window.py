"""The arguments of a slice, which the operator and the decoder share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from stoker._core.batch import Array
from stoker._ir.columns import Column, Planned, calculate, equal, expect_int, maximum, require, round_to_int, where
from stoker._ir.primitives import Tensor
from stoker._ops.arguments import FINITE, SampleFloats, SampleInts, Vector, kind_of
from stoker._ops.declaration import default
from stoker._ops.geometry.sizes import round_to_float32
from stoker._ops.geometry.windows import Span

_Shares = Annotated[SampleFloats, FINITE]
# Beyond any tensor, and far enough from the end of int64 that sums of coordinates do not wrap.
_MAX_COORDINATE = 2**51


class _Coordinates(NamedTuple):
    numbers: Vector
    relative: bool
    integral: bool


def _limit(values: Array) -> Array:
    limited: Array = np.minimum(np.maximum(values, -_MAX_COORDINATE), _MAX_COORDINATE)
    return limited


def _scale_share(share: Array, size: Array, precision: type) -> Array:
    return _limit((share.astype(precision) * size.astype(precision)).astype(np.float64))


def _to_position(coordinates: _Coordinates, value: Planned, size: Planned, precision: type) -> Planned:
    return calculate(_scale_share, value, size, precision=precision) if coordinates.relative else value


def _read_entries(coordinates: _Coordinates | None, count: int) -> Sequence[Planned]:
    if coordinates is None:
        return [0] * count  # never read
    entries = coordinates.numbers.entries(count, repeat_single=True)
    limited = [calculate(_limit, value) for value in entries]
    return limited if coordinates.integral else [calculate(round_to_float32, value) for value in limited]


def _read_positional(name: str, tensor: Tensor, normalized: bool) -> _Coordinates:
    integral = tensor.dtype.kind != "f"
    numbers = kind_of(SampleInts if integral else _Shares).plan(name, tensor)
    return _Coordinates(numbers, normalized and not integral, integral)


def _choose_given(*candidates: Vector | None) -> _Coordinates | None:
    given = [vector for vector in candidates if vector is not None]
    if len(given) > 1:
        raise ValueError(f"{given[0].name} and {given[1].name} cannot both be given")
    if not given:
        return None
    relative = given[0].name.startswith("rel_")
    return _Coordinates(given[0], relative, not relative)


def _select_extent(sizes: Sequence[Planned], axis: Planned) -> Planned:
    size: Planned = 0
    for index, extent in enumerate(sizes):
        size = where(equal(axis, index), extent, size)
    return size


def _group_by_axis(sizes: Sequence[Planned], axes: Sequence[Planned], spans: Sequence[Span]) -> dict[int, Span]:
    if not any(isinstance(axis, Column) for axis in axes):
        return dict(zip(map(expect_int, axes), spans, strict=True))
    result: dict[int, Span] = {}
    for index, size in enumerate(sizes):
        result[index] = 0, size
        for axis, (start, length) in zip(axes, spans, strict=True):
            chosen = equal(axis, index)
            result[index] = where(chosen, start, result[index][0]), where(chosen, length, result[index][1])
    return result


@dataclass(frozen=True)
class SliceWindow:
    """A window given by its corners, or by a corner and a shape.

    Args:
        start: The first index on each of the axes, 0 by default. Note that the default axes are width, then height.
        rel_start: The same, as a share of the input's extent.
        end: The index after the last. By default the window reaches the end of the input.
        rel_end: The same, as a share of the input's extent.
        shape: The window's extent, in place of an end.
        rel_shape: The same, as a share of the input's extent.
        axes: The axes that the coordinates are for. Negative ones count from the last, and an empty list means all.
        axis_names: The same, as letters of the input's layout.
        normalized_anchor: Whether a positional anchor of floats holds shares. Integers are always indices.
        normalized_shape: The same for a positional shape.
    """

    start: SampleInts | None = None
    rel_start: _Shares | None = None
    end: SampleInts | None = None
    rel_end: _Shares | None = None
    shape: SampleInts | None = None
    rel_shape: _Shares | None = None
    axes: SampleInts = default((1, 0))
    axis_names: str = "WH"
    normalized_anchor: bool = True
    normalized_shape: bool = True

    def _resolve_axes(self, ndim: int, layout: str, given: frozenset[str]) -> Sequence[Planned]:
        if {"axes", "axis_names"} <= given:
            raise ValueError("axes and axis_names cannot both be given")
        if "axis_names" in given or ("axes" not in given and layout):
            if not set(self.axis_names) <= set(layout):
                raise ValueError(f"axis_names={self.axis_names!r} must be in the input's layout, {layout!r}")
            axes: Sequence[Planned] = [layout.index(name) for name in self.axis_names]
        else:
            axes = self.axes.entries(self.axes.fixed_length())
        for axis in axes:
            require((axis >= -ndim) & (axis < ndim), f"axes must be from {-ndim} to {ndim - 1}, not {{}}", axis)
        axes = [axis % max(ndim, 1) for axis in axes]
        for index, axis in enumerate(axes):
            for earlier in axes[:index]:
                require(calculate(np.not_equal, axis, earlier), "axis {} is named twice in axes or axis_names", axis)
        return axes or range(ndim)

    def _read_corners(
        self, anchor: Tensor | None, shape: Tensor | None
    ) -> tuple[_Coordinates | None, _Coordinates | None]:
        first = _choose_given(self.start, self.rel_start)
        second = _choose_given(self.end, self.rel_end, self.shape, self.rel_shape)
        if anchor is None and shape is None and (first or second):
            return first, second
        if anchor is None or shape is None or first or second:
            raise TypeError(
                "give either both an anchor and a shape as positional inputs, "
                "or some of start, rel_start, end, rel_end, shape and rel_shape"
            )
        return _read_positional("anchor", anchor, self.normalized_anchor), _read_positional(
            "shape", shape, self.normalized_shape
        )

    def compute_spans(
        self, sizes: Sequence[Planned], layout: str, anchor: Tensor | None, shape: Tensor | None, given: frozenset[str]
    ) -> dict[int, Span]:
        """The axes that are sliced, each with its span, which may reach outside `sizes`."""
        axes = self._resolve_axes(len(sizes), layout, given)
        first, second = self._read_corners(anchor, shape)
        is_length = self.end is None and self.rel_end is None
        # These precisions are DALI's, and decide the cases near half a pixel.
        precision = np.float32 if anchor is None else np.float64
        spans = []
        for axis, low, high in zip(
            axes, _read_entries(first, len(axes)), _read_entries(second, len(axes)), strict=True
        ):
            size = _select_extent(sizes, axis)
            start = 0 if first is None else _to_position(first, low, size, precision)
            if second is None:
                end = size
            elif is_length and first and first.relative and second.relative:
                end = calculate(_scale_share, low + high, size, precision=np.float64)
            else:
                end = _to_position(second, high, size, precision) + (start if is_length else 0)
            ordered = high >= 0 if is_length and second else end >= start
            require(ordered, "the window must not end before it starts, but runs from {} to {}", start, end)
            if first and not first.integral:
                start = round_to_int(start)
            # An absolute shape is kept as it is, so that later operators know it when it is fixed.
            spans.append(
                (start, high if is_length and second and second.integral else maximum(round_to_int(end) - start, 0))
            )
        return _group_by_axis(sizes, axes, spans)
