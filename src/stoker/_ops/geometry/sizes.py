"""Arithmetic on the sizes of images."""

from collections.abc import Sequence

import numpy as np

from stoker._core.batch import Array
from stoker._ir.columns import Planned
from stoker._ir.primitives import Tensor

Size = tuple[Planned, Planned]  # height and width

# Beyond this, float32 cannot tell one pixel's position from the next.
MAX_SIDE = 2**24


def replace_size(source: Tensor, axis: int, size: Sequence[Planned]) -> tuple[Planned, ...]:
    """The source's shape, with `size` on `axis` and the one after it."""
    return (*source.shape[:axis], *size, *source.shape[axis + 2 :])


def scale_size(size: Size, new: Planned, old: Planned) -> Size:
    """Multiplies both sides by `new / old`, and rounds down."""
    return size[0] * new // old, size[1] * new // old


def round_to_float32(values: Array) -> Array:
    """Rounds to the nearest float32, but returns float64."""
    return values.astype(np.float32).astype(np.float64)
