"""Lowers a resize to `Resample`, once its sizes and filters are known."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stoker._core.enums import DType
from stoker._ir.columns import Condition, Planned, calculate, is_known, maximum, where
from stoker._ir.primitives import Filter, Intermediate, Resample, Sampling, Tensor, make
from stoker._ops.geometry.sizes import replace_size

_UNCHANGED = Sampling(Filter.NEAREST, 0.0, 1.0, 0.0)


class Axis(NamedTuple):
    """`size` outputs, of which the first starts at `origin` in the source and each covers `step` of its pixels."""

    size: Planned
    origin: Planned
    step: Planned
    flipped: Condition = False  # whether the outputs run backwards from the origin


def crop_axis(axis: Axis, start: Planned, length: Planned, mirrored: Planned) -> Axis:
    """Restricts an axis to `length` of its outputs from `start` on, which are reversed where `mirrored`."""
    first = where(mirrored, start + length, start)
    origin = axis.origin if is_known(first, 0) else axis.origin + first * where(axis.flipped, -axis.step, axis.step)
    return Axis(length, origin, axis.step, calculate(np.not_equal, axis.flipped, mirrored))


def make_sampling(axis: Axis, kind: Planned, radius: Planned, antialias: bool) -> Sampling:
    """`kind` is a `Filter` of this radius. With `antialias`, it widens as much as the axis shrinks."""
    if antialias and not is_known(radius, 0):
        stretch = maximum(axis.step, 1.0)
        radius = stretch if is_known(radius, 1) else stretch * radius
    step = axis.step if is_known(axis.flipped, False) else where(axis.flipped, -axis.step, axis.step)
    return Sampling(kind, axis.origin, step, radius)


def resample(
    source: Tensor,
    axis: int,
    size: Sequence[Planned],
    samplings: Sequence[Sampling],
    dtype: DType,
    layout: str,
    *,
    cut_at_edges: bool = False,
    between: Planned = Intermediate.FLOATS,
    short_weights: bool = False,
) -> Tensor:
    """Resizes two axes from `axis` on, or the three of a volume. The options are those of `Resample`."""
    *depth, down, across = samplings
    rows = axis + len(depth)
    primitive = Resample(
        source, rows, (down, across), cut_at_edges, between, None, (size[-2], size[-1]) if short_weights else None
    )
    planes = make(primitive, np.float32 if depth else dtype, replace_size(source, rows, size[-2:]), layout)
    if not depth:
        return planes
    primitive = Resample(planes, axis, (depth[0], _UNCHANGED), cut_at_edges)
    return make(primitive, dtype, replace_size(planes, axis, size[:2]), layout)
