"""Projective transforms that are given by four corners. See `matrices`."""

import numpy as np

from stoker._core.batch import Array
from stoker._ops.geometry.matrices import compute_adjugate


def _map_basis_to(corners: Array) -> Array:
    """The matrices that map the three unit vectors and their sum to four corners, in homogeneous coordinates."""
    points = np.concatenate([corners, np.ones_like(corners[..., :1])], 2).transpose(0, 2, 1)
    basis = points[..., [1, 3, 0]]
    return np.asarray(basis * (compute_adjugate(basis) @ points[..., 2:3]).transpose(0, 2, 1))


def solve_homography(starts: Array, ends: Array) -> Array:
    """The first eight entries of the matrices that map four ends back to their starts, rounded to float32."""
    matrices = (_map_basis_to(starts * 1.0) @ compute_adjugate(_map_basis_to(ends * 1.0))).reshape(-1, 9)
    with np.errstate(all="ignore"):
        return np.asarray(matrices[:, :8] / matrices[:, 8:], np.float32).astype(np.float64)


def solve_homography_or_identity(starts: Array, ends: Array) -> Array:
    """Gives the identity where the ends fall on one line, as they can in a tiny image."""
    coefficients = solve_homography(starts, ends)
    usable = np.isfinite(coefficients).all(1) & (
        coefficients[:, 0] * coefficients[:, 4] != coefficients[:, 1] * coefficients[:, 3]
    )
    return np.where(usable[:, None], coefficients, np.eye(3).ravel()[:8])


def compute_corner_pixels(height: Array, width: Array) -> Array:
    """The corner pixels as (x, y), clockwise from the top left."""
    last = np.stack(np.broadcast_arrays(width, height), 1)[:, None] - 1
    return np.asarray(last * np.array([[0, 0], [1, 0], [1, 1], [0, 1]]))


def pull_corners_inwards(numbers: Array, height: Array, width: Array, distortion: float) -> Array:
    """Moves each corner inwards by up to `distortion` of half of each side. A row takes eight uniform numbers."""
    corners = compute_corner_pixels(height, width)
    choices = (distortion * ((corners[:, 2:3] + 1) // 2)).astype(np.int64) + 1
    inwards = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
    return np.asarray(corners + inwards * (numbers.reshape(-1, 4, 2) * choices).astype(np.int64))
