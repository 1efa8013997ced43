"""The public view of one sample on the host."""

import ctypes
from typing import Any, Self

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._core.enums import DALI_TYPES, DALIDataType
from stoker._core.foreign import CPU_DEVICE, as_array
from stoker._core.tensors.common import check_layout, check_reinterpretation, copy_to_address, format_tensor


class TensorCPU:
    """An array with a layout. `np.asarray` and `torch.from_dlpack` read it without a copy.

    Args:
        data: A NumPy array, a torch tensor, or a DLPack object or capsule. It is copied only if it is not dense.
        layout: A letter for each axis, such as "HWC".
        is_pinned: Without effect.
    """

    _array: Array
    _layout: str
    _source = ""

    def __init__(self, data: object, /, layout: str | None = None, is_pinned: bool = False) -> None:
        self._array = as_array(data)
        if isinstance(data, TensorCPU):
            layout, self._source = data._layout if layout is None else layout, data._source
        self._layout = check_layout(layout, self._array.ndim)

    @classmethod
    def _of(cls, array: Array, layout: str, source: str = "") -> Self:
        tensor = cls.__new__(cls)
        tensor._array, tensor._layout, tensor._source = array, layout, source
        return tensor

    @property
    def dtype(self) -> DALIDataType:
        return DALI_TYPES[self._array.dtype]

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def ndim(self) -> int:
        return self._array.ndim

    def layout(self) -> str:
        return self._layout

    def set_layout(self, layout: str | None, /) -> None:
        self._layout = check_layout(layout, self.ndim())

    def source_info(self) -> str:
        """The name of what the sample was read from, or an empty string."""
        return self._source

    def get_property(self, name: str, /) -> str | None:
        """The "layout" or the "source_info". None if the tensor has no such property."""
        return {"layout": self._layout, "source_info": self._source}.get(name) or None

    def squeeze(self, dim: int | None = None) -> bool:
        """Removes the axes of extent 1, or only `dim` if it is one. Returns whether the shape changed."""
        ndim = self.ndim()
        if dim is not None and not -ndim <= dim < ndim:
            raise RuntimeError(f"dim={dim} is not one of the tensor's {ndim} axes")
        axes = tuple(axis for axis in (range(ndim) if dim is None else [dim % ndim]) if self._array.shape[axis] == 1)
        self._array = self._array.squeeze(axes)
        self._layout = "".join(letter for axis, letter in enumerate(self._layout) if axis not in axes)
        return bool(axes)

    def reinterpret(self, new_type: DALIDataType) -> None:
        """Reads the same bytes as another type of the same size from now on."""
        self._array = self._array.view(check_reinterpretation(self._array.dtype, new_type))

    def as_cpu(self) -> Self:
        return self

    def data_ptr(self) -> int:
        """The address of the first element."""
        return _native.address_of(self._array)

    def copy_to_external(self, ptr: ctypes.c_void_p | int) -> None:
        """Copies the elements to an address in CPU memory, which must have room for them."""
        copy_to_address([self._array], ptr)

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return self._array.__array_interface__

    def __dlpack__(
        self, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
    ) -> Any:
        # DLPack before 1.0 cannot mark memory as read-only.
        if copy is None and not self._array.flags.writeable and (max_version is None or max_version[0] < 1):
            copy = True
        return self._array.__dlpack__(stream=stream, max_version=max_version, dl_device=dl_device, copy=copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU_DEVICE

    def __repr__(self) -> str:
        return format_tensor(self, None, f"shape={self._array.shape}")

    def __str__(self) -> str:
        return format_tensor(self, np.array2string(self._array, edgeitems=2), f"shape={self._array.shape}")
