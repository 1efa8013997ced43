"""The primitive for affine, perspective and map-based warps."""

import enum
from dataclasses import dataclass

from stoker._ir.columns import Computed, Planned
from stoker._ir.primitives import Border, Primitive, Tensor


class Interpolation(enum.IntEnum):
    NEAREST = 0  # halves round up
    NEAREST_EVEN = 1  # halves round to the even pixel
    LINEAR = 2
    CUBIC = 3  # Keys's, with a = -0.75
    SHARPER_CUBIC = 4  # Keys's, with a = -1


class Rim(enum.IntEnum):
    """How interpolation blends a constant border with the image's edge.

    Below, `s` is the weighted sum of the taps that lie inside the source, and `m` is the sum of their weights.
    """

    BLENDED = 0  # s + (1 - m) * fill
    DIMMED = 1  # m * s + (1 - m) * fill, as in torchvision
    # As in Pillow: if -0.5 <= position < length - 0.5 on both axes, what Border.CLAMP gives, and else the fill
    HARD = 2


@dataclass(frozen=True, eq=False)
class Warp(Primitive):
    """Along `axis` (y) and the one after it (x), `result[y, x]` is the source at `matrix @ (x, y, 1) + offsets[y, x]`.

    Source pixel `j` lies at position `j`, and positions are float32. One that is not a number lies outside. Pixels
    are mixed in float32, or bytes with 14-bit weights, and saturated to the result's type.

    Attributes:
        matrix: 2 x 3, or 3 x 3, in which case the first two coordinates are divided by the third.
        interpolation: An `Interpolation`.
        fill: One number, or one for each element of a pixel. It is saturated to the source's type, or, with
            nearest pixels, to the result's.
        offsets: None, or a map for x and one for y. They have the result's axes up to x, of which any may be 1 long.
        rim: It has no effect on nearest pixels, or with another border than the constant one.
    """

    source: Tensor
    axis: int
    matrix: Computed
    interpolation: Planned
    border: Border = Border.CONSTANT
    fill: Planned = 0
    offsets: tuple[Tensor, ...] = ()
    rim: Rim = Rim.BLENDED

    def details(self) -> str:
        return "by maps" if self.offsets else ""
