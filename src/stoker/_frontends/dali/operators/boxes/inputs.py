"""Checks the boxes, points and labels that operators take."""

import numpy as np

from stoker._ir.columns import equal, require, stack
from stoker._ir.primitives import Reshape, Tensor, make
from stoker._ir.terms import evaluate_term, saturate_cast
from stoker._ops.boxes.tensors import BoxLayout


def as_float32(tensor: Tensor, what: str) -> Tensor:
    if tensor.dtype.kind != "f":
        raise TypeError(f"{what} must be floats, not {tensor.dtype}: convert them with fn.cast")
    return evaluate_term(saturate_cast(tensor, np.float32))


def as_rows_of(tensor: Tensor, width: int, what: str, advice: str = "") -> Tensor:
    """Checks that the tensor's shape is (N, `width`), and returns it with that width as a static extent."""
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


def parse_box_layout(letters: str) -> BoxLayout:
    axes = len(letters) // 2
    starts, ends, sizes = "xyz"[:axes], "XYZ"[:axes], "WHD"[:axes]
    if axes not in (2, 3) or sorted(letters) not in (sorted(starts + ends), sorted(starts + sizes)):
        raise ValueError(
            f"bbox_layout must be 'xyXY', 'xyWH', 'xyzXYZ' or 'xyzWHD', in any order, but bbox_layout={letters!r}"
        )
    return BoxLayout(letters)
