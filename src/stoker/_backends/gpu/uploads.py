"""Runs a host segment whose results go to the GPU. They are written straight into pinned memory."""

import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from stoker._backends.cpu.launcher import Launcher
from stoker._backends.gpu.batch import DeviceBatch
from stoker._compiler.program import Segment
from stoker._core.batch import Array, Batch, bytes_at
from stoker._core.frame import Frame
from stoker._graph.columns import Column, Planned, as_rows
from stoker._graph.primitives import Decode, DecodedColor, Tensor

if TYPE_CHECKING:
    from stoker._backends.gpu.device import Device

_DEFAULT_SHARE = 0.65
_END_OF_IMAGE = b"\xff\xd9"


def _share_for_the_gpu(tensor: Tensor, segment: Segment) -> float:
    decode, origin = tensor.primitive, tensor.origin
    if not isinstance(decode, Decode) or origin is None or origin.device != "mixed":
        return 0
    if decode.color != DecodedColor.RGB or tensor.dtype != np.uint8:
        return 0
    is_read_here = any(tensor in other.primitive.inputs() for other in segment.tensors)
    return 0 if is_read_here else float(origin.arguments.get("hw_decoder_load", _DEFAULT_SHARE))


class _SharedDecoder:
    """Gives a share of a decoder's files to the GPU.

    Attributes:
        on_host: The decoder for the others, whose guard is a column that `decode` gives.
    """

    def __init__(self, tensor: Tensor, share: float, device: "Device") -> None:
        decode = tensor.primitive
        assert isinstance(decode, Decode)
        self._share, self._device = share, device
        self.planned = [tensor.guard, decode.orientation, decode.reduction, decode.cache]
        self.planned += [decode.address, decode.size, *decode.start, *tensor.shape[:2]]
        self.on_host = copy.copy(tensor)
        self.on_host.guard = Column(None)

    def decode(self, frame: Frame, *values: Array) -> tuple[Array, Array, DeviceBatch | None]:
        """The guard for the host, the rows that the GPU has decoded, and their pixels."""
        guard, orientation, reduction, cache, address, size, *window = (np.broadcast_to(v, frame.rows) for v in values)
        windows = np.column_stack(window).astype(np.int64)
        # The host takes turned, reduced and cached images, other formats, and files that are cut short.
        is_plain = (orientation == 1) & (reduction == 1) & (cache == 0) & windows[:, 2:].all(axis=1)
        fitting = np.flatnonzero(frame.wanted & guard & is_plain).tolist()
        files = {
            row: bytes_at(int(address[row]), int(size[row]), frame) for row in fitting[: int(self._share * frame.rows)]
        }
        rows = np.array([row for row, file in files.items() if file[-2:].tobytes() == _END_OF_IMAGE], np.int64)
        if not len(rows):
            return guard.copy(), rows, None
        done, memory, event = self._device.decode([files[row] for row in rows.tolist()], windows[rows].tolist())
        rows, left = rows[np.array(done, np.int64)], guard.copy()
        left[rows] = False
        shapes = np.column_stack([windows[rows, 2:], np.full(len(rows), 3)])
        return left, rows, DeviceBatch(self._device, np.dtype(np.uint8), "HWC", shapes, memory, event) if done else None


class UploadingLauncher:
    """Like `Launcher`, but each of the segment's uploaded tensors is on its way to the GPU, in one copy."""

    def __init__(self, segment: Segment, device: "Device") -> None:
        self._device, self._kept = device, list(segment.kept)
        self._uploaded = [number for number, tensor in enumerate(self._kept) if tensor in segment.uploaded]
        shares = {tensor: _share_for_the_gpu(tensor, segment) for tensor in self._kept if tensor in segment.uploaded}
        self._decoders = {
            t: _SharedDecoder(t, share, device) for t, share in shares.items() if share and device.decodes
        }
        own = {tensor: decoder.on_host for tensor, decoder in self._decoders.items()}
        tensors, kept = [own.get(t, t) for t in segment.tensors], {own.get(t, t): c for t, c in segment.kept.items()}
        self._launcher = Launcher(replace(segment, tensors=tensors, kept=kept))
        planned = [
            *self._launcher.columns,
            *(value for decoder in self._decoders.values() for value in decoder.planned),
        ]
        guards = {tensor.guard for tensor in own.values()}
        self.columns = list({value: None for value in planned if isinstance(value, Column) and value not in guards})

    def __call__(self, frame: Frame, *columns: Any) -> list[Batch]:
        device = self._device
        values: dict[Planned, Any] = dict(zip(self.columns, columns, strict=True))
        pinned: dict[int, Any] = {}

        def of(value: Planned) -> Any:
            return values[value] if isinstance(value, Column) else as_rows(value)

        def allocate(output: int, size: int) -> Array | None:
            return pinned.setdefault(output, device.pinned(size)).numpy() if output in self._uploaded else None

        with device.working():
            decoded: dict[Tensor, Any] = {}
            for tensor, decoder in self._decoders.items():
                values[decoder.on_host.guard], *decoded[tensor] = decoder.decode(frame, *map(of, decoder.planned))
            batches = self._launcher(frame, *map(of, self._launcher.columns), allocate=allocate)
            for number in self._uploaded:
                host, landing = batches[number], device.landing(len(pinned[number]))
                event = device.send(pinned[number], landing)
                batch = DeviceBatch(device, host.dtype, host.layout, host.shapes, landing, event)
                batch.host = host
                rows, pixels = decoded.get(self._kept[number], (None, None))
                batches[number] = batch if pixels is None else batch.with_rows(rows, pixels)
        return batches
