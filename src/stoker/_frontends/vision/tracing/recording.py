"""Tells when torch must compute a result itself: it follows its own operations, but cannot see into a program."""

import torch
from torch.autograd import forward_ad

# torch has no public way to ask for most of these.
is_jit_tracing, _count_modes = torch._C._is_tracing, torch._C._len_torch_dispatch_stack
_is_in_functorch = torch._C._are_functorch_transforms_active
_RECORDING_MODES = torch._C._TorchDispatchModeKey.FAKE, torch._C._TorchDispatchModeKey.PROXY
_NO_DISPATCH, _STRIDED = torch.Tensor.__torch_dispatch__, torch.strided


def is_exporting() -> bool:
    """Whether this thread is in `torch.export`, or in another of the tracers that work on symbols."""
    return _count_modes() > 0 and any(map(torch._C._get_dispatch_mode, _RECORDING_MODES))


def is_recording() -> bool:
    """Whether this thread is in one of torch's tracers, or in `vmap` or another transform of `torch.func`."""
    return is_jit_tracing() or _is_in_functorch() or (_count_modes() > 0 and is_exporting())


def has_own_dispatch(cls: type[torch.Tensor]) -> bool:
    """Whether such tensors have no ordinary memory, as the fake ones of `torch.export`."""
    return cls.__torch_dispatch__ is not _NO_DISPATCH


def find_need_for_torch(tensor: torch.Tensor) -> str | None:
    """Why no program can take a tensor, if so. It has been through `as_plain_tensor`."""
    if tensor.requires_grad and torch.is_grad_enabled():
        return "the tensor requires gradients"
    if is_recording():
        return "torch is tracing or mapping the call"
    if type(tensor) is not torch.Tensor:
        return f"the tensor is a {type(tensor).__name__}"
    if not (tensor.is_cpu or tensor.is_cuda):
        return f"the tensor is on {tensor.device}"
    if tensor.layout is not _STRIDED or tensor.is_nested:
        return "the tensor is not dense"
    if forward_ad._current_level >= 0 and forward_ad.unpack_dual(tensor).tangent is not None:  # type: ignore[no-untyped-call]
        return "the tensor has a tangent"
    return None
