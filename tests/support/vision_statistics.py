"""Compares what cannot be compared pixel by pixel: random results, and signatures."""

import contextlib
import inspect

import numpy as np
import torch

from tests.support.vision import numbers


def assert_alike(got, expected):
    """Kolmogorov and Smirnov's test for each element, allowing a level for rounding."""
    limit = 2.3 * np.sqrt(1 / len(got) + 1 / len(expected))
    below = [(numbers(side).reshape(len(side), -1, 1) <= np.arange(257)).mean(axis=0) for side in (got, expected)]
    assert max((a[:, :-1] - b[:, 1:]).max() for a, b in (below, below[::-1])) < limit


def parameters(function):
    return [(name, given.default) for name, given in inspect.signature(function).parameters.items()]


@contextlib.contextmanager
def one_thread():
    """torch's threads spend far longer waiting for each other than tiny images take."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
