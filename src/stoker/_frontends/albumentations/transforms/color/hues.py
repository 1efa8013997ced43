"""Transforms that change hue and saturation."""

import functools
import itertools
import math
import random
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from stoker._core.batch import Shape
from stoker._frontends.albumentations.arguments import is_sequence, to_float, to_range
from stoker._frontends.albumentations.base import Data, ImageOnlyTransform, Params
from stoker._frontends.albumentations.transforms.color.channels import compute_luma
from stoker._frontends.albumentations.transforms.color.checks import (
    FLOAT64,
    UINT8,
    USUAL_TYPES,
    Limit,
    check_grey_or_rgb,
    to_shift_range,
)
from stoker._frontends.albumentations.transforms.color.conversions import through_bytes
from stoker._ir.columns import Column, equal, where
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import tensor_of, transpose_view
from stoker._ir.terms import evaluate_term, term
from stoker._lazy.arrays.array import LazyArray
from stoker._lazy.branches import apply_if
from stoker._lazy.tracers import ImageTracer
from stoker._ops.color.channels import OPENCV_LUMA
from stoker._ops.color.enhancing import blend_with_grey, shift_hsv, shift_hue
from stoker._ops.color.levels import floor_to_levels, map_linearly, shift_levels
from stoker._ops.tensor.elementwise import combine
from stoker._ops.tensor.reductions import measure_mean

_NAMES = ("brightness", "contrast", "saturation", "hue")
_NEUTRAL = (1, 1, 1, 0)
_GREY_TYPES = (*USUAL_TYPES, np.dtype(np.uint16), FLOAT64)
_ORDERS = list(itertools.permutations(range(4)))
# One program serves all orders: each is a subsequence of this, and a sample leaves out the rest. The contrast
# takes the most instructions, so it comes up least often.
_SEQUENCES = {3: (3, 0, 2, 1, 3, 0, 2, 3, 1, 0, 3, 2), 1: (0, 1, 0)}  # by the number of channels


def _to_turn(double_degrees: float) -> float:
    """Rounds down to whole steps of a byte's hue."""
    return math.floor(double_degrees) % 180 / 180


def _to_levels(shift: float) -> int:
    return int(shift) if -255 < shift < 255 else 255 if shift > 0 else -255


@through_bytes
def _shift_hsv(image: Tensor, turn: Column, saturation: Column, value: Column) -> Tensor:
    if image.shape[2] == 1:
        return shift_levels(image, tensor_of(value, np.int16))
    return shift_hsv(image, turn, saturation, value)


@through_bytes
def _round_to_bytes(image: Tensor) -> Tensor:
    return image


class HueSaturationValue(ImageOnlyTransform):
    """Adds to the hue, saturation and value of RGB, or to the value of grey. float32 is rounded to bytes for that.

    Args:
        hue_shift_limit: The range of what is added to the hue, or `x` for `(-x, x)`. A whole turn is 180.
        sat_shift_limit: Likewise, for the saturation, which runs to 255. Grey pixels stay grey.
        val_shift_limit: For the value, which also runs to 255.
    """

    def __init__(
        self,
        hue_shift_limit: Limit = (-20, 20),
        sat_shift_limit: Limit = (-30, 30),
        val_shift_limit: Limit = (-20, 20),
        p: float = 0.5,
    ) -> None:
        super().__init__(p)
        self.hue_shift_limit = to_shift_range("hue_shift_limit", hue_shift_limit)
        self.sat_shift_limit = to_shift_range("sat_shift_limit", sat_shift_limit)
        self.val_shift_limit = to_shift_range("val_shift_limit", val_shift_limit)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        return {
            "hue_shift": rng.uniform(*self.hue_shift_limit),
            "sat_shift": rng.uniform(*self.sat_shift_limit),
            "val_shift": rng.uniform(*self.val_shift_limit),
        }

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        check_grey_or_rgb(self, image)
        hue, saturation, value = params["hue_shift"], params["sat_shift"], params["val_shift"]
        if not (hue or saturation or value):
            return image if image.dtype == UINT8 else image.then(_round_to_bytes)
        if image.channels == 1 and (hue or saturation):
            warnings.warn("HueSaturationValue: a grayscale image has no hue or saturation to shift", stacklevel=2)
        return image.then(_shift_hsv, _to_turn(hue), _to_levels(saturation), _to_levels(value))


