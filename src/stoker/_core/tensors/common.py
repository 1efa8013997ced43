"""Checks, copying and printing that tensors and tensor lists share."""

import ctypes
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker import _native
from stoker._core.batch import Array, Batch
from stoker._core.enums import NUMPY_TYPES, DALIDataType, DType

# The batch of an empty list, which has no element type.
UNTYPED = Batch.from_array(np.empty(0, np.uint8))


def check_layout(layout: str | None, ndim: int) -> str:
    if not isinstance(layout, str | None):
        raise TypeError(f"layout must be a string such as 'HWC', but layout={layout!r}")
    if layout and len(layout) != ndim:
        raise ValueError(f"layout={layout!r} must have a letter for each of the {ndim} axes of a sample")
    return layout or ""


def check_reinterpretation(old: DType, new: DALIDataType) -> DType:
    if not isinstance(new, int) or not 0 <= new < len(NUMPY_TYPES):
        raise TypeError(f"new_type must be a numeric type such as types.FLOAT, but new_type={new!r}")
    dtype = NUMPY_TYPES[new]
    if dtype.itemsize != old.itemsize:
        raise RuntimeError(f"{old} cannot be reinterpreted as {dtype}, whose elements have another size")
    return dtype


def copy_to_address(arrays: Sequence[Array], pointer: ctypes.c_void_p | int) -> None:
    address = pointer.value if isinstance(pointer, ctypes.c_void_p) else pointer
    if not isinstance(address, int | None):
        raise TypeError(f"the destination must be a ctypes.c_void_p or an address, not {type(pointer).__name__}")
    for array in (array for array in arrays if array.size):
        if not address:
            raise ValueError("the destination is a null pointer")
        ctypes.memmove(address, _native.address_of(array), array.nbytes)
        address += array.nbytes


def format_tensor(tensor: Any, contents: str | None, *last: str) -> str:
    layout = tensor.layout() and f'layout="{tensor.layout()}"'
    fields = filter(
        None, [contents, f"dtype={tensor.dtype!s}", layout, f'device="{type(tensor).__name__[-3:].lower()}"', *last]
    )
    return f"{type(tensor).__name__}(\n" + textwrap.indent(",\n".join(fields), "    ") + ")"
