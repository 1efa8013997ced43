"""The place of the sample that user code is working on, and the random generators that follow from it."""

import random
import threading
from collections.abc import Hashable
from typing import NamedTuple, cast

import numpy as np

GLOBAL_RANDOM = cast(random.Random, random)


class SampleKey(NamedTuple):
    """All that a sample's random numbers depend on."""

    seed: int
    key: int
    epoch: int
    position: int


class Place:
    """One sample's turn, or a stream's pass.

    Args:
        rank: The process's, if the key is the same on all ranks.
        python: Stands for Python's global generator, where that cannot be seeded because threads share it.

    Attributes:
        item: The number of a stream's present item.
        streams: The generators that have been started for this sample, by their owners.
    """

    __slots__ = ("item", "key", "numpy", "python", "rank", "streams")

    def __init__(self, key: SampleKey, rank: int = 0, python: random.Random = GLOBAL_RANDOM) -> None:
        self.key, self.rank, self.python, self.item = key, rank, python, 0
        self.numpy: np.random.Generator | None = None
        self.streams: dict[Hashable, random.Random] = {}

    def advance(self) -> None:
        """To a stream's next item."""
        self.item, self.streams = self.item + 1, {}


class _Current(threading.local):
    place: Place | None = None


current = _Current()


def sample_rng() -> "np.random.Generator":
    """The random generator of the sample that a Python function or an external source is working on.

    Its numbers depend on the pipeline's seed, the operator, the epoch and the sample's position, and not on threads
    or processes. A function that takes a whole batch gets one generator for that batch.
    """
    if (place := current.place) is None:
        raise RuntimeError("sample_rng() works only inside a function that a pipeline is calling, on its thread")
    if place.numpy is None:
        # Each field gets the same width, so that no two keys give the same seed.
        place.numpy = np.random.default_rng(np.array(place.key, np.uint64).view(np.uint32))
    return place.numpy
