"""Warps by maps: elastic, by a grid, and by a lens."""

import math
import random
from itertools import accumulate
from statistics import NormalDist
from typing import Literal

import numpy as np

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.arguments import Fill, to_bool, to_choice, to_float, to_int
from stoker._frontends.albumentations.base import Data, Params
from stoker._frontends.albumentations.opencv import BORDER_CONSTANT, INTER_LINEAR, INTER_NEAREST
from stoker._frontends.albumentations.randomness import draw_seed
from stoker._frontends.albumentations.transforms.warps.base import BaseWarp, Range, to_sorted_range
from stoker._frontends.albumentations.transforms.warps.map_targets import (
    Search,
    follow_bboxes,
    follow_marks,
    follow_pixels,
)
from stoker._frontends.albumentations.transforms.warps.maps import (
    make_elastic_maps,
    make_lens_maps,
    make_separable_maps,
)
from stoker._frontends.albumentations.transforms.warps.pixels import Settings, warp_by_maps
from stoker._lazy.arrays.array import LazyArray, as_lazy

KeypointMethod = Literal["direct", "mask"]


def _start_search(params: Params) -> Search:
    return Search(as_lazy(params["map_x"]).compute(), as_lazy(params["map_y"]).compute())


class BaseDistortion(BaseWarp):
    """Applies the parameters "map_x" and "map_y"."""

    def __init__(
        self,
        interpolation: int,
        mask_interpolation: int,
        keypoint_remapping_method: KeypointMethod,
        p: float,
        border_mode: int = BORDER_CONSTANT,
        fill: Fill = 0,
        fill_mask: Fill = 0,
    ) -> None:
        super().__init__(interpolation, mask_interpolation, border_mode, fill, fill_mask, p)
        method = to_choice("keypoint_remapping_method", keypoint_remapping_method, ("direct", "mask"))
        self.keypoint_remapping_method = method

    def _warp(self, array: LazyArray, params: Params, settings: Settings) -> LazyArray:
        return warp_by_maps(array, as_lazy(params["map_x"]), as_lazy(params["map_y"]), settings)

    def _apply_to_bboxes(self, bboxes: Array, params: Params) -> Array:
        return follow_bboxes(bboxes, _start_search(params), params["shape"])

    def _apply_to_keypoints(self, keypoints: Array, params: Params) -> Array:
        follow = follow_pixels if self.keypoint_remapping_method == "direct" else follow_marks
        return follow(keypoints, _start_search(params), params["shape"])


def _draw_largest_normal(rng: random.Random, count: int) -> float:
    """The largest magnitude among so many standard normal numbers, by inverting its distribution."""
    beyond = -math.expm1(math.log(rng.random() or 0.5) / count)
    return max(-NormalDist().inv_cdf(beyond / 2), 1e-6)


class ElasticTransform(BaseDistortion):
    """Moves the pixels by blurred noise.

    Args:
        alpha: The largest move before blurring, in pixels. Blurring leaves only a small part of it.
        sigma: The width of the Gaussian blur, in pixels.
        approximate: Whether the blur is cut off at 17 pixels.
        same_dxdy: Whether one field moves both x and y.
        noise_distribution: "gaussian" or "uniform".
        keypoint_remapping_method: "mask" follows a small mark on each point, and "direct" the pixel under it. Both give
            whole pixels, and drop a point that leaves the image.
        fill: The constant border's value for each channel. As in OpenCV, one number sets only the first, and the
            others are 0.

    The other arguments are `Affine`'s, but mirrored borders copy no boxes or key points.
    """

    def __init__(
        self,
        alpha: float = 1,
        sigma: float = 50,
        interpolation: int = INTER_LINEAR,
        approximate: bool = False,
        same_dxdy: bool = False,
        mask_interpolation: int = INTER_NEAREST,
        noise_distribution: Literal["gaussian", "uniform"] = "gaussian",
        keypoint_remapping_method: KeypointMethod = "mask",
        border_mode: int = BORDER_CONSTANT,
        fill: Fill = 0,
        fill_mask: Fill = 0,
        p: float = 0.5,
    ) -> None:
        super().__init__(interpolation, mask_interpolation, keypoint_remapping_method, p, border_mode, fill, fill_mask)
        self.alpha, self.sigma = to_float("alpha", alpha, 0), to_float("sigma", sigma, 1, 1e6)
        self.approximate, self.same_dxdy = to_bool("approximate", approximate), to_bool("same_dxdy", same_dxdy)
        self.noise_distribution = to_choice("noise_distribution", noise_distribution, ("gaussian", "uniform"))

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        seed, amplitude, is_normal = draw_seed(rng), self.alpha, self.noise_distribution == "gaussian"
        if is_normal:
            amplitude /= _draw_largest_normal(rng, shape[0] * shape[1] * (1 if self.same_dxdy else 2))
        seeds = seed, seed if self.same_dxdy else seed + 1
        radius = 8 if self.approximate else round(8 * self.sigma + 1) // 2
        return make_elastic_maps(seeds, shape, amplitude, self.sigma, radius, is_normal)


