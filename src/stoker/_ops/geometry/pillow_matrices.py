"""The matrices that Pillow gets for an affine warp, or makes for a rotation, to the last bit. See `matrices`.

That bit decides ties: between two pixels, between the image and the fill, and between two levels. NumPy's functions
round otherwise, so a batch is computed row by row.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._ir.scalar_forms import scalar_form

Matrix = list[list[float]]


def _by_rows(function: Callable[..., Any]) -> Callable[..., Array]:
    @scalar_form(function, takes_vectors=True)
    @functools.wraps(function)
    def for_batch(*columns: Array, **options: Any) -> Array:
        rows = max(map(len, columns))
        values = (column.tolist() * (rows // len(column)) for column in columns)
        return np.array([function(*row, **options) for row in zip(*values, strict=True)])

    return for_batch


def _to_radians(degrees: float) -> float:
    return math.radians(degrees) if math.isfinite(degrees) else math.nan


def make_one_inverse_affine(angle: float, scale: float, shear_x: float, shear_y: float, *points: float) -> Matrix:
    """As `matrices.make_inverse_affine`."""
    center_x, center_y, right, down = points
    turn, lean, lean_x = _to_radians(angle), _to_radians(shear_y), math.tan(_to_radians(shear_x))
    cos, sin = math.cos(turn - lean) / math.cos(lean), math.sin(turn - lean) / math.cos(lean)
    scale = scale or math.nan
    rows = (math.cos(turn) - sin * lean_x, cos * lean_x + math.sin(turn), center_x), (-sin, cos, center_y)
    x, y = center_x + right, center_y + down
    return [*([a / scale, b / scale, c - a / scale * x - b / scale * y] for a, b, c in rows), [0.0, 0.0, 1.0]]


make_inverse_affine = _by_rows(make_one_inverse_affine)


@_by_rows
def make_rotation(angle: float, x: float, y: float) -> Matrix:
    """The inverse of a counter-clockwise rotation around (x, y)."""
    turn = -_to_radians(angle % 360)
    cos, sin = round(math.cos(turn), 15), round(math.sin(turn), 15)
    return [[cos, sin, x - (cos * x + sin * y)], [-sin, cos, y - (cos * y - sin * x)], [0.0, 0.0, 1.0]]


@_by_rows
def compute_enclosing_size(matrix: Matrix, height: int, width: int, *, centered: bool) -> list[int]:
    """As `rotation.compute_enclosing_size`."""
    size = []
    for a, b, c in matrix[:2]:
        ends = [a * x + b * y + c for x in (0, width) for y in (0, height)]
        low, high = (min(ends), max(ends)) if all(abs(end) < 2**62 for end in ends) else (0, 0)
        size.append(round(high - low) if centered and a * b == 0 else math.ceil(high) - math.floor(low))
    return size


@_by_rows
def grow_canvas(matrix: Matrix, across: int, down: int) -> Matrix:
    """As `rotation.grow_canvas`."""
    return [[a, b, a * (across / -2) + b * (down / -2) + c] for a, b, c in matrix]
