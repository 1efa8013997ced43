"""Transforms that scale and shift the levels."""

import math
import random

import numpy as np

from stoker._core.batch import Shape
from stoker._frontends.albumentations.arguments import to_bool
from stoker._frontends.albumentations.base import Data, ImageOnlyTransform, Params
from stoker._frontends.albumentations.transforms.color.checks import FLOAT64, UINT8, Limit, check_type, to_shift_range
from stoker._frontends.albumentations.transforms.color.conversions import WHITES
from stoker._ir.columns import Column, where
from stoker._ir.primitives import Table, Tensor, make
from stoker._ir.tensors import tensor_of
from stoker._ir.terms import Operand, evaluate_term, term
from stoker._lazy.arrays.array import LazyArray, as_lazy
from stoker._ops.color.levels import map_linearly, shift_levels
from stoker._ops.tensor.elementwise import clamp, combine
from stoker._ops.tensor.reductions import measure_mean


def get_first_image(data: Data) -> LazyArray:
    """The image, or else the stack."""
    if "image" in data:
        return as_lazy(data["image"])
    stack = data["images"]
    return stack if isinstance(stack, LazyArray) else LazyArray(np.asarray(stack), is_stack=True)


def _limit_line(gain: float, offset: float, white: int) -> tuple[float, float]:
    """Moves and flattens a line, so that it maps black and white to levels between them."""
    if gain > 0:
        offset = min(max(offset, 0.0), float(white))
        return min(gain, (white - offset) / white), offset
    offset = min(offset, float(white))
    return max(gain, -offset / white), offset


def _adjust_brightness_contrast(image: Tensor, gain: Column, offset: Column) -> Tensor:
    return map_linearly(image, gain, offset)


def _find_line(image: Tensor, gain: Column, share: Column, is_limited: bool) -> tuple[Operand, Operand]:
    """The gain, and the offset that is a share of the image's mean."""
    offset: Operand = combine("multiply", measure_mean(image, (0, 1, 2)), share)
    if not is_limited:
        return tensor_of(gain, FLOAT64, (1, 1, 1)), offset
    white, rises = WHITES[image.dtype], gain > 0
    offset = clamp(offset, where(rises, 0.0, -math.inf), white)
    room = combine("divide", term("subtract", tensor_of(where(rises, white, 0), FLOAT64), offset), white)
    sign = where(rises, 1.0, -1.0)
    return combine("multiply", combine("minimum", combine("multiply", room, sign), gain * sign), sign), offset


def _adjust_by_mean(image: Tensor, gain: Column, share: Column, *, is_limited: bool) -> Tensor:
    return map_linearly(image, *_find_line(image, gain, share, is_limited))


def _measure_line(image: Tensor, gain: Column, share: Column, *, is_limited: bool, part: int) -> Tensor:
    return evaluate_term(_find_line(image, gain, share, is_limited)[part], image.layout)


def _is_measure_of(offset: object, image: LazyArray) -> bool:
    return isinstance(offset, LazyArray) and offset.source is image.source and offset.steps[:-1] == image.steps


def _to_number(value: float | LazyArray) -> float:
    return float(value.compute() if isinstance(value, LazyArray) else value)


