"""What the operators that paint, pad and paste share: an image's axes, and values to fill it with."""

from typing import NamedTuple

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DType
from stoker._graph.columns import Planned, calculate, require, stack
from stoker._graph.primitives import Tensor
from stoker._operators.resampling import spatial_axes


class Surface(NamedTuple):
    """`axes` is a vector of the H and W axes."""

    axes: Planned
    height: Planned
    width: Planned
    channel_axis: int | None
    channels: Planned


def surface_of(image: Tensor) -> Surface:
    """Without a layout, the image is HW, HWC or FHWC."""
    y, x = spatial_axes(image)[-2:]
    layout = image.layout or "FDHWC"[-image.ndim :] * (image.ndim > 2)
    channel_axis = layout.index("C") if "C" in layout else None
    channels = 1 if channel_axis is None else image.shape[channel_axis]
    return Surface(stack(y, x), image.shape[y], image.shape[x], channel_axis, channels)


def _fit_int64(values: Array) -> Array:
    return np.asarray((np.abs(values) < 2**63).reshape(len(values), -1).all(axis=1))


def _wrapped(values: Array, dtype: DType) -> Array:
    with np.errstate(invalid="ignore", over="ignore"):
        single = values.astype(np.float32)
        return (single.astype(np.int64) if dtype.kind in "iu" else single).astype(dtype)


def stored_fill(values: Planned, dtype: DType) -> Planned:
    """A `fill_value` as DALI stores it: a float32, of which integer types drop the fraction and wrap the rest."""
    if dtype.kind in "iu":
        require(calculate(_fit_int64, values), f"fill_value must be finite for a {dtype} input, not {{}}", values)
    return calculate(_wrapped, values, dtype=dtype)
