"""Pickles tensors as plain buffers. torch would give each one fresh pages in /dev/shm, and a descriptor."""

import pickle
from collections.abc import Sequence
from typing import Any

import torch

from stoker import _native
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._lazy.kinds import Kind, kind_of_class
from stoker._runtime.workers.parcels import Reducer, pickle_apart


def is_ordinary(tensor: Any) -> bool:
    """Whether it is a plain or typed tensor whose values are the bytes in its memory."""
    if type(tensor) is not torch.Tensor:
        if not isinstance(tensor, torch.Tensor) or kind_of_class(type(tensor)) is Kind.TENSOR:
            return False
        tensor = as_plain_tensor(tensor)
    if not tensor.is_cpu or tensor.layout is not torch.strided or tensor.is_nested or tensor.is_quantized:
        return False
    return not (tensor.requires_grad or tensor.is_conj() or tensor.is_neg())


def _expose(address: int, size: int, owner: object) -> pickle.PickleBuffer:
    return pickle.PickleBuffer(_native.Memory(address, size, owner))


def _rebuild_tensor(
    buffer: Any,
    dtype: torch.dtype,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    cls: type[torch.Tensor],
    offset: int = 0,
) -> torch.Tensor:
    if count := (len(buffer) - offset) // dtype.itemsize:
        flat = torch.frombuffer(buffer, dtype=dtype, count=count, offset=offset)
    else:
        flat = torch.empty(0, dtype=dtype, device="cpu")
    tensor = flat.as_strided(shape, strides)
    return tensor if cls is torch.Tensor else tensor.as_subclass(cls)


def _set_attributes(tensor: torch.Tensor, attributes: dict[str, Any]) -> None:
    vars(tensor).update(attributes)


def _rebuild_storage(buffer: Any) -> torch.UntypedStorage:
    return _rebuild_tensor(buffer, torch.uint8, (len(buffer),), (1,), torch.Tensor).untyped_storage()


def _count_spanned(tensor: torch.Tensor) -> int:
    """How many elements lie between its first and its last, those included."""
    if tensor.is_contiguous() or not tensor.numel():
        return tensor.numel()
    return 1 + sum((length - 1) * stride for length, stride in zip(tensor.shape, tensor.stride(), strict=True))


class _SharedBytes:
    """The memory of several tensors. Pickle stores the object once, so they still share it afterwards."""

    def __init__(self, start: int, end: int, owner: object) -> None:
        self.start, self.end, self._owner = start, end, owner

    def __reduce__(self) -> tuple[Any, ...]:
        return memoryview, (_expose(self.start, self.end - self.start, self._owner),)


class _TensorReducer:
    """A `Reducer`. Other kinds of tensor pickle themselves, which comes down to their storage.

    Args:
        reduce_other: Gets all else.

    Attributes:
        spans: The addresses at which each tensor so far starts and ends, and the tensor.
    """

    def __init__(self, reduce_other: Reducer | None, shared: Sequence[_SharedBytes] = ()) -> None:
        self._reduce_other, self._shared = reduce_other, shared
        self.spans: list[tuple[int, int, torch.Tensor]] = []

    def __call__(self, value: Any) -> Any:
        if type(value) is torch.UntypedStorage and value.device.type == "cpu":
            return _rebuild_storage, (_expose(value.data_ptr(), value.nbytes(), value),)
        if not is_ordinary(value):
            return NotImplemented if self._reduce_other is None else self._reduce_other(value)
        tensor = as_plain_tensor(value)
        start, count = tensor.data_ptr(), _count_spanned(tensor)
        self.spans.append((start, start + count * tensor.itemsize, tensor))
        buffer: Any = count and next((shared for shared in self._shared if shared.start <= start < shared.end), None)
        if buffer:
            offset = start - buffer.start
        else:
            tensor = tensor.clone() if count > tensor.numel() else tensor
            buffer, offset = _expose(tensor.data_ptr(), _count_spanned(tensor) * tensor.itemsize, tensor), 0
        arguments = buffer, tensor.dtype, tuple(tensor.shape), tensor.stride(), type(value), offset
        return _rebuild_tensor, arguments, vars(value) or None, None, None, _set_attributes


def _merge_overlaps(spans: list[tuple[int, int, torch.Tensor]]) -> list[_SharedBytes]:
    groups: list[tuple[int, int, list[torch.Tensor]]] = []
    for start, end, tensor in sorted((span for span in spans if span[1] > span[0]), key=lambda span: span[0]):
        if groups and start < groups[-1][1]:
            first, last, tensors = groups.pop()
            groups.append((first, max(last, end), [*tensors, tensor]))
        else:
            groups.append((start, end, [tensor]))
    # Small crops of one large image interleave, but sending all that lies between them would cost far more than copies.
    return [
        _SharedBytes(start, end, tensors)
        for start, end, tensors in groups
        if len(tensors) > 1 and end - start <= 2 * sum(tensor.nbytes for tensor in tensors)
    ]


def pickle_batch(batch: object, reduce_other: Reducer | None = None) -> tuple[bytes, list[Any]]:
    """As `pickle_apart`. A tensor and its views go on sharing their memory, as they do with torch's loader."""
    pickled = pickle_apart(batch, reducer := _TensorReducer(reduce_other))
    shared = _merge_overlaps(reducer.spans)
    return pickle_apart(batch, _TensorReducer(reduce_other, shared)) if shared else pickled
