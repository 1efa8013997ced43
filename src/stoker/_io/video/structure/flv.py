"""FLV: tags, each a kind, a size and its content, and then the size again."""

import struct

from stoker._io.video.structure.reading import BrokenContainerError, Content

_AUDIO, _VIDEO, _SCRIPT = 8, 9, 18
_HEAD_BYTES = 11
_SIZE_FIELD = b"\0\x08filesize\0"
_COMMAND, _EXTENDED = 5, 0x80
# H.264, MPEG-4 and HEVC, whose tags may also hold a decoder's settings or mark the end.
_TYPED_CODECS = 7, 9, 12


def _holds_frame(data: bytes) -> bool:
    if len(data) < 6 or (data[0] >> 4) & 7 == _COMMAND:
        return False
    if data[0] & _EXTENDED:
        return data[0] & 15 in (1, 3)
    return data[0] & 15 not in _TYPED_CODECS or data[1] not in (0, 2)


def count_frames(content: Content) -> int:
    start = content.read(0, 2048)
    at, count = int.from_bytes(start[5:9]) + 4, 0
    field = start.partition(_SIZE_FIELD)[2]
    stated = struct.unpack_from(">d", field)[0] if len(field) >= 8 else 0
    while at < content.size and at != stated:
        head = content.read(at, _HEAD_BYTES + 6)
        kind, size = head[0] & 31, int.from_bytes(head[1:4])
        if kind not in (_AUDIO, _VIDEO, _SCRIPT):
            raise BrokenContainerError(at)
        content.check_fits(at, at + _HEAD_BYTES + size)
        count += kind == _VIDEO and _holds_frame(head[_HEAD_BYTES:][:size])
        at += _HEAD_BYTES + size + 4
    if stated > content.size:
        raise BrokenContainerError(content.size, "was cut short")
    return count
