"""The public view of a batch on the host, and what it shares with one on a GPU."""

import copy
import ctypes
import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any, Self, SupportsIndex

import numpy as np

from stoker import _native
from stoker._core.batch import Array, Batch, Shape
from stoker._core.enums import DALI_TYPES, DALIDataType
from stoker._core.foreign import CPU_DEVICE, as_array
from stoker._core.tensors.common import UNTYPED, check_layout, check_reinterpretation, copy_to_address, format_tensor
from stoker._core.tensors.pickling import restore_batch, save_batch
from stoker._core.tensors.tensor import TensorCPU

_MAX_SAMPLES_SHOWN = 16  # samples


def _make_batch(items: Sequence[object], layout: str | None) -> Batch:
    tensors = []
    for index, item in enumerate(items):
        try:
            tensors.append(TensorCPU(item))
        except TypeError as error:
            raise TypeError(f"item {index} of the list: {error}") from None
    if not tensors:
        return UNTYPED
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
    batch = Batch.from_samples(arrays, check_layout("".join(layouts) if layout is None else layout, arrays[0].ndim))
    batch.source_of = [tensor._source for tensor in tensors].__getitem__
    return batch


def _gather(batch: Batch) -> Batch:
    """Copies the samples into one buffer, back to back."""
    memory = np.concatenate([sample.reshape(-1) for sample in batch.samples()])
    gathered = Batch.from_memory(batch.dtype, batch.layout, batch.shapes, memory)
    gathered.private, gathered.source_of = False, batch.source_of
    return gathered


class TensorList:
    """The base class of `TensorListCPU` and `TensorListGPU`."""

    # Other lists may share the batch, so methods replace it and never change it in place.
    _batch: Batch

    @classmethod
    def _of(cls, batch: Batch) -> Self:
        tensors = cls.__new__(cls)
        tensors._batch = batch
        return tensors

    @property
    def dtype(self) -> DALIDataType:
        return DALIDataType.NO_TYPE if self._batch is UNTYPED else DALI_TYPES[self._batch.dtype]

    def shape(self) -> list[Shape]:
        """Each sample's shape."""
        return list(map(tuple, self._batch.shapes.tolist()))

    def ndim(self) -> int:
        """The number of axes of a sample."""
        return self._batch.ndim

    def layout(self) -> str:
        return self._batch.layout

    def set_layout(self, layout: str | None, /) -> None:
        if self._batch is not UNTYPED:
            self._batch = copy.copy(self._batch)
            self._batch.layout = check_layout(layout, self.ndim())

    def __len__(self) -> int:
        return self._batch.rows

    def _check_index(self, index: SupportsIndex) -> int:
        row = operator.index(index)
        if not -len(self) <= row < len(self):
            raise IndexError(f"there is no sample {row} in a batch of {len(self)}")
        return row % len(self)

    def is_dense_tensor(self) -> bool:
        """Whether all samples have one shape, so that `as_array` and `as_tensor` work."""
        return self._batch.uniform_shape() is not None

    def _check_one_shape(self) -> Shape:
        shapes = self.shape()
        for row, shape in enumerate(shapes):
            if shape != shapes[0]:
                raise RuntimeError(
                    f"the batch is not one array, since sample 0 has the shape {shapes[0]} and sample {row} has "
                    f"{shape}: resize or crop them to one shape, or take each with at()"
                )
        return shapes[0]

    def _format(self, host: "TensorListCPU | None") -> str:
        rows: list[int | None] = [*range(len(self))] if len(self) <= _MAX_SAMPLES_SHOWN else [0, 1, None, -2, -1]
        shapes = ", ".join("..." if row is None else str(tuple(self._batch.shapes[row].tolist())) for row in rows)
        contents = None
        if host is not None:
            samples = ("..." if row is None else np.array2string(host.at(row), edgeitems=2) for row in rows)
            contents = "[" + ("," + ("\n" * self.ndim() or " ")).join(samples) + "]"
        return format_tensor(self, contents, f"num_samples={len(self)}", f"shape=[{shapes}]")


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
            batch = _make_batch(data, layout)
            self._batch = _gather(batch) if contiguous and data else batch
        elif isinstance(data, TensorListCPU):
            self._batch = data._batch
            if layout is not None:
                self.set_layout(layout)
        elif (array := as_array(data)).ndim:
            self._batch = Batch.from_array(array, check_layout(layout, array.ndim - 1))
        else:
            raise RuntimeError("a batch cannot be made from a scalar: the array's first axis counts the samples")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_batch": save_batch(self._batch)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._batch = restore_batch(state["_batch"])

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
        return self._batch.sample(self._check_index(index))[...]

    def __getitem__(self, index: SupportsIndex) -> TensorCPU:
        source_of = self._batch.source_of
        return TensorCPU._of(self.at(index), self.layout(), source_of(self._check_index(index)) if source_of else "")

    def __iter__(self) -> Iterator[TensorCPU]:
        return map(self.__getitem__, range(len(self)))

    def as_array(self) -> Array:
        """All samples, which must have one shape, as a NumPy view whose first axis counts them."""
        if self._batch.array is not None:
            return self._batch.array[...]
        shape = self._check_one_shape()
        return self._flatten().reshape(len(self), *shape)

    def _flatten(self) -> Array:
        """The elements of all samples, as a flat array."""
        batch = self._batch
        if batch.array is not None:
            return batch.array.reshape(-1)
        sizes = batch.shapes.prod(axis=1) * batch.dtype.itemsize
        if (np.diff(batch.addresses) != sizes[:-1]).any():
            self._batch = _gather(batch)
            return self._flatten()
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
        elements = self._flatten()
        if math.prod(shape) != elements.size or min(shape, default=0) < 0:
            raise RuntimeError(f"the batch's {elements.size} elements cannot be given the shape {list(shape)}")
        return self._as_one_tensor(elements.reshape(shape))

    def as_cpu(self) -> Self:
        return self

    def data_ptr(self) -> int:
        """The address from which the samples lie back to back."""
        return _native.address_of(self._flatten())

    def copy_to_external(self, ptr: ctypes.c_void_p | int, /) -> None:
        """Copies the samples, back to back, to an address in CPU memory, which must have room for them."""
        copy_to_address(self._batch.samples() if self._batch.array is None else [self._batch.array], ptr)

    def reinterpret(self, new_type: DALIDataType) -> None:
        """Reads the same bytes as another type of the same size from now on."""
        old, dtype = self._batch, check_reinterpretation(self._batch.dtype, new_type)
        if old.array is not None:
            self._batch = Batch.from_array(old.array.view(dtype), old.layout)
        else:
            self._batch = Batch.from_samples([sample.view(dtype) for sample in old.samples()], old.layout)
        self._batch.source_of = old.source_of

    def reset(self) -> None:
        """Empties the list. Views that were taken from it stay valid."""
        self._batch = UNTYPED

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.as_array(), dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self.as_tensor().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU_DEVICE

    def __repr__(self) -> str:
        return self._format(None)

    def __str__(self) -> str:
        return self._format(self)
