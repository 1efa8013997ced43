"""The public views of a sample and of a batch."""

import copy
import ctypes
import math
import operator
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, Self, SupportsIndex

import numpy as np

from stoker import _native
from stoker._core.batch import Array, Batch, Shape
from stoker._core.enums import DALI_TYPES, NUMPY_TYPES, DALIDataType, DType
from stoker._core.foreign import CPU_DEVICE, as_array

_UNTYPED = Batch.from_array(np.empty(0, np.uint8))
_MOST_SHOWN = 16  # samples


def checked_layout(layout: str | None, ndim: int) -> str:
    if not isinstance(layout, str | None):
        raise TypeError(f"layout must be a string such as 'HWC', but layout={layout!r}")
    if layout and len(layout) != ndim:
        raise ValueError(f"layout={layout!r} must have a letter for each of the {ndim} axes of a sample")
    return layout or ""


def type_of_same_size(old: DType, new: DALIDataType) -> DType:
    if not isinstance(new, int) or not 0 <= new < len(NUMPY_TYPES):
        raise TypeError(f"new_type must be a numeric type such as types.FLOAT, but new_type={new!r}")
    dtype = NUMPY_TYPES[new]
    if dtype.itemsize != old.itemsize:
        raise RuntimeError(f"{old} cannot be reinterpreted as {dtype}, whose elements have another size")
    return dtype


def _copy_to_address(arrays: Sequence[Array], pointer: ctypes.c_void_p | int) -> None:
    address = pointer.value if isinstance(pointer, ctypes.c_void_p) else pointer
    if not isinstance(address, int | None):
        raise TypeError(f"the destination must be a ctypes.c_void_p or an address, not {type(pointer).__name__}")
    for array in (array for array in arrays if array.size):
        if not address:
            raise ValueError("the destination is a null pointer")
        ctypes.memmove(address, _native.address_of(array), array.nbytes)
        address += array.nbytes


def described(tensor: Any, contents: str | None, *last: str) -> str:
    layout = tensor.layout() and f'layout="{tensor.layout()}"'
    fields = filter(
        None, [contents, f"dtype={tensor.dtype!s}", layout, f'device="{type(tensor).__name__[-3:].lower()}"', *last]
    )
    return f"{type(tensor).__name__}(\n" + textwrap.indent(",\n".join(fields), "    ") + ")"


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
        self._layout = checked_layout(layout, self._array.ndim)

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
        self._layout = checked_layout(layout, self.ndim())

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
        self._array = self._array.view(type_of_same_size(self._array.dtype, new_type))

    def as_cpu(self) -> Self:
        return self

    def data_ptr(self) -> int:
        """The address of the first element."""
        return _native.address_of(self._array)

    def copy_to_external(self, ptr: ctypes.c_void_p | int) -> None:
        """Copies the elements to an address in CPU memory, which must have room for them."""
        _copy_to_address([self._array], ptr)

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
        return described(self, None, f"shape={self._array.shape}")

    def __str__(self) -> str:
        return described(self, np.array2string(self._array, edgeitems=2), f"shape={self._array.shape}")


def _batch_of(items: Sequence[object], layout: str | None) -> Batch:
    tensors = []
    for index, item in enumerate(items):
        try:
            tensors.append(TensorCPU(item))
        except TypeError as error:
            raise TypeError(f"item {index} of the list: {error}") from None
    if not tensors:
        return _UNTYPED
    arrays = [tensor._array for tensor in tensors]
    for index, array in enumerate(arrays):
        if (array.dtype, array.ndim) != (arrays[0].dtype, arrays[0].ndim):
            raise TypeError(
                f"the tensors must have one type and as many axes, but item 0 is {arrays[0].dtype} of shape "
                f"{arrays[0].shape} and item {index} is {array.dtype} of shape {array.shape}"
            )
    layouts = sorted({tensor._layout for tensor in tensors} - {""})
    if layout is None and len(layouts) > 1:
        raise ValueError(f"the tensors must have one layout, but have {' and '.join(layouts)}")
    batch = Batch.from_samples(arrays, checked_layout("".join(layouts) if layout is None else layout, arrays[0].ndim))
    batch.source_of = [tensor._source for tensor in tensors].__getitem__
    return batch


def _gathered(batch: Batch) -> Batch:
    """A copy whose samples lie back to back."""
    memory = np.concatenate([sample.reshape(-1) for sample in batch.samples()])
    gathered = Batch.from_memory(batch.dtype, batch.layout, batch.shapes, memory)
    gathered.private, gathered.source_of = False, batch.source_of
    return gathered


