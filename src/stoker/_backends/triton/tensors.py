"""The public views of a sample and of a batch on a GPU."""

import ctypes
import math
import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self, SupportsIndex

import numpy as np

from stoker._backends.triton.batch import DeviceBatch
from stoker._backends.triton.choice import get_shared_device
from stoker._core.batch import Batch
from stoker._core.enums import DALI_TYPES, DALIDataType
from stoker._core.foreign import is_gpu_array
from stoker._core.tensors import TensorCPU, TensorList, TensorListCPU
from stoker._core.tensors.common import check_layout, check_reinterpretation, format_tensor

if TYPE_CHECKING:
    import torch

    from stoker._backends.triton.device import Device


def tensor_of(device: "Device", value: Any) -> "torch.Tensor":
    """Converts any array, or a `TensorGPU`, to a torch tensor that is ready for work on the current stream."""
    return device.tensor_of(value._batch.tensors()[0] if isinstance(value, TensorGPU) else value)


def _choose_device(value: Any, device_id: int | None) -> "Device":
    if isinstance(value, _OnGpu):
        return value._batch.device
    if device_id is None or device_id < 0:
        kind, index = value.__dlpack_device__() if hasattr(value, "__dlpack_device__") else (1, 0)
        device_id = None if kind == 1 else index
    return get_shared_device(device_id)