class RandomBrightnessContrast(ImageOnlyTransform):
    """Computes `image * (1 + contrast) + brightness * white`, clipped to the type's levels.

    Args:
        brightness_limit: The range of the brightness, or `x` for `(-x, x)`.
        contrast_limit: Likewise, of the contrast.
        brightness_by_max: If False, the image's mean takes the place of white.
        ensure_safe_range: Limits the two, so that no level has to be clipped.
    """

    def __init__(
        self,
        brightness_limit: Limit = (-0.2, 0.2),
        contrast_limit: Limit = (-0.2, 0.2),
        brightness_by_max: bool = True,
        ensure_safe_range: bool = False,
        p: float = 0.5,
    ) -> None:
        super().__init__(p)
        self.brightness_limit = to_shift_range("brightness_limit", brightness_limit)
        self.contrast_limit = to_shift_range("contrast_limit", contrast_limit)
        self.brightness_by_max = to_bool("brightness_by_max", brightness_by_max)
        self.ensure_safe_range = to_bool("ensure_safe_range", ensure_safe_range)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        gain, share = 1.0 + rng.uniform(*self.contrast_limit), rng.uniform(*self.brightness_limit)
        image = get_first_image(data)
        check_type(self, image, WHITES)
        if not self.brightness_by_max:
            return self._measure(image, gain, share)
        white = WHITES[image.dtype]
        gain, offset = _limit_line(gain, share * white, white) if self.ensure_safe_range else (gain, share * white)
        return {"alpha": gain, "beta": offset}

    def _measure(self, image: LazyArray, gain: float, share: float) -> Params:
        """These are computed only if someone looks, or if another image needs them."""
        image = image if image.count is None else LazyArray(image.compute()[0])
        is_limited = self.ensure_safe_range
        alpha, beta = (
            image.then(_measure_line, gain, share, shape=(), dtype=FLOAT64, is_limited=is_limited, part=part)
            for part in (0, 1)
        )
        return {"alpha": alpha if is_limited else gain, "beta": beta}

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        check_type(self, image, WHITES)
        gain, offset = params["alpha"], params["beta"]
        if type(gain) is not float or type(offset) is not float:
            if _is_measure_of(offset, image):
                return image.then(_adjust_by_mean, *offset.values[-1], is_limited=self.ensure_safe_range)
            gain, offset = _to_number(gain), _to_number(offset)
        return image.then(_adjust_brightness_contrast, gain, offset)


def _shift_channels(image: Tensor, shifts: Column) -> Tensor:
    dtype = np.int16 if image.dtype == UINT8 else FLOAT64
    return shift_levels(image, make(Table(shifts), dtype, (image.shape[2],)))


class RGBShift(ImageOnlyTransform):
    """Adds a number to each of up to three channels, and clips.

    Args:
        r_shift_limit: The range of the first channel's number, or `x` for `(-x, x)`. Within -1 and 1, it is a share
            of white. Otherwise it is in 255ths of white.
        g_shift_limit: Likewise, of the second channel's.
        b_shift_limit: Of the third channel's.
    """

    def __init__(
        self,
        r_shift_limit: Limit = (-20, 20),
        g_shift_limit: Limit = (-20, 20),
        b_shift_limit: Limit = (-20, 20),
        p: float = 0.5,
    ) -> None:
        super().__init__(p)
        self.r_shift_limit = to_shift_range("r_shift_limit", r_shift_limit, -255, 255)
        self.g_shift_limit = to_shift_range("g_shift_limit", g_shift_limit, -255, 255)
        self.b_shift_limit = to_shift_range("b_shift_limit", b_shift_limit, -255, 255)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        image = get_first_image(data)
        check_type(self, image, WHITES)
        if image.channels > 3:
            raise ValueError(f"RGBShift: the image must have at most 3 channels, but has {image.channels}")
        shifts, white = [], WHITES[image.dtype]
        for low, high in (self.r_shift_limit, self.g_shift_limit, self.b_shift_limit)[: image.channels]:
            unit = 255 if max(abs(low), abs(high)) > 1 else 1
            shifts.append(rng.uniform(low / unit, high / unit) * white)
        return {"noise_map": np.array(shifts)}

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        check_type(self, image, WHITES)
        shifts, channels = np.asarray(params["noise_map"], FLOAT64).tolist(), image.channels
        shifts = shifts[:channels] if len(shifts) >= channels else shifts[:1] * channels
        if image.dtype == UINT8:
            return image.then(_shift_channels, np.array([min(max(int(s), -255), 255) for s in shifts], np.int16))
        return image.then(_shift_channels, np.array(shifts))
