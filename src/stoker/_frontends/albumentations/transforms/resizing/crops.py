"""Transforms that crop a window of random size, and resize it."""

import math
import random

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.arguments import is_sequence, to_float, to_int_range, to_range
from stoker._frontends.albumentations.base import Data, Params
from stoker._frontends.albumentations.opencv import INTER_AREA, INTER_LINEAR, INTER_NEAREST
from stoker._frontends.albumentations.randomness import draw_int
from stoker._frontends.albumentations.targets.geometry import Window, crop_bboxes, crop_keypoints, scale_keypoints
from stoker._frontends.albumentations.transforms.moves.crops import draw_window
from stoker._frontends.albumentations.transforms.moves.steps import crop
from stoker._frontends.albumentations.transforms.resizing.base import AreaTargets, Resizing
from stoker._frontends.albumentations.transforms.resizing.pixels import resize
from stoker._lazy.arrays.array import LazyArray

_ATTEMPTS = 10


def place_window(rng: random.Random, shape: Shape, height: int, width: int) -> Window:
    """Anywhere in the image. A side is cut to the image's, and is at least one pixel."""
    return draw_window(rng, shape, min(height, shape[0]) or 1, min(width, shape[1]) or 1)


def fit_keypoints(keypoints: Array, window: Window, height: int, width: int) -> Array:
    """Where they are once the window has been resized."""
    left, top, right, bottom = window
    return scale_keypoints(crop_keypoints(keypoints, window), width / (right - left), height / (bottom - top))


def _to_positive(name: str, value: float) -> float:
    if not 0 < (number := to_float(name, value)) < math.inf:
        raise ValueError(f"{name} must be above 0 and finite, not {value!r}")
    return number


class _ResizedCrop(Resizing):
    size: tuple[int, int]

    def _find_size(self, array: LazyArray, params: Params) -> tuple[int, int]:
        return self.size

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        return super()._apply(crop(image, params["crop_coords"]), params)

    def _apply_to_mask(self, mask: LazyArray, params: Params) -> LazyArray:
        # Here Albumentations takes INTER_AREA also for a mask that grows.
        interpolation = INTER_AREA if self.area_for_downscale == "image_mask" else self.mask_interpolation
        return resize(crop(mask, params["crop_coords"]), self.size, interpolation)

    def _apply_to_bboxes(self, bboxes: Array, params: Params) -> Array:
        return crop_bboxes(bboxes, params["crop_coords"], params["shape"])

    def _apply_to_keypoints(self, keypoints: Array, params: Params) -> Array:
        return fit_keypoints(keypoints, params["crop_coords"], *self.size)


class RandomResizedCrop(_ResizedCrop):
    """Crops a window of random area and aspect ratio, and resizes it.

    If ten draws do not fit, it takes the largest window in the centre whose aspect ratio is allowed.

    Args:
        size: The result's height and width.
        scale: The range of the window's area, as a share of the image's.
        ratio: The range of its width divided by its height. The logarithm of that is uniform.
        interpolation: As for `Resize`, and so are `mask_interpolation` and `area_for_downscale`.
    """

    def __init__(
        self,
        size: tuple[int, int],
        scale: tuple[float, float] = (0.08, 1.0),
        ratio: tuple[float, float] = (0.75, 4 / 3),
        interpolation: int = INTER_LINEAR,
        mask_interpolation: int = INTER_NEAREST,
        area_for_downscale: AreaTargets = None,
        p: float = 1.0,
    ) -> None:
        super().__init__(interpolation, mask_interpolation, area_for_downscale, p)
        self.size = to_int_range("size", size, 1, ordered=False)
        self.scale = to_range("scale", scale, 0, 1)
        narrowest, widest = to_range("ratio", ratio)
        self.ratio = _to_positive("ratio", narrowest), _to_positive("ratio", widest)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        rows, columns = shape[:2]
        (least, most), (narrowest, widest) = self.scale, self.ratio
        for _ in range(_ATTEMPTS):
            area = rows * columns * (least + (most - least) * rng.random())
            ratio = narrowest * (widest / narrowest) ** rng.random()
            height, width = round(math.sqrt(area / ratio)), round(math.sqrt(area * ratio))
            if 0 < height <= rows and 0 < width <= columns:
                return {"crop_coords": draw_window(rng, shape, height, width)}
        height, width = min(rows, round(columns / narrowest) or 1), min(columns, round(rows * widest) or 1)
        top, left = (rows - height) // 2, (columns - width) // 2
        return {"crop_coords": (left, top, left + width, top + height)}


class RandomSizedCrop(_ResizedCrop):
    """Crops a window of random height, and resizes it. A side that is longer than the image's is cut to that.

    Args:
        min_max_height: The range of the window's height in pixels. A single number means from 1 to that.
        size: The result's height and width.
        w2h_ratio: The window's width divided by its height.
        interpolation: As for `Resize`, and so are `mask_interpolation` and `area_for_downscale`.
    """

    def __init__(
        self,
        min_max_height: tuple[int, int],
        size: tuple[int, int],
        w2h_ratio: float = 1.0,
        interpolation: int = INTER_LINEAR,
        mask_interpolation: int = INTER_NEAREST,
        area_for_downscale: AreaTargets = None,
        p: float = 1.0,
    ) -> None:
        super().__init__(interpolation, mask_interpolation, area_for_downscale, p)
        pair = min_max_height if is_sequence(min_max_height) else (1, min_max_height)
        ends = to_range("min_max_height", pair, 1, 2**53, ordered=False)
        self.min_max_height = int(min(ends)), int(max(ends))
        self.size = to_int_range("size", size, 1, ordered=False)
        self.w2h_ratio = _to_positive("w2h_ratio", w2h_ratio)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        height = draw_int(rng, *self.min_max_height)
        return {"crop_coords": place_window(rng, shape, height, int(height * self.w2h_ratio))}
