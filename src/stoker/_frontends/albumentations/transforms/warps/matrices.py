"""Matrices as their entries in plain floats, row by row: six for an affine map, and nine for a perspective."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._core.batch import Array

Entries = Sequence[float]
Point = tuple[float, float]


def to_entries(matrix: Any) -> Entries:
    """From a parameter, which a stored replay may hold as lists."""
    entries: Entries = np.asarray(matrix).ravel().tolist()
    return entries


def to_array(entries: Entries) -> Array:
    return np.array(entries if len(entries) == 9 else (*entries, 0.0, 0.0, 1.0)).reshape(3, 3)


def is_identity(entries: Entries) -> bool:
    a, b, c, d, e, f = entries[:6]
    return abs(b) <= 1e-8 and max(abs(c), abs(d), abs(f)) <= 1e-8 and max(abs(a - 1), abs(e - 1)) <= 1e-5


def make_linear(angle: float, scale_x: float, scale_y: float, shear_x: float = 0, shear_y: float = 0) -> Entries:
    """The 2 x 2 entries that scale, then turn counter-clockwise, and then shear. Angles are in degrees."""
    turn = math.radians(angle % 360)
    cos, sin = math.cos(turn), math.sin(turn)
    across, down = math.tan(math.radians(shear_x)), math.tan(math.radians(shear_y))
    return (
        (cos - across * sin) * scale_x,
        (sin + across * cos) * scale_y,
        (down * cos - sin) * scale_x,
        (down * sin + cos) * scale_y,
    )


def _dot(a: float, b: float, x: float, y: float) -> float:
    """Rounds as NumPy's fused matrix product does, since the last bit decides between two equally near pixels."""
    upper = (scaled := b * (2**27 + 1)) - (scaled - b)  # half of b's bits, so that both products are exact
    return math.fsum((a * x, upper * y, (b - upper) * y))


def place(linear: Entries, x: float, y: float, to_x: float, to_y: float) -> Entries:
    """The affine map with this linear part that takes one point to another."""
    a, b, d, e = linear
    return a, b, to_x - _dot(a, b, x, y), d, e, to_y - _dot(d, e, x, y)


def invert_affine(entries: Entries) -> Entries:
    """A singular map gives zeros."""
    a, b, c, d, e, f = entries[:6]
    scale = 1 / determinant if (determinant := a * e - b * d) else 0.0
    a, b, d, e = e * scale, -b * scale, -d * scale, a * scale
    return a, b, -a * c - b * f, d, e, -d * c - e * f


def invert_perspective(entries: Entries) -> Entries:
    """A singular map gives zeros."""
    a, b, c, d, e, f, g, h, i = entries
    adjugate = (
        *(e * i - f * h, c * h - b * i, b * f - c * e),
        *(f * g - d * i, a * i - c * g, c * d - a * f),
        *(d * h - e * g, b * g - a * h, a * e - b * d),
    )
    scale = 1 / determinant if (determinant := a * adjugate[0] + b * adjugate[3] + c * adjugate[6]) else 0.0
    return [entry * scale for entry in adjugate]


def fit_perspective(width: float, height: float, corners: Sequence[Point]) -> Entries:
    """Takes a rectangle's corners to these, clockwise from the top left."""
    (x0, y0), (x1, y1), (x2, y2), (x3, y3) = corners
    bend_x, bend_y = x0 - x1 + x2 - x3, y0 - y1 + y2 - y3
    area = (x1 - x2) * (y3 - y2) - (x3 - x2) * (y1 - y2) or math.inf
    g = (bend_x * (y3 - y2) - bend_y * (x3 - x2)) / area
    h = (bend_y * (x1 - x2) - bend_x * (y1 - y2)) / area
    return (
        *((x1 - x0 + g * x1) / width, (x3 - x0 + h * x3) / height, x0),
        *((y1 - y0 + g * y1) / width, (y3 - y0 + h * y3) / height, y0),
        *(g / width, h / height, 1.0),
    )


def map_corners(entries: Entries, left: float, top: float, right: float, bottom: float) -> list[Point]:
    """Where a rectangle's corners go, clockwise from the top left."""
    a, b, c, d, e, f, g, h, i = entries if len(entries) == 9 else (*entries, 0.0, 0.0, 1.0)
    return [
        ((a * x + b * y + c) / (w := g * x + h * y + i), (d * x + e * y + f) / w)
        for x, y in ((left, top), (right, top), (right, bottom), (left, bottom))
    ]


def enclose(points: Sequence[Point]) -> tuple[float, float, float, float]:
    """The left, top, right and bottom."""
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)
