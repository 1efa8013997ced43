"""Blurs. Beyond its edges an image is mirrored, but for the median, which repeats them."""

import functools
import math
import random
from typing import Any

import numpy as np

from stoker._core.batch import Array, Shape
from stoker._core.callers import warn_user
from stoker._frontends.albumentations.arguments import is_sequence, to_bool, to_int, to_int_range, to_range
from stoker._frontends.albumentations.base import Data, ImageOnlyTransform, Params
from stoker._frontends.albumentations.randomness import draw_int
from stoker._frontends.albumentations.transforms.color.checks import FLOAT32, FLOAT64, check_type, to_shift_range
from stoker._frontends.albumentations.transforms.color.conversions import through_bytes
from stoker._frontends.albumentations.transforms.filters.kernels import (
    FILTERED_TYPES,
    clip_floats,
    compute_gaussian,
    note_matrix,
    slide_matrix,
)
from stoker._ir.columns import Column
from stoker._ir.primitives import Border, Order, Tensor
from stoker._lazy.arrays.array import LazyArray
from stoker._ops.filters.linear import convolve_both_ways
from stoker._ops.filters.rank import MAX_MEDIAN_SIZE, rank_filter

Sizes = tuple[int, int] | int

_AVERAGED_TYPES = (*FILTERED_TYPES, np.dtype(np.int16), np.dtype(np.int32))


def _to_odd_sizes(value: Any) -> tuple[int, int]:
    given = to_int_range("blur_limit", value, ordered=False) if is_sequence(value) else (3, to_int("blur_limit", value))
    low, high = (max(size, 3) | 1 for size in given)
    sizes = min(low, high), high
    if sizes != given:
        warn_user(f"blur_limit must be a rising pair of odd sizes of at least 3, so {given} is taken as {sizes}")
    return sizes


