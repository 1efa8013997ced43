"""Sums and extremes along some axes of each sample."""

from collections.abc import Sequence

import numpy as np

from stoker._ir.columns import Planned
from stoker._ir.primitives import Reduce, Reduction, Tensor, make
from stoker._ir.tensors import tensor_of, volume
from stoker._ir.terms import Operand, evaluate_term, saturate_cast, term


def collapse_axes(source: Tensor, *axes: int) -> list[Planned]:
    """Returns the source's shape with an extent of 1 on the given axes."""
    return [1 if axis in axes else size for axis, size in enumerate(source.shape)]


def reduce_to(source: Tensor, reduction: Reduction, shape: Sequence[Planned], center: Tensor | None = None) -> Tensor:
    """Reduces to `shape`, which is the source's with 1 for the reduced axes. Sums have 64 bits."""
    if source.dtype in (np.float16, bool):
        source = evaluate_term(saturate_cast(source, np.uint8 if source.dtype == bool else np.float32))
    dtype = source.dtype
    if reduction == Reduction.SQUARES:
        dtype, center = np.dtype(np.float64), center or tensor_of(0, np.float64)
    elif reduction == Reduction.SUM:
        dtype = np.dtype(f"{dtype.kind}8")
    return make(Reduce(source, reduction, center), dtype, shape)


def divide_sum(total: Tensor, count: Planned) -> Operand:
    """Divides in float64."""
    return term("divide", saturate_cast(total, np.float64), tensor_of(count, np.float64))


def measure_mean(source: Tensor, axes: Sequence[int]) -> Operand:
    """In float64, with an extent of 1 on `axes`."""
    total = reduce_to(source, Reduction.SUM, collapse_axes(source, *axes))
    return divide_sum(total, volume([source.shape[axis] for axis in axes]))


def measure_spread(source: Tensor, axes: Sequence[int]) -> tuple[Operand, Operand]:
    """The mean and the standard deviation."""
    mean = evaluate_term(measure_mean(source, axes))
    squares = reduce_to(source, Reduction.SQUARES, mean.shape, mean)
    return mean, term("sqrt", divide_sum(squares, volume([source.shape[axis] for axis in axes])))


def measure_extent(source: Tensor, axes: Sequence[int]) -> tuple[Operand, Operand]:
    """The least element, and how far the greatest lies above it, in float64."""
    low, high = (
        saturate_cast(reduce_to(source, extreme, collapse_axes(source, *axes)), np.float64)
        for extreme in (Reduction.MINIMUM, Reduction.MAXIMUM)
    )
    return low, term("subtract", high, low)
