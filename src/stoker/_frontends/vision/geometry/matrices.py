"""A 3 x 3 matrix for each row. Pixel `j` spans `j` to `j` + 1, and a matrix leads from the result to the source."""

from typing import Any

import numpy as np

from stoker._core.batch import Array

_UNIT_CORNERS = np.array([[0.0, 1, 1, 0], [0, 0, 1, 1]])
_TO_CENTERS = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
_FROM_CENTERS = np.linalg.inv(_TO_CENTERS)


def of_entries(*entries: Any) -> Array:
    """From the first six or eight entries."""
    matrices = np.zeros((max(map(np.size, entries)), 9))
    for at, entry in enumerate(entries):
        matrices[:, at] = entry
    matrices[:, 8] = 1
    return matrices.reshape(-1, 3, 3)


def affine(angle: Array, scale: Array, *pairs: Array) -> Array:
    """Undoes a shear along x and along y, a clockwise turn and a scaling around a center, and then a translation."""
    shear_x, shear_y, center_x, center_y, right, down = pairs
    turn, lean_x, lean_y = np.radians(angle), np.tan(np.radians(shear_x)), np.tan(np.radians(shear_y))
    # Right angles must be exact.
    cos, sin = np.cos(turn).round(15) / scale, np.sin(turn).round(15) / scale
    yx, yy = lean_y * cos - sin, lean_y * sin + cos
    xx, xy = cos + lean_x * yx, sin + lean_x * yy
    x, y = center_x + right, center_y + down
    return of_entries(xx, xy, center_x - xx * x - xy * y, yx, yy, center_y - yx * x - yy * y)


def inverse(matrices: Array) -> Array:
    """Up to a factor. Unlike NumPy's, it does not raise for a singular matrix."""
    return np.cross(matrices[:, [1, 2, 0]], matrices[:, [2, 0, 1]]).transpose(0, 2, 1)


def _canvas_corners(matrices: Array, height: Array, width: Array) -> Array:
    corners = np.stack(np.broadcast_arrays(width, height), 1)[..., None] * _UNIT_CORNERS
    return np.asarray(matrices[:, :2, :2] @ corners + matrices[:, :2, 2:])


def expanded_size(matrices: Array, height: Array, width: Array, centered: bool) -> Array:
    """The width and height that hold all of a turned canvas. Around the center, right angles add no pixel."""
    corners = _canvas_corners(matrices, height, width).round(4)
    low, high = corners.min(2), corners.max(2)
    exact = centered & (matrices[:, 0, :1] * matrices[:, 0, 1:2] == 0)
    return np.asarray(np.where(exact, np.rint(high - low), np.ceil(high) - np.floor(low)), np.int64)


def grown(matrices: Array, across: Array, down: Array) -> Array:
    """For a result that is larger by these lengths, and has the same center."""
    return np.asarray(matrices @ of_entries(1, 0, across / -2, 0, 1, down / -2))


def flush_with_corner(matrices: Array, height: Array, width: Array) -> Array:
    """For a result that starts where the turned canvas does."""
    start = _canvas_corners(inverse(matrices), height, width).min(2)
    return np.asarray(matrices @ of_entries(1, 0, start[:, 0], 0, 1, start[:, 1]))


def between_pixels(matrices: Array, fixed_point: bool) -> Array:
    """For `Warp`. With `fixed_point`, a slanted matrix has 16 bits of fraction, as for Pillow's nearest pixels."""
    matrices = matrices @ _TO_CENTERS
    if fixed_point:
        slanted = (matrices[:, :1, 1:2] != 0) | (matrices[:, 1:2, :1] != 0)
        matrices = np.where(slanted, np.floor(matrices * 65536 + 0.5) / 65536, matrices)
    return np.asarray(_FROM_CENTERS @ matrices)


def _from_basis(corners: Array) -> Array:
    """Sends the three unit vectors and their sum to four corners, in homogeneous coordinates."""
    points = np.concatenate([corners, np.ones_like(corners[..., :1])], 2).transpose(0, 2, 1)
    basis = points[..., [1, 3, 0]]
    return np.asarray(basis * (inverse(basis) @ points[..., 2:3]).transpose(0, 2, 1))


def homography(starts: Array, ends: Array) -> Array:
    """The eight coefficients that lead from four ends back to their starts, with the digits of a float32."""
    matrices = (_from_basis(starts * 1.0) @ inverse(_from_basis(ends * 1.0))).reshape(-1, 9)
    with np.errstate(all="ignore"):
        return np.asarray(matrices[:, :8] / matrices[:, 8:], np.float32).astype(np.float64)


def homography_or_identity(starts: Array, ends: Array) -> Array:
    """Ends that fall on one line, as in a tiny image, leave everything in place."""
    coefficients = homography(starts, ends)
    usable = np.isfinite(coefficients).all(1) & (
        coefficients[:, 0] * coefficients[:, 4] != coefficients[:, 1] * coefficients[:, 3]
    )
    return np.where(usable[:, None], coefficients, np.eye(3).ravel()[:8])