def _plain_state(batch: Batch) -> dict[str, Any]:
    samples = batch.samples() if batch.array is None or batch is _UNTYPED else batch.array
    sources = list(map(batch.source_of, range(batch.rows))) if batch.source_of else []
    return {"samples": samples, "layout": batch.layout, "sources": sources}


def _state_of_first_release(old: Any) -> dict[str, Any]:
    """Version 0.1.0 pickled the batch itself. Its `_owner` is the samples, or a flat array of them back to back."""
    samples = old._owner if old.array is None else old.array
    if old.array is None and not isinstance(samples, list):
        parts = np.split(samples, old._shapes.prod(axis=1).cumsum()[:-1])
        samples = [part.reshape(shape) for part, shape in zip(parts, old._shapes, strict=True)]
    elif (old.rows, old.ndim, old.dtype) == (0, 0, np.uint8):
        samples = []
    sources = list(map(old.source_of, range(old.rows))) if old.source_of else []
    return {"samples": samples, "layout": old.layout, "sources": sources}


class TensorList:
    """The base class of `TensorListCPU` and `TensorListGPU`."""

    # Other lists may share it, so it is replaced and never changed.
    _batch: Batch

    @classmethod
    def _of(cls, batch: Batch) -> Self:
        tensors = cls.__new__(cls)
        tensors._batch = batch
        return tensors

    @property
    def dtype(self) -> DALIDataType:
        return DALIDataType.NO_TYPE if self._batch is _UNTYPED else DALI_TYPES[self._batch.dtype]

    def shape(self) -> list[Shape]:
        """Each sample's shape."""
        return list(map(tuple, self._batch.shapes.tolist()))

    def ndim(self) -> int:
        """The number of axes of a sample."""
        return self._batch.ndim

    def layout(self) -> str:
        return self._batch.layout

    def set_layout(self, layout: str | None, /) -> None:
        if self._batch is not _UNTYPED:
            self._batch = copy.copy(self._batch)
            self._batch.layout = checked_layout(layout, self.ndim())

    def __len__(self) -> int:
        return self._batch.rows

    def _row(self, index: SupportsIndex) -> int:
        row = operator.index(index)
        if not -len(self) <= row < len(self):
            raise IndexError(f"there is no sample {row} in a batch of {len(self)}")
        return row % len(self)

    def is_dense_tensor(self) -> bool:
        """Whether all samples have one shape, so that `as_array` and `as_tensor` work."""
        return self._batch.uniform_shape() is not None

    def _one_shape(self) -> Shape:
        shapes = self.shape()
        for row, shape in enumerate(shapes):
            if shape != shapes[0]:
                raise RuntimeError(
                    f"the batch is not one array, since sample 0 has the shape {shapes[0]} and sample {row} has "
                    f"{shape}: resize or crop them to one shape, or take each with at()"
                )
        return shapes[0]

    def _text(self, host: "TensorListCPU | None") -> str:
        rows: list[int | None] = [*range(len(self))] if len(self) <= _MOST_SHOWN else [0, 1, None, -2, -1]
        shapes = ", ".join("..." if row is None else str(tuple(self._batch.shapes[row].tolist())) for row in rows)
        contents = None
        if host is not None:
            samples = ("..." if row is None else np.array2string(host.at(row), edgeitems=2) for row in rows)
            contents = "[" + ("," + ("\n" * self.ndim() or " ")).join(samples) + "]"
        return described(self, contents, f"num_samples={len(self)}", f"shape=[{shapes}]")


