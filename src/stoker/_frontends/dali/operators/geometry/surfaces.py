"""What the operators that paint, pad and paste share: the axes they work on, and values to fill with."""

from collections.abc import Sequence
from typing import NamedTuple, overload

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DType
from stoker._frontends.dali.operators.geometry.resampling import find_spatial_axes
from stoker._ir.columns import Computed, Extent, Planned, calculate, expect_rows, require, stack
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import tensor_of
from stoker._ops.arguments import Vector


class Surface(NamedTuple):
    """An image's height, width and channels. `axes` is a vector with the indices of its H and W axes."""

    axes: Computed
    height: Extent
    width: Extent
    channel_axis: int | None
    channels: Extent


def surface_of(image: Tensor) -> Surface:
    """Without a layout, the image is HW, HWC or FHWC."""
    y, x = find_spatial_axes(image)[-2:]
    layout = image.layout or "FDHWC"[-image.ndim :] * (image.ndim > 2)
    channel_axis = layout.index("C") if "C" in layout else None
    channels = 1 if channel_axis is None else image.shape[channel_axis]
    return Surface(stack(y, x), image.shape[y], image.shape[x], channel_axis, channels)


@overload
def resolve_axes(input: Tensor, axes: Sequence[int] | None, axis_names: str | None) -> Sequence[int]: ...
@overload
def resolve_axes(input: Tensor, axes: Sequence[Planned] | None, axis_names: str | None) -> Sequence[Planned]: ...
def resolve_axes(input: Tensor, axes: Sequence[Planned] | None, axis_names: str | None) -> Sequence[Planned]:
    """The axes that either argument names, checked and made non-negative. If none are named, all of them."""
    if axes is not None and axis_names is not None:
        raise ValueError("axes and axis_names cannot both be given")
    if axis_names:
        if not set(axis_names) <= set(input.layout):
            raise ValueError(f"axis_names={axis_names!r} must be in the input's layout, {input.layout!r}")
        axes = [input.layout.index(name) for name in axis_names]
    ndim = input.ndim
    if not ndim:
        raise ValueError("the input must have at least one axis, but is a single number")
    chosen: list[Planned] = []
    for axis in axes or range(ndim):
        require((axis >= -ndim) & (axis < ndim), f"axes must be from {-ndim} to {ndim - 1}, not {{}}", axis)
        for earlier in chosen:
            require(calculate(np.not_equal, axis % ndim, earlier), "axis {} is named twice", earlier)
        chosen.append(axis % ndim)
    return chosen


def vector_to_tensor(vector: Vector) -> Tensor:
    """An argument as a tensor, so that its length may vary within a batch."""
    return vector.source or tensor_of(vector.values, expect_rows(vector.values).dtype, (vector.length,))


def _fits_int64(values: Array) -> Array:
    return np.asarray((np.abs(values) < 2**63).reshape(len(values), -1).all(axis=1))


def _wrap_to_dtype(values: Array, dtype: DType) -> Array:
    with np.errstate(invalid="ignore", over="ignore"):
        single = values.astype(np.float32)
        return (single.astype(np.int64) if dtype.kind in "iu" else single).astype(dtype)


def convert_fill(values: Planned, dtype: DType) -> Planned:
    """A `fill_value` as DALI stores it: a float32, of which integer types drop the fraction and wrap the rest."""
    if dtype.kind in "iu":
        require(calculate(_fits_int64, values), f"fill_value must be finite for a {dtype} input, not {{}}", values)
    return calculate(_wrap_to_dtype, values, dtype=dtype)
