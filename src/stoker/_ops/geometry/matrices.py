"""The matrices of image warps: 2 x 3 or 3 x 3 for each row, which map the result's (x, y) to the source's.

The origin is the image's corner, so pixel `j` spans `j` to `j` + 1. `Warp` needs it at the first pixel's center.
"""

import math
from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._ir.scalar_forms import scalar_form

_TO_CENTERS = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
_FROM_CENTERS = np.linalg.inv(_TO_CENTERS)
# Cofactor (i, j) is the determinant that is left without row i and column j. These are the indices of its four terms.
_NEXT, _AFTER = np.array([1, 2, 0]), np.array([2, 0, 1])
_MINORS = np.array(
    [
        3 * rows[:, None] + columns
        for rows, columns in [(_NEXT, _NEXT), (_AFTER, _AFTER), (_NEXT, _AFTER), (_AFTER, _NEXT)]
    ]
)


def from_entries(*entries: Any) -> Array:
    """Makes 3 x 3 matrices from their first six or eight entries. The last is 1, and any others are 0."""
    matrices = np.zeros((max(map(np.size, entries)), 9))
    for at, entry in enumerate(entries):
        matrices[:, at] = entry
    matrices[:, 8] = 1
    return matrices.reshape(-1, 3, 3)


def _compose_inverse(cos: Any, sin: Any, lean_x: Any, lean_y: Any, *pairs: Any) -> tuple[Any, ...]:
    center_x, center_y, right, down = pairs
    yx, yy = lean_y * cos - sin, lean_y * sin + cos
    xx, xy = cos + lean_x * yx, sin + lean_x * yy
    x, y = center_x + right, center_y + down
    return xx, xy, center_x - xx * x - xy * y, yx, yy, center_y - yx * x - yy * y


def _make_one_inverse_affine(angle: float, scale: float, *pairs: float) -> list[list[float]]:
    turn = math.radians(angle)
    cos, sin = round(math.cos(turn) * 1e15) / 1e15 / scale, round(math.sin(turn) * 1e15) / 1e15 / scale
    # NumPy's tangent can differ from the C library's in the last bit.
    lean_x, lean_y = [float(np.tan(math.radians(shear))) if shear else 0.0 for shear in pairs[:2]]
    entries = _compose_inverse(cos, sin, lean_x, lean_y, *pairs[2:])
    return [[*entries[:3]], [*entries[3:]], [0.0, 0.0, 1.0]]


@scalar_form(_make_one_inverse_affine)
def make_inverse_affine(angle: Array, scale: Array, *pairs: Array) -> Array:
    """The inverse of a shear, a clockwise rotation and a scaling around a center, followed by a translation.

    `pairs` are the x and y of the shear, of the center and of the translation. Angles are in degrees.
    """
    turn, lean_x, lean_y = np.radians(angle), np.tan(np.radians(pairs[0])), np.tan(np.radians(pairs[1]))
    # Right angles must be exact.
    cos, sin = np.cos(turn).round(15) / scale, np.sin(turn).round(15) / scale
    return from_entries(*_compose_inverse(cos, sin, lean_x, lean_y, *pairs[2:]))


def to_homogeneous(matrices: Array) -> Array:
    """Adds the last row to 2 x 3 matrices."""
    if matrices.shape[1] == 3:
        return matrices
    square = np.empty((len(matrices), 3, 3))
    square[:, :2], square[:, 2] = matrices, (0, 0, 1)
    return square


@scalar_form(lambda matrix, count: [*matrix[0], *matrix[1], *matrix[2]][:count], takes_vectors=True)
def to_coefficients(matrices: Array, count: int) -> Array:
    """The first six or eight entries of 3 x 3 matrices. See `from_entries`."""
    return np.ascontiguousarray(matrices.reshape(-1, 9)[:, :count])


def compute_adjugate(matrices: Array) -> Array:
    """The inverse of 3 x 3 matrices up to a factor, which projecting cancels. A singular matrix has one too."""
    terms = matrices.reshape(-1, 9).take(_MINORS, axis=1)
    cofactors: Array = terms[:, 0] * terms[:, 1] - terms[:, 2] * terms[:, 3]
    return cofactors.transpose(0, 2, 1)


def invert(matrices: Array) -> Array:
    """Inverts 2 x 3 or 3 x 3 matrices. A singular one gives numbers that are not finite, and does not raise."""
    square = to_homogeneous(matrices)
    adjugate = compute_adjugate(square)
    determinant = (square[:, 0] * adjugate[:, :, 0]).sum(axis=1)
    with np.errstate(all="ignore"):
        inverse: Array = adjugate[:, : matrices.shape[1]] / determinant[:, None, None]
    return inverse


def is_finite(matrices: Array) -> Array:
    return np.asarray(np.isfinite(matrices).all(axis=(1, 2)))


def move_origin_to_center(matrices: Array) -> Array:
    """The same mapping, with the origin at the first pixel's center instead of its corner."""
    moved = matrices.copy()
    moved[:, :, 2] += 0.5 * (matrices[:, :, 0] + matrices[:, :, 1])
    moved[:, :2] -= 0.5 * to_homogeneous(moved)[:, 2:]
    return moved


def _one_to_pixel_centers(matrix: list[list[float]], fixed_point: bool) -> list[list[float]]:
    rows = [[x, y, 0.5 * x + 0.5 * y + offset] for x, y, offset in matrix]
    if fixed_point and (rows[0][1] or rows[1][0]):
        rows = [[math.floor(entry * 65536 + 0.5) / 65536 for entry in row] for row in rows]
    return [[entry - 0.5 * last for entry, last in zip(row, rows[2], strict=True)] for row in rows[:2]] + rows[2:]


@scalar_form(_one_to_pixel_centers, takes_vectors=True)
def to_pixel_centers(matrices: Array, fixed_point: bool) -> Array:
    """Like `move_origin_to_center`, for 3 x 3 matrices. The two round differently, which decides ties between pixels.

    With `fixed_point`, a matrix that rotates or shears keeps 16 bits of fraction, as in Pillow's nearest-pixel warp.
    """
    matrices = matrices @ _TO_CENTERS
    if fixed_point:
        slanted = (matrices[:, :1, 1:2] != 0) | (matrices[:, 1:2, :1] != 0)
        matrices = np.where(slanted, np.floor(matrices * 65536 + 0.5) / 65536, matrices)
    return np.asarray(_FROM_CENTERS @ matrices)


def is_integral(matrices: Array) -> Array:
    """Whether a matrix maps pixel centers to pixel centers, so that nothing has to be interpolated."""
    return np.asarray((to_pixel_centers(matrices, False) % 1 == 0).all((1, 2)))
