"""Sharpening, with a Laplacian or an unsharp mask."""

import functools
import random

import numpy as np

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.arguments import to_choice, to_float, to_int, to_range
from stoker._frontends.albumentations.base import Data, ImageOnlyTransform, Params
from stoker._frontends.albumentations.transforms.color.checks import FLOAT32, UINT8, check_type
from stoker._frontends.albumentations.transforms.filters.kernels import (
    FILTERED_TYPES,
    clip_floats,
    compute_gaussian,
    note_matrix,
    slide_matrix,
)
from stoker._ir.columns import Column
from stoker._ir.primitives import Tensor
from stoker._ir.terms import saturate_cast, term
from stoker._lazy.arrays.array import LazyArray
from stoker._ops.color.levels import floor_to_levels
from stoker._ops.filters.linear import convolve_both_ways
from stoker._ops.tensor.elementwise import combine, promote_to_float


@functools.lru_cache(64)
def _make_half_window(size: int, sigma: float, steps: int | None) -> Array:
    """For integers, OpenCV's weights are whole `steps`. Each passes its rounding error on towards the middle."""
    half = np.array(compute_gaussian(sigma, size // 2)[size // 2 :])
    if steps is None:
        return half
    side = np.diff(np.rint(half[:0:-1].cumsum() * steps), prepend=0)[::-1] / steps
    return np.concatenate([[1 - 2 * side.sum()], side])


def _sharpen(image: Tensor, *matrix: Column) -> Tensor:
    return clip_floats(slide_matrix(image, *matrix))


def _sharpen_by_gaussian(image: Tensor, half: Column, alpha: Column) -> Tensor:
    # The difference of unsigned integers wraps, as it does in Albumentations. So the blur must be exact, which it is
    # for bytes if it is summed in floats.
    blurred = convolve_both_ways(image, half, FLOAT32)
    detail, working = term("subtract", image, saturate_cast(blurred, image.dtype)), promote_to_float(image.dtype)
    change = combine("multiply", saturate_cast(detail, working), alpha)
    return floor_to_levels(term("add", change, saturate_cast(image, working)), image)


class Sharpen(ImageOnlyTransform):
    """Makes edges stand out. Floats are clipped to 0 to 1.

    Args:
        alpha: The range of the effect's strength, from 0 to 1.
        lightness: For "kernel", the range of the sharpened image's brightness, where 1 keeps it.
        method: "kernel" blends in a copy that is filtered with a 3 x 3 Laplacian. "gaussian" adds the difference from
            a blurred copy. As in Albumentations, a negative difference of integers wraps around and gives a bright
            pixel, so use "gaussian" on floats.
        kernel_size: For "gaussian", the blur's odd size.
        sigma: For "gaussian", the blur's standard deviation.
    """

    def __init__(
        self,
        alpha: tuple[float, float] = (0.2, 0.5),
        lightness: tuple[float, float] = (0.5, 1.0),
        method: str = "kernel",
        kernel_size: int = 5,
        sigma: float = 1.0,
        p: float = 0.5,
    ) -> None:
        super().__init__(p)
        self.alpha = to_range("alpha", alpha, 0, 1, ordered=False)
        self.lightness = to_range("lightness", lightness, 0, ordered=False)
        self.method = to_choice("method", method, ("kernel", "gaussian"))
        self.kernel_size = to_int("kernel_size", kernel_size, 3)
        self.sigma = to_float("sigma", sigma)
        if self.sigma <= 0:
            raise ValueError(f"sigma must be above 0, not {sigma!r}")

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        alpha = rng.uniform(*self.alpha)
        if self.method != "kernel":
            return {"alpha": alpha, "sharpening_matrix": None}
        matrix = np.empty((3, 3), FLOAT32)
        matrix.fill(-alpha)
        matrix[1, 1] = 1 + alpha * (7 + rng.uniform(*self.lightness))
        return {"alpha": alpha, "sharpening_matrix": matrix}

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        check_type(self, image, FILTERED_TYPES)
        if self.method == "kernel":
            return note_matrix(image, _sharpen, params["sharpening_matrix"])
        if self.kernel_size % 2 == 0:
            raise ValueError(f"Sharpen: kernel_size must be odd, not {self.kernel_size}")
        steps = 256 if image.dtype == UINT8 else 65536 if image.dtype.kind == "u" else None
        half = _make_half_window(self.kernel_size, self.sigma, steps)
        return image.then(_sharpen_by_gaussian, half, float(params["alpha"]))
