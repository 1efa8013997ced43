"""Reads other libraries' arrays."""

from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DALI_TYPES

_EXPECTED = "a NumPy array, a torch tensor, a TensorCPU, a DLPack object or bytes"
CPU_DEVICE = (1, 0)
# DLPack's numbers for ordinary memory, and for memory that CUDA or ROCm has pinned.
_HOST_DEVICES = (1, 3, 11)


class _Capsule:
    """Wraps a bare DLPack capsule, since NumPy accepts only objects with a `__dlpack__` method."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __dlpack__(self, **options: Any) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU_DEVICE


def is_gpu_array(value: Any) -> bool:
    if hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] not in _HOST_DEVICES:
        return True
    return hasattr(value, "__cuda_array_interface__")


def _make_gpu_error(value: object) -> TypeError:
    return TypeError(
        f"the data must be in CPU memory, but this {type(value).__name__} is on a GPU: copy it with .cpu(), or use "
        'device="gpu"'
    )


def _from_dlpack(value: Any) -> Array:
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError, ValueError, SystemError) as error:
        dtype = f" of {value.dtype}" if hasattr(value, "dtype") else ""
        raise TypeError(
            f"expected dense data in CPU memory, of a type that NumPy has, but the DLPack data{dtype} cannot be read "
            f"(a capsule can be used only once): {error}"
        ) from None


def _from_torch(tensor: Any) -> Array:
    if tensor.requires_grad:
        raise TypeError("the tensor requires gradients, which a pipeline does not compute: pass tensor.detach()")
    if tensor.device.type != "cpu":
        raise TypeError(f"the data must be in CPU memory, but the tensor is on {tensor.device}: pass tensor.cpu()")
    # DLPack would drop the negative bit, with which torch negates lazily.
    return _from_dlpack(tensor.resolve_neg())


def _view_as_numpy(value: Any) -> Array:
    if isinstance(value, (np.ndarray, np.generic)):
        return np.asarray(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return np.asarray(memoryview(value))
    if hasattr(value, "requires_grad") and hasattr(value, "resolve_neg"):
        return _from_torch(value)
    if is_gpu_array(value):
        raise _make_gpu_error(value)
    if hasattr(value, "__array_interface__"):
        return np.asarray(value)
    if hasattr(value, "__dlpack__"):
        return _from_dlpack(value)
    if type(value).__name__ == "PyCapsule":
        return _from_dlpack(_Capsule(value))
    if hasattr(value, "__array__"):
        return np.asarray(value)
    try:
        return np.asarray(memoryview(value))
    except TypeError:
        raise TypeError(f"expected {_EXPECTED}, but got {type(value).__name__}") from None


def as_array(value: object) -> Array:
    """Converts to a C-contiguous, aligned array in native byte order. It copies only if needed."""
    array = _view_as_numpy(value)
    dtype = array.dtype
    if not dtype.isnative:
        dtype = dtype.newbyteorder("=")
    if dtype not in DALI_TYPES:
        raise TypeError(f"expected integers, floats of up to 64 bits or booleans, but got an array of {array.dtype}")
    flags = array.flags
    if not (flags.c_contiguous and flags.aligned and array.dtype.isnative):
        array = np.array(array, dtype, order="C")
    # Pillow's bilevel images store True as 255, where C++ allows only 1.
    if dtype.kind == "b" and array.view(np.uint8).max(initial=0) > 1:
        array = np.asarray(array.view(np.uint8) != 0)
    return array
