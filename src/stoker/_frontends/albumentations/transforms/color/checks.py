"""Checks of the colour transforms' arguments and images."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from stoker._core.enums import DType
from stoker._frontends.albumentations.arguments import is_sequence, to_range
from stoker._lazy.arrays.array import LazyArray

UINT8, FLOAT32, FLOAT64 = np.dtype(np.uint8), np.dtype(np.float32), np.dtype(np.float64)
USUAL_TYPES = (UINT8, FLOAT32)

Limit = tuple[float, float] | float


def to_shift_range(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> tuple[float, float]:
    """A pair in either order, or `x` for the range from `-x` to `x`."""
    ends = to_range(name, value, low, high, lone="symmetric", ordered=False)
    return min(ends), max(ends)


def to_range_from_one(name: str, value: Any) -> tuple[float, float]:
    """A pair in either order, or `x` for the range from 1 to `x`."""
    return to_shift_range(name, value if is_sequence(value) else (1, value), 1)


def check_type(transform: object, image: LazyArray, allowed: Collection[DType] = USUAL_TYPES) -> None:
    if image.dtype not in allowed:
        *others, last = map(str, allowed)
        raise TypeError(
            f"{type(transform).__name__}: the image must be {', '.join(others)} or {last}, not {image.dtype}"
        )


def check_grey_or_rgb(
    transform: object, image: LazyArray, error: type[Exception] = TypeError, types: Collection[DType] = USUAL_TYPES
) -> None:
    if image.channels not in (1, 3):
        raise error(f"{type(transform).__name__}: the image must have 1 or 3 channels, but has {image.channels}")
    check_type(transform, image, types)
