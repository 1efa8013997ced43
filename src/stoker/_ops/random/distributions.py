"""Tensors of independent random numbers. The front end passes the stream that they come from."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._ir.columns import Planned
from stoker._ir.primitives import QuickNormal, Random, RandomBeta, RandomSubset, Stream, Tensor, make
from stoker._ir.terms import Operand
from stoker._ops.tensor.elementwise import combine


def draw_unit_uniform(stream: Stream, shape: Sequence[Planned], dtype: Any) -> Tensor:
    """Draws floats from 0 up to, but not including, 1."""
    return make(Random(stream, False), dtype, shape)


def draw_standard_normal(stream: Stream, shape: Sequence[Planned], dtype: Any, layout: str = "") -> Tensor:
    return make(Random(stream, True), dtype, shape, layout)


def draw_uniform(stream: Stream, shape: Sequence[Planned], dtype: Any, low: Planned, last: Planned) -> Operand:
    """Draws floats from `low` to `last`, which rounding may reach but never passes."""
    numbers = draw_unit_uniform(stream, shape, dtype)
    return combine("minimum", combine("add", combine("multiply", numbers, last - low), low), last)


def draw_normal(
    stream: Stream, shape: Sequence[Planned], dtype: Any, mean: Planned, stddev: Planned, layout: str = ""
) -> Operand:
    return combine("add", combine("multiply", draw_standard_normal(stream, shape, dtype, layout), stddev), mean)


def draw_quick_normal(
    stream: Stream, shape: Sequence[Planned], mean: Planned, stddev: Planned, layout: str = ""
) -> Tensor:
    """Draws float32 in half the time of `draw_normal`, and fine enough for pixels."""
    return make(QuickNormal(stream, mean, stddev), np.float32, shape, layout)


def draw_bernoulli(stream: Stream, shape: Sequence[Planned], probability: Planned) -> Operand:
    """Draws bools that are true with the given probability."""
    return combine("less", draw_unit_uniform(stream, shape, np.float32), probability)


def draw_subset(stream: Stream, shape: Sequence[Planned], start: Planned, stop: Planned) -> Tensor:
    """Draws bools of which `stop - start` are true. For one stream, separate ranges give separate elements."""
    return make(RandomSubset(stream, start, stop), bool, shape)


def draw_beta(stream: Stream, shape: Sequence[Planned], alpha: Planned, beta: Planned) -> Tensor:
    """Draws float64 from a beta distribution."""
    return make(RandomBeta(stream, alpha, beta), np.float64, shape)
