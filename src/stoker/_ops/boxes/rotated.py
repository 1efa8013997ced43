"""Rotated boxes, and their corners of shape (N, 4, 2), which run clockwise on the screen, along the width first.

The format XYXYXYXY lists those corners. XYWHR has the first corner, the size and a counter-clockwise angle in degrees,
and CXCYWHR has the center in place of that corner.
"""

import numpy as np

from stoker._core.batch import Array

# From the center to each corner, in widths and heights.
_CORNER_OFFSETS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
_FOUR = np.arange(4)


def _compute_sides(boxes: Array) -> Array:
    """The width and the height of boxes with five numbers, as vectors."""
    angle = np.radians(boxes[:, 4])
    cos, sin = np.cos(angle), np.sin(angle)
    return np.asarray(np.stack([cos, -sin, sin, cos], 1).reshape(-1, 2, 2) * boxes[:, 2:4, None])


def move_anchor(boxes: Array, at_center: bool) -> Array:
    """Converts XYWHR to CXCYWHR if `at_center`, and else the other way."""
    result = boxes.copy()
    result[:, :2] += _compute_sides(boxes).sum(1) * (0.5 if at_center else -0.5)
    return result


def to_corners(boxes: Array, format: str) -> Array:
    if format == "XYXYXYXY":
        return boxes.reshape(-1, 4, 2)
    return np.asarray(boxes[:, None, :2] + (_CORNER_OFFSETS + 0.5 * (format == "XYWHR")) @ _compute_sides(boxes))


def from_corners(corners: Array, format: str) -> Array:
    if format == "XYXYXYXY":
        return corners.reshape(-1, 8)
    first, second, third = corners[:, 0], corners[:, 1], corners[:, 2]
    angle = np.degrees(np.arctan2(first[:, 1] - second[:, 1], second[:, 0] - first[:, 0]))
    boxes = np.column_stack([first, np.hypot(*(second - first).T), np.hypot(*(third - second).T), angle])
    return boxes if format == "XYWHR" else move_anchor(boxes, True)


def enclose_parallelograms(corners: Array) -> Array:
    """The smallest rectangle around each parallelogram that is aligned with its longer sides."""
    sides = corners[:, 1::2] - corners[:, :1]
    lengths = np.hypot(sides[..., 0], sides[..., 1])
    along = np.where(lengths[:, :1] >= lengths[:, 1:], sides[:, 0], sides[:, 1, ::-1] * (1, -1))
    angle = np.arctan2(along[:, 1], along[:, 0])
    axes = np.stack([np.cos(angle), np.sin(angle), -np.sin(angle), np.cos(angle)], 1).reshape(-1, 2, 2)
    extents = np.abs(axes @ sides.transpose(0, 2, 1)).sum(2, keepdims=True)
    return np.asarray(corners[:, ::2].mean(1, keepdims=True) + _CORNER_OFFSETS @ (axes * extents))


def _compute_intercepts(corners: Array, slope: Array) -> tuple[Array, Array, Array, Array]:
    """Where the two rising and the two falling edges of boxes meet x = 0. The leftmost corner is the first."""
    rising, falling = (corners[:, ::2, 1] - tilt[:, None] * corners[:, ::2, 0] for tilt in (slope, -1 / slope))
    return rising[:, 0], rising[:, 1], falling[:, 1], falling[:, 0]


def _pull_in_from_left(corners: Array, limits: Array, height: float, width: float, hard: bool) -> Array:
    """Shrinks slanted boxes whose first corner is left of the canvas. No edge moves beyond its place in `limits`."""
    rise = (limits[:, 1, 1] - limits[:, 0, 1]) / (limits[:, 1, 0] - limits[:, 0, 0])
    fall = -1 / rise
    near_rising, far_rising, far_falling, near_falling = _compute_intercepts(corners, rise)
    # The two near edges move in until they would cut off something that can be seen.
    near_rising = far_falling.clip(near_rising, far_rising).clip(0, height)
    near_falling = far_rising.clip(far_falling, near_falling).clip(0, height)
    if hard:
        # They go on until they meet on the canvas's side. The far edges then take back what room the canvas has.
        near_rising = near_falling = (near_rising + near_falling) / 2
        spread = (fall - rise) * width
        room = np.maximum(near_rising * fall / rise, far_rising * fall / rise)
        far_falling = np.minimum(far_falling, np.maximum(room, np.maximum(near_rising, far_rising) - spread))
        upper, lower = np.minimum(near_falling, far_falling), np.maximum(near_falling, far_falling)
        room = np.minimum(height + (lower - height) * rise / fall, upper + spread)
        far_rising = np.maximum(far_rising, room)
    bounds = _compute_intercepts(limits, rise)
    rising = np.stack([near_rising, near_rising, far_rising, far_rising]).clip(*bounds[:2])
    falling = np.stack([near_falling, far_falling, far_falling, near_falling]).clip(*bounds[2:])
    x = (falling - rising) / (rise - fall)
    return np.stack([x, rising + rise * x]).T


def _has_area(corners: Array) -> Array:
    sides = corners[:, 1::2] - corners[:, :1]
    return np.asarray(np.hypot(sides[..., 0], sides[..., 1]).min(1) > 1e-6)


def clamp(given: Array, height: float, width: float, hard: bool) -> Array:
    """Shrinks boxes and keeps their angle: to the smallest that holds their visible part, or if `hard` into the canvas.

    A box with no visible part becomes a point at the canvas's bottom left corner.
    """
    first, second = given[:, 1] - given[:, 0], given[:, 3] - given[:, 0]
    level = np.abs(first).min(1) <= 1e-6 * np.abs(given).max((1, 2))
    turn = np.where(first[:, 0] * second[:, 1] < first[:, 1] * second[:, 0], -1, 1)
    corners = np.where(level[:, None, None], given.clip(0, (width, height)), given)
    seen, limits = _has_area(corners), given
    # Four quarter turns make each side of the canvas the left one in turn.
    for _ in range(4):
        x = corners[..., 0]
        seen &= x.max(1) > 0
        rows = np.flatnonzero((x.min(1) < 0) & seen & ~level)[:, None]
        if len(rows):
            order = (limits[rows, :, 0].argmin(2) + turn[rows] * _FOUR) % 4
            corners[rows, order] = _pull_in_from_left(corners[rows, order], limits[rows, order], height, width, hard)
            seen &= _has_area(corners)
        corners, limits = (each[..., ::-1] * (1, -1) + (0, width) for each in (corners, limits))
        height, width = width, height
    return np.where(seen[:, None, None], corners, (0, height))
