"""Converts and filters boxes that are float32 tensors, with a row for each box. `coordinates` is for NumPy arrays."""

from collections.abc import Sequence

import numpy as np

from stoker._core.batch import Array
from stoker._ir.columns import Computed, Planned, entry, stack
from stoker._ir.primitives import BoxesInWindow, ColorMatrix, GatherRuns, Stride, Tensor, make
from stoker._ir.tensors import crop_view, slice_view, tensor_of, values_of
from stoker._ir.terms import Operand, evaluate_term, saturate_cast, term

# Annotations are rounded to whole pixels, or count them from 1. This is one pixel of an image that is 50 wide.
_MAX_OVERSHOOT = 0.02


def apply_affine(rows: Tensor, matrix: Computed) -> Tensor:
    """Transforms each row of n numbers by an n by n + 1 matrix, whose last column is the offset."""
    return make(ColorMatrix(rows, matrix), np.float32, rows.shape)


def apply_linear(rows: Tensor, matrix: Array) -> Tensor:
    """Multiplies each row by a constant square matrix."""
    if np.array_equal(matrix, np.eye(len(matrix))):
        return rows
    return apply_affine(rows, np.pad(matrix, [(0, 0), (0, 1)]).reshape(1, -1))


class BoxLayout:
    """The order of a box's numbers: x, y, z for the start, and X, Y, Z for the end or W, H, D for the size."""

    def __init__(self, letters: str) -> None:
        self.axes = axes = len(letters) // 2
        starts, ends, sizes = "xyz"[:axes], "XYZ"[:axes], "WHD"[:axes]
        terms = [*starts, *(ends if "X" in letters else map("".join, zip(starts, sizes, strict=True)))]
        self._to_corners = np.array([[letter in summed for letter in letters] for summed in terms], float)

    def to_corners(self, boxes: Tensor) -> Tensor:
        return apply_linear(boxes, self._to_corners)

    def from_corners(self, corners: Tensor) -> Tensor:
        return apply_linear(corners, np.linalg.inv(self._to_corners).round())


def clamp_corners(corners: Operand, limits: Tensor) -> Tensor:
    """Clamps coordinates to the range from 0 to `limits`."""
    return evaluate_term(term("minimum", term("maximum", corners, tensor_of(0, np.float32)), limits))


def clip_overshoot(corners: Tensor) -> Tensor:
    """Moves relative coordinates that are just outside the image onto its edge. All others keep their value."""
    zero, one, bound = (tensor_of(value, np.float32) for value in (0, 1, _MAX_OVERSHOOT))
    excess = term("subtract", corners, term("minimum", term("maximum", corners, zero), one))
    is_slight = saturate_cast(term("less_equal", term("absolute", excess), bound), np.float32)
    return evaluate_term(term("subtract", corners, term("multiply", excess, is_slight)))


class Selection:
    """The rows that a run table keeps. See `GatherRuns`."""

    def __init__(self, table: Tensor) -> None:
        self._table = table
        header = values_of(slice_view(table, (0, 0), [Stride(1)], (2,), ""))
        self._runs, self._length = entry(header, 0), entry(header, 1)

    def gather(self, source: Tensor) -> Tensor:
        return make(GatherRuns(source, self._table), source.dtype, (self._length, *source.shape[1:]))

    def starts(self) -> Tensor:
        return slice_view(self._table, (1, 0), [Stride(0)], (self._runs,), "")

    def extra_columns(self) -> Tensor:
        return crop_view(self._table, {0: (1, self._runs), 1: (2, self._table.shape[1] - 2)})


def select_boxes_in_window(corners: Tensor, window: Tensor) -> Selection:
    return Selection(make(BoxesInWindow(corners, window), np.int32, (corners.shape[0] + 1, 2)))


def make_vector(numbers: Sequence[Planned]) -> Tensor:
    return tensor_of(stack(*numbers), np.float32, (len(numbers),))