class _OnGpu:
    """The base of GPU tensors and tensor lists. Consumers are synchronized with the work that makes the data."""

    _batch: DeviceBatch

    def _to_torch(self) -> "torch.Tensor":
        raise NotImplementedError

    def _gather(self) -> DeviceBatch:
        if not self._batch.is_contiguous:
            with self._batch.device.use_kernel_stream():
                self._batch = self._batch.clone()
        return self._batch

    def device_id(self) -> int:
        return self._batch.device.index

    def reinterpret(self, new_type: DALIDataType) -> None:
        """Reads the same bytes as another type of the same size from now on."""
        self._batch = self._batch.copy_with(dtype=check_reinterpretation(self._batch.dtype, new_type))

    def data_ptr(self) -> int:
        """The address from which the elements lie. It waits for them, since a pointer cannot carry a stream."""
        batch = self._gather()
        batch.device.wait(batch.events)
        return batch.memory().data_ptr()

    def copy_to_external(
        self,
        ptr: ctypes.c_void_p | int,
        cuda_stream: Any = None,
        non_blocking: bool = False,
        use_copy_kernel: bool = False,
    ) -> None:
        """Copies the elements to an address in the GPU's memory, which must have room for them.

        Args:
            ptr: The address.
            cuda_stream: The stream to copy on. By default, torch's current one.
            non_blocking: Whether to return before the copy is complete.
            use_copy_kernel: Without effect.
        """
        address, device = ptr.value if isinstance(ptr, ctypes.c_void_p) else ptr, self._batch.device
        if not isinstance(address, int | None):
            raise TypeError(f"the destination must be a ctypes.c_void_p or an address, not {type(ptr).__name__}")
        with device.on_stream(cuda_stream):
            if len(memory := self._batch.memory()):
                if not address:
                    raise ValueError("the destination is a null pointer")
                device.view_address(address, len(memory)).copy_(memory)
            device.wait([] if non_blocking else [device.mark()])

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        # Not every consumer honours the interface's stream, so this waits for the batch.
        batch = self._gather()
        batch.device.wait(batch.events)
        return batch.device.array_interface(self._to_torch())

    def __dlpack__(self, stream: int | None = None, **options: Any) -> Any:
        device = self._gather().device
        # To DLPack, None is the legacy default stream, and -1 leaves the order to the consumer.
        with device.on_stream(None if stream == -1 else stream or 1):
            return device.as_capsule(self._to_torch(), **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._batch.device.dlpack_device

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        raise TypeError(f"a {type(self).__name__} is on a GPU: copy it with as_cpu()")


class TensorGPU(_OnGpu):
    """An array on a GPU, with a layout. `torch.from_dlpack` and `cupy.asarray` read it without a copy.

    Args:
        data: A torch tensor, or an object with DLPack or `__cuda_array_interface__`. It is copied only if it is not
            dense, or not on the GPU.
        layout: A letter for each axis, such as "HWC".
        device_id: The GPU. By default, the data's.
        stream: The stream that makes the data. By default, torch's current one.
    """

    def __init__(self, data: object, /, layout: str | None = None, device_id: int = -1, *, stream: Any = None) -> None:
        device = _choose_device(data, device_id)
        with device.on_stream(stream):
            self._batch = DeviceBatch.of_tensors(device, [tensor_of(device, data)]).copy_with(must_finish=True)
        if isinstance(data, TensorGPU):
            layout, self._batch.source_of = data.layout() if layout is None else layout, data._batch.source_of
        self.set_layout(layout)

    @classmethod
    def _of(cls, batch: DeviceBatch) -> Self:
        """Wraps a batch with one row."""
        tensor = cls.__new__(cls)
        tensor._batch = batch
        return tensor

    def _to_torch(self) -> "torch.Tensor":
        return self._batch.tensors()[0]

    @property
    def dtype(self) -> DALIDataType:
        return DALI_TYPES[self._batch.dtype]

    def shape(self) -> list[int]:
        return list(self._batch.shapes[0].tolist())

    def ndim(self) -> int:
        return self._batch.ndim

    def layout(self) -> str:
        return self._batch.layout

    def set_layout(self, layout: str | None, /) -> None:
        self._batch = self._batch.copy_with(layout=check_layout(layout, self.ndim()))

    def source_info(self) -> str:
        """The name of what the sample was read from, or an empty string."""
        return self._batch.source_of(0) if self._batch.source_of else ""

    def get_property(self, name: str, /) -> str | None:
        """The "layout" or the "source_info". None if the tensor has no such property."""
        return {"layout": self.layout(), "source_info": self.source_info()}.get(name) or None

    def squeeze(self, dim: int | None = None) -> bool:
        """Removes the axes of extent 1, or only `dim` if it is one. Returns whether the shape changed."""
        outline = TensorCPU._of(np.broadcast_to(np.uint8(0), self.shape()), self.layout())
        changed = outline.squeeze(dim)
        self._batch = _as_one_sample(self._batch, outline.shape(), outline.layout())
        return changed

    def as_cpu(self) -> TensorCPU:
        return TensorCPU._of(self._batch.download().sample(0), self.layout(), self.source_info())

    def __repr__(self) -> str:
        return format_tensor(self, None, f"shape={tuple(self.shape())}")

    def __str__(self) -> str:
        return format_tensor(
            self, np.array2string(np.asarray(self.as_cpu()), edgeitems=2), f"shape={tuple(self.shape())}"
        )


def _as_one_sample(batch: DeviceBatch, shape: Sequence[int], layout: str) -> DeviceBatch:
    """Views a contiguous batch as a single sample of the given shape."""
    shapes = np.array(shape, np.int64).reshape(1, len(shape))
    first = {"homes": batch.homes[:1], "offsets": batch.offsets[:1]}
    return batch.copy_with(rows=1, ndim=len(shape), _shapes=shapes, layout=layout, **first)


class TensorListGPU(_OnGpu, TensorList):
    """A batch on a GPU: samples of one type and layout, whose shapes may differ.

    What its methods return are views, which keep their memory alive. Nobody needs to synchronize to use them.

    Args:
        data: A list of tensors, another tensor list, or one array whose first axis counts the samples. Tensors and
            arrays are whatever `TensorGPU` takes.
        layout: A letter for each axis of a sample, such as "HWC".
        contiguous: Whether a list's tensors are copied into one buffer.
        device_id: The GPU. By default, the data's.
        stream: The stream that makes the data, and on which it is copied. By default, torch's current one.
    """

    _batch: DeviceBatch

    def __init__(
        self,
        data: Any,
        /,
        layout: str | None = None,
        contiguous: bool = True,
        *,
        device_id: int = -1,
        stream: Any = None,
    ) -> None:
        listed = isinstance(data, list | tuple)
        if listed and not data:
            raise ValueError("a TensorListGPU needs at least one tensor")
        device = _choose_device(data[0] if listed else data, device_id)
        with device.on_stream(stream):
            if listed:
                batch = DeviceBatch.of_tensors(device, [tensor_of(device, item) for item in data])
                batch.layout = next((item.layout() for item in data if isinstance(item, TensorGPU)), "")
                self._batch = batch.clone() if contiguous else batch.copy_with(must_finish=True)
                device.wait(self._batch.events if contiguous and any(map(device.is_foreign, data)) else [])
            elif isinstance(data, TensorList):
                self._batch = DeviceBatch.of(device, data._batch)
            elif (tensor := tensor_of(device, data)).ndim:
                self._batch = DeviceBatch.of_tensor(device, tensor).copy_with(must_finish=True)
            else:
                raise RuntimeError("a batch cannot be made from a scalar: the array's first axis counts the samples")
        if layout is not None:
            self.set_layout(layout)

    @classmethod
    def from_dlpack_list(
        cls, list_of_objects: Sequence[object], layout: str | None = None, stream: Any = None, contiguous: bool = False
    ) -> Self:
        """A batch with a DLPack object for each sample. They are copied only with `contiguous`."""
        return cls(list(list_of_objects), layout, contiguous, stream=stream)

    @classmethod
    def broadcast(cls, tensor: TensorGPU, count: SupportsIndex, /) -> Self:
        """A batch whose `count` samples all are the tensor, without a copy."""
        return cls([tensor] * operator.index(count), contiguous=False)

    def _to_torch(self) -> "torch.Tensor":
        return self.as_tensor()._to_torch()

    def __getitem__(self, index: SupportsIndex) -> TensorGPU:
        row, source_of = self._check_index(index), self._batch.source_of
        return TensorGPU._of(self._batch.take([row]).copy_with(source_of=source_of and (lambda _: source_of(row))))

    at = __getitem__

    def __iter__(self) -> Iterator[TensorGPU]:
        return map(self.__getitem__, range(len(self)))

    def as_tensor(self) -> TensorGPU:
        """All samples, which must have one shape, as one tensor. The layout gets an N in front."""
        return self.as_reshaped_tensor((len(self), *self._check_one_shape()))

    def as_reshaped_tensor(self, shape: Sequence[int], /) -> TensorGPU:
        """The elements of all samples, one after the other, as a tensor of the given shape."""
        size = int(self._batch.shapes.prod(axis=1).sum())
        if math.prod(shape) != size or min(shape, default=0) < 0:
            raise RuntimeError(f"the batch's {size} elements cannot be given the shape {list(shape)}")
        layout = "N" + self.layout() if len(shape) == len(self.layout()) + 1 else ""
        return TensorGPU._of(_as_one_sample(self._gather(), shape, layout).copy_with(source_of=None))

    def as_cpu(self) -> TensorListCPU:
        """A copy on the host. It waits for this batch alone."""
        return TensorListCPU._of(self._batch.download())

    def __repr__(self) -> str:
        return self._format(None)

    def __str__(self) -> str:
        return self._format(self.as_cpu())


def is_on_gpu(value: Any) -> bool:
    return isinstance(value, _OnGpu) or is_gpu_array(value)


def order_with_stream(outputs: Sequence[Any], stream: Any) -> None:
    """Makes a stream wait for those of the tensor lists that are on a GPU."""
    for batch in (output._batch for output in outputs if isinstance(output, TensorListGPU)):
        with batch.device.on_stream(stream):
            batch.join_stream()


def to_tensor_list(batch: Batch) -> Any:
    """The public view of a batch, wherever it is."""
    return (TensorListGPU if batch.on_gpu else TensorListCPU)._of(batch)
