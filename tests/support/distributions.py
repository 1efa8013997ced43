"""Draws from the random operators, and compares distributions."""

import numpy as np

import stoker
from tests.support.parity import run

COUNT = 20_000


def drawing(name, dtype=None, **arguments):
    def graph(lib, *inputs):
        return getattr(lib.fn.random, name)(*inputs, dtype=dtype and getattr(lib.types, dtype), **arguments)

    return graph


def draws(name, lib=stoker, **arguments):
    return run(drawing(name, shape=[COUNT], **arguments), lib=lib, batch_size=1)[0].samples[0]


def assert_same_distribution(ours, theirs):
    """Kolmogorov and Smirnov's test, which two samples of one distribution fail once in a million times."""
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    points = np.concatenate([ours, theirs])
    first, second = (np.searchsorted(np.sort(values), points, "right") for values in (ours, theirs))
    assert np.abs(first - second).max() / len(ours) < 2.7 * np.sqrt(2 / len(ours))
