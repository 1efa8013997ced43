"""Batches in a GPU's memory."""

import copy
import ctypes
import threading
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from stoker._core.batch import Array, Batch
from stoker._core.enums import DType

if TYPE_CHECKING:
    import torch

    from stoker._backends.triton.device import Device

_MAX_UNFINISHED = 2


def sizes_of(batch: Batch) -> Array:
    """Each sample's size in bytes."""
    return np.asarray(batch.shapes.prod(axis=1) * batch.dtype.itemsize)


def starts_of(sizes: Array) -> Array:
    return np.asarray(sizes.cumsum() - sizes)


def pack(batch: Batch, address: int) -> None:
    """Copies a host batch's samples to the address, back to back."""
    sizes, sources = sizes_of(batch), batch.addresses
    starts = starts_of(sizes)
    if (sources - starts == sources[0]).all():
        sources, starts, sizes = sources[:1], starts[:1], sizes.sum(keepdims=True)
    for source, start, size in zip(sources.tolist(), starts.tolist(), sizes.tolist(), strict=True):
        if size:
            ctypes.memmove(address + start, source, size)


class DeviceBatch(Batch):
    """A batch on a GPU. Inherited methods read a host copy, made on first use, so any host code accepts it.

    Attributes:
        parts: The memory. Row `i` starts `offsets[i]` bytes into `parts[homes[i]]`.
        events: The CUDA events after which the samples are complete.
        lent: Whether the memory is the user's.
        must_finish: Whether a reader has to wait for its work, since the user may write to the memory, or free it.
    """

    __slots__ = ("device", "events", "homes", "host", "lent", "must_finish", "offsets", "parts")
    on_gpu = True

    def __init__(
        self, device: "Device", dtype: DType, layout: str, shapes: Array, memory: "torch.Tensor", event: Any
    ) -> None:
        """The samples lie back to back in `memory`."""
        # As the owner, the device is dropped after the memory, which it can then give back.
        super().__init__(dtype, layout, len(shapes), shapes.shape[1], device)
        self._shapes, self.device, self.parts, self.events = shapes, device, [memory], [event]
        self.homes, self.offsets = np.zeros(self.rows, np.int64), starts_of(sizes_of(self))
        self.host: Batch | None = None
        self.lent = self.must_finish = False

    @classmethod
    def of_tensor(cls, device: "Device", tensor: "torch.Tensor", layout: str = "") -> "DeviceBatch":
        """The first axis counts the samples. The tensor is complete on the current stream, and is not copied."""
        memory, dtype = device.view_as_bytes(tensor)
        shapes = np.tile(np.array(tensor.shape[1:], np.int64), (len(tensor), 1))
        batch = cls(device, dtype, layout, shapes, memory, device.mark())
        batch.lent = True
        return batch

    @classmethod
    def of_tensors(cls, device: "Device", tensors: Sequence["torch.Tensor"], layout: str = "") -> "DeviceBatch":
        """Like `of_tensor`, with a tensor for each sample. There must be at least one."""
        first = tensors[0]
        for tensor in tensors:
            if (tensor.dtype, tensor.ndim) != (first.dtype, first.ndim):
                raise TypeError(
                    "expected one type and number of axes throughout a batch, but got "
                    f"{first.dtype} of shape {tuple(first.shape)} and {tensor.dtype} of shape {tuple(tensor.shape)}"
                )
        parts = [device.view_as_bytes(tensor) for tensor in tensors]
        shapes = np.array([tensor.shape for tensor in tensors], np.int64).reshape(len(tensors), first.ndim)
        batch = cls(device, parts[0][1], layout, shapes, parts[0][0], device.mark())
        batch.parts, batch.homes, batch.lent = [memory for memory, _ in parts], np.arange(batch.rows), True
        batch.offsets = np.zeros(batch.rows, np.int64)
        return batch

    @classmethod
    def of(cls, device: "Device", batch: Batch) -> "DeviceBatch":
        """Uploads the batch, unless it is on that device already."""
        if isinstance(batch, DeviceBatch) and batch.device.index == device.index:
            return batch
        with device.use_kernel_stream():
            size = int(sizes_of(batch).sum())
            pinned, landing = device.allocate_pinned(size), device.allocate_for_upload(size)
            if size:
                pack(batch, pinned.data_ptr())
            uploaded = cls(device, batch.dtype, batch.layout, batch.shapes, landing, device.send(pinned, landing))
        uploaded.source_of = batch.source_of
        return uploaded

    def copy_with(self, **attributes: Any) -> "DeviceBatch":
        batch = copy.copy(self)
        batch.host = None
        for name, value in attributes.items():
            setattr(batch, name, value)
        return batch

    @property
    def device_addresses(self) -> Array:
        return np.asarray(np.array([part.data_ptr() for part in self.parts], np.int64)[self.homes] + self.offsets)

    def join_stream(self) -> None:
        """Lets the current stream use the samples."""
        self.device.follow(self.events, self.parts)

    def _get_sample_bytes(self) -> list["torch.Tensor"]:
        places = zip(self.homes.tolist(), self.offsets.tolist(), sizes_of(self).tolist(), strict=True)
        return [self.parts[home][start : start + size] for home, start, size in places]

    @property
    def is_contiguous(self) -> bool:
        gaps = self.offsets - starts_of(sizes_of(self))
        return bool((self.homes == self.homes[:1]).all() and (gaps == gaps[:1]).all())

    def memory(self) -> "torch.Tensor":
        """The samples back to back, for the current stream. They are copied only if they are scattered."""
        self.join_stream()
        if not self.is_contiguous:
            return self.device.concatenate(self._get_sample_bytes())
        home, start = (int(self.homes[0]), int(self.offsets[0])) if self.rows else (0, 0)
        return self.parts[home][start : start + int(sizes_of(self).sum())]

    def tensor(self) -> "torch.Tensor":
        """All samples, which have one shape, for the current stream."""
        return self.device.view_as(self.memory(), self.dtype, (self.rows, *self.shapes[:1].ravel().tolist()))

    def tensors(self) -> list["torch.Tensor"]:
        """A view of each sample, for the current stream."""
        self.join_stream()
        pairs = zip(self._get_sample_bytes(), self.shapes.tolist(), strict=True)
        return [self.device.view_as(memory, self.dtype, shape) for memory, shape in pairs]

    def clone(self) -> "DeviceBatch":
        """Copies the batch into new memory, on the current stream."""
        memory = self.memory().clone() if self.is_contiguous else self.memory()
        batch = DeviceBatch(self.device, self.dtype, self.layout, self.shapes, memory, self.device.mark())
        if self.must_finish:
            self.device.wait(batch.events)
        batch.source_of = self.source_of
        return batch

    def download(self) -> Batch:
        """Makes a new copy on the host."""
        with self.device.use_kernel_stream():
            batch = Batch.from_memory(self.dtype, self.layout, self.shapes, self.device.fetch(self.memory()))
        batch.source_of = self.source_of
        return batch

    def get_host_copy(self) -> Batch:
        if self.host is None:
            self.host = self.download()
        return self.host

    @property
    def addresses(self) -> Array:
        return self.get_host_copy().addresses

    @property
    def borrowed(self) -> bool:
        return self.lent

    def __len__(self) -> int:
        return self.rows

    def sample(self, row: int) -> Array:
        return self.get_host_copy().sample(row)

    def dense(self) -> Array:
        return self.get_host_copy().dense()

    def take(self, rows: Sequence[int] | Array) -> "DeviceBatch":
        rows = np.asarray(rows)
        homes, places = np.unique(self.homes[rows], return_inverse=True)
        parts = [self.parts[home] for home in homes.tolist()]
        taken = self.copy_with(rows=len(rows), _shapes=self.shapes[rows], homes=places, offsets=self.offsets[rows])
        # Rows may repeat, so whoever writes into one needs a copy.
        taken.parts, taken.lent, taken.source_of = parts, True, None
        return taken

    def splice_rows(self, rows: Sequence[int] | Array, other: "DeviceBatch") -> "DeviceBatch":
        """Returns a batch in which the given rows are replaced by the samples of `other`."""
        batch = self.copy_with(_shapes=self.shapes.copy(), homes=self.homes.copy(), offsets=self.offsets.copy())
        batch.shapes[rows], batch.homes[rows] = other.shapes, other.homes + len(self.parts)
        batch.offsets[rows], batch.parts, batch.events = (
            other.offsets,
            self.parts + other.parts,
            self.events + other.events,
        )
        return batch

    def replace_rows(self, rows: Sequence[int], replacements: Sequence[Array]) -> "DeviceBatch":
        return self.splice_rows(rows, DeviceBatch.of(self.device, Batch.from_samples(replacements)))


class Backlog:
    """Throttles planning when the GPU is slower, since work takes up its memory as soon as it is queued."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._unfinished: deque[list[Any]] = deque()

    def add(self, outputs: Sequence[Batch]) -> None:
        """Records a batch's outputs, and waits for the oldest batch if too many are unfinished."""
        if on_gpu := [batch for batch in outputs if isinstance(batch, DeviceBatch)]:
            with self._lock:
                self._unfinished.append([event for batch in on_gpu for event in batch.events])
                oldest = self._unfinished.popleft() if len(self._unfinished) > _MAX_UNFINISHED else []
            on_gpu[0].device.wait(oldest)


def deliver_batch(batch: Batch, device: "Device | None") -> Batch:
    """Moves an output to the requested device. None is the host."""
    if device is not None:
        return DeviceBatch.of(device, batch).copy_with()
    if not isinstance(batch, DeviceBatch):
        return batch
    batch.device.wait(batch.events)  # an upload may still be reading the memory that the user gets to write to
    host = copy.copy(batch.get_host_copy())
    host.source_of, host.layout = batch.source_of, batch.layout
    return host
