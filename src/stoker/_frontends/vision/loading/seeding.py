"""Seeds the generators that user code draws from: torch's, Python's, NumPy's, and that of `sample_rng`."""

import pickle
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch

from stoker._native import derive_key
from stoker._runtime.user_code.context import Place, SampleKey, current

SAMPLE, COLLATION, STREAM = range(3)  # what a seed is for

_INT64_MAX = 2**63 - 1
# NumPy and torch have one algorithm, and read 32 bits of a seed. With the same bits they would give the same numbers.
_SPREAD = 0x9E3779B97F4A7C15


def draw_seed(generator: torch.Generator | None) -> int:
    """As torch's loader draws the seed of its first worker."""
    return int(torch.empty((), dtype=torch.int64, device="cpu").random_(generator=generator))


def copy_generator(generator: torch.Generator | None) -> torch.Generator:
    return (generator or torch.default_generator).clone_state()


def seed_generators(seed: int, place: Place) -> None:
    torch.default_generator.manual_seed(seed & _INT64_MAX)
    random.seed(seed)
    np.random.seed(seed * _SPREAD >> 32 & 0xFFFFFFFF)
    current.place = place


def _derive_seed(purpose: int, epoch: int, position: int) -> int:
    return derive_key(2 * epoch + purpose, position)


def seed_call(purpose: int, epoch: int, position: int, rank: int = 0) -> None:
    """For a sample, or for the collation of the batch that starts there. `rank` is as in a `Place`."""
    seed_generators(_derive_seed(purpose, epoch, position), Place(SampleKey(0, purpose, epoch, position), rank))


def announce_call(purpose: int, epoch: int, position: int, rank: int) -> None:
    """Like `seed_call`, but the global generators run on."""
    current.place = Place(SampleKey(0, purpose, epoch, position), rank)


def make_row_place(epoch: int, position: int, rank: int) -> Place:
    """In it, a compiled pipeline draws what it would after `seed_call`, and no global generator is touched."""
    return Place(SampleKey(0, SAMPLE, epoch, position), rank, random.Random(_derive_seed(SAMPLE, epoch, position)))


def seed_stream(seed: int, rank: int) -> None:
    seed_generators(seed, Place(SampleKey(seed, STREAM, 0, 0), rank))


class GeneratorStates(NamedTuple):
    of_torch: torch.Tensor
    of_python: Any
    of_numpy: Any
    of_sample: Place | None

    @classmethod
    def capture(cls) -> "GeneratorStates":
        states = torch.default_generator.get_state(), random.getstate(), np.random.get_state(legacy=False)
        return cls(*states, current.place)

    def restore(self) -> None:
        torch.default_generator.set_state(self.of_torch)
        random.setstate(self.of_python)
        np.random.set_state(self.of_numpy)
        current.place = self.of_sample

    def list_changed(self) -> list[str]:
        """The fields whose global generators have been seeded or used since."""
        now = self.capture()
        same = {
            "of_torch": torch.equal(self.of_torch, now.of_torch),
            "of_python": self.of_python == now.of_python,
            "of_numpy": pickle.dumps(self.of_numpy) == pickle.dumps(now.of_numpy),
        }
        return [name for name in same if not same[name]]


@contextmanager
def preserve_generators() -> Iterator[None]:
    states = GeneratorStates.capture()
    try:
        yield
    finally:
        states.restore()
