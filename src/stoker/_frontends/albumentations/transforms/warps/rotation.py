"""Turns by any angle."""

import math
import random

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.arguments import Fill, to_bool
from stoker._frontends.albumentations.base import Data, Params
from stoker._frontends.albumentations.opencv import BORDER_CONSTANT, INTER_LINEAR, INTER_NEAREST
from stoker._frontends.albumentations.targets.geometry import Window, crop_bboxes, crop_keypoints
from stoker._frontends.albumentations.transforms.moves.steps import crop
from stoker._frontends.albumentations.transforms.warps.affine import Affine, warp_affine
from stoker._frontends.albumentations.transforms.warps.affine_targets import move_bboxes, move_keypoints
from stoker._frontends.albumentations.transforms.warps.base import (
    BaseWarp,
    Range,
    RotateMethod,
    to_rotate_method,
    to_sorted_range,
)
from stoker._frontends.albumentations.transforms.warps.matrices import make_linear, place, to_array, to_entries
from stoker._frontends.albumentations.transforms.warps.pixels import Settings
from stoker._lazy.arrays.array import LazyArray


def _find_inner_window(height: int, width: int, cos: float, sin: float) -> Window:
    """The largest upright rectangle inside a turned image. `cos` and `sin` are not negative."""
    if min(height, width) <= 2 * sin * cos * max(height, width) or math.isclose(sin, cos, abs_tol=1e-10):
        # It touches only the two long sides.
        across, down = (height / 2 / sin, height / 2 / cos) if width >= height else (width / 2 / cos, width / 2 / sin)
    else:
        determinant = cos * cos - sin * sin
        across, down = (width * cos - height * sin) / determinant, (height * cos - width * sin) / determinant
    (left, right), (top, bottom) = (
        (max(int(side / 2 - inner / 2), 0), min(int(side / 2 + inner / 2), side))
        for side, inner in ((width, across), (height, down))
    )
    return left, top, max(right, left + 1), max(bottom, top + 1)


def _get_window(params: Params) -> Window:
    return params["x_min"], params["y_min"], params["x_max"], params["y_max"]


class Rotate(BaseWarp):
    """Turns about the middle. What leaves the frame is lost.

    Args:
        limit: The range of the angle, in degrees counter-clockwise. One number x means (-x, x).
        crop_border: Whether to keep only the largest upright rectangle that has no border in it.

    The other arguments are `Affine`'s.
    """

    _image_target = "image"

    def __init__(
        self,
        limit: Range | float = (-90, 90),
        interpolation: int = INTER_LINEAR,
        border_mode: int = BORDER_CONSTANT,
        rotate_method: RotateMethod = "largest_box",
        crop_border: bool = False,
        mask_interpolation: int = INTER_NEAREST,
        fill: Fill = 0,
        fill_mask: Fill = 0,
        p: float = 0.5,
    ) -> None:
        super().__init__(interpolation, mask_interpolation, border_mode, fill, fill_mask, p)
        self.limit, self.rotate_method = to_sorted_range("limit", limit, "symmetric"), to_rotate_method(rotate_method)
        self.crop_border = to_bool("crop_border", crop_border)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        angle, x, y = rng.uniform(*self.limit), shape[1] / 2, shape[0] / 2
        linear, turn = make_linear(angle, 1.0, 1.0), math.radians(angle)
        left = top = right = bottom = -1
        if self.crop_border:
            left, top, right, bottom = _find_inner_window(shape[0], shape[1], abs(math.cos(turn)), abs(math.sin(turn)))
        return {
            "x_min": left,
            "x_max": right,
            "y_min": top,
            "y_max": bottom,
            "matrix": to_array(place(linear, x - 0.5, y - 0.5, x - 0.5, y - 0.5)),
            "bbox_matrix": to_array(place(linear, x, y, x, y)),
        }

    def _warp(self, array: LazyArray, params: Params, settings: Settings) -> LazyArray:
        turned = warp_affine(array, params["matrix"], params["shape"], settings)
        return crop(turned, _get_window(params)) if self.crop_border else turned

    def _apply_to_bboxes(self, bboxes: Array, params: Params) -> Array:
        entries, size = to_entries(params["bbox_matrix"]), params["shape"]
        moved = move_bboxes(bboxes, entries, size, size, self._copies_targets, self.rotate_method)
        return crop_bboxes(moved, _get_window(params), size) if self.crop_border else moved

    def _apply_to_keypoints(self, keypoints: Array, params: Params) -> Array:
        moved = move_keypoints(keypoints, to_entries(params["matrix"]), params["shape"], 1.0, self._copies_targets)
        return crop_keypoints(moved, _get_window(params)) if self.crop_border else moved


class SafeRotate(Affine):
    """Turns about the middle, and shrinks each axis so that the whole image stays in its frame.

    Args:
        limit: The range of the angle, in degrees counter-clockwise. One number x means (-x, x).

    The other arguments are `Affine`'s.
    """

    def __init__(
        self,
        limit: Range | float = (-90, 90),
        interpolation: int = INTER_LINEAR,
        border_mode: int = BORDER_CONSTANT,
        rotate_method: RotateMethod = "largest_box",
        mask_interpolation: int = INTER_NEAREST,
        fill: Fill = 0,
        fill_mask: Fill = 0,
        p: float = 0.5,
    ) -> None:
        self.limit = to_sorted_range("limit", limit, "symmetric")
        super().__init__(
            rotate=self.limit,
            interpolation=interpolation,
            mask_interpolation=mask_interpolation,
            fit_output=True,
            rotate_method=rotate_method,
            border_mode=border_mode,
            fill=fill,
            fill_mask=fill_mask,
            p=p,
        )

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        height, width, angle = shape[0], shape[1], rng.uniform(*self.limit)
        cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        turned_width = max(int(height * abs(sin) + width * abs(cos)), 1)
        turned_height = max(int(height * abs(cos) + width * abs(sin)), 1)
        scale_x, scale_y = width / turned_width, height / turned_height

        def turn_about(x: float, y: float) -> Array:
            # The order of these sums is OpenCV's, since the last bit decides between two equally near pixels.
            right = (1 - cos) * x - sin * y + (turned_width / 2 - x)
            down = sin * x + (1 - cos) * y + (turned_height / 2 - y)
            return to_array(
                (cos * scale_x, sin * scale_x, right * scale_x, -sin * scale_y, cos * scale_y, down * scale_y)
            )

        return {
            "rotate": angle,
            "scale": {"x": scale_x, "y": scale_y},
            "matrix": turn_about(width / 2 - 0.5, height / 2 - 0.5),
            "bbox_matrix": turn_about(width / 2, height / 2),
            "output_shape": (height, width),
        }
