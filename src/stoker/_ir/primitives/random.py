"""Primitives that draw random numbers."""

from dataclasses import dataclass
from typing import NamedTuple

from stoker._ir.columns import Planned
from stoker._ir.primitives.base import Primitive, Tensor


class Stream(NamedTuple):
    """The inputs of the counter-based generator, which determine one sample's random numbers."""

    seed: Planned
    key: int
    epoch: Planned
    position: Planned


@dataclass(frozen=True, eq=False)
class Random(Primitive):
    """Float32 or float64 numbers: standard normal, or uniform in [0, 1)."""

    shareable = False

    stream: Stream
    normal: bool


@dataclass(frozen=True, eq=False)
class QuickNormal(Primitive):
    """Normal noise for pixels: from 16 random bits a number, so it is coarser than `Random`, and ends at 5.4 sigmas.

    It is float32, or int16 that holds the same numbers, rounded towards zero and clamped to 2^14 either way.
    """

    shareable = False

    stream: Stream
    mean: Planned
    stddev: Planned


@dataclass(frozen=True, eq=False)
class RandomWindow(Primitive):
    """Four int64: the top, left, height and width of a random crop, by rejection sampling."""

    shareable = False

    stream: Stream
    extent: tuple[Planned, Planned]
    area: tuple[Planned, Planned]
    aspect_ratio: tuple[Planned, Planned]
    attempts: int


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
class RandomSubset(Primitive):
    """Bools that are true at the elements from `start` to before `stop` in a random order of all, as far as it goes.

    So ranges that do not overlap give subsets that do not, for one stream and shape.
    """

    shareable = False

    stream: Stream
    start: Planned
    stop: Planned


@dataclass(frozen=True, eq=False)
class RandomIndex(Primitive):
    """Int64 indices into `probabilities`. The sample fails if they are negative or do not add up to 1."""

    shareable = False

    probabilities: Tensor
    stream: Stream
