"""Reads the usual arguments quickly, and raises for the others, which the functionals' bodies handle."""

from typing import Any

from stoker._frontends.vision.interpolation import InterpolationMode, to_interpolation_mode
from stoker._frontends.vision.tracing.binding import SEQUENCES


def read_method(interpolation: Any) -> str:
    return (
        interpolation._value_
        if type(interpolation) is InterpolationMode
        else to_interpolation_mode(interpolation).value
    )


def read_pair(size: Any) -> tuple[int, int]:
    """Raises unless it is one or two positive integers."""
    first, second = (size, size) if type(size) not in SEQUENCES else size if len(size) != 1 else (size[0], size[0])
    if not (type(first) is type(second) is int and first > 0 < second):
        raise ValueError
    return first, second


def read_margins(padding: Any) -> tuple[int, int, int, int]:
    """Left, top, right and bottom. Raises unless they are integers, and none is negative."""
    left, top, right, bottom = (padding,) * 4 if type(padding) not in SEQUENCES else padding * (4 // len(padding))
    if not (type(left) is type(top) is type(right) is type(bottom) is int and (left | top | right | bottom) >= 0):
        raise ValueError
    return left, top, right, bottom


def read_new_size(height: int, width: int, size: Any, max_size: int | None) -> tuple[int, int]:
    """What `resize` gives. Raises for its rarer arguments."""
    first, second = read_pair(size)
    if max_size is not None or not (height and width):
        raise ValueError
    if type(size) in SEQUENCES and len(size) == 2:
        return first, second
    shorter = min(height, width)
    return height * first // shorter, width * first // shorter


def halve(length: int) -> int:
    """As `round(length / 2)`, but torch's tracers can follow it, so that a traced crop suits other sizes too."""
    return (length + length // 2 % 2) // 2


def locate_five_crops(height: int, width: int, size: Any) -> list[tuple[int, int, int, int]]:
    """The top, left, bottom and right of the corners and of the middle. Raises if they do not fit."""
    rows, columns = read_pair(size)
    down, across = height - rows, width - columns
    if down < 0 or across < 0:
        raise ValueError
    starts = (0, 0), (0, across), (down, 0), (down, across), (halve(down), halve(across))
    return [(top, left, top + rows, left + columns) for top, left in starts]
