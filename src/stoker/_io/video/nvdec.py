"""Decoders that run on a GPU's NVDEC engines."""

import ctypes
import functools
import warnings
from typing import Any

import av
from av.codec.hwaccel import HWAccel


def _call_driver(function: str, *arguments: Any) -> None:
    if status := getattr(ctypes.CDLL("libcuda.so.1"), function)(*arguments):
        raise RuntimeError(f"{function} gave CUDA error {status}")


@functools.cache
def _get_primary_context(device: int) -> ctypes.c_void_p:
    """The CUDA context that PyTorch uses. Creating a new one would take far longer than decoding a clip."""
    handle, context = ctypes.c_int(), ctypes.c_void_p()
    _call_driver("cuInit", 0)
    _call_driver("cuDeviceGet", ctypes.byref(handle), device)
    _call_driver("cuDevicePrimaryCtxRetain", ctypes.byref(context), handle)
    return context


def open_decoder(codec: str, device: int) -> Any:
    """Opens a decoder without a software fallback, so it fails on a video that NVDEC cannot decode."""
    # FFmpeg refuses primary_ctx once PyTorch has made that context, but it takes the thread's current one.
    _call_driver("cuCtxPushCurrent_v2", _get_primary_context(device))
    try:
        accelerator = HWAccel("cuda", device, allow_software_fallback=False, options={"current_ctx": "1"})
        return av.CodecContext.create(codec, "r", accelerator)
    finally:
        _call_driver("cuCtxPopCurrent_v2", ctypes.byref(ctypes.c_void_p()))


@functools.cache
def find_unavailable_reason(codec: str, device: int) -> str | None:
    try:
        return None if open_decoder(codec, device).is_hwaccel else f"PyAV has no such decoder for {codec}"
    except (av.FFmpegError, OSError, ValueError, RuntimeError) as error:
        return f"it could not be opened for {codec}: {error}"


@functools.cache
def warn_of_fallback(reason: str) -> None:
    """Warns once for each reason."""
    warnings.warn(f"video is decoded in software and not by NVDEC, because {reason}", stacklevel=1)
