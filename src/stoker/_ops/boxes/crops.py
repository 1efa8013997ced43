"""Random windows that overlap boxes.

`pick_window_by_overlap` searches with NumPy in whole pixels, and `BoxCrop` natively in relative coordinates. Their
distributions differ, as do those of the libraries that they follow.
"""

from collections.abc import Sequence

import numpy as np

from stoker._core.batch import Array
from stoker._ir.columns import Planned, calculate, entry
from stoker._ir.primitives import RandomBoxWindow, Tensor, make
from stoker._ir.tensors import tensor_of, values_of
from stoker._ir.terms import term
from stoker._ops.boxes.tensors import clamp_corners, select_boxes_in_window

# If this many rounds of trials find no window, there probably is none.
_MAX_ROUNDS = 200


def is_center_inside(windows: Array, boxes: Array) -> Array:
    """For each window and each box, whether the box's center is in the window. Both are XYXY."""
    centers = (boxes[:, :2] + boxes[:, 2:]) / 2
    return np.asarray(((windows[:, None, :2] < centers) & (centers < windows[:, None, 2:])).all(2))


def compute_iou(windows: Array, boxes: Array) -> Array:
    """The intersection over union of each window with each box. Both are XYXY."""
    shared = np.minimum(windows[:, None, 2:], boxes[:, 2:]) - np.maximum(windows[:, None, :2], boxes[:, :2])
    common = np.maximum(shared, 0).prod(2)
    window_areas, box_areas = ((each[:, 2:] - each[:, :2]).prod(1) for each in (windows, boxes))
    with np.errstate(all="ignore"):
        return np.asarray(common / (window_areas[:, None] + box_areas - common))


def pick_window_by_overlap(
    number: float,
    boxes: Array,
    height: int,
    width: int,
    *,
    scale: Sequence[float],
    ratio: Sequence[float],
    thresholds: Sequence[float],
    trials: int,
) -> Array:
    """For one sample: an XYXY window that overlaps some box enough and holds its center, or zeros for no crop.

    Each round draws one of `thresholds` for the intersection over union, where 1 or more means no crop, and tries
    `trials` windows. The number of rounds varies, so the uniform `number` seeds a generator for them.
    """
    generator, canvas = np.random.default_rng(int(number * 2**53)), np.array([width, height])
    (smallest, largest), (narrowest, widest) = scale, ratio
    for _ in range(_MAX_ROUNDS if len(boxes) else 0):
        if (least := thresholds[int(generator.random() * len(thresholds))]) >= 1:
            break
        shares, places = generator.random((2, trials, 2))
        sizes = np.floor(canvas * (smallest + (largest - smallest) * shares))
        starts = np.floor((canvas - sizes) * places)
        windows = np.concatenate([starts, starts + sizes], 1)
        shaped = (narrowest * sizes[:, 1] <= sizes[:, 0]) & (sizes[:, 0] <= widest * sizes[:, 1])
        good = shaped & (is_center_inside(windows, boxes) & (compute_iou(windows, boxes) >= least)).any(1)
        if good.any():
            return np.asarray(windows[good.argmax()], np.int64)
    return np.zeros(4, np.int64)


def _take_columns(values: Array, indices: tuple[int, ...]) -> Array:
    return values[:, indices]


class BoxCrop:
    """A window that `RandomBoxWindow` draws, and the boxes that it keeps."""

    def __init__(self, draw: RandomBoxWindow) -> None:
        self._corners, self._axes = draw.boxes, len(draw.image_shape)
        window = make(draw, np.float32, (4 * self._axes + 2,))
        self._numbers = values_of(window)
        self.selection = select_boxes_in_window(draw.boxes, window)
        self.found = entry(self._numbers, -1)

    def _read_vector(self, first: int, repeats: int = 1) -> Tensor:
        indices = tuple(range(first, first + self._axes)) * repeats
        return tensor_of(calculate(_take_columns, self._numbers, indices=indices), np.float32, (len(indices),))

    def anchor(self) -> Tensor:
        return self._read_vector(2 * self._axes + 1)

    def shape(self) -> Tensor:
        return self._read_vector(3 * self._axes + 1)

    def edges(self, axis: int) -> tuple[Planned, Planned]:
        return entry(self._numbers, axis), entry(self._numbers, self._axes + axis)

    def move_corners(self) -> Tensor:
        """The corners of the kept boxes, relative to the window and clamped to it."""
        low, high = self._read_vector(0, repeats=2), self._read_vector(self._axes, repeats=2)
        moved = term("divide", term("subtract", self.selection.gather(self._corners), low), term("subtract", high, low))
        return clamp_corners(moved, tensor_of(1, np.float32))
