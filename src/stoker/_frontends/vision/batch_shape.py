"""The shapes of aspect-ratio buckets, and the one that has been chosen for the batch that is being made."""

import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from stoker._core.batch import Array

ImageShape = tuple[int, int]  # a height and a width

_current: ContextVar[ImageShape | None] = ContextVar("batch_shape", default=None)


@contextmanager
def use_batch_shape(shape: ImageShape | None) -> Iterator[None]:
    token = _current.set(shape)
    try:
        yield
    finally:
        _current.reset(token)


def get_batch_shape() -> ImageShape | None:
    """The height and the width that a `BucketSampler` has chosen for the batch that is being made.

    Call it in a data set's `__getitem__`, a transform or a `collate_fn`, on the thread on which `stoker.DataLoader`
    has called that. Anywhere else, and with any other sampler, it gives None.
    """
    return _current.get()


def make_bucket_shapes(resolution: int, *, step: int = 64, max_ratio: float = 4.0) -> list[ImageShape]:
    """Heights and widths with about the pixels of a square, from the widest to the tallest.

    Each shorter side gets the longest other side that keeps the area within `resolution` squared. The largest square
    is always among them, and so is each shape's transpose.

    Args:
        resolution: The side of that square, such as 512 or 1024.
        step: Every side is a multiple of it.
        max_ratio: The longer side is at most so many times the shorter.
    """
    for name, value in (("resolution", resolution), ("step", step)):
        if not hasattr(value, "__index__"):
            raise TypeError(f"make_bucket_shapes: {name} must be an integer, not {value!r}")
    if not 0 < step <= resolution < 2**16:
        raise ValueError(
            "make_bucket_shapes: resolution is a side's length, which must be below 65536, and step must be from 1 to "
            f"that, but they are {resolution} and {step}"
        )
    if not max_ratio >= 1:
        raise ValueError(f"make_bucket_shapes: max_ratio must be at least 1, not {max_ratio!r}")
    area, step = int(resolution) ** 2, int(step)
    sides = range(step, math.isqrt(area) + 1, step)
    wide = {(side, area // side // step * step) for side in sides} | {(sides[-1], sides[-1])}
    wide = {(height, width) for height, width in wide if width <= height * max_ratio}
    return sorted(wide | {(width, height) for height, width in wide}, key=lambda shape: shape[0] / shape[1])


def parse_shapes(shapes: Iterable[Sequence[int]]) -> list[ImageShape]:
    """The distinct ones. Raises unless they are pairs of positive integers."""
    try:
        parsed = [(operator.index(height), operator.index(width)) for height, width in shapes]
    except (TypeError, ValueError):
        raise TypeError(f"shapes must be a list of (height, width) pairs of integers, not {shapes!r}") from None
    if not parsed or not all(0 < side < 2**31 for shape in parsed for side in shape):
        raise ValueError(f"shapes must hold at least one shape, and all sides must be positive, but it is {parsed}")
    return list(dict.fromkeys(parsed))


def find_nearest_shapes(heights: Array, widths: Array, shapes: Sequence[ImageShape]) -> Array:
    """For each image, the index of the shape that cuts the least off it.

    Of shapes with one aspect ratio, it takes the largest for which the image is not enlarged, or else the smallest.
    """
    order = np.array(sorted(range(len(shapes)), key=shapes.__getitem__))
    ratios, smallest, groups = np.unique(np.divide(*np.array(shapes)[order].T), return_index=True, return_inverse=True)
    # Unlike a logarithm, these operations round alike on all machines, so ranks agree.
    chosen = (ratios[:-1] * ratios[1:]).searchsorted(np.square(heights / widths), "right")
    nearest: Array = order[smallest[chosen]]
    for larger in np.setdiff1d(np.arange(len(shapes)), smallest):
        height, width = shapes[order[larger]]
        nearest[(chosen == groups[larger]) & (heights >= height) & (widths >= width)] = order[larger]
    return nearest
