"""Arrays of noise from a seed. They are computed inside the program that uses them."""

import numpy as np

from stoker._core.batch import Shape
from stoker._ir.columns import Column
from stoker._ir.primitives import Stream, Tensor
from stoker._ir.terms import evaluate_term
from stoker._lazy.arrays.array import LazyArray
from stoker._ops.random.distributions import draw_quick_normal, draw_uniform

_FLOAT = np.dtype(np.float32)


def make_stream(seed: Column, key: int = 0) -> Stream:
    """For a step that draws by itself. Each `key` gives other numbers."""
    return Stream(seed, key, 0, 0)


def _uniform_noise(seed: Column, height: Column, width: Column, low: Column, high: Column, channels: int) -> Tensor:
    return evaluate_term(draw_uniform(make_stream(seed), (height, width, channels), _FLOAT, low, high), "HWC")


def _normal_noise(seed: Column, height: Column, width: Column, mean: Column, std: Column, channels: int) -> Tensor:
    return draw_quick_normal(make_stream(seed), (height, width, channels), mean, std, "HWC")


def make_uniform_noise(seed: int, shape: Shape, low: float = 0.0, high: float = 1.0) -> LazyArray:
    """Float32, HW or HWC."""
    values, channels = (seed, *shape[:2], float(low), float(high)), shape[2] if len(shape) > 2 else 1
    return LazyArray.generate(_uniform_noise, *values, shape=shape, dtype=_FLOAT, channels=channels)


def make_normal_noise(seed: int, shape: Shape, mean: float = 0.0, std: float = 1.0) -> LazyArray:
    """Float32, HW or HWC."""
    values, channels = (seed, *shape[:2], float(mean), float(std)), shape[2] if len(shape) > 2 else 1
    return LazyArray.generate(_normal_noise, *values, shape=shape, dtype=_FLOAT, channels=channels)
