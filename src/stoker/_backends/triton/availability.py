"""Whether there is a GPU to run on."""

import ctypes
import importlib.util
import os


def is_interpreted() -> bool:
    """Whether the user has asked for Triton's interpreter, which runs kernels on the CPU, slowly."""
    return os.environ.get("TRITON_INTERPRET", "").lower() in ("1", "true", "on", "yes", "y")


def _has_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def find_unavailable_reason() -> str | None:
    """Why the back end cannot run, if it cannot. Without a driver, that is known without importing torch."""
    if not is_interpreted() and not _has_driver():
        return "this machine has no CUDA driver"
    if missing := [name for name in ("torch", "triton") if importlib.util.find_spec(name) is None]:
        return f"{missing[0]} is not installed (pip install 'stoker[gpu]')"
    if is_interpreted():
        return None
    import torch

    return None if torch.version.cuda and torch.cuda.is_available() else "PyTorch finds no CUDA device"
