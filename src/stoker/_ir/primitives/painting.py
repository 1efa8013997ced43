"""Primitives that put figures, text and other images on a canvas."""

import enum
from dataclasses import dataclass
from typing import NamedTuple

from stoker._ir.columns import Computed, Planned
from stoker._ir.primitives.base import Primitive, Tensor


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
        PATCH: A filled RECTANGLE on an HWC image. The colours are an HWC image for each figure, which starts at its top
            left corner. What lies beyond that image is not covered.
    """

    BOX = 0
    GRID = 1
    LINE = 2
    RECTANGLE = 3
    CIRCLE = 4
    POLYGON = 5
    PATCH = 6


@dataclass(frozen=True, eq=False)
class Paint(Primitive):
    """The source, with the elements that figures cover replaced by their colours. Later figures cover earlier ones.

    `colors` has the source's type, and holds one number, one for each channel, or that for each figure. `axes` is a
    vector of the axes that the geometry is for: any for boxes, else y and the x that follows it. A negative
    `thickness` fills. `overwrites` says that nothing reads the source afterwards, so its memory may hold the result.
    """

    source: Tensor
    colors: Tensor
    geometry: tuple[Tensor, ...]
    figure: Figure
    axes: Computed
    channel_axis: int | None
    thickness: Planned = -1
    overwrites: bool = False

    def describe_options(self) -> str:
        return self.figure.name.lower()


class Font(NamedTuple):
    """Rasterized glyphs.

    Attributes:
        glyphs: Int32, sorted: code point, offset in `coverage`, width, height, left, top and advance. The last one
            is the fallback for characters that have no glyph.
        coverage: Uint8, where 255 hides the image.
    """

    glyphs: Computed
    coverage: Computed
    line_height: int


@dataclass(frozen=True, eq=False)
class Letter(Primitive):
    """The source, with texts blended in, rounding after each glyph.

    `positions` has an x and a y for each text. `texts` has one row of UTF-8 or one for each position, which a zero
    byte ends early. The other fields are as in `Paint`.
    """

    source: Tensor
    colors: Tensor
    positions: Tensor
    texts: Tensor
    font: Font
    axes: Computed
    channel_axis: int | None


class Unit(enum.IntEnum):
    ABSENT = 0
    PIXELS = 1
    SHARES = 2  # multiplied in float32; anchors round down and shapes up


@dataclass(frozen=True, eq=False)
class Collage(Primitive):
    """Zeros, with `count` regions of images pasted on in order and saturated. Images end in the axes H, W and C.

    Region i comes from source i if `batch` is empty. Otherwise `batch` has the address and shape of each sample that
    may be read, and `sources` are one such sample and the regions' sample numbers. `coordinates` has a height and a
    width a region for each of these whose unit is not absent: where it starts in its source (else 0), its shape (else
    the rest of the source) and where it starts in the result (else 0). A region that does not fit fails the sample.
    """

    sources: tuple[Tensor, ...]
    coordinates: tuple[Tensor, ...]
    count: Planned
    batch: Computed
    units: tuple[Unit, ...]