class TensorListCPU(TensorList):
    """A batch: samples of one type and layout, whose shapes may differ.

    What its methods return are views, which keep their memory alive. A pipeline never writes to a batch again that is
    still referenced. Samples that are scattered in memory are gathered once, when a single array is asked for.

    Args:
        data: A list of tensors, another `TensorListCPU`, or one array whose first axis counts the samples. Tensors and
            arrays are whatever `TensorCPU` takes.
        layout: A letter for each axis of a sample, such as "HWC".
        contiguous: Whether a list's tensors are copied into one buffer.
        is_pinned: Without effect.
    """

    _batch: Batch

    def __init__(
        self, data: object, /, layout: str | None = None, contiguous: bool = True, *, is_pinned: bool = False
    ) -> None:
        if isinstance(data, list | tuple):
            batch = _batch_of(data, layout)
            self._batch = _gathered(batch) if contiguous and data else batch
        elif isinstance(data, TensorListCPU):
            self._batch = data._batch
            if layout is not None:
                self.set_layout(layout)
        elif (array := as_array(data)).ndim:
            self._batch = Batch.from_array(array, checked_layout(layout, array.ndim - 1))
        else:
            raise RuntimeError("a batch cannot be made from a scalar: the array's first axis counts the samples")

    def __getstate__(self) -> dict[str, Any]:
        """Arrays and strings: a batch holds addresses, which mean nothing in another process."""
        return vars(self) | {"_batch": _plain_state(self._batch)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        state = stored if isinstance(stored := state["_batch"], dict) else _state_of_first_release(stored)
        samples, layout = state["samples"], state["layout"]
        if isinstance(samples, np.ndarray):
            self._batch = Batch.from_array(samples, layout)
        else:
            self._batch = Batch.from_samples(samples, layout) if samples else _UNTYPED
        if state["sources"]:
            self._batch.source_of = state["sources"].__getitem__

    @classmethod
    def from_dlpack_list(
        cls, list_of_objects: Sequence[object], layout: str | None = None, contiguous: bool = False
    ) -> Self:
        """A batch with a DLPack object for each sample. They are copied only with `contiguous`."""
        return cls(list(list_of_objects), layout, contiguous)

    @classmethod
    def broadcast(cls, tensor: TensorCPU, count: SupportsIndex, /) -> Self:
        """A batch whose `count` samples all are the tensor, without a copy."""
        if operator.index(count) < 0:
            raise ValueError(f"the number of samples cannot be negative, but is {count}")
        return cls([TensorCPU(tensor)] * operator.index(count), contiguous=False)

    def at(self, index: SupportsIndex, /) -> Array:
        """One sample, as a NumPy view."""
        return self._batch.sample(self._row(index))[...]

    def __getitem__(self, index: SupportsIndex) -> TensorCPU:
        source_of = self._batch.source_of
        return TensorCPU._of(self.at(index), self.layout(), source_of(self._row(index)) if source_of else "")

    def __iter__(self) -> Iterator[TensorCPU]:
        return map(self.__getitem__, range(len(self)))

    def as_array(self) -> Array:
        """All samples, which must have one shape, as a NumPy view whose first axis counts them."""
        if self._batch.array is not None:
            return self._batch.array[...]
        shape = self._one_shape()
        return self._elements().reshape(len(self), *shape)

    def _elements(self) -> Array:
        """The elements of all samples, as a flat array."""
        batch = self._batch
        if batch.array is not None:
            return batch.array.reshape(-1)
        sizes = batch.shapes.prod(axis=1) * batch.dtype.itemsize
        if (np.diff(batch.addresses) != sizes[:-1]).any():
            self._batch = _gathered(batch)
            return self._elements()
        memory: Any = _native.Memory(int(batch.addresses[0]), int(sizes.sum()), batch)
        elements: Array = np.ndarray(sizes.sum() // batch.dtype.itemsize, batch.dtype, memory)
        elements.flags.writeable = all(sample.flags.writeable for sample in batch.samples())
        return elements

    def _as_one_tensor(self, array: Array) -> TensorCPU:
        return TensorCPU._of(array, "N" + self.layout() if array.ndim == len(self.layout()) + 1 else "")

    def as_tensor(self) -> TensorCPU:
        """`as_array` as a tensor. The layout gets an N in front."""
        return self._as_one_tensor(self.as_array())

    def as_reshaped_tensor(self, shape: Sequence[int], /) -> TensorCPU:
        """The elements of all samples, one after the other, as a tensor of the given shape."""
        elements = self._elements()
        if math.prod(shape) != elements.size or min(shape, default=0) < 0:
            raise RuntimeError(f"the batch's {elements.size} elements cannot be given the shape {list(shape)}")
        return self._as_one_tensor(elements.reshape(shape))

    def as_cpu(self) -> Self:
        return self

    def data_ptr(self) -> int:
        """The address from which the samples lie back to back."""
        return _native.address_of(self._elements())

    def copy_to_external(self, ptr: ctypes.c_void_p | int, /) -> None:
        """Copies the samples, back to back, to an address in CPU memory, which must have room for them."""
        _copy_to_address(self._batch.samples() if self._batch.array is None else [self._batch.array], ptr)

    def reinterpret(self, new_type: DALIDataType) -> None:
        """Reads the same bytes as another type of the same size from now on."""
        old, dtype = self._batch, type_of_same_size(self._batch.dtype, new_type)
        if old.array is not None:
            self._batch = Batch.from_array(old.array.view(dtype), old.layout)
        else:
            self._batch = Batch.from_samples([sample.view(dtype) for sample in old.samples()], old.layout)
        self._batch.source_of = old.source_of

    def reset(self) -> None:
        """Empties the list. Views that were taken from it stay valid."""
        self._batch = _UNTYPED

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.as_array(), dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self.as_tensor().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU_DEVICE

    def __repr__(self) -> str:
        return self._text(None)

    def __str__(self) -> str:
        return self._text(self)
