"""Compares arrays of which a few values may differ by more than the rest. Those few are always checked too."""

import itertools

import numpy as np

# The share of values that must be within the usual tolerance, where a peer's rounding keeps it from being all.
NEARLY_ALL = 0.999


def assert_within(got, expected, allowed, *, share=1.0, maximum=None):
    """`share` of the values differ by at most `allowed`, and none by more than `maximum`."""
    if (share < 1) != (maximum is not None):
        raise TypeError("`share` and `maximum` must be given together")
    assert np.shape(got) == np.shape(expected)
    errors = np.abs(np.asarray(got, np.float64) - expected)
    assert (errors <= (allowed if maximum is None else maximum)).all(), f"off by up to {errors.max()}"
    _assert_share(errors <= allowed, share)


def assert_equal_but_for_ties(results, expected, sources, fill, allowed=0):
    """For lists of HWC images that were warped with the nearest pixel.

    A position on the line between two pixels goes to either, by the last bit of a float32. So nearly all values must be
    equal, and two pixels that differ must be neighbours in the source, around which lies the colour `fill`.
    """
    equal = []
    for got, wanted, source in zip(results, expected, sources, strict=True):
        assert got.shape == wanted.shape
        equal.append(np.abs(got.astype(np.float64) - wanted) <= allowed)
        for y, x in np.argwhere(~equal[-1].all(axis=2)):
            pair = got[y, x], wanted[y, x]
            assert _are_neighbours(*pair, source, fill, allowed), f"{pair} at {y}, {x} are not neighbours"
    _assert_share(np.concatenate([flags.ravel() for flags in equal]), NEARLY_ALL)


def _assert_share(close, share):
    assert not close.size or close.mean() >= share, f"only {close.mean():.4%} of the values are close"


def _are_neighbours(first, second, source, fill, allowed):
    height, width, channels = source.shape
    framed = np.tile(np.resize(np.float64(fill), channels), (height + 2, width + 2, 1))
    framed[1:-1, 1:-1] = source
    places = (np.argwhere((np.abs(framed - pixel) <= allowed).all(axis=2)) for pixel in (first, second))
    return any(np.abs(a - b).max() == 1 for a, b in itertools.product(*places))
