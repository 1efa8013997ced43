"""Opens the GPU that a pipeline or a tensor uses."""

import functools
from typing import TYPE_CHECKING

from stoker._backends.triton.availability import find_unavailable_reason, is_interpreted

if TYPE_CHECKING:
    from stoker._backends.triton.device import Device
    from stoker._ir.primitives import Tensor


def has_kernel(tensor: "Tensor") -> bool:
    from stoker._backends.triton.kernels import emitters

    return emitters.has_kernel(tensor)


def open_device(index: int | None = None) -> "Device":
    """Opens a GPU with new streams. None is torch's current GPU."""
    if reason := find_unavailable_reason():
        raise RuntimeError(f"the GPU cannot be used: {reason}")
    from stoker._backends.triton import cuda, device

    return device.Device() if is_interpreted() else cuda.Cuda(index)


@functools.cache
def _open_shared_device(index: int | None, interpreted: bool) -> "Device":
    return open_device(index)


def get_shared_device(index: int | None = None) -> "Device":
    """The device object for data that belongs to no pipeline."""
    if index is None and not is_interpreted() and not find_unavailable_reason():
        from stoker._backends.triton import cuda

        index = cuda.get_current_index()
    return _open_shared_device(index, is_interpreted())


class DeviceChoice:
    """A pipeline's GPU. It is opened when the graph first asks for it."""

    def __init__(self, index: int | None = None) -> None:
        self._index = index

    @functools.cached_property
    def device(self) -> "Device | None":
        return None if find_unavailable_reason() else open_device(self._index)

    def open_if_requested(self, *devices: str) -> "Device | None":
        return self.device if any(device != "cpu" for device in devices) else None