def _scale_contrast(image: Tensor, factor: Column) -> Tensor:
    mean = measure_mean(compute_luma(image) if image.shape[2] == 3 else image, (0, 1, 2))
    offset = combine("multiply", mean, 1 - factor)
    if image.dtype.kind == "u":  # only a flat result is rounded to the nearest level
        offset = combine("add", offset, where(equal(factor, 0), 0.5, 0.0))
    return map_linearly(image, factor, offset)


def _scale_saturation(image: Tensor, factor: Column) -> Tensor:
    if image.dtype == UINT8:
        return blend_with_grey(image, OPENCV_LUMA, factor)
    grey = evaluate_term(combine("multiply", compute_luma(image), 1 - factor))
    return floor_to_levels(term("add", combine("multiply", image, factor), grey), image)


def _turn_hue(image: Tensor, turn: Column) -> Tensor:
    if image.dtype == UINT8:
        return shift_hsv(image, turn)
    return transpose_view(shift_hue(transpose_view(image, (2, 0, 1)), turn, quantized=False), (1, 2, 0))


_ADJUSTMENTS: tuple[Callable[[Tensor, Column], Tensor], ...] = (
    map_linearly,
    _scale_contrast,
    _scale_saturation,
    _turn_hue,
)


def _adjust(kind: int, amount: Column, pixels: ImageTracer) -> ImageTracer:
    return pixels.with_tensor(_ADJUSTMENTS[kind](pixels.tensor, amount))


def _jitter_colors(image: Tensor, *values: Column) -> Tensor:
    """The values are the four amounts, and then whether each adjustment of the sequence is made."""
    pixels = ImageTracer(type=np.ndarray, like=0, tensor=image, dtype=image.dtype, interleaved=True)
    for kind, is_made in zip(_SEQUENCES[1 if image.shape[2] == 1 else 3], values[4:], strict=True):
        pixels = apply_if(is_made, functools.partial(_adjust, kind, values[kind]), pixels)
    return pixels.tensor


@functools.lru_cache(256)
def _place_in_sequence(order: tuple[int, ...], channels: int) -> tuple[bool, ...]:
    sequence = _SEQUENCES[channels]
    waiting, flags = [kind for kind in order if kind in sequence], []
    for kind in sequence:
        flags.append(is_next := waiting[:1] == [kind])
        del waiting[:is_next]
    if waiting:
        raise ValueError(f"ColorJitter: the order must hold each of 0 to 3 once, but is {order}")
    return tuple(flags)


def _to_jitter_range(name: str, value: Any) -> tuple[float, float]:
    if is_sequence(value):
        return to_range(name, value, -0.5, 0.5) if name == "hue" else to_range(name, value, 0)
    reach = to_float(name, value, 0)
    return (-reach, reach) if name == "hue" else (max(1 - reach, 0), 1 + reach)


class ColorJitter(ImageOnlyTransform):
    """Scales the brightness, contrast and saturation and turns the hue, in a random order. Grey has only the first two.

    Args:
        brightness: The range of the factor, or `x` for `(max(1 - x, 0), 1 + x)`.
        contrast: Likewise.
        saturation: Likewise.
        hue: The range of the turn, as a share of the circle from -0.5 to 0.5, or `x` for `(-x, x)`.
    """

    def __init__(
        self,
        brightness: Limit = (0.8, 1.2),
        contrast: Limit = (0.8, 1.2),
        saturation: Limit = (0.8, 1.2),
        hue: Limit = (-0.5, 0.5),
        p: float = 0.5,
    ) -> None:
        super().__init__(p)
        self.brightness = _to_jitter_range("brightness", brightness)
        self.contrast = _to_jitter_range("contrast", contrast)
        self.saturation = _to_jitter_range("saturation", saturation)
        self.hue = _to_jitter_range("hue", hue)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        return {
            "brightness": rng.uniform(*self.brightness),
            "contrast": rng.uniform(*self.contrast),
            "saturation": rng.uniform(*self.saturation),
            "hue": rng.uniform(*self.hue),
            "order": list(_ORDERS[int(rng.random() * len(_ORDERS))]),
        }

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        check_grey_or_rgb(self, image, types=_GREY_TYPES if image.channels == 1 else USUAL_TYPES)
        *factors, hue = amounts = [float(params[name]) for name in _NAMES]
        order = tuple([kind for kind in params["order"] if amounts[kind] != _NEUTRAL[kind]])
        if not any(flags := _place_in_sequence(order, image.channels)):
            return image
        return image.then(_jitter_colors, *factors, _to_turn(180 * hue) if image.dtype == UINT8 else hue % 1, *flags)
