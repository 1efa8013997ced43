"""A change of the point of view."""

import math
import random

import numpy as np

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.arguments import Fill, is_sequence, to_bool
from stoker._frontends.albumentations.base import Data, Params
from stoker._frontends.albumentations.opencv import BORDER_CONSTANT, INTER_LINEAR, INTER_NEAREST
from stoker._frontends.albumentations.targets.geometry import denormalize_bboxes
from stoker._frontends.albumentations.transforms.warps.base import BaseWarp, Range, to_sorted_range
from stoker._frontends.albumentations.transforms.warps.matrices import (
    Entries,
    enclose,
    fit_perspective,
    invert_perspective,
    map_corners,
    to_array,
    to_entries,
)
from stoker._frontends.albumentations.transforms.warps.pixels import Settings, warp_by_matrix
from stoker._lazy.arrays.array import LazyArray

_CORNERS = (0, 0), (1, 0), (1, 1), (0, 1)
_MAX_INSET = 0.32  # of a side


def _map_points(points: Array, matrix: Array) -> Array:
    """x and y lie along the last axis."""
    matrix = np.asarray(matrix)
    mapped = points @ matrix[:, :2].T + matrix[:, 2]
    return mapped[..., :2] / mapped[..., 2:]  # type: ignore[no-any-return]


def fit_into_view(entries: Entries, height: int, width: int) -> tuple[Entries, int, int]:
    """Shifts the whole image into view, with its corners on whole pixels. Returns that map, and the size."""
    corners = map_corners(entries, 0, 0, width, height)
    left, top, right, bottom = enclose(corners)
    fitted = fit_perspective(width, height, [(round(x - left), round(y - top)) for x, y in corners])
    return fitted, max(round(bottom - top), 1), max(round(right - left), 1)


class Perspective(BaseWarp):
    """Moves each corner inwards at random, and stretches what lies between them to a rectangle.

    Args:
        scale: The range of the moves' standard deviation, as a share of the side. One number x means (0, x).
        keep_size: Whether the result has the image's size.
        fit_output: Whether the whole image stays in view.
        fill: The constant border's value for each channel. As in OpenCV, one number sets only the first, and the
            others are 0.

    The other arguments are `Affine`'s, but mirrored borders copy no boxes or key points.
    """

    def __init__(
        self,
        scale: Range | float = (0.05, 0.1),
        keep_size: bool = True,
        fit_output: bool = False,
        interpolation: int = INTER_LINEAR,
        mask_interpolation: int = INTER_NEAREST,
        border_mode: int = BORDER_CONSTANT,
        fill: Fill = 0,
        fill_mask: Fill = 0,
        p: float = 0.5,
    ) -> None:
        super().__init__(interpolation, mask_interpolation, border_mode, fill, fill_mask, p)
        self.scale = to_sorted_range("scale", scale if is_sequence(scale) else (0, scale), "same", 0)
        self.keep_size, self.fit_output = to_bool("keep_size", keep_size), to_bool("fit_output", fit_output)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        height, width, spread = shape[0], shape[1], rng.uniform(*self.scale)
        corners = []
        for x, y in _CORNERS:
            # Two normal numbers at once, without their signs. `gauss` would keep one for the next sample.
            radius, angle = spread * math.sqrt(-2 * math.log(1 - rng.random())), rng.random() * math.pi / 2
            across, down = radius * math.cos(angle) % _MAX_INSET, radius * math.sin(angle) % _MAX_INSET
            corners.append((abs(x - across) * width, abs(y - down) * height))
        inverse = invert_perspective(fit_perspective(width, height, corners))
        entries: Entries = [entry / inverse[8] for entry in inverse]
        if self.fit_output:
            entries, new_height, new_width = fit_into_view(entries, height, width)
        else:
            top, right, bottom, left = map(math.dist, corners, corners[1:] + corners[:1])
            new_height, new_width = int(max(left, right, 2)), int(max(top, bottom, 2))
        matrix = to_array(entries)
        return {"matrix": matrix, "max_height": new_height, "max_width": new_width, "matrix_bbox": matrix}

    def _compute_stretch(self, params: Params) -> tuple[float, float]:
        """The factors for x and y that follow the matrix."""
        height, width = params["shape"][:2]
        return (width / params["max_width"], height / params["max_height"]) if self.keep_size else (1.0, 1.0)

    def _warp(self, array: LazyArray, params: Params, settings: Settings) -> LazyArray:
        (a, b, c, d, e, f, *last), size = to_entries(params["matrix"]), (params["max_height"], params["max_width"])
        if self.keep_size:
            x, y, size = array.shape[1] / size[1], array.shape[0] / size[0], (array.shape[0], array.shape[1])
            a, b, c, d, e, f = a * x, b * x, c * x, d * y, e * y, f * y
        return warp_by_matrix(array, (a, b, c, d, e, f, *last), size, settings)

    def _apply_to_bboxes(self, bboxes: Array, params: Params) -> Array:
        corners = denormalize_bboxes(bboxes, params["shape"])[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
        shares = _map_points(corners, params["matrix_bbox"]) / (params["max_width"], params["max_height"])
        moved = bboxes.copy()
        moved[:, :2], moved[:, 2:4] = shares.min(1), shares.max(1)
        return moved

    def _apply_to_keypoints(self, keypoints: Array, params: Params) -> Array:
        (a, b, _, d, e, *_), stretch = to_entries(params["matrix"]), self._compute_stretch(params)
        moved = keypoints.astype(np.float32)
        moved[:, :2] = _map_points(moved[:, :2], params["matrix"]) * stretch
        moved[:, 3] = (moved[:, 3] + math.atan2(d, a)) % math.tau
        moved[:, 4] *= max(math.copysign(math.hypot(a, b), a), math.copysign(math.hypot(d, e), e)) * max(stretch)
        return moved
