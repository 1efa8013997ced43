"""Exact frames by number. Packets are chosen from the index, so nothing relies on the container's own seeking.

Each packet carries its own number in place of a time, and the decoder hands that on to the packet's frame.
"""

import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import av
import numpy as np
from av.video.frame import PictureType

from stoker._core.batch import Array
from stoker._core.errors import BadSampleError
from stoker._io.video import nvdec
from stoker._io.video.containers import File, check_memory, open_video_stream, packets_of
from stoker._io.video.index import FrameIndex, Track

# Their decoders mark the frames that they had to patch, so a second attempt need not stop at every complaint. Videos
# that were cut often cause harmless ones.
_MARK_DAMAGE = ("h264", "mpeg4", "mpeg2video")
# Their decoders take zeros for picture data, and their encoders write no long run of them, unless it pads a packet.
_BLIND_TO_ZEROS = ("h264", "hevc", "vp8", "vp9", "av1")
_SECTOR, _EDGE = bytes(512), bytes(16)
_START_CODE = b"\0\0\1"


def _open_decoder(track: Track, device: int | None) -> Any:
    decoder: Any = (
        av.CodecContext.create(track.decoder, "r") if device is None else nvdec.open_decoder(track.codec, device)
    )
    decoder.extradata = bytes.fromhex(track.extradata) or None
    decoder.width, decoder.height, decoder.reorder_depth = track.width, track.height, track.reorder_depth
    if track.tag.strip("\0"):
        decoder.codec_tag = track.tag
    return decoder


def _can_skip(track: Track) -> bool:
    """Whether non-reference frames can be skipped. In HEVC, higher temporal layers may still refer to them."""
    if track.codec == "hevc":
        record = bytes.fromhex(track.extradata)
        return len(record) > 21 and record[0] == 1 and (record[21] >> 3) & 7 == 1
    return track.codec in ("h264", "mpeg2video")


def _split_nal_units(data: bytes) -> list[bytes]:
    """By start codes, or by lengths of four bytes. Data that neither divides is one unit."""
    units, at = [], 0
    while length := int.from_bytes(data[at : at + 4]):
        units.append(data[at + 4 : at + 4 + length])
        at += 4 + length
    if at == len(data):
        return units
    return data.split(_START_CODE) if data.startswith((_START_CODE, b"\0" + _START_CODE)) else [data]


def _has_zeroed_sector(codec: str, data: bytes, file: File) -> bool:
    """Whether one lies in a packet, or across one of its ends. The file's position is the packet's end."""
    content = data.rstrip(b"\0")
    if not content or data.startswith(_EDGE):
        return True
    if _SECTOR in content:
        # AVC-Intra pads its units with zeros to fixed sizes.
        units = _split_nal_units(data) if codec in ("h264", "hevc") else [data]
        return any(_SECTOR in unit.rstrip(b"\0") for unit in units)
    return len(data) - len(content) > 2 and file.read(len(_EDGE)) == _EDGE


class _Packets:
    """A decoder and its packets, which must be read in ascending order."""

    def __init__(self, file: File, index: FrameIndex, device: int | None, closing: ExitStack) -> None:
        self._file, self._index = file, index
        self._demuxed: Iterator[Any] | None = None
        self._next = 0
        self.zeroed_at: int | None = None
        if index.track.direct:
            self.decoder = _open_decoder(index.track, device)
        else:
            stream = closing.enter_context(open_video_stream(file))
            self.decoder, self._demuxed = stream.codec_context, packets_of(stream)
        self.decoder.thread_count = 1  # clips are decoded side by side

    def read_range(self, first: int, last: int) -> Iterator[Any]:
        if self._demuxed is not None:
            skipped, self._next = first - self._next, last + 1
            yield from itertools.islice(self._demuxed, skipped, skipped + last + 1 - first)
            return
        for position, size, _, key in self._index.packets[first : last + 1].tolist():
            packet: Any = av.Packet(size)
            self._file.seek(position)
            if self._file.readinto(packet) != size:
                raise BadSampleError("it was cut short while it was being read")
            codec = self._index.track.codec
            if codec in _BLIND_TO_ZEROS and _has_zeroed_sector(codec, bytes(packet), self._file):
                self.zeroed_at = position
            packet.is_keyframe = key
            yield packet


