"""Sums, extremes and moments along some axes of each sample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stoker._core.enums import DType
from stoker._frontends.dali.operators.arguments import DataType
from stoker._ir.columns import Condition, Planned, equal, maximum, require, stack
from stoker._ir.primitives import Reduction, Tensor
from stoker._ir.tensors import volume
from stoker._ir.terms import Operand, evaluate_term, saturate_cast, term, wrapping_cast
from stoker._ops.arguments import Ints
from stoker._ops.declaration import operator
from stoker._ops.tensor.reductions import collapse_axes, divide_sum, reduce_to
from stoker._ops.tensor.shaping import reshape_to


def resolve_axes(ndim: int, layout: str, axes: Sequence[int] | None, axis_names: str | None) -> list[int]:
    """Returns the sorted axes that either argument names, or all axes if neither is given."""
    if axes is not None and axis_names is not None:
        raise ValueError("axes and axis_names cannot both be given")
    if axis_names is not None:
        if any(name not in layout for name in axis_names):
            raise ValueError(f"axis_names must be in the input's layout {layout!r}, but axis_names={axis_names!r}")
        axes = [layout.index(name) for name in axis_names]
    if axes is None:
        return list(range(ndim))
    if any(not -ndim <= axis < ndim for axis in axes):
        raise ValueError(f"axes must be between {-ndim} and {ndim - 1}, but axes={list(axes)}")
    chosen = sorted({axis % ndim for axis in axes})
    if len(chosen) < len(axes):
        raise ValueError(f"an axis is named twice in {axis_names or list(axes)}")
    return chosen


def require_broadcastable(name: str, statistic: Sequence[Planned], shape: Sequence[Planned]) -> None:
    """Checks that a statistic's shape broadcasts to `shape`."""
    fits: Condition = len(statistic) <= len(shape)
    for own, wanted in zip(reversed(statistic), reversed(shape), strict=False):
        fits = fits & (equal(own, wanted) | equal(own, 1))
    require(fits, name + " must broadcast to the shape {}, but has the shape {}", stack(*shape), stack(*statistic))


@dataclass(frozen=True)
class ReducedAxes:
    """The axes that a reduction runs along.

    Args:
        axes: The axes to reduce, by default all. Negative numbers count from the end.
        axis_names: The same as letters of the layout, such as "HW".
        keep_dims: Whether the reduced axes stay, with an extent of 1.
    """

    axes: Ints | None = None
    axis_names: str | None = None
    keep_dims: bool = False

    def resolve(self, source: Tensor) -> list[int]:
        return resolve_axes(source.ndim, source.layout, self.axes, self.axis_names)

    def count(self, source: Tensor) -> Planned:
        return volume([source.shape[axis] for axis in self.resolve(source)])

    def reduced_shape(self, source: Tensor) -> list[Planned]:
        return collapse_axes(source, *self.resolve(source))

    def reduce(self, source: Tensor, reduction: Reduction, center: Tensor | None = None) -> Tensor:
        return reduce_to(source, reduction, self.reduced_shape(source), center)

    def finish(self, source: Tensor, statistic: Operand, dtype: DType | None) -> Tensor:
        """Converts the statistic and drops the reduced axes. The default type is float32, or float64 for float64."""
        if dtype is None:
            dtype = source.dtype if source.dtype == np.float64 else np.dtype(np.float32)
        tensor = evaluate_term(saturate_cast(statistic, dtype))
        remaining = [axis for axis in range(source.ndim) if self.keep_dims or axis not in self.resolve(source)]
        layout = "".join(source.layout[axis] for axis in remaining) if source.layout else ""
        return reshape_to(tensor, [tensor.shape[axis] for axis in remaining], layout)


@operator("reductions.max")
def max_(input: Tensor, /, *, along: ReducedAxes) -> Tensor:
    """The largest element along some axes. Not-a-number is passed over."""
    return along.finish(input, along.reduce(input, Reduction.MAXIMUM), input.dtype)


@operator("reductions.min")
def min_(input: Tensor, /, *, along: ReducedAxes) -> Tensor:
    """The smallest element along some axes. Not-a-number is passed over."""
    return along.finish(input, along.reduce(input, Reduction.MINIMUM), input.dtype)


@operator("reductions.sum")
def sum_(input: Tensor, /, *, along: ReducedAxes, dtype: DataType | None = None) -> Tensor:
    """The sum along some axes.

    Args:
        dtype: The result's type: by default uint64 or int64 for integers, and float32 for floats. A sum of integers
            that does not fit wraps around.
    """
    total = along.reduce(input, Reduction.SUM)
    if dtype is None and input.dtype.kind != "f":
        dtype = total.dtype
    return along.finish(input, total if dtype is None else wrapping_cast(total, dtype), dtype)


@operator("reductions.mean")
def mean(input: Tensor, /, *, along: ReducedAxes, dtype: DataType | None = None) -> Tensor:
    """The mean along some axes.

    Args:
        dtype: The result's type, by default float32. Integers are rounded to the nearest.
    """
    return along.finish(input, divide_sum(along.reduce(input, Reduction.SUM), along.count(input)), dtype)


@operator("reductions.mean_square")
def mean_square(input: Tensor, /, *, along: ReducedAxes, dtype: DataType | None = None) -> Tensor:
    """The mean of the squares along some axes.

    Args:
        dtype: The result's type, by default float32. Integers are rounded to the nearest.
    """
    return along.finish(input, divide_sum(along.reduce(input, Reduction.SQUARES), along.count(input)), dtype)


@operator("reductions.rms")
def rms(input: Tensor, /, *, along: ReducedAxes, dtype: DataType | None = None) -> Tensor:
    """The square root of the mean of the squares along some axes.

    Args:
        dtype: The result's type, by default float32. Integers are rounded to the nearest.
    """
    return along.finish(
        input, term("sqrt", divide_sum(along.reduce(input, Reduction.SQUARES), along.count(input))), dtype
    )


def _variance(data: Tensor, mean: Tensor, along: ReducedAxes, ddof: int) -> Operand:
    shape, axes = along.reduced_shape(data), along.resolve(data)
    if mean.ndim == data.ndim - len(axes):
        sizes = iter(mean.shape)
        mean = reshape_to(mean, [1 if axis in axes else next(sizes) for axis in range(data.ndim)], "")
    require_broadcastable("the mean", mean.shape, shape)
    return divide_sum(along.reduce(data, Reduction.SQUARES, mean), maximum(along.count(data) - ddof, 0))


@operator("reductions.std_dev")
def std_dev(data: Tensor, mean: Tensor, /, *, along: ReducedAxes, ddof: int = 0) -> Tensor:
    """The standard deviation around `mean` along some axes: the square root of `variance`.

    Args:
        ddof: The squares' sum is divided by their number less this.
    """
    return along.finish(data, term("sqrt", _variance(data, mean, along, ddof)), None)


@operator("reductions.variance")
def variance(data: Tensor, mean: Tensor, /, *, along: ReducedAxes, ddof: int = 0) -> Tensor:
    """The variance around `mean` along some axes, as float32.

    The mean is one number, or one for each element of the result, with or without the reduced axes.

    Args:
        ddof: The squares' sum is divided by their number less this.
    """
    return along.finish(data, _variance(data, mean, along, ddof), None)
