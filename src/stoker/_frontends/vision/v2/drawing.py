"""Draws fixed figures on images and videos. torchvision has no such transforms."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from stoker._frontends.dali.operators.drawing import figures as drawing
from stoker._frontends.vision.tracing.operators import Constant
from stoker._frontends.vision.v2.operating import Operating

Color = float | Sequence[float] | Sequence[Sequence[float]]


class _Drawing(Operating):
    """Its public attributes are the operator's arguments."""

    _ROW: ClassVar[int]

    def __init__(self, geometry: Any, **arguments: Any) -> None:
        super().__init__()
        self._geometry = Constant(geometry)
        shape = self._geometry.numbers.shape
        if shape[-1:] not in ((self._ROW,), (0,)) or not np.isfinite(self._geometry.numbers).all():
            name = self._operator.inputs[1].name
            raise ValueError(f"{name} must have rows of {self._ROW} finite numbers, but has the shape {shape}")
        self._operator.check_complete(self._operator.checked(arguments))
        for name, value in arguments.items():
            setattr(self, name, np.asarray(value).tolist() if hasattr(value, "__array__") else value)

    def _fixed(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._operator.arguments}

    def _operands(self) -> tuple[Constant, ...]:
        return (self._geometry,)


class DrawLines(_Drawing):
    """Draws straight lines, without smoothing.

    Args:
        lines: A row (x0, y0, x1, y1) for each.
        color: In the input's own units: a number, one for each channel, or a row of them for each figure.
        thickness: In pixels.
        normalized: Whether x and y are shares of the width and the height, instead of pixels.
    """

    _operator, _ROW = drawing.line, 4

    def __init__(self, lines: Any, color: Color, *, thickness: int = 1, normalized: bool = False) -> None:
        super().__init__(lines, color=color, thickness=thickness, normalized=normalized)


class DrawRectangles(_Drawing):
    """Draws a box for each row (left, top, right, bottom). The other arguments are as for `DrawLines`."""

    _operator, _ROW = drawing.rectangle, 4

    def __init__(
        self, boxes: Any, color: Color, *, thickness: int = 1, filled: bool = False, normalized: bool = False
    ) -> None:
        super().__init__(boxes, color=color, thickness=thickness, filled=filled, normalized=normalized)


class DrawCircles(_Drawing):
    """Draws a circle around each row (x, y), with one radius in pixels or one each. See also `DrawLines`."""

    _operator, _ROW = drawing.circle, 2

    def __init__(
        self,
        centers: Any,
        radius: float | Sequence[float],
        color: Color,
        *,
        thickness: int = 1,
        filled: bool = False,
        normalized: bool = False,
    ) -> None:
        super().__init__(centers, radius=radius, color=color, thickness=thickness, filled=filled, normalized=normalized)


class DrawPolygons(_Drawing):
    """Draws one polygon of the shape (corners, 2), or several of (polygons, corners, 2). See also `DrawLines`."""

    _operator, _ROW = drawing.polygon, 2

    def __init__(
        self, points: Any, color: Color, *, thickness: int = 1, filled: bool = False, normalized: bool = False
    ) -> None:
        super().__init__(points, color=color, thickness=thickness, filled=filled, normalized=normalized)


class DrawText(_Drawing):
    """Writes a text, or one each, from each row (x, y), in Pillow's font at `size` pixels. See also `DrawLines`."""

    _operator, _ROW = drawing.text, 2

    def __init__(
        self, positions: Any, text: str | Sequence[str], color: Color, *, size: int = 10, normalized: bool = False
    ) -> None:
        super().__init__(positions, text=text, color=color, size=size, normalized=normalized)
