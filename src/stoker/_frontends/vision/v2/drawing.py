"""Draws fixed figures on images and videos. torchvision has no such transforms."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from stoker._frontends.vision.functional import extras as F
from stoker._frontends.vision.tracing.arguments import Constant
from stoker._frontends.vision.v2.extra_transform import ExtraTransform
from stoker._ir.primitives import Tensor
from stoker._ops.drawing.figures import Painter

Color = float | Sequence[float] | Sequence[Sequence[float]]


class _Drawing(ExtraTransform):
    """Subclasses name a method of `Painter`, the length of a row of its geometry, and their public attributes."""

    _METHOD: ClassVar[Callable[..., Tensor]]
    _ROW: ClassVar[int]
    _SETTINGS: ClassVar[tuple[str, ...]]

    def __init__(self, name: str, geometry: Any, **settings: Any) -> None:
        super().__init__()
        self._geometry = Constant(geometry)
        shape = self._geometry.numbers.shape
        if shape[-1:] not in ((self._ROW,), (0,)) or not np.isfinite(self._geometry.numbers).all():
            raise ValueError(f"{name} must have rows of {self._ROW} finite numbers, but has the shape {shape}")
        F.check_drawing_settings(settings)
        for setting, value in settings.items():
            setattr(self, setting, np.asarray(value).tolist() if hasattr(value, "__array__") else value)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        settings = {name: getattr(self, name) for name in self._SETTINGS}
        return F.draw(inpt, type(self)._METHOD, self._geometry, settings)


class DrawLines(_Drawing):
    """Draws straight lines, without smoothing.

    Args:
        lines: A row (x0, y0, x1, y1) for each.
        color: In the input's own units: a number, one for each channel, or a row of them for each figure.
        thickness: In pixels.
        normalized: Whether x and y are shares of the width and the height, instead of pixels.
    """

    _METHOD, _ROW = Painter.draw_lines, 4
    _SETTINGS = ("color", "thickness", "normalized")

    def __init__(self, lines: Any, color: Color, *, thickness: int = 1, normalized: bool = False) -> None:
        super().__init__("lines", lines, color=color, thickness=thickness, normalized=normalized)


class DrawRectangles(_Drawing):
    """Draws a box for each row (left, top, right, bottom). The other arguments are as for `DrawLines`."""

    _METHOD, _ROW = Painter.draw_rectangles, 4
    _SETTINGS = ("color", "thickness", "filled", "normalized")

    def __init__(
        self, boxes: Any, color: Color, *, thickness: int = 1, filled: bool = False, normalized: bool = False
    ) -> None:
        super().__init__("boxes", boxes, color=color, thickness=thickness, filled=filled, normalized=normalized)


class DrawCircles(_Drawing):
    """Draws a circle around each row (x, y), with one radius in pixels or one each. See also `DrawLines`."""

    _METHOD, _ROW = Painter.draw_circles, 2
    _SETTINGS = ("radius", "color", "thickness", "filled", "normalized")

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
        super().__init__(
            "centers", centers, radius=radius, color=color, thickness=thickness, filled=filled, normalized=normalized
        )


class DrawPolygons(_Drawing):
    """Draws one polygon of the shape (corners, 2), or several of (polygons, corners, 2). See also `DrawLines`."""

    _METHOD, _ROW = Painter.draw_polygons, 2
    _SETTINGS = ("color", "thickness", "filled", "normalized")

    def __init__(
        self, points: Any, color: Color, *, thickness: int = 1, filled: bool = False, normalized: bool = False
    ) -> None:
        super().__init__("points", points, color=color, thickness=thickness, filled=filled, normalized=normalized)


class DrawText(_Drawing):
    """Writes a text, or one each, from each row (x, y), in Pillow's font at `size` pixels. See also `DrawLines`."""

    _METHOD, _ROW = Painter.draw_text, 2
    _SETTINGS = ("text", "color", "size", "normalized")

    def __init__(
        self, positions: Any, text: str | Sequence[str], color: Color, *, size: int = 10, normalized: bool = False
    ) -> None:
        super().__init__("positions", positions, text=text, color=color, size=size, normalized=normalized)
