"""Checking, converting and filtering the lists of boxes that detection operators work on."""

from collections.abc import Sequence

import numpy as np

from stoker._core.batch import Array
from stoker._ir.columns import Computed, Planned, entry, equal, require, stack
from stoker._ir.primitives import ColorMatrix, Reshape, Stride, Tensor, make
from stoker._ir.primitives.detection import BoxesInWindow, GatherRuns
from stoker._ir.tensors import cropped, sliced, tensor_of, values_of
from stoker._ir.terms import Operand, evaluated, saturated, term


def as_float32(tensor: Tensor, what: str) -> Tensor:
    if tensor.dtype.kind != "f":
        raise TypeError(f"{what} must be floats, not {tensor.dtype}: convert them with fn.cast")
    return evaluated(saturated(tensor, np.float32))


def as_rows_of(tensor: Tensor, width: int, what: str, advice: str = "") -> Tensor:
    """The tensor, whose second extent is now fixed."""
    if tensor.ndim != 2:
        raise ValueError(f"{what} must have the shape (N, {width}), but have {tensor.ndim} axes")
    fits = equal(tensor.shape[1], width) | equal(tensor.shape[0], 0)
    require(fits, f"{what} must have the shape (N, {width}), not {{}}{advice}", stack(*tensor.shape))
    return make(Reshape(tensor), tensor.dtype, (tensor.shape[0], width))


def as_boxes(tensor: Tensor, axes: int = 2, advice: str = "") -> Tensor:
    return as_rows_of(as_float32(tensor, "the boxes"), 2 * axes, "the boxes", advice)


def require_labels(labels: Tensor, boxes: Tensor) -> None:
    if labels.ndim == 0:
        raise ValueError("the labels must have an axis that counts the boxes, but are scalars")
    count = boxes.shape[0]
    require(equal(labels.shape[0], count), "there are {} boxes, but {} labels", count, labels.shape[0])


def mapped(rows: Tensor, matrix: Computed) -> Tensor:
    """Each row times a square matrix, to which a column of offsets is joined."""
    return make(ColorMatrix(rows, matrix), np.float32, rows.shape)


def linear(rows: Tensor, matrix: Array) -> Tensor:
    """Each row times a constant square matrix."""
    if np.array_equal(matrix, np.eye(len(matrix))):
        return rows
    return mapped(rows, np.pad(matrix, [(0, 0), (0, 1)]).reshape(1, -1))


class BoxLayout:
    """The order of a box's numbers: x, y, z for the start, and X, Y, Z for the end or W, H, D for the size."""

    def __init__(self, letters: str) -> None:
        self.axes = axes = len(letters) // 2
        starts, ends, sizes = "xyz"[:axes], "XYZ"[:axes], "WHD"[:axes]
        if axes not in (2, 3) or sorted(letters) not in (sorted(starts + ends), sorted(starts + sizes)):
            raise ValueError(
                f"bbox_layout must be 'xyXY', 'xyWH', 'xyzXYZ' or 'xyzWHD', in any order, but bbox_layout={letters!r}"
            )
        terms = [*starts, *(ends if "X" in letters else map("".join, zip(starts, sizes, strict=True)))]
        self._to_corners = np.array([[letter in summed for letter in letters] for summed in terms], float)

    def to_corners(self, boxes: Tensor) -> Tensor:
        return linear(boxes, self._to_corners)

    def from_corners(self, corners: Tensor) -> Tensor:
        return linear(corners, np.linalg.inv(self._to_corners).round())


def clamped(corners: Operand, limits: Tensor) -> Tensor:
    """Moves edges into the range from 0 to `limits`."""
    return evaluated(term("minimum", term("maximum", corners, tensor_of(0, np.float32)), limits))


class Selection:
    """The rows that a run table keeps."""

    def __init__(self, table: Tensor) -> None:
        self._table = table
        header = values_of(sliced(table, (0, 0), [Stride(1)], (2,), ""))
        self._runs, self._length = entry(header, 0), entry(header, 1)

    def of(self, source: Tensor) -> Tensor:
        return make(GatherRuns(source, self._table), source.dtype, (self._length, *source.shape[1:]))

    def starts(self) -> Tensor:
        return sliced(self._table, (1, 0), [Stride(0)], (self._runs,), "")

    def further_columns(self) -> Tensor:
        return cropped(self._table, {0: (1, self._runs), 1: (2, self._table.shape[1] - 2)})


def boxes_in_window(corners: Tensor, window: Tensor) -> Selection:
    return Selection(make(BoxesInWindow(corners, window), np.int32, (corners.shape[0] + 1, 2)))


def vector_of(numbers: Sequence[Planned]) -> Tensor:
    return tensor_of(stack(*numbers), np.float32, (len(numbers),))
