"""Conversions between element types: the transforms, and a wrapper for steps that work only on bytes."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from stoker._frontends.albumentations.arguments import to_choice, to_float
from stoker._frontends.albumentations.base import ImageOnlyTransform, Params
from stoker._frontends.albumentations.transforms.color.checks import FLOAT32, FLOAT64, UINT8, check_type
from stoker._ir.primitives import Tensor
from stoker._lazy.arrays.array import LazyArray
from stoker._ops.color.levels import quantize, rescale, white_of

Step = Callable[..., Tensor]

# The types that have a level for white.
WHITES = {dtype: white_of(dtype) for dtype in map(np.dtype, ("u1", "u2", "u4", "f2", "f4", "f8"))}


def through_bytes(step: Step) -> Step:
    """Lets a step for uint8 take float32, which is rounded to 256 levels and scaled back afterwards."""

    @functools.wraps(step)
    def run(image: Tensor, *arguments: Any, **options: Any) -> Tensor:
        if image.dtype == UINT8:
            return step(image, *arguments, **options)
        return rescale(step(quantize(image, 255, UINT8), *arguments, **options), 1 / 255)

    return run


class ToFloat(ImageOnlyTransform):
    """Divides an image by its level of white, and gives float32. One of float32 or float64 is not divided.

    Args:
        max_value: The level of white. By default, the largest value of the image's type.
    """

    def __init__(self, max_value: float | None = None, p: float = 1.0) -> None:
        super().__init__(p)
        self.max_value = None if max_value is None else to_float("max_value", max_value)

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        white = self.max_value
        if self._legacy is None and image.dtype in (FLOAT32, FLOAT64):  # 1.3.1 divides these too
            if image.dtype == FLOAT32:
                return image
            white = 1
        if white is None:
            if image.dtype not in WHITES:
                raise RuntimeError(f"ToFloat: max_value must be given for an image of {image.dtype}")
            white = WHITES[image.dtype]
        return image.then(rescale, 1 / white if white else math.inf, dtype=FLOAT32)


def _from_float(image: Tensor, white: Any, *, target: str) -> Tensor:
    return quantize(image, white, np.dtype(target))


class FromFloat(ImageOnlyTransform):
    """Multiplies an image by a level of white, and rounds it to an integer type. What does not fit is clipped.

    Args:
        dtype: "uint8", "uint16" or "uint32".
        max_value: The level of white. By default, the largest value of `dtype`.
    """

    def __init__(self, dtype: str = "uint8", max_value: float | None = None, p: float = 1.0) -> None:
        super().__init__(p)
        self.dtype = to_choice("dtype", dtype, ("uint8", "uint16", "uint32"))
        self.max_value = WHITES[np.dtype(self.dtype)] if max_value is None else to_float("max_value", max_value)

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        check_type(self, image, WHITES)
        dtype = np.dtype(self.dtype)
        white = WHITES[dtype] if self.max_value is None else self.max_value
        return image.then(_from_float, float(white), dtype=dtype, target=self.dtype)
