"""The canvas of a rotated image: how large it is, and where the image lies on it. See `matrices`."""

import numpy as np

from stoker._core.batch import Array
from stoker._ops.geometry.matrices import compute_adjugate, from_entries

_UNIT_CORNERS = np.array([[0.0, 1, 1, 0], [0, 0, 1, 1]])


def _map_canvas_corners(matrices: Array, height: Array, width: Array) -> Array:
    corners = np.stack(np.broadcast_arrays(width, height), 1)[..., None] * _UNIT_CORNERS
    return np.asarray(matrices[:, :2, :2] @ corners + matrices[:, :2, 2:])


def compute_enclosing_size(matrices: Array, height: Array, width: Array, centered: bool) -> Array:
    """The width and height of the whole pixels that enclose a rotated canvas.

    If the rotation is `centered` on the canvas, right angles add no pixel.
    """
    corners = _map_canvas_corners(matrices, height, width).round(4)
    low, high = corners.min(2), corners.max(2)
    exact = centered & (matrices[:, 0, :1] * matrices[:, 0, 1:2] == 0)
    return np.asarray(np.where(exact, np.rint(high - low), np.ceil(high) - np.floor(low)), np.int64)


def grow_canvas(matrices: Array, across: Array, down: Array) -> Array:
    """Adapts matrices to a result that is larger by these lengths, and has the same center."""
    return np.asarray(matrices @ from_entries(1, 0, across / -2, 0, 1, down / -2))


def align_with_corner(matrices: Array, height: Array, width: Array) -> Array:
    """Adapts matrices to a result that starts at the top left of the rotated canvas's bounding box."""
    start = _map_canvas_corners(compute_adjugate(matrices), height, width).min(2)
    return np.asarray(matrices @ from_entries(1, 0, start[:, 0], 0, 1, start[:, 1]))


def compute_rotated_size(degrees: Array, height: Array, width: Array) -> Array:
    """The height and width that hold a rotated canvas. Unlike `compute_enclosing_size`, it keeps the sides' parity."""
    # The angle's rounding to float32 decides which side counts as the nearer one at odd multiples of 45 degrees.
    radians = (degrees.astype(np.float32) * np.float32(np.pi / 180)).astype(np.float64)[:, None]
    cos, sin = np.abs(np.cos(radians)), np.abs(np.sin(radians))
    sides = np.stack(np.broadcast_arrays(height, width), axis=1)
    size = np.ceil(cos * sides + sin * sides[:, ::-1] - 0.01).astype(np.int64)
    # With the parity of the side that it is nearer to, a small rotation moves the middle by no half pixel.
    size += (size ^ np.where(sin <= cos, sides, sides[:, ::-1])) & 1
    return np.asarray(size)


def make_centered_rotation(degrees: Array, *sides: Array) -> Array:
    """Counter-clockwise rotations that put the source's middle at the result's, as the six entries that `Warp` takes.

    `sides` are the source's height and width, and then the result's.
    """
    source_y, source_x, result_y, result_x = ((side - 1) / 2 for side in sides)
    radians = np.radians(degrees)
    cos, sin = np.cos(radians), np.sin(radians)
    matrices = np.empty((max(len(degrees), *map(len, sides)), 6))
    matrices[:, 0], matrices[:, 1], matrices[:, 2] = cos, -sin, source_x - cos * result_x + sin * result_y
    matrices[:, 3], matrices[:, 4], matrices[:, 5] = sin, cos, source_y - sin * result_x - cos * result_y
    return matrices
