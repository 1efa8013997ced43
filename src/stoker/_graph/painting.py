"""Primitives that paint on a copy of their source."""

import enum
from dataclasses import dataclass

from stoker._graph.columns import Planned
from stoker._graph.primitives import Primitive, Tensor


class Figure(enum.IntEnum):
    """What `Paint.geometry` holds, and which elements it covers.

    From LINE on, the first tensor is figures by points by (x, y), rounded to whole pixels with halves up.

    Attributes:
        BOX: Starts and lengths, each boxes by axes. A start and its end, added in float32, drop their fractions.
        GRID: Tile, ratio, angle, x shift and y shift. It covers the pixels whose position, rotated, shifted and divided
            by the tile in float32, has two fractional parts below the ratio.
        LINE: Two points. With a thickness of 1, the nearest pixel at each step along the longer axis. Otherwise the
            pixels within half the thickness, after moving the line right and down by half a pixel if that is even.
        RECTANGLE: Two opposite corners. It stops before the larger x and y, and its outline grows inwards.
        CIRCLE: One point, and a second tensor with one radius or one each. The pixels within radius + 0.5, but not
            within radius - thickness + 0.5.
        POLYGON: Lines from each point to the next and back to the first. Filling adds the inside, by the even-odd rule.
    """

    BOX = 0
    GRID = 1
    LINE = 2
    RECTANGLE = 3
    CIRCLE = 4
    POLYGON = 5


@dataclass(frozen=True, eq=False)
class Paint(Primitive):
    """The source, with the elements that figures cover replaced by their colours. Later figures cover earlier ones.

    `colors` has the source's type, and holds one number, one for each channel, or that for each figure. `axes` is a
    vector of the axes that the geometry is for: any for boxes, else y and the x that follows it. A negative
    `thickness` fills.
    """

    source: Tensor
    colors: Tensor
    geometry: tuple[Tensor, ...]
    figure: Figure
    axes: Planned
    channel_axis: int | None
    thickness: Planned = -1

    def details(self) -> str:
        return self.figure.name.lower()