class GridDistortion(BaseDistortion):
    """Cuts each axis into equal strips, and stretches or squeezes each of them.

    Args:
        num_steps: The number of strips on each axis. What they leave over is one more.
        distort_limit: The range of the share by which a strip reads more of the image. One number x means (-x, x).
        normalized: Whether the strips together still cover the image exactly.

    The other arguments are `ElasticTransform`'s.
    """

    def __init__(
        self,
        num_steps: int = 5,
        distort_limit: Range | float = (-0.3, 0.3),
        interpolation: int = INTER_LINEAR,
        normalized: bool = True,
        mask_interpolation: int = INTER_NEAREST,
        keypoint_remapping_method: KeypointMethod = "mask",
        p: float = 0.5,
        border_mode: int = BORDER_CONSTANT,
        fill: Fill = 0,
        fill_mask: Fill = 0,
    ) -> None:
        super().__init__(interpolation, mask_interpolation, keypoint_remapping_method, p, border_mode, fill, fill_mask)
        self.num_steps, self.normalized = to_int("num_steps", num_steps, 1), to_bool("normalized", normalized)
        self.distort_limit = to_sorted_range("distort_limit", distort_limit, "symmetric", -1, 1)

    def _draw_line(self, rng: random.Random, size: int) -> Array:
        """Where each pixel of an axis reads. A strip's last pixel reads where the next one's first does."""
        count = min(self.num_steps, size)
        strip, rest = divmod(size, count)
        spans = [strip * (1 + rng.uniform(*self.distort_limit)) for _ in range(count + 1)]
        if self.normalized:
            spans[-1] *= min(rest / strip, 1)
            scale = size / (sum(spans) or math.inf)
            spans = [span * scale for span in spans]
        edges, pixels, places = [0.0, *accumulate(spans)], [], []
        for index, length in enumerate([strip] * count + [rest] * (rest > 0)):
            pixels += [index * strip, index * strip + length - 1][:length]
            places += edges[index : index + 2][:length]
        return np.interp(np.arange(size), pixels, places)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        return make_separable_maps(self._draw_line(rng, shape[1]), self._draw_line(rng, shape[0]))


class OpticalDistortion(BaseDistortion):
    """Bends the image as a lens does: into a barrel for a positive strength, and into a cushion for a negative one.

    Args:
        distort_limit: The range of the strength. One number x means (-x, x).
        mode: "camera" measures distances in each axis's side, and "fisheye" in half the diagonal.

    The other arguments are `ElasticTransform`'s.
    """

    def __init__(
        self,
        distort_limit: Range | float = (-0.05, 0.05),
        interpolation: int = INTER_LINEAR,
        mask_interpolation: int = INTER_NEAREST,
        mode: Literal["camera", "fisheye"] = "camera",
        keypoint_remapping_method: KeypointMethod = "mask",
        p: float = 0.5,
        border_mode: int = BORDER_CONSTANT,
        fill: Fill = 0,
        fill_mask: Fill = 0,
    ) -> None:
        super().__init__(interpolation, mask_interpolation, keypoint_remapping_method, p, border_mode, fill, fill_mask)
        self.distort_limit = to_sorted_range("distort_limit", distort_limit, "symmetric")
        self.mode = to_choice("mode", mode, ("camera", "fisheye"))

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        (height, width), strength = shape[:2], rng.uniform(*self.distort_limit)
        if self.mode == "fisheye":
            return make_lens_maps(shape, (height / 2, width / 2), [math.hypot(height, width) / 2] * 2, strength, 0.0)
        strength = float(np.float32(strength))
        return make_lens_maps(shape, ((height - 1) / 2, (width - 1) / 2), (height, width), strength, strength)
