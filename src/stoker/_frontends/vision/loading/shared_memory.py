"""Shared memory that a worker process reuses for its batches.

torch gives every batch fresh shared pages, and touching those costs more than decoding the images does.
"""

import os
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.utils.data._utils.collate import collate, collate_tensor_fn, default_collate_fn_map

from stoker._core.batch import Array
from stoker._frontends.vision.tracing.inputs import as_plain_tensor

# A buffer's first byte is set while the main process may use its contents.
_HEADER = 64
_MIN_BYTES = 1 << 20
# More are in use only if the user holds on to batches. Those buffers are then freed with their batches.
_MAX_BUFFERS = 16


def _release(flag: Array, owner: int) -> None:
    if os.getpid() == owner:  # a later worker inherits the batches that the main process still holds
        flag[0] = 0


def _rebuild_tensor(buffer: torch.Tensor, dtype: torch.dtype, shape: torch.Size) -> torch.Tensor:
    memory = buffer.numpy()
    contents = memory[_HEADER : _HEADER + shape.numel() * dtype.itemsize]
    weakref.finalize(contents, _release, memory[:1], os.getpid()).atexit = False
    return torch.from_numpy(contents).view(dtype).view(shape)


class _SharedTensorHandle:
    """Becomes a tensor in the process that unpickles it."""

    def __init__(self, *contents: Any) -> None:
        self._contents = contents

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return _rebuild_tensor, self._contents


class SharedMemoryPool:
    """The shared buffers into which one worker process collates its batches."""

    def __init__(self) -> None:
        self._buffers: list[torch.Tensor] = []

    def _take(self, size: int) -> torch.Tensor:
        del self._buffers[:-_MAX_BUFFERS]
        buffer = next(
            (buffer for buffer in self._buffers if size <= len(buffer) - _HEADER <= 2 * size and not buffer[0]), None
        )
        if buffer is None:
            # Free ones that are a little too small would pile up if sizes vary.
            self._buffers = [
                buffer for buffer in self._buffers if buffer[0] or len(buffer) > 2 * size or 2 * len(buffer) < size
            ]
            buffer = torch.empty(_HEADER + size, dtype=torch.uint8)
            buffer.share_memory_()  # type: ignore[no-untyped-call]
            self._buffers.append(buffer)
        buffer[0] = 1
        return buffer

    def _stack(self, batch: list[torch.Tensor], *, collate_fn_map: Any = None) -> Any:
        first = as_plain_tensor(batch[0])
        dense = first.layout is torch.strided and first.is_cpu and not (first.is_nested or first.is_quantized)
        tensors = [as_plain_tensor(item) for item in batch if isinstance(item, torch.Tensor)] if dense else []
        alike = [
            item
            for item in tensors
            if (item.dtype, item.shape, item.requires_grad) == (first.dtype, first.shape, False)
        ]
        if len(alike) < len(batch) or (size := first.nbytes * len(batch)) < _MIN_BYTES:
            return collate_tensor_fn(batch, collate_fn_map=collate_fn_map)
        buffer, shape = self._take(size), torch.Size([len(batch), *first.shape])
        torch.stack(alike, out=buffer[_HEADER : _HEADER + size].view(first.dtype).view(shape))
        return _SharedTensorHandle(buffer, first.dtype, shape)

    def collate(self, samples: Any) -> Any:
        """What `default_collate` gives, once it has been sent to the main process."""
        functions = {cls: self._stack if f is collate_tensor_fn else f for cls, f in default_collate_fn_map.items()}
        return collate(samples, collate_fn_map=functions)
