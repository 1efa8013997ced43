"""Primitives on a pixel's channels that `ColorMatrix` cannot express."""

from dataclasses import dataclass

from stoker._ir.columns import Planned
from stoker._ir.primitives import Primitive, Tensor


@dataclass(frozen=True, eq=False)
class Take(Primitive):
    """`numpy.take`, for indices inside the axis. Those beyond the result's extent are not read."""

    source: Tensor
    axis: int
    indices: Planned


@dataclass(frozen=True, eq=False)
class Lab(Primitive):
    """From sRGB as HWC to CIE L*a*b* as CHW, or back. Both are uint8: L* ends at 255, and a* and b* start at -128."""

    source: Tensor
    inverse: bool = False
