"""The parts that need real hardware: streams, events, pinned memory, CuPy and JPEG decoding.

PyTorch's allocators do the book-keeping. Device memory returns to the pool of the stream that allocated it, after each
stream named to `record_stream` has passed the point where the last reference went. Pinned memory is not reused before
the copies that read it are done.
"""

import ctypes
import functools
import importlib
import os
import sys
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from types import SimpleNamespace
from typing import Any

import torch
from torch.utils.dlpack import from_dlpack

from stoker._backends.triton.device import Device
from stoker._backends.triton.nvimagecodec import JpegDecoder, open_decoder
from stoker._core.batch import Array
from stoker._core.foreign import is_gpu_array

_DLPACK_CUDA = 2
# The handles of the default streams: none, the legacy one, and a thread's own, with which the legacy one is ordered.
_DEFAULT_STREAMS = (0, 1, 2)


def get_current_index() -> int:
    return torch.cuda.current_device()


def _release_cached_memory(process: int) -> None:
    # Memory that is cached for one stream is not reused for another, so the model could not use it.
    if os.getpid() == process and not torch.cuda.is_current_stream_capturing():
        torch.cuda.empty_cache()


def _handle_of(stream: Any) -> int:
    if isinstance(stream, ctypes.c_void_p):
        return stream.value or 0
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int):
        raise TypeError(f"a stream must be torch's, CuPy's or a handle, not {type(stream).__name__}")
    return handle


def _import_cupy() -> Any:
    try:
        return importlib.import_module("cupy")
    except ImportError as error:
        raise ImportError(
            "python_function on the GPU gives CuPy arrays: install CuPy, or use torch_python_function"
        ) from error


class Cuda(Device):
    """Kernels, uploads and decoding each have a stream, so that they overlap."""

    def __init__(self, index: int | None) -> None:
        self.index = get_current_index() if index is None else index
        if not 0 <= self.index < (count := torch.cuda.device_count()):
            raise ValueError(f"device_id={index}, but PyTorch finds {count} GPU(s)")
        self.where, self.dlpack_device = torch.device("cuda", self.index), (_DLPACK_CUDA, self.index)
        self._kernels, self._uploads, self._decoding = (torch.cuda.Stream(self.index) for _ in range(3))  # type: ignore[no-untyped-call]
        self._decoder_lock = threading.Lock()
        weakref.finalize(self, _release_cached_memory, os.getpid()).atexit = False

    @contextmanager
    def _use_stream(self, stream: Any) -> Iterator[None]:
        with torch.cuda.device(self.index), torch.cuda.stream(stream):
            yield

    def _stream_of(self, stream: Any) -> Any:
        if isinstance(stream, torch.cuda.Stream):
            return stream
        if (handle := _handle_of(stream)) in _DEFAULT_STREAMS:
            return torch.cuda.default_stream(self.index)
        return torch.cuda.ExternalStream(handle, self.index)  # type: ignore[no-untyped-call]

    def on_stream(self, stream: Any) -> AbstractContextManager[Any]:
        return nullcontext() if stream is None else self._use_stream(self._stream_of(stream))

    def _use_own_stream(self) -> AbstractContextManager[Any]:
        return self._use_stream(self._kernels)

    def allocate_pinned(self, size: int) -> torch.Tensor:
        return torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=True)

    def allocate_for_upload(self, size: int) -> torch.Tensor:
        # Memory from the kernels' pool may still be in use by kernels that the copy does not wait for.
        with self._use_stream(self._uploads):
            return self.empty(size)

    def send(self, pinned: torch.Tensor, landing: torch.Tensor) -> Any:
        with self._use_stream(self._uploads):
            return super().send(pinned, landing)

    def mark(self) -> Any:
        # Threads that wait for it sleep, and leave their cores to the decoders.
        event = torch.cuda.Event(blocking=True)  # type: ignore[no-untyped-call]
        event.record(torch.cuda.current_stream(self.index))
        return event

    def follow(self, events: Sequence[Any], memory: Sequence[torch.Tensor]) -> None:
        stream = torch.cuda.current_stream(self.index)
        for event in events:
            stream.wait_event(event)
        for part in memory:
            part.record_stream(stream)

    def wait(self, events: Sequence[Any]) -> None:
        for event in events:
            event.synchronize()

    def tile_shape(self, wanted: tuple[int, int]) -> tuple[int, int]:
        return wanted

    def holds(self, value: Any) -> bool:
        if isinstance(value, torch.Tensor):
            return value.is_cuda
        return is_gpu_array(value)

    def _import_array(self, value: Any) -> torch.Tensor:
        if hasattr(value, "copy") and min(getattr(value, "strides", None) or [0]) < 0:
            value = value.copy()  # torch has no negative strides
        if hasattr(value, "__dlpack__"):
            return from_dlpack(value)  # it has the producer order its work with the current stream
        interface = dict(value.__cuda_array_interface__)
        if (producer := interface.pop("stream", None)) is not None:
            torch.cuda.current_stream(self.index).wait_stream(self._stream_of(producer))
        interface["data"] = interface["data"][0], False  # torch refuses read-only memory
        return torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface, owner=value), device=self.where)

    def view_address(self, address: int, size: int) -> torch.Tensor:
        interface = {"shape": (size,), "typestr": "|u1", "data": (address, False), "version": 2}
        return self._import_array(SimpleNamespace(__cuda_array_interface__=interface))

    @contextmanager
    def share_stream(self, arrays: bool) -> Iterator[None]:
        with ExitStack() as stack:
            if cupy := _import_cupy() if arrays else sys.modules.get("cupy"):
                stack.enter_context(cupy.cuda.Device(self.index))
                handle = self._kernels.cuda_stream
                if hasattr(cupy.cuda.Stream, "from_external"):  # CuPy 14 deprecates ExternalStream
                    stream = cupy.cuda.Stream.from_external(SimpleNamespace(__cuda_stream__=lambda: (0, handle)))
                else:
                    stream = cupy.cuda.ExternalStream(handle, self.index)
                stack.enter_context(stream)
            yield

    def as_array(self, tensor: torch.Tensor) -> Any:
        return _import_cupy().from_dlpack(tensor)

    def as_capsule(self, tensor: torch.Tensor, **options: Any) -> Any:
        with torch.cuda.device(self.index):
            return tensor.__dlpack__(stream=-1, **options)

    def array_interface(self, tensor: torch.Tensor) -> dict[str, Any]:
        if cupy := sys.modules.get("cupy"):
            with self.on_stream(cupy.cuda.get_current_stream(self.index)):
                self.follow((), [tensor])
        return {**tensor.__cuda_array_interface__, "version": 3, "stream": None}

    @functools.cached_property
    def _decoder(self) -> JpegDecoder | None:
        return open_decoder(self.index)

    @property
    def decodes(self) -> bool:  # type: ignore[override]
        return self._decoder is not None and self._decoder.is_working

    def decode(self, files: Sequence[Array], windows: Sequence[Sequence[int]]) -> tuple[list[int], torch.Tensor, Any]:
        assert self._decoder is not None
        with self._decoder_lock, self._use_stream(self._decoding):
            pixels = self._decoder.decode(files, windows, self._decoding.cuda_stream)
            # The library frees its images in the order of this stream alone, so they are copied on it.
            return list(pixels), self.concatenate([self.empty(0), *pixels.values()]), self.mark()
