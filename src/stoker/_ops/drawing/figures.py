"""Lines, boxes, circles, polygons and text, drawn on a copy of an image. Later figures cover earlier ones."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from stoker._ir.columns import Computed, Planned, equal, expect_rows, require, stack, where
from stoker._ir.primitives import Figure, Letter, Paint, Reshape, Tensor, make
from stoker._ir.tensors import tensor_of, volume
from stoker._ir.terms import evaluate_term, saturate_cast, term
from stoker._ops.arguments import ArgumentKind, SampleInt, Vector, within
from stoker._ops.drawing.fonts import load_default_font

Thickness = Annotated[SampleInt, within(1, 2**24)]
FontSize = Annotated[int, within(1, 512)]


def _encode_texts(value: Any) -> np.typing.NDArray[np.uint8]:
    texts = list(value) if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str) for item in texts):
        raise TypeError("a string")
    rows = np.array([item.encode(errors="replace") for item in texts], np.bytes_)
    return rows.view(np.uint8).reshape(len(texts), rows.itemsize)


class _TextKind(ArgumentKind):
    """Turns an argument into a tensor of UTF-8, with a row for each text."""

    def plan(self, name: str, value: Any) -> Tensor:
        if not isinstance(value, Tensor):
            return tensor_of(value[None], np.uint8, value.shape)
        if value.dtype != np.uint8 or value.ndim not in (1, 2):
            raise TypeError(f"{name} must be uint8 with 1 or 2 axes, but is {value.dtype} with {value.ndim}")
        return value if value.ndim == 2 else make(Reshape(value), np.uint8, (1, *value.shape))


Texts = Annotated[Tensor, _TextKind(_encode_texts, "str", many=True, column_type=np.uint8, opaque=True)]


def _to_tensor(vector: Vector) -> Tensor:
    """Unlike the vector's `values`, the tensor's length may vary within a batch."""
    return vector.source or tensor_of(vector.values, expect_rows(vector.values).dtype, (vector.length,))


@dataclass(frozen=True, eq=False)
class Painter:
    """Draws on an image, or on every frame of a sequence. Each method returns a new image.

    Attributes:
        axis: The axis of the height. The width's is the next.
        color: In the image's own units: one number, one for each channel, or a row of channels for each figure.
        normalized: Whether x and y are shares of the width and the height, instead of pixels.
    """

    image: Tensor
    axis: int
    channel_axis: int | None
    color: Vector
    normalized: bool

    def draw_lines(self, lines: Tensor, thickness: Planned) -> Tensor:
        """`lines` has rows (x0, y0, x1, y1)."""
        return self._paint(Figure.LINE, thickness, self._to_points(lines, "lines", 2))

    def draw_rectangles(self, boxes: Tensor, thickness: Planned, filled: Planned) -> Tensor:
        """`boxes` has rows (left, top, right, bottom)."""
        return self._paint(Figure.RECTANGLE, where(filled, -1, thickness), self._to_points(boxes, "boxes", 2))

    def draw_circles(self, centers: Tensor, radius: Vector, thickness: Planned, filled: Planned) -> Tensor:
        """`centers` has rows (x, y). `radius` is always in pixels, and has one number or one for each circle."""
        points = self._to_points(centers, "centers", 1)
        count = points.shape[0]
        message = "radius must have 1 number or one for each of the {} circles, not {}"
        require(equal(radius.length, 1) | equal(radius.length, count), message, count, radius.length)
        return self._paint(Figure.CIRCLE, where(filled, -1, thickness), points, _to_tensor(radius))

    def draw_polygons(self, points: Tensor, thickness: Planned, filled: Planned) -> Tensor:
        """`points` has the shape (corners, 2) or (polygons, corners, 2)."""
        if points.ndim not in (2, 3):
            raise ValueError(f"points must be (corners, 2) or (polygons, corners, 2), but has {points.ndim} axes")
        fits = equal(points.shape[-1], 2) | equal(volume(points.shape), 0)
        require(fits, "points must have rows of 2 numbers, but has the shape {}", stack(*points.shape))
        corners = self._to_pixels(points, volume(points.shape[:-2]), points.shape[-2])
        return self._paint(Figure.POLYGON, where(filled, -1, thickness), corners)

    def draw_text(self, positions: Tensor, text: Tensor, size: int) -> Tensor:
        """`positions` has rows (x, y) of top left corners. `text` has one row of UTF-8, or one for each position."""
        points = self._to_points(positions, "positions", 1)
        image, count = self.image, points.shape[0]
        message = "text must be 1 text or one for each of the {} positions, not {}"
        require(equal(text.shape[0], 1) | equal(text.shape[0], count), message, count, text.shape[0])
        colors = self._make_colors(count)
        letter = Letter(image, colors, points, text, load_default_font(size), self._axes, self.channel_axis)
        return make(letter, image.dtype, image.shape, image.layout)

    @property
    def _axes(self) -> Computed:
        return stack(self.axis, self.axis + 1)

    def _make_colors(self, count: Planned) -> Tensor:
        channels = 1 if self.channel_axis is None else self.image.shape[self.channel_axis]
        length = self.color.length
        message = "color must have 1 number, one for each of {} channel(s), or that for each of {} figure(s), not {}"
        fits = equal(length, 1) | equal(length, channels) | equal(length, channels * count)
        require(fits, message, channels, count, length)
        if self.color.source is None and np.isnan(self.color.values).any():
            raise ValueError(f"color must hold numbers, but color={expect_rows(self.color.values)[0].tolist()}")
        return evaluate_term(saturate_cast(_to_tensor(self.color), self.image.dtype))

    def _to_points(self, numbers: Tensor, name: str, corners: int) -> Tensor:
        """Checks that each row has an x and a y for each of `corners`, and converts it with `_to_pixels`."""
        width, size = 2 * corners, volume(numbers.shape)
        fits = equal(size % width, 0) if numbers.ndim < 2 else equal(numbers.shape[-1], width) | equal(size, 0)
        require(fits, f"{name} must have rows of {width} numbers, but has the shape {{}}", stack(*numbers.shape))
        return self._to_pixels(numbers, size // width, corners)

    def _to_pixels(self, points: Tensor, figures: Planned, corners: Planned) -> Tensor:
        """Returns x and y in pixels, in the shape (figures, corners, 2)."""
        points = make(Reshape(points), points.dtype, (figures, corners, 2))
        if not self.normalized:
            return points
        height, width = self.image.shape[self.axis : self.axis + 2]
        extents = tensor_of(stack(width, height), np.float64, (2,))
        return evaluate_term(term("multiply", saturate_cast(points, np.float64), extents))

    def _paint(self, figure: Figure, thickness: Planned, *geometry: Tensor) -> Tensor:
        image, colors = self.image, self._make_colors(geometry[0].shape[0])
        paint = Paint(image, colors, geometry, figure, self._axes, self.channel_axis, thickness)
        return make(paint, image.dtype, image.shape, image.layout)
