"""Primitives that draw from other distributions than the uniform and the normal one."""

from dataclasses import dataclass

from stoker._ir.columns import Planned
from stoker._ir.primitives import Primitive, Stream, Tensor


@dataclass(frozen=True, eq=False)
class RandomPoisson(Primitive):
    """A float32 count for each rate, from the Poisson distribution. A rate that is not positive gives 0."""

    shareable = False

    rates: Tensor
    stream: Stream


@dataclass(frozen=True, eq=False)
class RandomBeta(Primitive):
    """Float64 numbers from the beta distribution."""

    shareable = False

    stream: Stream
    alpha: Planned
    beta: Planned


@dataclass(frozen=True, eq=False)
class RandomIndex(Primitive):
    """Int64 indices into `probabilities`. The sample fails if they are negative or do not add up to 1."""

    shareable = False

    probabilities: Tensor
    stream: Stream
