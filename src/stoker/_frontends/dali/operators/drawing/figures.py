"""Lines, boxes, circles, polygons and text, drawn on a copy of an image. DALI has none of these."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from stoker._frontends.dali.operators.geometry.surfaces import numbers_of, surface_of
from stoker._ir.columns import Planned, equal, expect_rows, require, stack, where
from stoker._ir.primitives import Reshape, Tensor, make
from stoker._ir.primitives.painting import Figure, Letter, Paint
from stoker._ir.tensors import tensor_of, volume
from stoker._ir.terms import evaluated, saturated, term
from stoker._ops.arguments import Kind, SampleFloats, SampleInt, within
from stoker._ops.declaration import operator
from stoker._ops.drawing.fonts import built_in_font

_Thickness = Annotated[SampleInt, within(1, 2**24)]


@dataclass(frozen=True)
class Pen:
    """What every drawing operator takes.

    Args:
        color: In the image's own units, rounded and clamped to its type: one number, one for each channel, or a row of
            channels for each thing that is drawn.
        normalized: Whether x and y are shares of the image's width and height. Otherwise they count pixels from the
            top left corner. They are rounded to whole pixels, and what falls outside the image is left out.
    """

    color: SampleFloats
    normalized: bool = False

    def colors(self, image: Tensor, count: Planned) -> Tensor:
        channels, length = surface_of(image).channels, self.color.length
        message = "color must have 1 number, one for each of {} channel(s), or that for each of {} figure(s), not {}"
        fits = equal(length, 1) | equal(length, channels) | equal(length, channels * count)
        require(fits, message, channels, count, length)
        if self.color.source is None and np.isnan(self.color.values).any():
            raise ValueError(f"color must hold numbers, but color={expect_rows(self.color.values)[0].tolist()}")
        return evaluated(saturated(numbers_of(self.color), image.dtype))

    def _in_pixels(self, image: Tensor, points: Tensor, figures: Planned, corners: Planned) -> Tensor:
        points = make(Reshape(points), points.dtype, (figures, corners, 2))
        if not self.normalized:
            return points
        surface = surface_of(image)
        extents = tensor_of(stack(surface.width, surface.height), np.float64, (2,))
        return evaluated(term("multiply", saturated(points, np.float64), extents))

    def points(self, image: Tensor, numbers: Tensor, name: str, corners: int) -> Tensor:
        """Figures by corners by x and y, in pixels."""
        width, size = 2 * corners, volume(numbers.shape)
        fits = equal(size % width, 0) if numbers.ndim < 2 else equal(numbers.shape[-1], width) | equal(size, 0)
        require(fits, f"{name} must have rows of {width} numbers, but has the shape {{}}", stack(*numbers.shape))
        return self._in_pixels(image, numbers, size // width, corners)

    def polygons(self, image: Tensor, points: Tensor) -> Tensor:
        if points.ndim not in (2, 3):
            raise ValueError(f"points must be (corners, 2) or (polygons, corners, 2), but has {points.ndim} axes")
        fits = equal(points.shape[-1], 2) | equal(volume(points.shape), 0)
        require(fits, "points must have rows of 2 numbers, but has the shape {}", stack(*points.shape))
        return self._in_pixels(image, points, volume(points.shape[:-2]), points.shape[-2])

    def painted(self, image: Tensor, figure: Figure, thickness: Planned, *geometry: Tensor) -> Tensor:
        surface, colors = surface_of(image), self.colors(image, geometry[0].shape[0])
        paint = Paint(image, colors, geometry, figure, surface.axes, surface.channel_axis, thickness)
        return make(paint, image.dtype, image.shape, image.layout)


@operator("draw.line", framewise_from=1)
def line(input: Tensor, lines: Tensor, /, *, pen: Pen, thickness: _Thickness = 1) -> Tensor:
    """Draws straight lines, each a row (x0, y0, x1, y1) of `lines`, on an image or every frame of a sequence.

    Both ends are drawn, and those of a thick line are round. Edges are not smoothed, so it suits masks too.

    Args:
        thickness: In pixels.
    """
    return pen.painted(input, Figure.LINE, thickness, pen.points(input, lines, "lines", 2))


@operator("draw.rectangle", framewise_from=1)
def rectangle(
    input: Tensor, boxes: Tensor, /, *, pen: Pen, thickness: _Thickness = 1, filled: SampleInt = False
) -> Tensor:
    """Draws boxes, each a row (left, top, right, bottom) of `boxes`, on an image or every frame of a sequence.

    A box covers `image[top:bottom, left:right]`. For boxes from 0 to 1, give `normalized=True`.

    Args:
        thickness: Of the outline, in pixels. It grows inwards.
        filled: Whether to paint the inside too.
    """
    return pen.painted(input, Figure.RECTANGLE, where(filled, -1, thickness), pen.points(input, boxes, "boxes", 2))


@operator("draw.circle", framewise_from=1)
def circle(
    input: Tensor,
    centers: Tensor,
    /,
    *,
    radius: SampleFloats,
    pen: Pen,
    thickness: _Thickness = 1,
    filled: SampleInt = False,
) -> Tensor:
    """Draws circles, each around a row (x, y) of `centers`, on an image or every frame of a sequence.

    Args:
        radius: One for all circles or one for each, always in pixels. It is rounded, and a circle is `2 * radius + 1`
            pixels across.
        thickness: Of the outline, in pixels. It grows inwards.
        filled: Whether to paint the inside too.
    """
    points = pen.points(input, centers, "centers", 1)
    message = "radius must have 1 number or one for each of the {} circles, not {}"
    require(equal(radius.length, 1) | equal(radius.length, points.shape[0]), message, points.shape[0], radius.length)
    return pen.painted(input, Figure.CIRCLE, where(filled, -1, thickness), points, numbers_of(radius))


@operator("draw.polygon", framewise_from=1)
def polygon(
    input: Tensor, points: Tensor, /, *, pen: Pen, thickness: _Thickness = 1, filled: SampleInt = False
) -> Tensor:
    """Draws closed polygons on an image or every frame of a sequence.

    `points` has a row (x, y) for each corner of one polygon, or the shape (polygons, corners, 2). One with fewer
    corners than the others can repeat its last.

    Args:
        thickness: Of the outline, in pixels. It is centred on the edges.
        filled: Whether to paint the inside, by the even-odd rule, and an outline of one pixel.
    """
    return pen.painted(input, Figure.POLYGON, where(filled, -1, thickness), pen.polygons(input, points))


def _encoded(value: Any) -> np.typing.NDArray[np.uint8]:
    texts = list(value) if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str) for item in texts):
        raise TypeError("a string")
    rows = np.array([item.encode(errors="replace") for item in texts], np.bytes_)
    return rows.view(np.uint8).reshape(len(texts), rows.itemsize)


class _TextKind(Kind):
    """The body gets a tensor of bytes, with a row for each text."""

    def planned(self, name: str, value: Any) -> Tensor:
        if not isinstance(value, Tensor):
            return tensor_of(value[None], np.uint8, value.shape)
        if value.dtype != np.uint8 or value.ndim not in (1, 2):
            raise TypeError(f"{name} must be uint8 with 1 or 2 axes, but is {value.dtype} with {value.ndim}")
        return value if value.ndim == 2 else make(Reshape(value), np.uint8, (1, *value.shape))


_Texts = Annotated[Tensor, _TextKind(_encoded, "str", many=True, column_type=np.uint8, opaque=True)]


@operator("draw.text", framewise_from=1)
def text(
    input: Tensor, positions: Tensor, /, *, text: _Texts, pen: Pen, size: Annotated[int, within(1, 512)] = 10
) -> Tensor:
    """Writes text, its top left corner at each row (x, y) of `positions`, on an image or every frame of a sequence.

    The font is Pillow's built-in one, with smooth edges. It has ASCII and a few signs; other characters show as boxes.

    Args:
        text: A string, or a list with one for each position. A node holds UTF-8 as uint8: one text, or a row for each
            position, padded with zeros. A newline starts another line.
        size: The font's size in pixels.
    """
    surface, points = surface_of(input), pen.points(input, positions, "positions", 1)
    count = points.shape[0]
    message = "text must be 1 text or one for each of the {} positions, not {}"
    require(equal(text.shape[0], 1) | equal(text.shape[0], count), message, count, text.shape[0])
    colors = pen.colors(input, count)
    letter = Letter(input, colors, points, text, built_in_font(size), surface.axes, surface.channel_axis)
    return make(letter, input.dtype, input.shape, input.layout)
