"""Boxes and key points under an affine map. Mirrored borders add their copies."""

import math
from collections.abc import Sequence

import numpy as np

from stoker._core.batch import Array
from stoker._frontends.albumentations.targets.geometry import (
    Padding,
    Size,
    denormalize_bboxes,
    reflect_bboxes,
    reflect_keypoints,
)
from stoker._frontends.albumentations.transforms.warps.matrices import (
    Entries,
    enclose,
    invert_affine,
    is_identity,
    map_corners,
)

_MAX_COPIES = 1 << 16


def _measure_reach(entries: Entries, size: Size) -> Padding:
    """How far beyond the image one reads, for a frame around both the image and where it goes."""
    height, width = size[:2]
    frame = enclose([(0, 0), (width, height), *map_corners(entries, 0, 0, width, height)])
    left, top, right, bottom = enclose(map_corners(invert_affine(entries), *frame))
    if (right - left) * (bottom - top) > _MAX_COPIES * height * width:
        raise ValueError(f"the image shrinks so much that each box or key point has over {_MAX_COPIES} mirror images")
    return max(-top, 0), max(bottom - height, 0), max(-left, 0), max(right - width, 0)


def _enclose_corners(corners: Array, linear: Entries) -> Array:
    """A positive factor takes the least value from the least, and a negative one from the greatest."""
    a, b, d, e = linear
    (a, a_), (b, b_), (d, d_), (e, e_) = [(value, 0.0) if value > 0 else (0.0, value) for value in (a, b, d, e)]
    factors = np.array((a, d, a_, d_, b, e, b_, e_, a_, d_, a, d, b_, e_, b, e)).reshape(4, 4)
    return corners.dot(factors)  # type: ignore[no-any-return]


def _enclose_ellipses(corners: Array, linear: Entries) -> Array:
    matrix = np.reshape(linear, (2, 2))
    centers, radii = (corners[:, 2:] + corners[:, :2]) / 2 @ matrix.T, (corners[:, 2:] - corners[:, :2]) / 2
    across, down = radii[:, :1] * matrix[:, 0], radii[:, 1:] * matrix[:, 1]
    # Albumentations looks at the outline only at whole degrees.
    angles = np.radians(np.rint(np.degrees(np.arctan2(down, across))))
    reach = across * np.cos(angles) + down * np.sin(angles)
    return np.hstack([centers - reach, centers + reach])


def move_bboxes(bboxes: Array, entries: Entries, size: Size, new_size: Size, copies: bool, method: str) -> Array:
    """From shares of one size to shares of the other, with `entries` in pixels. Boxes that leave are dropped."""
    if is_identity(entries):
        return bboxes
    moved = denormalize_bboxes(bboxes, size)
    if copies:
        moved = reflect_bboxes(moved, size, _measure_reach(entries, size))
    (a, b, c, d, e, f), (height, width) = entries[:6], new_size[:2]
    linear = a / width, b / width, d / height, e / height
    corners = (_enclose_ellipses if method == "ellipse" else _enclose_corners)(moved[:, :4], linear)
    moved[:, :4] = corners = corners + (c / width, f / height) * 2
    stays: Sequence[bool] = [x1 > 0 and y1 > 0 and x0 < 1 and y0 < 1 for x0, y0, x1, y1 in corners.tolist()]
    return moved if all(stays) else moved[stays]


def move_keypoints(keypoints: Array, entries: Entries, size: Size, scale: float, copies: bool) -> Array:
    moved = keypoints.astype(np.float32)
    if not is_identity(entries):
        if copies:
            moved = reflect_keypoints(moved, size, _measure_reach(entries, size))
        a, b, c, d, e, f = entries[:6]
        moved[:, :2] = moved[:, :2].dot(np.array(((a, d), (b, e)))) + np.array((c, f))
        moved[:, 3] += math.atan2(-d, a)
        moved[:, 4] *= scale
    moved[:, 3] %= math.tau
    return moved
