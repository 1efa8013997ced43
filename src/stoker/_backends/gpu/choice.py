"""Whether there is a GPU to run on."""

import ctypes
import functools
import importlib.util
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stoker._backends.gpu.device import Device
    from stoker._graph.primitives import Tensor


def has_kernel(tensor: "Tensor") -> bool:
    from stoker._backends.gpu.kernels import emitters

    return emitters.has_kernel(tensor)


def is_interpreted() -> bool:
    """Whether the user has asked for Triton's interpreter, which runs kernels on the CPU, slowly."""
    return os.environ.get("TRITON_INTERPRET", "").lower() in ("1", "true", "on", "yes", "y")


def _has_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def obstacle() -> str | None:
    """Why the back end cannot run, if it cannot. Without a driver, that is known without importing torch."""
    if not is_interpreted() and not _has_driver():
        return "this machine has no CUDA driver"
    if missing := [name for name in ("torch", "triton") if importlib.util.find_spec(name) is None]:
        return f"{missing[0]} is not installed (pip install 'stoker[gpu]')"
    if is_interpreted():
        return None
    from stoker._backends.gpu import cuda

    return cuda.obstacle()


def open_device(index: int | None = None) -> "Device":
    """With streams of its own. None is torch's current GPU."""
    if reason := obstacle():
        raise RuntimeError(f"the GPU cannot be used: {reason}")
    from stoker._backends.gpu import cuda, device

    return device.Device() if is_interpreted() else cuda.Cuda(index)


@functools.cache
def _shared_device(index: int | None, interpreted: bool) -> "Device":
    return open_device(index)


def shared_device(index: int | None = None) -> "Device":
    """For data that belongs to no pipeline."""
    if index is None and not is_interpreted() and not obstacle():
        from stoker._backends.gpu import cuda

        index = cuda.current_index()
    return _shared_device(index, is_interpreted())


class DeviceChoice:
    """A pipeline's GPU. It is opened when the graph first asks for it."""

    def __init__(self, index: int | None = None) -> None:
        self._index = index

    @functools.cached_property
    def device(self) -> "Device | None":
        return None if obstacle() else open_device(self._index)

    def asked_by(self, *devices: str) -> "Device | None":
        return self.device if any(device != "cpu" for device in devices) else None
