"""Where a call's random numbers come from."""

import operator
import random
import sys
import weakref
from typing import Any, Self

import numpy as np

from stoker._core.callers import warn_user
from stoker._core.stored import stored_as
from stoker._runtime.user_code.context import GLOBAL_RANDOM, Place, SampleKey, current

_WORD = 2**64 - 1
_SUSPICIOUS_REPEATS = 64

# In one of torch's workers: what is drawn from in place of each generator, which all workers have a copy of.
_worker_streams: weakref.WeakKeyDictionary[random.Random, random.Random | None] = weakref.WeakKeyDictionary()


def _mix(seed: int, *words: int) -> random.Random:
    for word in words:
        seed = seed << 64 | word & _WORD
    return random.Random(seed)


def _find_worker() -> Any:
    """What torch's `get_worker_info` gives."""
    module = sys.modules.get("torch.utils.data._utils.worker")
    return getattr(module, "_worker_info", None)


def _find_rank() -> int:
    distributed = sys.modules.get("torch.distributed")
    return distributed.get_rank() if distributed and distributed.is_available() and distributed.is_initialized() else 0


class _SeedWatch:
    """Warns if sample after sample starts from one seed, which is seldom meant."""

    def __init__(self) -> None:
        self._seed: int | None = None
        self._samples: set[tuple[SampleKey, int]] = set()

    def note(self, seed: int, place: Place) -> None:
        if seed != self._seed:
            self._seed, self._samples = seed, set()
        if len(self._samples) < _SUSPICIOUS_REPEATS:
            self._samples.add((place.key, place.item))
            if len(self._samples) == _SUSPICIOUS_REPEATS:
                warn_user(
                    f"{_SUSPICIOUS_REPEATS} samples in a row have seeded a pipeline with {seed}, so they all get the "
                    "same draws. If that is not meant, make the Compose outside __getitem__, or give it no seed"
                )


_seed_watch = _SeedWatch()


def pin(generator: random.Random, seed: int | None) -> None:
    """For a generator that the user has just seeded. It counts as it is for the rest of the sample, or the worker."""
    if (place := current.place) is not None:
        place.streams[generator] = generator
        if seed is not None:
            _seed_watch.note(seed, place)
    elif _find_worker() is not None:
        _worker_streams[generator] = None


def is_replaced(generator: random.Random) -> bool:
    """Whether a pipeline that has this generator would now draw from another. See `RandomSource`."""
    if generator is GLOBAL_RANDOM:
        return False
    if (place := current.place) is not None:
        return place.streams.get(generator) is not generator
    return _find_worker() is not None and _worker_streams.get(generator, generator) is not None


@stored_as("albumentations/random-source")
class RandomSource:
    """One pipeline's generator.

    Without arguments it is Python's global one, which loaders seed. Otherwise it is one stream, except where copies of
    it would repeat each other: a sample of stoker's loader starts a stream from the seed and its place, and each of
    torch's workers starts one from the worker's seed. Pipelines with one seed draw alike everywhere. A seed
    that is given inside a sample or a worker is pinned instead.

    Args:
        generator: The stream, if it exists already.
    """

    def __init__(self, seed: int | None = None, generator: random.Random | None = None) -> None:
        if seed is not None and not (hasattr(seed, "__index__") and operator.index(seed) >= 0):
            raise ValueError(f"seed must be None or an integer that is not negative, not {seed!r}")
        self.seed = seed
        self._key = None if seed is None else operator.index(seed)
        if generator is None and seed is not None:
            generator = random.Random(self._key)
        self._own = None if generator is GLOBAL_RANDOM else generator
        self._numpy: np.random.Generator | None = None

    def restart(self, seed: int | None) -> Self:
        """For the user's own act of seeding, which is pinned."""
        RandomSource.__init__(self, seed)
        return self._pin()

    def adopt(self, generator: random.Random, numpy: "np.random.Generator | None" = None) -> Self:
        """Like `restart`, with the user's generators."""
        RandomSource.__init__(self, None, generator)
        self._numpy = numpy
        if self._own is not None and not isinstance(generator, random.SystemRandom):
            self._key = hash(generator.getstate()[1]) & _WORD
        return self._pin()

    def _pin(self) -> Self:
        if self._own is not None:
            pin(self._own, self.seed)
        return self

    def begin_call(self) -> random.Random:
        """The generator to draw from now."""
        own, place = self._own, current.place
        if place is None:
            if own is None:
                return GLOBAL_RANDOM
            return own if (worker := _find_worker()) is None else _get_worker_stream(own, worker.seed)
        if own is None:
            # By way of the global generator, so that seeding it twice still gives the same draws twice.
            return _mix(place.python.getrandbits(64), place.rank) if place.rank else place.python
        return place.streams.get(own) or self._start_stream(own, place)

    def _start_stream(self, own: random.Random, place: Place) -> random.Random:
        # Generators without a known seed share a stream, since equal streams would make them draw alike.
        owner, key = (None, 0) if self._key is None else (own, self._key + 1)
        if owner not in place.streams:
            place.streams[owner] = _mix(key, *place.key, place.rank, place.item)
        return place.streams[owner]

    def get_numpy(self) -> "np.random.Generator":
        """For the user's subclasses. Unless it is their own, it is made anew from Python's, which seeds both."""
        generator = self.begin_call()
        if self._numpy is not None and (self._own is None or generator is self._own):
            return self._numpy
        return np.random.default_rng(generator.getrandbits(128))


def _get_worker_stream(own: random.Random, worker_seed: int) -> random.Random:
    try:
        return _worker_streams[own] or own
    except KeyError:
        stream = _worker_streams[own] = _mix(own.getrandbits(64), worker_seed, _find_rank())
        return stream


def draw_int(rng: random.Random, low: int, high: int) -> int:
    """From `low` to `high`, both included. `randint` takes five times as long."""
    return low + int(rng.random() * (high - low + 1))


def draw_seed(rng: random.Random) -> int:
    """For a step that makes many random numbers."""
    return rng.getrandbits(53)


def seed_peer_part(part: Any, rng: random.Random) -> None:
    """Gives a transform or container of Albumentations itself new generators, drawn from `rng`."""
    seed = draw_seed(rng)
    part.set_random_state(np.random.default_rng(seed), random.Random(seed))
