"""Runs a host segment whose results go to the GPU. They are written straight into pinned memory."""

import copy
import itertools
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from stoker._backends.cpu.launcher import Launcher
from stoker._backends.triton.batch import DeviceBatch
from stoker._compiler.program import Segment
from stoker._core.batch import Array, Batch, view_bytes
from stoker._core.context import BatchContext
from stoker._io.codecs.jpeg import END_OF_IMAGE, is_known_sound
from stoker._ir.columns import Column, Planned, as_rows
from stoker._ir.primitives import Decode, DecodedColor, Tensor

if TYPE_CHECKING:
    from stoker._backends.triton.device import Device

_DEFAULT_SHARE = 0.65


def _get_gpu_share(tensor: Tensor, segment: Segment) -> float:
    decode, origin = tensor.primitive, tensor.origin
    if not isinstance(decode, Decode) or origin is None or origin.device != "mixed":
        return 0
    if decode.color != DecodedColor.RGB or tensor.dtype != np.uint8:
        return 0
    is_read_here = any(tensor in other.primitive.inputs() for other in segment.tensors)
    return 0 if is_read_here else float(origin.arguments.get("hw_decoder_load", _DEFAULT_SHARE))


class _PendingDecode(NamedTuple):
    """The rows that the GPU was given, their shapes, and the result of `Device.decode` if there are any."""

    rows: Array
    shapes: Array
    decoding: Future[Any] | None


class _SharedDecoder:
    """Gives a share of a decoder's files to the GPU, while the host decodes the others.

    Attributes:
        on_host: The decoder for the others, whose guard is a column that `start` gives.
    """

    def __init__(self, tensor: Tensor, segment: Segment, share: float, device: "Device") -> None:
        decode = tensor.primitive
        assert isinstance(decode, Decode)
        self._share, self._device = share, device
        self.planned = [tensor.guard, decode.is_jpeg, decode.orientation, decode.reduction, decode.cache]
        self.planned += [decode.address, decode.size, *decode.start, *tensor.shape[:2]]
        self._deferred = decode.deferred
        self.on_host = copy.copy(tensor)
        self.on_host.guard = Column(None)
        self._retry = Launcher(
            replace(segment, tensors=[self.on_host], outputs={self.on_host: segment.outputs[tensor]})
        )

    def start(
        self, context: BatchContext, of: Callable[[Planned], Any], thread: Executor
    ) -> tuple[Array, _PendingDecode]:
        """Starts decoding the GPU's share. Returns the guard for the host's share, and the pending work."""
        values = (np.broadcast_to(of(value), context.rows) for value in self.planned)
        guard, is_jpeg, orientation, reduction, cache, address, size, *window = values
        windows = np.column_stack(window).astype(np.int64)
        # The host takes turned, reduced and cached images, other formats, and files that are unread or cut short.
        is_plain = is_jpeg & (orientation == 1) & (reduction == 1) & (cache == 0) & windows[:, 2:].all(axis=1)
        if self._deferred is not None:
            is_plain[list(of(self._deferred).rows)] = False
        count = int(self._share * context.rows) if self._device.decodes else 0
        fitting = np.flatnonzero(context.active & guard & is_plain)[:count].tolist()
        files = {row: view_bytes(int(address[row]), int(size[row]), context) for row in fitting}
        files = {row: file for row, file in files.items() if file[-2:].tobytes() == END_OF_IMAGE}
        if context.is_strict:  # the GPU's decoder reports no damage
            files = dict(itertools.compress(files.items(), list(context.map(is_known_sound, files.values()))))
        rows, left = np.array(list(files), np.int64), guard.copy()
        left[rows] = False
        decoding = thread.submit(self._device.decode, list(files.values()), windows[rows].tolist()) if files else None
        return left, _PendingDecode(rows, np.column_stack([windows[rows, 2:], np.full(len(rows), 3)]), decoding)

    def finish(
        self, context: BatchContext, of: Callable[[Planned], Array], offer: _PendingDecode, batch: DeviceBatch
    ) -> DeviceBatch:
        """Puts the GPU's share into the host's batch. The host decodes what the GPU has refused."""
        if offer.decoding is None:
            return batch
        done, memory, event = offer.decoding.result()
        if done:
            pixels = DeviceBatch(self._device, batch.dtype, batch.layout, offer.shapes[done], memory, event)
            batch = batch.splice_rows(offer.rows[done], pixels)
        if len(refused := np.delete(offer.rows, done)):
            guard = np.isin(np.arange(context.rows), refused)
            own = {self.on_host.guard: guard, self._deferred: None}
            columns = (own[column] if column in own else of(column) for column in self._retry.columns)
            (retried,) = self._retry(context, *columns)
            batch = batch.splice_rows(refused, DeviceBatch.of(self._device, retried).take(refused))
        return batch


class UploadingLauncher:
    """Like `Launcher`, but it also starts one copy to the GPU for each of the segment's uploaded outputs."""

    def __init__(self, segment: Segment, device: "Device") -> None:
        self._device, self._outputs = device, list(segment.outputs)
        self._uploaded = [number for number, tensor in enumerate(self._outputs) if tensor in segment.uploaded]
        shares = {tensor: _get_gpu_share(tensor, segment) for tensor in self._outputs if tensor in segment.uploaded}
        self._decoders = {
            t: _SharedDecoder(t, segment, share, device) for t, share in shares.items() if share and device.decodes
        }
        own = {tensor: decoder.on_host for tensor, decoder in self._decoders.items()}
        tensors, outputs = (
            [own.get(t, t) for t in segment.tensors],
            {own.get(t, t): c for t, c in segment.outputs.items()},
        )
        self._launcher = Launcher(replace(segment, tensors=tensors, outputs=outputs))
        planned = [
            *self._launcher.columns,
            *(value for decoder in self._decoders.values() for value in decoder.planned),
        ]
        guards = {tensor.guard for tensor in own.values()}
        self.columns = list({value: None for value in planned if isinstance(value, Column) and value not in guards})

    def __call__(self, context: BatchContext, *columns: Any) -> list[Batch]:
        device = self._device
        values: dict[Planned, Any] = dict(zip(self.columns, columns, strict=True))
        pinned: dict[int, Any] = {}

        def of(value: Planned) -> Any:
            return values[value] if isinstance(value, Column) else as_rows(value)

        def allocate(output: int, size: int) -> Array | None:
            return pinned.setdefault(output, device.allocate_pinned(size)).numpy() if output in self._uploaded else None

        # Leaving the block waits for the thread, which reads the files' bytes.
        with device.use_kernel_stream(), ThreadPoolExecutor(1, "stoker-nvimagecodec") as thread:
            offers: dict[Tensor, _PendingDecode] = {}
            for tensor, decoder in self._decoders.items():
                values[decoder.on_host.guard], offers[tensor] = decoder.start(context, of, thread)
            batches = self._launcher(context, *map(of, self._launcher.columns), allocate=allocate)
            for number in self._uploaded:
                host, landing = batches[number], device.allocate_for_upload(len(pinned[number]))
                event = device.send(pinned[number], landing)
                batch = DeviceBatch(device, host.dtype, host.layout, host.shapes, landing, event)
                batch.host, tensor = host, self._outputs[number]
                if tensor in offers:
                    batch = self._decoders[tensor].finish(context, of, offers[tensor], batch)
                batches[number] = batch
        return batches
