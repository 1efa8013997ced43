"""Pickles tensors as plain buffers. torch would give each one fresh pages in /dev/shm, and a descriptor."""

import pickle
from typing import Any

import torch

from stoker import _native
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._lazy.kinds import Kind, kind_of_class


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
    buffer: Any, dtype: torch.dtype, shape: tuple[int, ...], strides: tuple[int, ...], cls: type[torch.Tensor]
) -> torch.Tensor:
    flat = torch.frombuffer(buffer, dtype=dtype) if len(buffer) else torch.empty(0, dtype=dtype, device="cpu")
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


def reduce_tensor(value: Any) -> Any:
    """A `Reducer`. Other kinds of tensor pickle themselves, which comes down to their storage."""
    if type(value) is torch.UntypedStorage and value.device.type == "cpu":
        return _rebuild_storage, (_expose(value.data_ptr(), value.nbytes(), value),)
    if not is_ordinary(value):
        return NotImplemented
    tensor = as_plain_tensor(value)
    if _count_spanned(tensor) > tensor.numel():
        tensor = tensor.clone()
    buffer = _expose(tensor.data_ptr(), _count_spanned(tensor) * tensor.itemsize, tensor)
    arguments = buffer, tensor.dtype, tuple(tensor.shape), tensor.stride(), type(value)
    return _rebuild_tensor, arguments, vars(value) or None, None, None, _set_attributes
