"""Which GPU a value is on, or is to go to. None is the host."""

from typing import Any

import torch

from stoker._backends.triton.availability import find_unavailable_reason
from stoker._backends.triton.choice import get_shared_device
from stoker._core.callers import report_no_gpu


def gpu_of(tensor: torch.Tensor) -> int | None:
    return tensor.device.index if tensor.is_cuda else None


def check_device(device: Any) -> torch.device:
    try:
        checked = torch.device("cuda", device) if type(device) is int else torch.device(device)
    except (RuntimeError, TypeError):
        checked = None
    if checked is None or checked.type not in ("cpu", "cuda"):
        raise ValueError(f'device must be "cpu", "cuda" or a GPU such as "cuda:1", not {device!r}')
    return checked


def choose_gpu(device: torch.device, required: bool) -> int | None:
    """Without a GPU it is the host, after one warning."""
    if device.type == "cpu":
        return None
    if (reason := find_unavailable_reason()) is None:
        return get_shared_device(device.index).index
    report_no_gpu("The transforms run", reason, required)
    return None


def move_to_gpu(tensor: torch.Tensor, gpu: int | None) -> torch.Tensor:
    """A tensor that is wanted on the host is there already."""
    return tensor if gpu is None else tensor.to(get_shared_device(gpu).where, non_blocking=True)
