"""Scaling, turning, shearing and shifting about the image's middle."""

import math
import random
from collections.abc import Mapping
from typing import Any

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.arguments import Fill, to_bool
from stoker._frontends.albumentations.base import Data, Params
from stoker._frontends.albumentations.opencv import BORDER_CONSTANT, INTER_LINEAR, INTER_NEAREST
from stoker._frontends.albumentations.randomness import draw_int
from stoker._frontends.albumentations.transforms.warps.affine_targets import move_bboxes, move_keypoints
from stoker._frontends.albumentations.transforms.warps.base import (
    BaseWarp,
    Range,
    RotateMethod,
    to_rotate_method,
    to_sorted_range,
)
from stoker._frontends.albumentations.transforms.warps.matrices import (
    Entries,
    enclose,
    is_identity,
    make_linear,
    map_corners,
    place,
    to_array,
    to_entries,
)
from stoker._frontends.albumentations.transforms.warps.pixels import Settings, warp_by_matrix
from stoker._lazy.arrays.array import LazyArray

ByAxis = Range | float | dict[str, float | Range]


def _to_axes(name: str, value: Any, default: float) -> dict[str, Range]:
    if not isinstance(value, Mapping):
        value = {"x": value, "y": value}
    elif "x" not in value and "y" not in value:
        raise ValueError(f"{name} must have the key 'x' or 'y', but is {value!r}")
    return {axis: to_sorted_range(name, value.get(axis, default), "same") for axis in "xy"}


def _draw_scale(rng: random.Random, limits: Range, is_balanced: bool) -> float:
    low, high = limits
    if is_balanced:
        shrinks = low < 1 and (high <= 1 or rng.random() < 0.5)
        low, high = (low, 1.0) if shrinks else (1.0, high)
    return low + (high - low) * rng.random()


def _fit(entries: Entries, height: int, width: int) -> tuple[Entries, tuple[int, int]]:
    """Shifts the whole image into view. Returns that map, and the size that holds it."""
    left, top, right, bottom = enclose(map_corners(entries, 0, 0, width, height))
    (a, b, c, d, e, f), left, top = entries, math.floor(left), math.floor(top)
    return (a, b, c - left, d, e, f - top), (math.ceil(bottom) - top + 1, math.ceil(right) - left + 1)


def warp_affine(array: LazyArray, matrix: Array, size: Shape, settings: Settings) -> LazyArray:
    entries = to_entries(matrix)[:6]
    return array if is_identity(entries) else warp_by_matrix(array, entries, size, settings)


