"""MPEG-TS: packets of one size, each with a sync byte, the id of its stream and a counter."""

import numpy as np

from stoker._core.batch import Array
from stoker._io.video.structure.reading import BrokenContainerError, Content

_SYNC, _PACKET_BYTES = 0x47, 188
_SPACINGS = 188, 192, 204  # plain, with a timestamp in front, or with error correction behind
_PACKETS_AT_ONCE = 8192
# Enough in a row that it is no accident, though a recording may start inside a packet.
_PROBED = 5
_ROW = np.dtype(
    [("id", "u2"), ("counter", "u1"), *((name, "?") for name in ("counted", "starts", "is_video", "timed"))]
)


def _find_packets(content: Content) -> tuple[int, int]:
    """The first packet's position, and their spacing."""
    head = content.read(0, (_PROBED + 1) * max(_SPACINGS))
    for first in range(max(_SPACINGS)):
        for spacing in _SPACINGS:
            if set(head[first::spacing][:_PROBED]) == {_SYNC}:
                return first, spacing
    raise BrokenContainerError(0)


def _summarize(packets: Array) -> Array:
    rows = np.zeros(len(packets), _ROW)
    rows["id"] = (packets[:, 1] & 31).astype(np.uint16) << 8 | packets[:, 2]
    extension = np.where(packets[:, 3] & 0x20, packets[:, 4].astype(np.int64) + 1, 0)
    may_jump = (extension > 1) & (packets[:, 5] >= 0x80)
    rows["counter"] = packets[:, 3] & 15 | may_jump * np.uint8(16)
    rows["counted"], rows["starts"] = packets[:, 3] & 0x10, packets[:, 1] & 0x40
    rows["starts"] &= extension < _PACKET_BYTES - 12  # or the packet has no room for the header that is examined
    starts = np.flatnonzero(rows["starts"] & rows["counted"])
    heads = packets[starts[:, None], 4 + extension[starts, None] + np.arange(8)]
    rows["is_video"][starts] = (heads[:, :3] == (0, 0, 1)).all(axis=1) & (heads[:, 3] >> 4 == 14)
    rows["timed"][starts] = heads[:, 7] >= 0x80
    return rows


def _find_gaps(rows: Array, own: Array) -> Array:
    """Those of a stream's packets before which some are missing."""
    counters = rows["counter"][own].astype(np.int64)
    steps, counted = np.diff(counters) % 16, rows["counted"][own]
    # A packet may be sent twice.
    jumps = np.flatnonzero((steps > 1) & (counters[1:] < 16) & counted[1:]) + 1
    # Where files were joined, the table of programmes comes first and the counters start again.
    tables = np.flatnonzero(rows["id"] == 0)
    is_joint = tables.searchsorted(own[jumps]) > tables.searchsorted(own[jumps - 1])
    is_joint &= rows["starts"][own[jumps]] & (counters[jumps] <= 1)
    return np.asarray(own[jumps[~is_joint]])


def count_frames(content: Content) -> int:
    first, spacing = _find_packets(content)
    parts, at = [], first
    for piece in content.read_pieces(first, content.size, spacing * _PACKETS_AT_ONCE):
        whole, rest = divmod(len(piece) + spacing - _PACKET_BYTES, spacing)
        packets = np.ndarray((whole, _PACKET_BYTES), np.uint8, piece, strides=(spacing, 1))
        if len(broken := np.flatnonzero(packets[:, 0] != _SYNC)):
            raise BrokenContainerError(at + spacing * int(broken[0]))
        if rest > spacing - _PACKET_BYTES and piece[whole * spacing] == _SYNC:  # or the rest is no packet
            raise BrokenContainerError(content.size, "was cut short")
        parts.append(_summarize(packets))
        at += len(piece)
    rows = np.concatenate(parts)
    counts = []
    for stream in np.unique(rows["id"][rows["is_video"]]):
        own = np.flatnonzero(rows["id"] == stream)
        if len(gaps := _find_gaps(rows, own)):
            raise BrokenContainerError(first + spacing * int(gaps[0]), "lacks packets of the video")
        starts = own[rows["starts"][own] & rows["counted"][own]]
        if len(broken := starts[~rows["is_video"][starts]]):
            raise BrokenContainerError(first + spacing * int(broken[0]))
        counts.append(int(rows["timed"][starts].sum()))
    return min(counts, default=0)
