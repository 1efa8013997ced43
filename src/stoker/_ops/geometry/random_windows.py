"""Turns uniform numbers into random windows, for all rows at once. The front end supplies the numbers."""

import math
from collections.abc import Sequence

import numpy as np

from stoker._core.batch import Array
from stoker._ir.scalar_forms import scalar_form

_MIDDLE = 0.5 - 1e-9


def _pick_for_row(
    numbers: list[float], height: int, width: int, scale: Sequence[float], ratio: Sequence[float]
) -> list[int]:
    low, high = math.log(ratio[0]) / 2, math.log(ratio[1]) / 2
    for at in range(2, len(numbers), 2):
        side = math.sqrt((numbers[at] * (scale[1] - scale[0]) + scale[0]) * (height * width))
        stretch = math.exp(numbers[at + 1] * (high - low) + low)
        rows, columns = round(side / stretch), round(side * stretch)
        if 0 < rows <= height and 0 < columns <= width:
            return [int(numbers[0] * (height - rows + 1)), int(numbers[1] * (width - columns + 1)), rows, columns]
    rows, columns = min(max(round(width / min(ratio)), 1), height), min(max(round(height * max(ratio)), 1), width)
    return [int(_MIDDLE * (height - rows + 1)), int(_MIDDLE * (width - columns + 1)), rows, columns]


@scalar_form(_pick_for_row, takes_vectors=True)
def pick_window_by_area(
    numbers: Array, height: Array, width: Array, scale: Sequence[float], ratio: Sequence[float]
) -> Array:
    """The top, left, height and width of the first attempt that fits the canvas.

    A row takes two numbers for the position, and then two for each attempt. `scale` is the range of the window's share
    of the area, and `ratio` that of its width over its height.
    """
    low, high = math.log(ratio[0]) / 2, math.log(ratio[1]) / 2
    side = np.sqrt((numbers[:, 2::2] * (scale[1] - scale[0]) + scale[0]) * (height * width)[:, None])
    stretch = np.exp(numbers[:, 3::2] * (high - low) + low)
    heights, widths = np.rint(side / stretch), np.rint(side * stretch)
    fits = (heights <= height[:, None]) & (widths <= width[:, None]) & np.logical_and(heights, widths)
    first = np.arange(len(numbers)), fits.argmax(1)
    heights, widths, found, place = heights[first], widths[first], fits[first], numbers[:, :2].T
    if np.count_nonzero(found) < len(found):
        # Fall back to the largest window of an allowed ratio, in the middle. It is never empty.
        heights = np.where(found, heights, np.minimum(np.maximum(np.rint(width / min(ratio)), 1), height))
        widths = np.where(found, widths, np.minimum(np.maximum(np.rint(height * max(ratio)), 1), width))
        place = np.where(found, place, _MIDDLE)
    top, left = place[0] * (height - heights + 1), place[1] * (width - widths + 1)
    return np.array([top, left, heights, widths]).astype(np.int64).T
