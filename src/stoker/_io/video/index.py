"""Where each frame of a video lies, from one pass over its packets. The header's frame count is never used."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import av
import numpy as np

from stoker._core.batch import Array
from stoker._core.errors import BadSampleError
from stoker._io.video.containers import File, check_memory, check_not_truncated, open_video_stream, packets_of
from stoker._io.video.damage import find_damage

# `frame` is the number of the frame that the packet holds, or -1 if that is never shown.
PACKET = np.dtype([("position", "<i8"), ("size", "<i4"), ("frame", "<i4"), ("key", "?")])

# Codecs whose decoders need nothing from the container but what a `Track` holds.
_SELF_CONTAINED = ("h264", "hevc", "vp8", "vp9", "av1", "mjpeg", "mpeg4")
# No decoder delays a frame for longer, so timestamps that imply more reordering have jumped.
_MAX_REORDERED = 32
# A packet's position may be that of the container's header before it.
_MAX_HEADER_BYTES = 32
# An MPEG-4 packet this small only says that the picture stays.
_MAX_PLACEHOLDER_BYTES = 19


class Track(NamedTuple):
    """What a decoder needs to start, and what its frames are like.

    Attributes:
        direct: Whether the packets can be read from their positions, without the container.
        height: As stored. Frames are turned upright by flipping, and then transposing.
    """

    codec: str
    decoder: str
    tag: str
    extradata: str  # in hexadecimal
    reorder_depth: int
    direct: bool
    height: int
    width: int
    colorspace: int
    color_range: int
    flip_rows: bool
    flip_columns: bool
    transpose: bool


@dataclass(frozen=True, eq=False)
class FrameIndex:
    track: Track
    packets: Array  # in the order of decoding
    times: Array  # of each frame, in seconds from the first, and then of the video's end
    damage: str = ""  # a sign that frames were lost

    def __len__(self) -> int:
        return len(self.times) - 1


def _read_orientation(frame: Any) -> tuple[bool, bool, bool]:
    """The flips and transposition nearest to the display matrix, which maps (x, y) to (a x + c y, b x + d y)."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, False, False
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    return (c < 0, b < 0, True) if abs(b) > abs(a) else (d < 0, a < 0, False)


def _locate_packet(file: File, packet: Any) -> int:
    """The offset of the packet's bytes in the file, or -1 if they are not stored there verbatim."""
    if packet.pos is None or packet.has_sidedata("new_extradata"):
        return -1
    resume = file.tell()
    file.seek(packet.pos)
    offset = file.read(packet.size + _MAX_HEADER_BYTES).find(packet)
    file.seek(resume)
    return -1 if offset < 0 else int(packet.pos + offset)


def _may_be_hidden(codec: str, packet: Any) -> bool:
    if codec == "vp8":
        return not memoryview(packet)[0] & 0x10
    return codec == "mpeg4" and packet.size <= _MAX_PLACEHOLDER_BYTES


def _decode(stream: Any, packet: Any, started: bool) -> list[Any]:
    """Decodes a packet. Errors before the first frame are ignored, since a recording may begin inside a GOP."""
    try:
        return list(stream.codec_context.decode(packet))
    except av.InvalidDataError:
        if started:
            raise
        check_memory()
        return []


def _order_by_decoding(file: File, poll: Callable[[], None]) -> Array:
    """The numbers of the packets whose frames are shown, in display order."""
    order: list[int] = []
    with open_video_stream(file) as stream:
        for number, packet in enumerate(packets_of(stream)):
            poll()
            packet.pts = number
            order += [frame.pts for frame in _decode(stream, packet, bool(order))]
        order += [frame.pts for frame in stream.codec_context.decode(None)]
    if None in order or len(set(order)) < len(order):
        raise BadSampleError("it packs several frames into one packet, which is not supported: encode it again")
    return np.array(order, np.int64)


