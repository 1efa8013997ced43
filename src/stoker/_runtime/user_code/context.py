"""The random generator of the sample that user code is working on."""

import threading
from typing import NamedTuple

import numpy as np


class SampleKey(NamedTuple):
    """All that a sample's random numbers depend on."""

    seed: int
    key: int
    epoch: int
    position: int


class _Current(threading.local):
    identity: SampleKey | None = None
    generator: "np.random.Generator | None" = None


current = _Current()


def sample_rng() -> "np.random.Generator":
    """The random generator of the sample that a Python function or an external source is working on.

    Its numbers depend on the pipeline's seed, the operator, the epoch and the sample's position, and not on threads
    or processes. A function that takes a whole batch gets one generator for that batch.
    """
    if current.generator is None:
        if current.identity is None:
            raise RuntimeError("sample_rng() works only inside a function that a pipeline is calling, on its thread")
        # Each field gets the same width, so that no two identities give the same seed.
        current.generator = np.random.default_rng(np.array(current.identity, np.uint64).view(np.uint32))
    return current.generator
