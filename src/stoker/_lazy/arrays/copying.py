"""Makes NumPy's views dense. NumPy itself moves the channels of a mirrored or transposed image one at a time."""

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._runtime.exits import leave_if_exiting


def copy_view(view: Array) -> Array:
    """A new contiguous array. The view has at most seven axes."""
    if view.dtype.kind not in "biuf":
        return view.copy()
    leave_if_exiting()
    result = np.empty(view.shape, view.dtype)
    _native.copy_view(result, view)
    return result


def make_contiguous(array: Array) -> Array:
    return array if array.flags.c_contiguous else copy_view(array)
