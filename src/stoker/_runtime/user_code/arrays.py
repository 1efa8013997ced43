"""Checks the arrays that user code returns, and copies them into pooled memory."""

import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker import _native
from stoker._core.batch import Array, Batch
from stoker._core.enums import DALI_TYPES
from stoker._core.foreign import as_array
from stoker._core.stored import stored_as
from stoker._core.tensors import TensorCPU, TensorListCPU


@stored_as("pipeline/wrong-return-error")
class WrongReturnError(TypeError):
    """User code gave something that is not data. The message says what was expected."""


def copy_to_pool(array: Array) -> Array:
    """Copies into pooled memory, aligned to 64 bytes. Fresh pages would cost more than the copy."""
    copy: Array = np.ndarray(array.shape, array.dtype, _native.allocate(array.nbytes))
    copy[...] = array
    return copy


def _is_view_of(array: Array, borrowed_from: Sequence[Array]) -> bool:
    start = _native.address_of(array)
    return any(0 <= start - _native.address_of(lender) <= lender.nbytes - array.nbytes for lender in borrowed_from)


def import_sample(value: Any, *, copy: bool = True, borrowed_from: Sequence[Array] = ()) -> Array:
    """Converts to an array. It copies, since user code may reuse it, unless it is a view into `borrowed_from`."""
    if copy and type(value) is np.ndarray and not value.flags.c_contiguous and value.dtype in DALI_TYPES:
        return as_array(copy_to_pool(value))
    try:
        array = as_array(np.array(value) if isinstance(value, (bool, int, float)) else value)
    except TypeError as error:
        raise WrongReturnError(str(error)) from None
    return copy_to_pool(array) if copy and not _is_view_of(array, borrowed_from) else array


def import_batch(
    value: Any, *, copy: bool = True, borrowed_from: Sequence[Array] = ()
) -> tuple[Array | list[Array], str]:
    """The samples of a tensor list, of a list, or along an array's first axis, and their layout if they have one."""
    layout = ""
    if isinstance(value, TensorListCPU):
        batch = value._batch
        value, layout = batch.samples() if batch.array is None else batch.array, batch.layout
    if isinstance(value, (list, tuple)):
        layout = value[0].layout() if value and isinstance(value[0], TensorCPU) else layout
        own = len(borrowed_from) % max(len(value), 1) == 0
        return [
            import_sample(sample, copy=copy, borrowed_from=borrowed_from[row :: len(value)] if own else ())
            for row, sample in enumerate(value)
        ], layout
    if isinstance(value, (bytes, bytearray)) or (array := import_sample(value, copy=copy)).ndim == 0:
        raise WrongReturnError(f"expected a batch (a list of samples, or one array of them), not {reprlib.repr(value)}")
    return array, layout


def split_outputs(value: Any, count: int) -> Sequence[Any]:
    if not isinstance(value, list | tuple | np.ndarray) or (isinstance(value, np.ndarray) and value.ndim == 0):
        raise WrongReturnError(f"expected a tuple of num_outputs={count} values, but got {type(value).__name__}")
    if len(value) != count:
        raise WrongReturnError(f"expected a tuple of num_outputs={count} values, but got {len(value)}")
    return list(value)


def gather_host_samples(samples: Array | Sequence[Array], layout: str) -> Batch:
    """Makes a batch of one or more samples, and checks that their types and numbers of axes agree."""
    first = samples[0]
    if layout and len(layout) != first.ndim:
        raise WrongReturnError(f"expected {len(layout)} axes for layout {layout!r}, but got the shape {first.shape}")
    if isinstance(samples, np.ndarray):
        return Batch.from_array(samples, layout)
    for sample in samples:
        if sample.dtype != first.dtype or sample.ndim != first.ndim:
            raise WrongReturnError(
                "expected one type and number of axes throughout a batch, but got "
                f"{first.dtype} of shape {first.shape} and {sample.dtype} of shape {sample.shape}"
            )
    return Batch.from_samples(samples, layout)