class _Run:
    """The packets from a key frame to the last that is wanted.

    Attributes:
        entered: Whether the key frame has come out whole and refers to no other, so that decoding can start there.
    """

    def __init__(self, first: int, wanted: int) -> None:
        self.first, self.last, self.wanted = first, wanted, {wanted}
        self.entered = False

    def decode(self, source: _Packets, frames: Array, skips: bool, poll: Callable[[], None]) -> Iterator[Any]:
        decoder, missing = source.decoder, set(self.wanted)
        # In an open group, the packets after the key frame may hold earlier frames, which refer to the group before.
        leading = set(itertools.takewhile(lambda n: frames[n] < frames[self.first], range(self.first + 1, self.last)))
        decoder.flush_buffers()
        for number, packet in enumerate(itertools.chain(source.read_range(self.first, self.last), [None]), self.first):
            poll()
            if packet is not None:
                packet.pts = number
            if skips:
                decoder.skip_frame = "DEFAULT" if number in self.wanted else "NONREF"
            try:
                decoded = decoder.decode(packet)
            except av.InvalidDataError:
                if number in leading:
                    continue
                raise
            for frame in decoded:
                if frame.is_corrupt and frame.pts not in leading:
                    raise BadSampleError("the decoder found errors in the picture")
                self.entered |= frame.pts == self.first and frame.pict_type not in (PictureType.P, PictureType.B)
                if frame.pts in missing:
                    missing.remove(frame.pts)
                    yield frame
        if missing or (self.first and not self.entered):
            raise BadSampleError("the decoder gave no picture")


def _plan_runs(index: FrameIndex, wanted: Array, keys_back: int) -> list[_Run]:
    frames = index.packets["frame"]
    keys = np.flatnonzero(index.packets["key"])
    packets = np.flatnonzero(np.isin(frames, wanted))
    places = np.searchsorted(keys, packets, "right") - 1
    entries = np.append(0, keys)  # so that the place before the first key frame is the file's start
    places -= frames[entries[places + 1]] > frames[packets]
    runs: list[_Run] = []
    for first, packet in sorted(
        zip(entries[np.maximum(places - keys_back + 1, 0)].tolist(), packets.tolist(), strict=True)
    ):
        if runs and first <= runs[-1].last + 1:
            runs[-1].last = max(runs[-1].last, packet)
            runs[-1].wanted.add(packet)
        else:
            runs.append(_Run(first, packet))
    return runs


def decode_frames(
    file: File,
    index: FrameIndex,
    wanted: Array,
    device: int | None,
    poll: Callable[[], None],
    signs: list[str] | None = None,
) -> Iterator[tuple[int, Any]]:
    """Yields the wanted frames with their numbers. If a frame is yielded twice, the later one is right.

    The first attempt takes every short cut. If it fails, plain decoding from earlier key frames decides, because
    some files wrongly mark frames as key frames. `signs` gets the signs of damage that the decoder passed over.
    """
    frames, keys_back, refusal = index.packets["frame"], 0, None
    if device is not None:
        codec = index.track.codec
        refusal = (
            nvdec.find_unavailable_reason(codec, device) if index.track.direct else "it does not read this container"
        )
        device = None if refusal else device
    while runs := _plan_runs(index, wanted, keys_back):
        with ExitStack() as closing:
            source = _Packets(file, index, device, closing)
            if not keys_back or index.track.codec not in _MARK_DAMAGE:
                source.decoder.options = {"err_detect": "explode"}
            try:
                for run in runs:
                    for frame in run.decode(source, frames, not keys_back and _can_skip(index.track), poll):
                        yield int(frames[frame.pts]), frame
                if signs is not None and source.zeroed_at is not None:
                    signs.append(f"its packet at byte {source.zeroed_at} is partly zeros, so frames may be wrong")
                if refusal:
                    nvdec.warn_of_fallback(refusal)
                return
            except (av.FFmpegError, BadSampleError) as error:
                if device is not None:
                    device, refusal = None, f"it failed on a video in {index.track.codec}"
                    continue
                if keys_back and (run.entered or run.first == 0):
                    check_memory()
                    cause = error.strerror if isinstance(error, av.FFmpegError) else error
                    raise BadSampleError(f"it is damaged at or before frame {frames[run.last]} ({cause})") from None
        keys_back = 2 * keys_back or 1
