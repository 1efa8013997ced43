"""Transforms that map each level to another along a curve."""

import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.arguments import is_sequence, to_int, to_int_range, to_range
from stoker._frontends.albumentations.base import Data, ImageOnlyTransform, Params
from stoker._frontends.albumentations.randomness import draw_int
from stoker._frontends.albumentations.transforms.color.checks import (
    FLOAT32,
    FLOAT64,
    UINT8,
    check_type,
    to_range_from_one,
)
from stoker._frontends.albumentations.transforms.color.conversions import WHITES, through_bytes
from stoker._ir.columns import Column
from stoker._ir.primitives import LEVELS, Table, Tensor, make
from stoker._ir.terms import evaluate_term, saturate_cast, term
from stoker._lazy.arrays.array import LazyArray
from stoker._lazy.arrays.steps import direct_form
from stoker._ops.color.levels import apply_table, floor_to_levels, invert, solarize
from stoker._ops.tensor.elementwise import combine, promote_to_float

_SHARES = np.arange(LEVELS) * (1 / 255)

Bits = tuple[int, int]


def _look_up(image: Tensor, table: Column) -> Tensor:
    return apply_table(image, make(Table(table), UINT8, (LEVELS,)))


def _raise_to_power(image: Tensor, exponent: Column) -> Tensor:
    dtype = image.dtype if image.dtype.kind == "f" else FLOAT64
    levels = saturate_cast(image, promote_to_float(dtype))
    powers = combine("quick_power" if levels.dtype == FLOAT32 else "power", levels, exponent)
    return evaluate_term(saturate_cast(powers, dtype))


class RandomGamma(ImageOnlyTransform):
    """Raises the levels, as shares of white, to a power. Integers other than uint8 are not scaled, and give float64.

    Args:
        gamma_limit: The range of the exponent times 100, or `x` for `(1, x)`.
    """

    def __init__(self, gamma_limit: tuple[float, float] | float = (80, 120), p: float = 0.5) -> None:
        super().__init__(p)
        self.gamma_limit = to_range_from_one("gamma_limit", gamma_limit)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        return {"gamma": rng.uniform(*self.gamma_limit) / 100}

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        gamma = float(params["gamma"])
        if image.dtype == UINT8:
            return image.then(_look_up, (_SHARES**gamma * 255).astype(UINT8))
        return image.then(_raise_to_power, gamma, dtype=image.dtype if image.dtype.kind == "f" else FLOAT64)


def _invert_array(image: Array) -> Array:
    if image.dtype is UINT8 and image.flags.c_contiguous:
        return ~image
    inverted: Array = np.subtract(WHITES[image.dtype], image, order="C")
    return inverted


@direct_form(_invert_array)
def _invert(image: Tensor) -> Tensor:
    return invert(image)


class InvertImg(ImageOnlyTransform):
    """Subtracts each level from white."""

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        check_type(self, image, WHITES)
        return image.then(_invert)


def _solarize(image: Tensor, threshold: Column) -> Tensor:
    result = solarize(image, threshold)
    return floor_to_levels(result, image) if image.dtype in (FLOAT32, FLOAT64) else result


class Solarize(ImageOnlyTransform):
    """Inverts the levels from a threshold upwards.

    Args:
        threshold_range: The range of the threshold, as a share of white.
    """

    def __init__(self, threshold_range: tuple[float, float] = (0.5, 0.5), p: float = 0.5) -> None:
        super().__init__(p)
        self.threshold_range = to_range("threshold_range", threshold_range, 0, 1)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        return {"threshold": rng.uniform(*self.threshold_range)}

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        check_type(self, image, WHITES)
        level = params["threshold"] * WHITES[image.dtype]
        return image.then(_solarize, float(level if image.dtype.kind == "f" else math.ceil(level)))


def _to_bit_range(value: Any) -> Bits:
    if not is_sequence(value):
        return (to_int("num_bits", value, 1, 7),) * 2
    ends = to_int_range("num_bits", value, 0, 8, ordered=False)
    return min(ends), max(ends)


@through_bytes
def _posterize(image: Tensor, masks: Column, *, count: int) -> Tensor:
    return evaluate_term(term("bit_and", image, make(Table(masks), UINT8, (count,))))


class Posterize(ImageOnlyTransform):
    """Keeps only the highest bits of each byte. float32 is rounded to bytes for that.

    Args:
        num_bits: How many, from 1 to 7, or a range of that. Or a list with such an entry for each of three or more
            channels.
    """

    def __init__(self, num_bits: int | Bits | Sequence[Bits] = 4, p: float = 0.5) -> None:
        super().__init__(p)
        self.num_bits: Bits | list[Bits]
        if isinstance(num_bits, list | tuple) and len(num_bits) > 2:
            self.num_bits = [_to_bit_range(bits) for bits in num_bits]
        else:
            self.num_bits = _to_bit_range(num_bits)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        if isinstance(self.num_bits, list):
            return {"num_bits": [draw_int(rng, *bits) for bits in self.num_bits]}
        return {"num_bits": draw_int(rng, *self.num_bits)}

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        check_type(self, image)
        bits = params["num_bits"] if isinstance(params["num_bits"], list | tuple) else [params["num_bits"]]
        if len(bits) not in (1, image.channels):
            raise ValueError(f"Posterize: num_bits has {len(bits)} entries, but the image {image.channels} channels")
        return image.then(_posterize, np.array([0xFF00 >> int(kept) & 0xFF for kept in bits], UINT8), count=len(bits))
