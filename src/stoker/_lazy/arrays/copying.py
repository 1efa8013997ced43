"""Copies and pads arrays without a program. NumPy itself moves a mirrored image's channels one at a time."""

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._ir.primitives import Border
from stoker._runtime.exits import leave_if_exiting


def copy_view(view: Array) -> Array:
    """A new contiguous array."""
    if (dtype := view.dtype).kind not in "biuf" or view.ndim > 7:
        return view.copy()
    leave_if_exiting()
    result = np.empty(view.shape, dtype)
    _native.copy_view(result, view)
    return result


def pad_array(
    image: Array, top: int, left: int, height: int, width: int, fill: Array, *, border: Border = Border.CONSTANT
) -> Array:
    """A window of an HW or HWC array that may reach outside it, as from the Copy primitive."""
    leave_if_exiting()
    shape = image.shape
    result = np.empty((height, width, *shape[2:]), image.dtype)
    _native.copy_window(
        result, make_contiguous(image), shape[0], shape[1], top, left, height, width, border, fill[None]
    )
    return result


def make_contiguous(array: Array) -> Array:
    flags = array.flags
    return array if flags.c_contiguous and flags.aligned else copy_view(array)
