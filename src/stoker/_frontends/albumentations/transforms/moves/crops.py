"""Transforms that cut out a window."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.arguments import Fill, is_sequence, to_bool, to_choice, to_fill, to_int
from stoker._frontends.albumentations.base import Data, DualTransform, Params
from stoker._frontends.albumentations.opencv import BORDER_CONSTANT, BORDERS
from stoker._frontends.albumentations.randomness import draw_int
from stoker._frontends.albumentations.targets.geometry import Size, Window, crop_bboxes, crop_keypoints
from stoker._frontends.albumentations.transforms.moves.padding import (
    MAX_SIDE,
    POSITIONS,
    draw_padding,
    grow_size,
    pad_bboxes,
    pad_keypoints,
    read_padding,
    write_padding,
)
from stoker._frontends.albumentations.transforms.moves.steps import crop, crop_padded
from stoker._lazy.arrays.array import LazyArray


class CropSizeError(ValueError):
    """The crop is larger than the image."""


def _check_size(crop: "_SizedCrop | CropNonEmptyMaskIfExists", size: Size, remedy: str) -> None:
    name, height, width = type(crop).__name__, crop.height, crop.width
    if height > size[0] or width > size[1]:
        raise CropSizeError(
            f"{name}: (height, width) is {(height, width)}, which exceeds the image's {tuple(size[:2])}: {remedy}"
        )


def draw_window(rng: random.Random, size: Size, height: int, width: int) -> Window:
    """Anywhere inside an image that is at least as large."""
    top, left = int(rng.random() * (size[0] - height + 1)), int(rng.random() * (size[1] - width + 1))
    return left, top, left + width, top + height


class BaseCrop(DualTransform):
    """For transforms that draw "crop_coords", which is (x_min, y_min, x_max, y_max)."""

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        return crop(image, params["crop_coords"])

    def _apply_to_bboxes(self, bboxes: Array, params: Params) -> Array:
        return crop_bboxes(bboxes, params["crop_coords"], params["shape"])

    def _apply_to_keypoints(self, keypoints: Array, params: Params) -> Array:
        return crop_keypoints(keypoints, params["crop_coords"])


class BaseCropAndPad(BaseCrop):
    """For those that also draw "pad_params", or None. The window is then one of the padded image."""

    def __init__(
        self, pad_if_needed: bool, border_mode: int, fill: Fill, fill_mask: Fill, pad_position: str, p: float
    ) -> None:
        super().__init__(p)
        self.pad_if_needed = to_bool("pad_if_needed", pad_if_needed)
        self.border_mode = to_choice("border_mode", border_mode, BORDERS)
        self.fill, self.fill_mask = to_fill("fill", fill), to_fill("fill_mask", fill_mask)
        self.pad_position = to_choice("pad_position", pad_position, POSITIONS)

    def _crop(self, image: LazyArray, params: Params, fill: Fill) -> LazyArray:
        drawn = params.get("pad_params")
        if not (drawn or self.pad_if_needed):
            return crop(image, params["crop_coords"])
        padding = read_padding(drawn) if drawn else (0, 0, 0, 0)
        return crop_padded(image, padding, params["crop_coords"], self.border_mode, fill)

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        return self._crop(image, params, self.fill)

    def _apply_to_mask(self, mask: LazyArray, params: Params) -> LazyArray:
        return self._crop(mask, params, self.fill_mask)

    def _apply_to_bboxes(self, bboxes: Array, params: Params) -> Array:
        size = params["shape"]
        if drawn := params.get("pad_params"):
            padding = read_padding(drawn)
            bboxes, size = pad_bboxes(bboxes, size, padding, self.border_mode), grow_size(size, padding)
        return crop_bboxes(bboxes, params["crop_coords"], size)

    def _apply_to_keypoints(self, keypoints: Array, params: Params) -> Array:
        if drawn := params.get("pad_params"):
            keypoints = pad_keypoints(keypoints, params["shape"], read_padding(drawn), self.border_mode)
        return crop_keypoints(keypoints, params["crop_coords"])


class _SizedCrop(BaseCropAndPad):
    def __init__(
        self,
        height: int,
        width: int,
        pad_if_needed: bool = False,
        pad_position: str = "center",
        border_mode: int = BORDER_CONSTANT,
        fill: Fill = 0.0,
        fill_mask: Fill = 0.0,
        p: float = 1.0,
    ) -> None:
        super().__init__(pad_if_needed, border_mode, fill, fill_mask, pad_position, p)
        self.height, self.width = to_int("height", height, 1, MAX_SIDE), to_int("width", width, 1, MAX_SIDE)

    def _place(self, rng: random.Random, size: Size) -> Window:
        raise NotImplementedError

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        rows, columns = self.height - shape[0], self.width - shape[1]
        if rows <= 0 and columns <= 0:
            return {"crop_coords": self._place(rng, shape), "pad_params": None}
        if not self.pad_if_needed:
            _check_size(self, shape, "pass pad_if_needed=True to pad it")
        padding = draw_padding(rng, max(rows, 0), max(columns, 0), self.pad_position)
        return {"crop_coords": self._place(rng, grow_size(shape, padding)), "pad_params": write_padding(padding)}


class RandomCrop(_SizedCrop):
    """Cuts out a window of `height` by `width` pixels, anywhere.

    Args:
        pad_if_needed: Whether a smaller image is padded, and not an error.
        pad_position: Where such an image goes, as `position` of `PadIfNeeded`.
        border_mode: One of OpenCV's `BORDER_` constants.
        fill: The colour of a constant border: one number, or one for each channel.
        fill_mask: The same for masks.
    """

    def _place(self, rng: random.Random, size: Size) -> Window:
        return draw_window(rng, size, self.height, self.width)


class CenterCrop(_SizedCrop):
    """Cuts out the middle `height` by `width` pixels. `RandomCrop` explains the other arguments."""

    def _place(self, rng: random.Random, size: Size) -> Window:
        top, left = (size[0] - self.height) // 2, (size[1] - self.width) // 2
        return left, top, left + self.width, top + self.height


class Crop(BaseCropAndPad):
    """Cuts out the pixels from `x_min` and `y_min` to before `x_max` and `y_max`.

    With `pad_if_needed`, the window counts from the corner of the padded image. `RandomCrop` explains the padding.
    """

    def __init__(
        self,
        x_min: int = 0,
        y_min: int = 0,
        x_max: int = 1024,
        y_max: int = 1024,
        pad_if_needed: bool = False,
        pad_position: str = "center",
        border_mode: int = BORDER_CONSTANT,
        fill: Fill = 0,
        fill_mask: Fill = 0,
        p: float = 1.0,
    ) -> None:
        super().__init__(pad_if_needed, border_mode, fill, fill_mask, pad_position, p)
        self.x_min, self.y_min = to_int("x_min", x_min, 0), to_int("y_min", y_min, 0)
        self.x_max, self.y_max = to_int("x_max", x_max, 1, MAX_SIDE), to_int("y_max", y_max, 1, MAX_SIDE)
        for axis, low, high in ("x", self.x_min, self.x_max), ("y", self.y_min, self.y_max):
            if high <= low:
                raise ValueError(f"{axis}_max must be greater than {axis}_min, but they are {high} and {low}")

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        drawn = None
        if self.pad_if_needed and (self.y_max > shape[0] or self.x_max > shape[1]):
            rows, columns = max(self.y_max - shape[0], 0), max(self.x_max - shape[1], 0)
            top, _, left, _ = draw_padding(rng, rows, columns, self.pad_position)
            drawn = write_padding((top, rows, left, columns))
        return {"crop_coords": (self.x_min, self.y_min, self.x_max, self.y_max), "pad_params": drawn}


def _to_int_list(name: str, value: Any) -> list[int] | None:
    if value is not None and not (is_sequence(value) or isinstance(value, set | frozenset)):
        raise ValueError(f"{name} must be a list of whole numbers or None, not {value!r}")
    return None if value is None else [to_int(name, number) for number in value]


class CropNonEmptyMaskIfExists(BaseCrop):
    """Cuts out `height` by `width` pixels that hold a marked pixel of the mask, or anywhere if it has none.

    Args:
        ignore_values: Values of the mask that count as background, as 0 does.
        ignore_channels: Channels of the mask that do not count.
    """

    def __init__(
        self,
        height: int,
        width: int,
        ignore_values: Sequence[int] | None = None,
        ignore_channels: Sequence[int] | None = None,
        p: float = 1.0,
    ) -> None:
        super().__init__(p)
        self.height, self.width = to_int("height", height, 1, MAX_SIDE), to_int("width", width, 1, MAX_SIDE)
        self.ignore_values = _to_int_list("ignore_values", ignore_values)
        self.ignore_channels = _to_int_list("ignore_channels", ignore_channels)

    def _find_marked(self, masks: Array) -> Array:
        """For a stack, the pixels that any mask marks in any channel."""
        is_marked = masks != 0
        for value in self.ignore_values or ():
            is_marked &= masks != value
        planes = is_marked[0] if len(masks) == 1 else is_marked.any(0)
        if planes.ndim == 2:
            return planes  # type: ignore[no-any-return]
        merged = np.zeros(planes.shape[:2], bool)
        for channel in set(range(planes.shape[2])).difference(self.ignore_channels or ()):
            merged |= planes[..., channel]
        return merged

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        masks = np.asarray(data["mask"])[None] if data.get("mask") is not None else np.asarray(data.get("masks", ()))
        if masks.ndim < 3 or not len(masks):
            raise RuntimeError("CropNonEmptyMaskIfExists needs a mask: pass mask or masks in the call")
        height, width, size = self.height, self.width, masks.shape[1:3]
        _check_size(self, size, "put PadIfNeeded before this transform")
        marked = np.flatnonzero(self._find_marked(masks))
        if not len(marked):
            return {"crop_coords": draw_window(rng, size, height, width)}
        y, x = divmod(marked.item(draw_int(rng, 0, len(marked) - 1)), size[1])
        top = min(max(y - draw_int(rng, 0, height - 1), 0), size[0] - height)
        left = min(max(x - draw_int(rng, 0, width - 1), 0), size[1] - width)
        return {"crop_coords": (left, top, left + width, top + height)}
