"""Primitives for reductions, histograms and histogram equalization."""

import enum
from dataclasses import dataclass

from stoker._ir.columns import Planned
from stoker._ir.primitives.base import Primitive, Tensor

LEVELS = 256


class Reduction(enum.IntEnum):
    SUM = 0  # of integers in 64 bits, which wrap, and of floats in float64
    SQUARES = 1  # the sum of the squared distances from a centre, in float64
    MINIMUM = 2
    MAXIMUM = 3


@dataclass(frozen=True, eq=False)
class Reduce(Primitive):
    """Reduces the axes along which the result has extent 1. The source is neither float16 nor bool.

    `center` belongs to SQUARES, and broadcasts to the result. MINIMUM and MAXIMUM ignore NaN.
    """

    source: Tensor
    reduction: Reduction
    center: Tensor | None = None

    def describe_options(self) -> str:
        return self.reduction.name.lower()


@dataclass(frozen=True, eq=False)
class Histogram(Primitive):
    """Counts uint8 values, as uint32, over the axes along which the result has extent 1. It adds an axis of LEVELS."""

    source: Tensor


@dataclass(frozen=True, eq=False)
class EqualizingTable(Primitive):
    """The running sums of histograms, scaled in float32 to end at 255 and rounded to even.

    A positive `clip_limit` first cuts each count at that multiple of the mean count, and shares the excess among all
    levels. With `from_darkest`, the darkest level that occurs is not counted. An empty histogram changes no level.
    """

    counts: Tensor
    from_darkest: bool
    clip_limit: Planned = 0.0


@dataclass(frozen=True, eq=False)
class BlendedLookup(Primitive):
    """Looks each byte of an HWC image up in the tables of the four nearest tiles, and interpolates between them.

    `tables` is uint8: rows of tiles, columns of tiles, channels, LEVELS.
    """

    source: Tensor
    tables: Tensor
    tile: tuple[Planned, Planned]


@dataclass(frozen=True, eq=False)
class SteppedTable(Primitive):
    """Pillow's equalizing table, as uint8, for each `Histogram`.

    Let `step` be the count of all levels but the brightest that occurs, // 255. Level `i` becomes
    `min((step // 2 + the count of the levels below i) // step, 255)`, or stays if `step` is 0.
    With `inclusive`, the count takes in level `i` too.
    """

    counts: Tensor
    inclusive: bool = False