def _draw_odd_size(rng: random.Random, sizes: tuple[int, int]) -> int:
    low = max(sizes[0] // 2, 1)
    return 2 * draw_int(rng, low, max(sizes[1] // 2, low)) + 1


@functools.lru_cache(64)
def _make_half_box(size: int) -> Array:
    return np.full(size // 2 + 1, 1 / size)


def _blur(image: Tensor, half: Column) -> Tensor:
    return convolve_both_ways(image, half, image.dtype, is_box=True)


class Blur(ImageOnlyTransform):
    """Takes the mean of a square around each pixel.

    Args:
        blur_limit: The range of its side, which is odd and at least 3, or `x` for `(3, x)`.
    """

    def __init__(self, blur_limit: Sizes = (3, 7), p: float = 0.5) -> None:
        super().__init__(p)
        self.blur_limit = _to_odd_sizes(blur_limit)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        return {"kernel": _draw_odd_size(rng, self.blur_limit)}

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        check_type(self, image, _AVERAGED_TYPES)
        if (size := int(params["kernel"])) < 1:
            raise ValueError(f"Blur: the kernel's size must be at least 1, not {size}")
        if size % 2 == 0:
            return note_matrix(image, slide_matrix, np.full((size, size), size**-2))
        return image.then(_blur, _make_half_box(size))


@through_bytes
def _median_blur(image: Tensor, size: Column, radius: Column) -> Tensor:
    return rank_filter(image, 0, Order.MEDIAN, (size, size), (radius, radius), Border.CLAMP)


class MedianBlur(Blur):
    """Takes the median of a square around each pixel, in each channel. float32 is rounded to bytes for that.

    Args:
        blur_limit: The range of its side, which is odd and from 3 to 255, or `x` for `(3, x)`.
    """

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        check_type(self, image)
        if not (size := int(params["kernel"])) % 2 or not 0 < size <= MAX_MEDIAN_SIZE:
            raise ValueError(f"MedianBlur: the kernel's size must be odd and at most {MAX_MEDIAN_SIZE}, not {size}")
        return image.then(_median_blur, size, size // 2)


def _make_streak(radius: int, degrees: float, direction: float, center_x: float, center_y: float) -> Array:
    """Equal weights on the cells that `2 * radius + 1` evenly spaced points of a line hit, or are nearest to."""
    last, cosine, sine = 2 * radius, math.cos(angle := math.radians(degrees)), math.sin(angle)
    start, spacing = radius * (max(direction, 0) - 1), 1 - abs(direction) / 2
    cells = set()
    for point in range(last + 1):
        along = start + point * spacing
        x, y = round(center_x + cosine * along), round(center_y + sine * along)
        cells.add((0 if y < 0 else last if y > last else y, 0 if x < 0 else last if x > last else x))
    kernel, weight = np.zeros((last + 1, last + 1), FLOAT32), 1 / len(cells)
    for cell in cells:
        kernel[cell] = weight
    return kernel


def _motion_blur(image: Tensor, *matrix: Column) -> Tensor:
    return clip_floats(slide_matrix(image, *matrix))


class MotionBlur(Blur):
    """Takes the mean along a short line through each pixel. Floats are clipped to 0 to 1.

    Args:
        blur_limit: The range of the line's full length, which is odd and at least 3, or `x` for `(3, x)`.
        allow_shifted: Whether the line may miss the pixel, by up to a quarter of that length along each axis.
        angle_range: Of the line, in degrees from 0 to 360, clockwise from the right.
        direction_range: From -1 to 1. Towards 1 the line loses its rear half, and towards -1 its front half.
    """

    def __init__(
        self,
        blur_limit: Sizes = (3, 7),
        allow_shifted: bool = True,
        angle_range: tuple[float, float] = (0, 360),
        direction_range: tuple[float, float] = (-1.0, 1.0),
        p: float = 0.5,
    ) -> None:
        super().__init__(blur_limit, p)
        self.allow_shifted = to_bool("allow_shifted", allow_shifted)
        self.angle_range = to_range("angle_range", angle_range, 0, 360)
        self.direction_range = to_range("direction_range", direction_range, -1, 1)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        radius = _draw_odd_size(rng, self.blur_limit) // 2
        x, y = (rng.random() + 0.5, rng.random() + 0.5) if self.allow_shifted else (1, 1)
        angle, direction = rng.uniform(*self.angle_range), rng.uniform(*self.direction_range)
        return {"kernel": _make_streak(radius, angle, direction, radius * x, radius * y)}

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        check_type(self, image, FILTERED_TYPES)
        return note_matrix(image, _motion_blur, params["kernel"])


def _gaussian_blur(image: Tensor, half: Column) -> Tensor:
    return clip_floats(convolve_both_ways(image, half, image.dtype))


class GaussianBlur(ImageOnlyTransform):
    """Blurs with a Gaussian kernel. Floats are clipped to 0 to 1.

    Args:
        blur_limit: The range of the kernel's size, or `x` for `(0, x)`. An even size counts as the next odd one, and
            with 0 the kernel reaches 3.5 sigmas.
        sigma_limit: The range of its standard deviation, or `x` for `(0, x)`.
    """

    def __init__(
        self, blur_limit: Sizes = 0, sigma_limit: tuple[float, float] | float = (0.5, 3.0), p: float = 0.5
    ) -> None:
        super().__init__(p)
        sizes = to_int_range("blur_limit", blur_limit if is_sequence(blur_limit) else (0, blur_limit), 0, ordered=False)
        self.blur_limit = min(sizes), max(sizes)
        self.sigma_limit = to_shift_range(
            "sigma_limit", sigma_limit if is_sequence(sigma_limit) else (0, sigma_limit), 0
        )

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        sigma, size = rng.uniform(*self.sigma_limit), draw_int(rng, *self.blur_limit)
        return {"kernel": np.array(compute_gaussian(sigma, size // 2 if size else int(3.5 * sigma)))}

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        check_type(self, image, FILTERED_TYPES)
        kernel = np.asarray(params["kernel"], FLOAT64)
        if kernel.ndim != 1 or not len(kernel) % 2 or (weights := kernel.tolist()) != weights[::-1]:
            raise ValueError(f"GaussianBlur: the kernel must be a symmetric vector of odd length, not {kernel}")
        return image.then(_gaussian_blur, kernel[len(kernel) // 2 :])
