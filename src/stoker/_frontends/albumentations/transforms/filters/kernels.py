"""What the linear filters share."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from stoker._frontends.albumentations.transforms.color.checks import FLOAT32, FLOAT64, UINT8
from stoker._ir.columns import Column
from stoker._ir.primitives import Tensor
from stoker._lazy.arrays.array import LazyArray
from stoker._ops.color.levels import floor_to_levels
from stoker._ops.filters.linear import correlate_mirrored

FILTERED_TYPES = (UINT8, np.dtype(np.uint16), FLOAT32, FLOAT64)


def compute_gaussian(sigma: float, radius: int) -> list[float]:
    """The weights from `-radius` to `radius`. A sigma of 0 blurs nothing."""
    factor = -0.5 / max(sigma * sigma, 1e-9)
    side = [math.exp(factor * distance * distance) for distance in range(1, radius + 1)]
    middle = 1 / (1 + 2 * sum(side))
    side = [weight * middle for weight in side]
    return [*side[::-1], middle, *side]


def clip_floats(image: Tensor) -> Tensor:
    return floor_to_levels(image, image) if image.dtype.kind == "f" else image


def slide_matrix(image: Tensor, weights: Column, height: Column, width: Column, top: Column, left: Column) -> Tensor:
    return correlate_mirrored(image, weights, (height, width), (top, left))


def note_matrix(image: LazyArray, step: Callable[..., Tensor], matrix: Any) -> LazyArray:
    """`step` takes the arguments of `slide_matrix`."""
    weights = np.asarray(matrix, FLOAT32)
    if weights.ndim != 2 or not weights.size:
        raise ValueError(f"a filter's kernel must be a matrix, but has the shape {weights.shape}")
    height, width = weights.shape
    return image.then(step, weights.ravel(), height, width, height // 2, width // 2)
