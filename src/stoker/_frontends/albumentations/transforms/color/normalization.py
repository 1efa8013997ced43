"""Normalization, by given statistics or by an image's own."""

import functools
from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._frontends.albumentations.arguments import is_sequence, to_choice, to_float
from stoker._frontends.albumentations.base import ImageOnlyTransform, Params
from stoker._frontends.albumentations.transforms.color.checks import FLOAT32, FLOAT64, UINT8
from stoker._ir.columns import Column
from stoker._ir.primitives import Tensor
from stoker._ir.terms import evaluate_term, saturate_cast, term
from stoker._lazy.arrays.array import LazyArray
from stoker._ops.color.levels import rescale
from stoker._ops.tensor.elementwise import clamp, combine
from stoker._ops.tensor.reductions import measure_extent, measure_spread

Statistic = tuple[float, ...] | float

_KINDS = ("standard", "image", "image_per_channel", "min_max", "min_max_per_channel")
_EPSILON = 1e-4
_MAX_DEVIATIONS = 20


def _to_statistic(name: str, value: Any) -> Statistic:
    if not is_sequence(value):
        return to_float(name, value)
    if not len(value):
        raise ValueError(f"{name} must not be empty")
    return tuple(to_float(name, number) for number in value)


def _fit_channels(statistic: Statistic, channels: int) -> Array:
    numbers = np.array(statistic, np.float64, ndmin=1)
    return numbers[:channels] if len(numbers) >= channels else numbers[:1].repeat(channels)


@functools.lru_cache(64)
def _compute_coefficients(mean: Statistic, std: Statistic, white: float, channels: int) -> tuple[Array, Array]:
    means, deviations = _fit_channels(mean, channels), _fit_channels(std, channels)
    return 1 / (deviations * white), -means / deviations


def _normalize(image: Tensor, scale: Column, bias: Column) -> Tensor:
    return rescale(image, scale, bias)


def normalize_by_itself(image: Tensor, *, by_channel: bool, by_extremes: bool) -> Tensor:
    is_bytes, by_channel = image.dtype == UINT8, by_channel and image.shape[2] != 1
    image = image if is_bytes else evaluate_term(saturate_cast(image, FLOAT32))
    origin, unit = (measure_extent if by_extremes else measure_spread)(image, (0, 1) if by_channel else (0, 1, 2))
    if is_bytes or by_channel == by_extremes:
        unit = combine("add", unit, _EPSILON)
    else:  # Albumentations adds no epsilon here. A flat image still becomes 0.
        unit = term("add", unit, saturate_cast(combine("equal", unit, 0), FLOAT64))
    dtype = FLOAT64 if is_bytes else FLOAT32
    origin, unit = (evaluate_term(saturate_cast(number, dtype)) for number in (origin, unit))
    result = term("divide", term("subtract", saturate_cast(image, dtype), origin), unit)
    return evaluate_term(result if by_extremes else clamp(result, -_MAX_DEVIATIONS, _MAX_DEVIATIONS), image.layout)


class Normalize(ImageOnlyTransform):
    """Computes `(image / max_pixel_value - mean) / std` as float32, or normalizes an image by its own statistics.

    Args:
        mean: One number, or one for each channel. Of fewer than that, the first serves all channels.
        std: Likewise.
        max_pixel_value: The level of white.
        normalization: "standard" uses the arguments above. "image" uses the image's own mean and deviation, and clips
            at 20 deviations. "min_max" maps its extremes to 0 and 1. "image_per_channel" and "min_max_per_channel"
            treat each channel by itself. These four give float64 for uint8, and take a stack as one image.
    """

    def __init__(
        self,
        mean: Statistic = (0.485, 0.456, 0.406),
        std: Statistic = (0.229, 0.224, 0.225),
        max_pixel_value: float = 255.0,
        normalization: str = "standard",
        p: float = 1.0,
    ) -> None:
        super().__init__(p)
        self.mean, self.std = _to_statistic("mean", mean), _to_statistic("std", std)
        self.max_pixel_value = to_float("max_pixel_value", max_pixel_value)
        self.normalization = to_choice("normalization", normalization, _KINDS)

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        if self.normalization != "standard":
            return self._apply_own_statistics(image)
        try:
            scale, bias = _compute_coefficients(self.mean, self.std, self.max_pixel_value, image.channels)
        except TypeError:  # a list or an array has been assigned, which the cache cannot hash
            mean, std = _to_statistic("mean", self.mean), _to_statistic("std", self.std)
            scale, bias = _compute_coefficients(mean, std, self.max_pixel_value, image.channels)
        return image.then(_normalize, scale, bias, dtype=FLOAT32)

    def _apply_own_statistics(self, image: LazyArray) -> LazyArray:
        if image.count:
            stack = image.compute()
            tall = self._apply_own_statistics(LazyArray(stack.reshape(-1, *stack.shape[2:])))
            return LazyArray(tall.compute().reshape(stack.shape), image.family, is_stack=True)
        return image.then(
            normalize_by_itself,
            dtype=FLOAT64 if image.dtype == UINT8 else FLOAT32,
            by_channel=self.normalization.endswith("per_channel"),
            by_extremes=self.normalization.startswith("min_max"),
        )
