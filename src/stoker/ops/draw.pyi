# Written by scripts/write_stubs.py. Do not edit.
"""Drawing on images."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike, NDArray

from stoker._frontends.dali.graph.calls import OperatorObject
from stoker.data_node import DataNode

# fmt: off

class Line(OperatorObject):
    """Draws straight lines, each a row (x0, y0, x1, y1) of `lines`, on an image or every frame of a sequence.

    Both ends are drawn, and those of a thick line are round. Edges are not smoothed, so it suits masks too.

    Args:
        thickness: In pixels.
        color: In the image's own units, rounded and clamped to its type: one number, one for each channel, or a row of
            channels for each thing that is drawn.
        normalized: Whether x and y are shares of the image's width and height. Otherwise they count pixels from the
            top left corner. They are rounded to whole pixels, and what falls outside the image is left out.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: color, thickness.
    """

    def __init__(
        self, *, color: float | Sequence[float] | NDArray[Any] | DataNode | None = None, normalized: bool = False,
        thickness: int | DataNode = 1, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, lines: DataNode | ArrayLike, /, *,
        color: float | Sequence[float] | NDArray[Any] | DataNode | None = None, normalized: bool = False,
        thickness: int | DataNode = 1, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Rectangle(OperatorObject):
    """Draws boxes, each a row (left, top, right, bottom) of `boxes`, on an image or every frame of a sequence.

    A box covers `image[top:bottom, left:right]`. For boxes from 0 to 1, give `normalized=True`.

    Args:
        thickness: Of the outline, in pixels. It grows inwards.
        filled: Whether to paint the inside too.
        color: In the image's own units, rounded and clamped to its type: one number, one for each channel, or a row of
            channels for each thing that is drawn.
        normalized: Whether x and y are shares of the image's width and height. Otherwise they count pixels from the
            top left corner. They are rounded to whole pixels, and what falls outside the image is left out.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: color, thickness, filled.
    """

    def __init__(
        self, *, color: float | Sequence[float] | NDArray[Any] | DataNode | None = None, normalized: bool = False,
        thickness: int | DataNode = 1, filled: int | DataNode = False, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, boxes: DataNode | ArrayLike, /, *,
        color: float | Sequence[float] | NDArray[Any] | DataNode | None = None, normalized: bool = False,
        thickness: int | DataNode = 1, filled: int | DataNode = False, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Circle(OperatorObject):
    """Draws circles, each around a row (x, y) of `centers`, on an image or every frame of a sequence.

    Args:
        radius: One for all circles or one for each, always in pixels. It is rounded, and a circle is `2 * radius + 1`
            pixels across.
        thickness: Of the outline, in pixels. It grows inwards.
        filled: Whether to paint the inside too.
        color: In the image's own units, rounded and clamped to its type: one number, one for each channel, or a row of
            channels for each thing that is drawn.
        normalized: Whether x and y are shares of the image's width and height. Otherwise they count pixels from the
            top left corner. They are rounded to whole pixels, and what falls outside the image is left out.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: radius, color, thickness, filled.
    """

    def __init__(
        self, *, radius: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        color: float | Sequence[float] | NDArray[Any] | DataNode | None = None, normalized: bool = False,
        thickness: int | DataNode = 1, filled: int | DataNode = False, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, centers: DataNode | ArrayLike, /, *,
        radius: float | Sequence[float] | NDArray[Any] | DataNode | None = None,
        color: float | Sequence[float] | NDArray[Any] | DataNode | None = None, normalized: bool = False,
        thickness: int | DataNode = 1, filled: int | DataNode = False, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Polygon(OperatorObject):
    """Draws closed polygons on an image or every frame of a sequence.

    `points` has a row (x, y) for each corner of one polygon, or the shape (polygons, corners, 2). One with fewer
    corners than the others can repeat its last.

    Args:
        thickness: Of the outline, in pixels. It is centred on the edges.
        filled: Whether to paint the inside, by the even-odd rule, and an outline of one pixel.
        color: In the image's own units, rounded and clamped to its type: one number, one for each channel, or a row of
            channels for each thing that is drawn.
        normalized: Whether x and y are shares of the image's width and height. Otherwise they count pixels from the
            top left corner. They are rounded to whole pixels, and what falls outside the image is left out.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: color, thickness, filled.
    """

    def __init__(
        self, *, color: float | Sequence[float] | NDArray[Any] | DataNode | None = None, normalized: bool = False,
        thickness: int | DataNode = 1, filled: int | DataNode = False, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, points: DataNode | ArrayLike, /, *,
        color: float | Sequence[float] | NDArray[Any] | DataNode | None = None, normalized: bool = False,
        thickness: int | DataNode = 1, filled: int | DataNode = False, device: str | None = None,
        name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class Text(OperatorObject):
    """Writes text, its top left corner at each row (x, y) of `positions`, on an image or every frame of a sequence.

    The font is Pillow's built-in one, with smooth edges. It has ASCII and a few signs; other characters show as boxes.

    Args:
        text: A string, or a list with one for each position. A node holds UTF-8 as uint8: one text, or a row for each
            position, padded with zeros. A newline starts another line.
        size: The font's size in pixels.
        color: In the image's own units, rounded and clamped to its type: one number, one for each channel, or a row of
            channels for each thing that is drawn.
        normalized: Whether x and y are shares of the image's width and height. Otherwise they count pixels from the
            top left corner. They are rounded to whole pixels, and what falls outside the image is left out.
        device: 'cpu' or 'gpu'.

    Can be nodes, with a value for each sample: text, color.
    """

    def __init__(
        self, *, text: str | Sequence[str] | DataNode | None = None,
        color: float | Sequence[float] | NDArray[Any] | DataNode | None = None, normalized: bool = False,
        size: int = 10, device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, positions: DataNode | ArrayLike, /, *,
        text: str | Sequence[str] | DataNode | None = None,
        color: float | Sequence[float] | NDArray[Any] | DataNode | None = None, normalized: bool = False,
        size: int = 10, device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

# fmt: on

__all__ = ["Circle", "Line", "Polygon", "Rectangle", "Text"]
