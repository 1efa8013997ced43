"""Primitives that compute each pixel from those around it."""

import enum
from dataclasses import dataclass

from stoker._ir.columns import Computed, Planned
from stoker._ir.primitives.base import Primitive, Tensor
from stoker._ir.primitives.movement import Border


@dataclass(frozen=True, eq=False)
class Convolve(Primitive):
    """Correlates `axis` and the one after it with symmetric windows of odd length, in float32, and saturates.

    Tails with negligible weights are skipped, so the rows' windows can be padded with zeros to one length. A weighted
    mean from uint8 to uint8 may be summed in fixed point, to within a fraction of a level.

    With `from_middle`, only each window's middle and what follows it are given. `is_box` promises that they take plain
    means. Then the time hardly grows with their size, and bytes are exact up to 15 x 15 and else within a level.
    """

    source: Tensor
    axis: int
    windows: tuple[Computed, Computed]
    border: Border = Border.REFLECT_101
    from_middle: bool = False
    is_box: bool = False


@dataclass(frozen=True, eq=False)
class Correlate(Primitive):
    """`result[y, x] = sum(weights[i, j] * source[y + i - anchor[0], x + j - anchor[1]])`, in float32, and saturated.

    `y` runs along `axis` and `x` along the next; the result may be shorter than the source in both. Weights of zero are
    skipped. Without a border, a pixel whose window leaves the source is the source's own.

    With `may_regroup`, bytes of one weight may be added first. That is faster, but can round a half the other way.
    """

    source: Tensor
    weights: Tensor
    axis: int
    anchor: tuple[Planned, Planned]
    border: Border | None
    fill: Planned = 0
    may_regroup: bool = False


class Order(enum.IntEnum):
    MINIMUM = 0
    MEDIAN = 1
    MAXIMUM = 2


@dataclass(frozen=True, eq=False)
class Rank(Primitive):
    """The least, middle or greatest element of the `size` window that starts `anchor` before each pixel.

    The window spans `axis` and the one after it. The border is not the constant one. A median needs odd sizes.
    """

    source: Tensor
    axis: int
    order: Order
    size: tuple[Planned, Planned]
    anchor: tuple[Planned, Planned]
    border: Border

    def describe_options(self) -> str:
        return self.order.name.lower()


@dataclass(frozen=True, eq=False)
class BoxBlur(Primitive):
    """Blurs a uint8 HWC image `passes` times along its rows, and then as often along its columns, as Pillow does.

    `radii` are those of the height and the width, in float32 and below 128. With `n = 2 * floor(radius) + 1`, the `n`
    nearest pixels each weigh `w = floor(2^24 / (2 * radius + 1))`, and the two beyond them `(2^24 - n * w) // 2`. Each
    pass divides by 2^24 and rounds half up. Edge pixels repeat.
    """

    source: Tensor
    radii: tuple[Planned, Planned]
    passes: Planned
