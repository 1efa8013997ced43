"""Lines, boxes, circles, polygons and text, drawn on a copy of an image. DALI has none of these."""

from dataclasses import dataclass

from stoker._frontends.dali.operators.geometry.surfaces import surface_of
from stoker._ir.columns import entry, expect_int
from stoker._ir.primitives import Tensor
from stoker._ops.arguments import SampleFloats, SampleInt
from stoker._ops.declaration import operator
from stoker._ops.drawing.figures import FontSize, Painter, Texts, Thickness


@dataclass(frozen=True)
class Pen:
    """The arguments that every drawing operator takes.

    Args:
        color: In the image's own units, rounded and clamped to its type: one number, one for each channel, or a row of
            channels for each thing that is drawn.
        normalized: Whether x and y are shares of the image's width and height. Otherwise they count pixels from the
            top left corner. They are rounded to whole pixels, and what falls outside the image is left out.
    """

    color: SampleFloats
    normalized: bool = False

    def make_painter(self, image: Tensor) -> Painter:
        surface = surface_of(image)
        return Painter(image, expect_int(entry(surface.axes, 0)), surface.channel_axis, self.color, self.normalized)


@operator("draw.line", framewise_from=1)
def line(input: Tensor, lines: Tensor, /, *, pen: Pen, thickness: Thickness = 1) -> Tensor:
    """Draws straight lines, each a row (x0, y0, x1, y1) of `lines`, on an image or every frame of a sequence.

    Both ends are drawn, and those of a thick line are round. Edges are not smoothed, so it suits masks too.

    Args:
        thickness: In pixels.
    """
    return pen.make_painter(input).draw_lines(lines, thickness)


@operator("draw.rectangle", framewise_from=1)
def rectangle(
    input: Tensor, boxes: Tensor, /, *, pen: Pen, thickness: Thickness = 1, filled: SampleInt = False
) -> Tensor:
    """Draws boxes, each a row (left, top, right, bottom) of `boxes`, on an image or every frame of a sequence.

    A box covers `image[top:bottom, left:right]`. For boxes from 0 to 1, give `normalized=True`.

    Args:
        thickness: Of the outline, in pixels. It grows inwards.
        filled: Whether to paint the inside too.
    """
    return pen.make_painter(input).draw_rectangles(boxes, thickness, filled)


@operator("draw.circle", framewise_from=1)
def circle(
    input: Tensor,
    centers: Tensor,
    /,
    *,
    radius: SampleFloats,
    pen: Pen,
    thickness: Thickness = 1,
    filled: SampleInt = False,
) -> Tensor:
    """Draws circles, each around a row (x, y) of `centers`, on an image or every frame of a sequence.

    Args:
        radius: One for all circles or one for each, always in pixels. It is rounded, and a circle is `2 * radius + 1`
            pixels across.
        thickness: Of the outline, in pixels. It grows inwards.
        filled: Whether to paint the inside too.
    """
    return pen.make_painter(input).draw_circles(centers, radius, thickness, filled)


@operator("draw.polygon", framewise_from=1)
def polygon(
    input: Tensor, points: Tensor, /, *, pen: Pen, thickness: Thickness = 1, filled: SampleInt = False
) -> Tensor:
    """Draws closed polygons on an image or every frame of a sequence.

    `points` has a row (x, y) for each corner of one polygon, or the shape (polygons, corners, 2). One with fewer
    corners than the others can repeat its last.

    Args:
        thickness: Of the outline, in pixels. It is centred on the edges.
        filled: Whether to paint the inside, by the even-odd rule, and an outline of one pixel.
    """
    return pen.make_painter(input).draw_polygons(points, thickness, filled)


@operator("draw.text", framewise_from=1)
def text(input: Tensor, positions: Tensor, /, *, text: Texts, pen: Pen, size: FontSize = 10) -> Tensor:
    """Writes text, its top left corner at each row (x, y) of `positions`, on an image or every frame of a sequence.

    The font is Pillow's built-in one, with smooth edges. It has ASCII and a few signs; other characters show as boxes.

    Args:
        text: A string, or a list with one for each position. A node holds UTF-8 as uint8: one text, or a row for each
            position, padded with zeros. A newline starts another line.
        size: The font's size in pixels.
    """
    return pen.make_painter(input).draw_text(positions, text, size)