def _order_by_time(stamps: Array, shown: Array, keys: Array, depth: int) -> Array | None:
    """The display order according to the timestamps, or None if they are unreliable."""
    if np.isnan(stamps[shown]).any() or not keys[0] or not len(shown):
        return None
    ranks = np.argsort(stamps[shown])
    order = shown[ranks]
    steady = (np.diff(stamps[order]) > 0).all() and np.abs(ranks - np.arange(len(ranks))).max() <= _MAX_REORDERED
    steady &= (ranks - np.arange(len(ranks))).max() <= depth  # or a frame is due before the decoder would give it
    # Frames before the first key frame may refer to some that were cut off.
    return order if steady and not stamps[order[0]] < stamps[0] else None


def _starts_with_key_frame(stream: Any, stamps: tuple[int | None, int | None]) -> bool:
    """According to the container, given the first packet's timestamps. The packet's own flag is from its content."""
    entries = stream.index_entries
    return bool(len(entries) and entries[0].is_keyframe and entries[0].timestamp in stamps)


def _compute_times(stream_rate: float, *candidates: Array) -> Array:
    """Frame times from the first strictly increasing candidate. The last frame lasts as long as the one before."""
    steady = np.arange(len(candidates[0])) / stream_rate
    times = next((c - c[0] for c in candidates if np.isfinite(c).all() and (np.diff(c) > 0).all()), steady)
    return np.append(times, 2 * times[-1] - times[-2] if len(times) > 1 else 1 / stream_rate)


def build_index(file: File, poll: Callable[[], None]) -> FrameIndex:
    """Decodes one frame for the size, colours and rotation, and all only if the container lacks their order."""
    rows, stamps, shown, first = [], [], [], None
    with open_video_stream(file) as stream:
        check_not_truncated(file, stream)
        context = stream.codec_context
        codec, decoder, depth = context.codec.canonical_name, context.name, context.reorder_depth
        extradata, direct = context.extradata or b"", codec in _SELF_CONTAINED
        tag = context.codec_tag if codec == "mpeg4" else ""  # it tells which encoder's quirks to follow
        # AVI has no times of presentation, and two fields of a frame may be two packets.
        doubtful = (depth > 0 and stream.container.format.name == "avi") or (
            codec == "h264" and context.field_order > 1
        )
        for number, packet in enumerate(packets_of(stream)):
            poll()
            position = _locate_packet(file, packet) if direct else -1
            direct = position >= 0
            doubtful = doubtful or _may_be_hidden(codec, packet)
            rows.append((position, packet.size, -1, packet.is_keyframe))
            stamps.append((packet.pts, packet.dts))
            if not packet.is_discard:
                shown.append(number)
            if first is None:
                first = next(iter(_decode(stream, packet, False)), None)
        if first is None and (first := next(iter(context.decode(None)), None)) is None:
            check_memory()
            raise BadSampleError("it has no frame that can be decoded")
        time_base, rate = stream.time_base, float(stream.guessed_rate or 25)
        container = stream.container.format.name
        needs_first = shown[:1] == [0] and _starts_with_key_frame(stream, stamps[0])

    packets, ticks = np.array(rows, PACKET), np.array(stamps, np.float64)
    doubtful = doubtful or (np.diff(ticks[shown, 1]) < 0).any()  # a timestamp is damaged, or the clock jumped
    order = None if doubtful else _order_by_time(ticks[:, 0], np.array(shown, np.int64), packets["key"], depth)
    if order is None:
        order = _order_by_decoding(file, poll)
    packets["frame"][order] = np.arange(len(order))
    ticks = ticks[order] - np.nan_to_num(ticks[order[0], 0])
    presented, decoded = (ticks * time_base.numerator / time_base.denominator).T
    look = first.height, first.width, first.colorspace, first.color_range, *_read_orientation(first)
    track = Track(codec, decoder, tag, extradata.hex(), depth, direct, *look)
    times = _compute_times(rate, presented, np.sort(decoded))
    damage = find_damage(file, container, len(packets), poll)
    if not damage and needs_first and packets["frame"][0] < 0:
        damage = "it is damaged: its first key frame cannot be decoded, so its first frames are missing"
    return FrameIndex(track, packets, times, damage)
