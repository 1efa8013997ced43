"""Where a call's random numbers come from."""

import random
from typing import cast


class RandomSource:
    """One pipeline's generator. Without a seed it is Python's global one, which loaders seed."""

    def __init__(self, seed: int | None = None) -> None:
        self._own = None if seed is None else random.Random(seed)

    def begin_call(self) -> random.Random:
        return cast(random.Random, random) if self._own is None else self._own


def draw_int(rng: random.Random, low: int, high: int) -> int:
    """From `low` to `high`, both included. `randint` takes five times as long."""
    return low + int(rng.random() * (high - low + 1))


def draw_seed(rng: random.Random) -> int:
    """For a step that makes many random numbers."""
    return rng.getrandbits(53)