class Affine(BaseWarp):
    """Scales, turns and shears about the middle, in that order, and then shifts.

    A range may be one number. `scale`, `shear` and the shifts may also be `{"x": ..., "y": ...}`; each axis gets its
    own draw either way.

    Args:
        scale: The range of the factor.
        translate_percent: The range of the shift, as a share of the side.
        translate_px: The same in pixels. Give at most one of the two.
        rotate: The range of the angle, in degrees counter-clockwise.
        shear: The range of the shear, in degrees.
        interpolation: OpenCV's nearest, linear, cubic, area (which is linear here) or Lanczos.
        mask_interpolation: The same, for masks.
        fit_output: Whether the result grows or shrinks to hold the whole image. That cancels the shift.
        keep_ratio: Whether both axes share one factor.
        rotate_method: Whether a new box encloses the old one's corners, or the ellipse inside it.
        balanced_scale: Whether shrinking is as likely as growing, whatever the range.
        border_mode: OpenCV's border. The mirrored ones also copy boxes and key points.
        fill: The constant border's value, or one for each channel.
        fill_mask: The same, for masks.
    """

    def __init__(
        self,
        scale: ByAxis = (1.0, 1.0),
        translate_percent: ByAxis | None = None,
        translate_px: ByAxis | None = None,
        rotate: Range | float = 0.0,
        shear: ByAxis = (0.0, 0.0),
        interpolation: int = INTER_LINEAR,
        mask_interpolation: int = INTER_NEAREST,
        fit_output: bool = False,
        keep_ratio: bool = False,
        rotate_method: RotateMethod = "largest_box",
        balanced_scale: bool = False,
        border_mode: int = BORDER_CONSTANT,
        fill: Fill = 0,
        fill_mask: Fill = 0,
        p: float = 0.5,
    ) -> None:
        super().__init__(interpolation, mask_interpolation, border_mode, fill, fill_mask, p)
        self.translate_percent = self.translate_px = None
        if translate_percent is None:
            self.translate_px = _to_axes("translate_px", 0 if translate_px is None else translate_px, 0)
        elif translate_px is None:
            self.translate_percent = _to_axes("translate_percent", translate_percent, 0)
        else:
            raise ValueError("give translate_percent or translate_px, but not both")
        self.scale, self.shear = _to_axes("scale", scale, 1), _to_axes("shear", shear, 1)
        self.rotate, self.rotate_method = to_sorted_range("rotate", rotate, "same"), to_rotate_method(rotate_method)
        self.fit_output, self.keep_ratio = to_bool("fit_output", fit_output), to_bool("keep_ratio", keep_ratio)
        self.balanced_scale = to_bool("balanced_scale", balanced_scale)
        if self.keep_ratio and self.scale["x"] != self.scale["y"]:
            raise ValueError(f"with keep_ratio, scale must be the same for x and y, but is {self.scale}")

    def _draw_shift(self, rng: random.Random, height: int, width: int) -> tuple[int, int]:
        if (pixels := self.translate_px) is not None:
            (left, right), (up, down) = pixels["x"], pixels["y"]
            return draw_int(rng, int(left), int(right)), draw_int(rng, int(up), int(down))
        if (shares := self.translate_percent) is not None:
            return int(rng.uniform(*shares["x"]) * width), int(rng.uniform(*shares["y"]) * height)
        return 0, 0

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        size = height, width = shape[0], shape[1]
        (right, down), angle, shear = self._draw_shift(rng, height, width), rng.uniform(*self.rotate), self.shear
        scale_x = _draw_scale(rng, self.scale["x"], self.balanced_scale)
        scale_y = scale_x if self.keep_ratio else _draw_scale(rng, self.scale["y"], self.balanced_scale)
        linear = make_linear(angle, scale_x, scale_y, -rng.uniform(*shear["x"]), -rng.uniform(*shear["y"]))
        # Boxes count from the first pixel's corner, and pixels from its centre.
        x, y = width / 2, height / 2
        for_boxes = place(linear, x, y, x + right, y + down)
        for_pixels = place(linear, x - 0.5, y - 0.5, x - 0.5 + right, y - 0.5 + down)
        if self.fit_output:
            (for_pixels, size), (for_boxes, _) = _fit(for_pixels, height, width), _fit(for_boxes, height, width)
        return {
            "rotate": angle,
            "scale": {"x": scale_x, "y": scale_y},
            "matrix": to_array(for_pixels),
            "bbox_matrix": to_array(for_boxes),
            "output_shape": size,
        }

    def _warp(self, array: LazyArray, params: Params, settings: Settings) -> LazyArray:
        return warp_affine(array, params["matrix"], params["output_shape"], settings)

    def _apply_to_bboxes(self, bboxes: Array, params: Params) -> Array:
        entries, sizes = to_entries(params["bbox_matrix"]), (params["shape"], params["output_shape"])
        return move_bboxes(bboxes, entries, *sizes, self._copies_targets, self.rotate_method)

    def _apply_to_keypoints(self, keypoints: Array, params: Params) -> Array:
        entries, scale = to_entries(params["matrix"]), max(params["scale"].values())
        return move_keypoints(keypoints, entries, params["shape"], scale, self._copies_targets)


class ShiftScaleRotate(Affine):
    """An `Affine` without shear, whose ranges lie around no change. One number x means (-x, x).

    Args:
        shift_limit: The range of the shift, as a share of the side.
        scale_limit: The range of each axis's factor, less 1.
        rotate_limit: The range of the angle, in degrees.
        shift_limit_x: Replaces `shift_limit` along the width.
        shift_limit_y: Likewise along the height.

    The other arguments are `Affine`'s.
    """

    def __init__(
        self,
        shift_limit: Range | float = (-0.0625, 0.0625),
        scale_limit: Range | float = (-0.1, 0.1),
        rotate_limit: Range | float = (-45, 45),
        interpolation: int = INTER_LINEAR,
        border_mode: int = BORDER_CONSTANT,
        shift_limit_x: Range | float | None = None,
        shift_limit_y: Range | float | None = None,
        rotate_method: RotateMethod = "largest_box",
        mask_interpolation: int = INTER_NEAREST,
        fill: Fill = 0,
        fill_mask: Fill = 0,
        p: float = 0.5,
    ) -> None:
        self.shift_limit_x, self.shift_limit_y = (
            to_sorted_range(*(("shift_limit", shift_limit) if own is None else (name, own)), "symmetric", -1, 1)
            for name, own in (("shift_limit_x", shift_limit_x), ("shift_limit_y", shift_limit_y))
        )
        low, high = to_sorted_range("scale_limit", scale_limit, "symmetric", -1)
        self.scale_limit = 1 + low, 1 + high
        self.rotate_limit = to_sorted_range("rotate_limit", rotate_limit, "symmetric")
        super().__init__(
            scale=self.scale_limit,
            translate_percent={"x": self.shift_limit_x, "y": self.shift_limit_y},
            rotate=self.rotate_limit,
            interpolation=interpolation,
            mask_interpolation=mask_interpolation,
            rotate_method=rotate_method,
            border_mode=border_mode,
            fill=fill,
            fill_mask=fill_mask,
            p=p,
        )

    def get_transform_init_args(self) -> dict[str, Any]:
        names = "shift_limit_x", "shift_limit_y", "rotate_limit", "rotate_method", "border_mode", "fill", "fill_mask"
        stored = {name: getattr(self, name) for name in (*names, "interpolation", "mask_interpolation")}
        return stored | {"scale_limit": tuple(end - 1 for end in self.scale_limit)}
