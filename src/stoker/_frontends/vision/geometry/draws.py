"""Random windows and corners, from uniform numbers. Each function is for `planned.drawn`, and so for all rows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._frontends.vision.tracing.draws import plan_draw
from stoker._ir.columns import Column, Computed, Planned, as_rows, entry

_ATTEMPTS = 10
# After so many rounds of trials without a window, none is likely to exist.
_MOST_ROUNDS = 200


class InnerStart(Column):
    """The top of a window that was drawn inside its canvas. A crop there needs no border, and so is only a view."""


def numbers_of(vector: Computed, count: int) -> list[Planned]:
    return [entry(vector, at) for at in range(count)] if isinstance(vector, Column) else as_rows(vector)[0].tolist()


def inside(top: Planned) -> Planned:
    return InnerStart(top.function, *top.arguments) if isinstance(top, Column) else top


def _window_of_area(
    numbers: Array, height: Array, width: Array, scale: Sequence[float], ratio: Sequence[float]
) -> Array:
    low, high = math.log(ratio[0]) / 2, math.log(ratio[1]) / 2
    side = np.sqrt((numbers[:, 2::2] * (scale[1] - scale[0]) + scale[0]) * (height * width)[:, None])
    stretch = np.exp(numbers[:, 3::2] * (high - low) + low)
    heights, widths = np.rint(side / stretch), np.rint(side * stretch)
    fits = (heights <= height[:, None]) & (widths <= width[:, None]) & np.logical_and(heights, widths)
    first = np.arange(len(numbers)), fits.argmax(1)
    heights, widths, found, place = heights[first], widths[first], fits[first], numbers[:, :2].T
    if np.count_nonzero(found) < len(found):
        # The largest window of an allowed ratio, in the middle. It is never empty.
        heights = np.where(found, heights, np.minimum(np.maximum(np.rint(width / min(ratio)), 1), height))
        widths = np.where(found, widths, np.minimum(np.maximum(np.rint(height * max(ratio)), 1), width))
        place = np.where(found, place, 0.5 - 1e-9)
    top, left = place[0] * (height - heights + 1), place[1] * (width - widths + 1)
    return np.array([top, left, heights, widths]).astype(np.int64).T


def window_of_area(height: Planned, width: Planned, scale: Sequence[float], ratio: Sequence[float]) -> list[Planned]:
    """Top, left, height and width: the first of ten attempts that fits the canvas."""
    if min(scale) < 0 or min(ratio) <= 0:
        raise ValueError(f"scale and ratio must be positive, not {scale} and {ratio}")
    window = plan_draw(_window_of_area, 2 + 2 * _ATTEMPTS, height, width, scale=tuple(scale), ratio=tuple(ratio))
    top, *rest = numbers_of(window, 4)
    return [inside(top), *rest]


def canvas_corners(height: Array, width: Array) -> Array:
    """The corner pixels as (x, y), clockwise from the top left."""
    last = np.stack(np.broadcast_arrays(width, height), 1)[:, None] - 1
    return np.asarray(last * np.array([[0, 0], [1, 0], [1, 1], [0, 1]]))


def pulled_corners(numbers: Array, height: Array, width: Array, distortion: float) -> Array:
    """From eight numbers: each corner moves inwards, by up to `distortion` of half of each side."""
    corners = canvas_corners(height, width)
    choices = (distortion * ((corners[:, 2:3] + 1) // 2)).astype(np.int64) + 1
    inwards = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
    return np.asarray(corners + inwards * (numbers.reshape(-1, 4, 2) * choices).astype(np.int64))


def centers_inside(windows: Array, boxes: Array) -> Array:
    """For each of some windows and each box. Both are XYXY."""
    centers = (boxes[:, :2] + boxes[:, 2:]) / 2
    return np.asarray(((windows[:, None, :2] < centers) & (centers < windows[:, None, 2:])).all(2))


def _overlaps(windows: Array, boxes: Array) -> Array:
    shared = np.minimum(windows[:, None, 2:], boxes[:, 2:]) - np.maximum(windows[:, None, :2], boxes[:, :2])
    common = np.maximum(shared, 0).prod(2)
    window_areas, box_areas = ((each[:, 2:] - each[:, :2]).prod(1) for each in (windows, boxes))
    with np.errstate(all="ignore"):
        return np.asarray(common / (window_areas[:, None] + box_areas - common))


def window_with_overlap(number: float, boxes: Array, height: int, width: int, **settings: Any) -> Array:
    """For one sample: an XYXY window that overlaps a box enough, or zeros for none.

    The trials have no fixed number, so `number` seeds a generator for them.
    """
    generator, canvas = np.random.default_rng(int(number * 2**53)), np.array([width, height])
    (smallest, largest), (narrowest, widest), options = settings["scale"], settings["ratio"], settings["options"]
    for _ in range(_MOST_ROUNDS if len(boxes) else 0):
        if (least := options[int(generator.random() * len(options))]) >= 1:
            break
        shares, places = generator.random((2, settings["trials"], 2))
        sizes = np.floor(canvas * (smallest + (largest - smallest) * shares))
        starts = np.floor((canvas - sizes) * places)
        windows = np.concatenate([starts, starts + sizes], 1)
        shaped = (narrowest * sizes[:, 1] <= sizes[:, 0]) & (sizes[:, 0] <= widest * sizes[:, 1])
        good = shaped & (centers_inside(windows, boxes) & (_overlaps(windows, boxes) >= least)).any(1)
        if good.any():
            return np.asarray(windows[good.argmax()], np.int64)
    return np.zeros(4, np.int64)
