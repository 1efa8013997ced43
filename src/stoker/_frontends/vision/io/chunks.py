"""Walks the parts of a file, for the metadata that the peers read in their own ways."""

import re
import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from stoker._core.batch import Array

_MARKER = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")  # of a segment with a length
_START_OF_SCAN = 0xDA
_PNG_CHUNK, _WEBP_CHUNK = struct.Struct(">I4s"), struct.Struct("<4sI")


class PngChunk(NamedTuple):
    kind: bytes
    body: memoryview
    checksum: memoryview

    def is_sound(self) -> bool:
        return self.checksum == zlib.crc32(self.body, zlib.crc32(self.kind)).to_bytes(4)


def walk_jpeg(content: Array) -> Iterator[tuple[int, memoryview]]:
    """The marker and the body of each segment before the first scan. As in libjpeg, anything may lie between them."""
    view, at = content.data, 2
    while (found := _MARKER.search(view, at)) and (marker := found[0][1]) != _START_OF_SCAN:
        start = found.end() + 2
        at = found.end() + max(int.from_bytes(view[found.end() : start]), 2)
        yield marker, view[start:at]


def walk_png(content: Array) -> Iterator[PngChunk]:
    view, at, kind = content.data, 8, b""
    while kind != b"IEND" and (start := at + _PNG_CHUNK.size) <= len(view):
        length, kind = _PNG_CHUNK.unpack_from(view, at)
        at = start + length + 4
        yield PngChunk(kind, view[start : at - 4], view[at - 4 : at])


def walk_webp(content: Array) -> Iterator[tuple[bytes, memoryview]]:
    view, at = content.data[: 8 + int.from_bytes(content.data[4:8], "little")], 12
    while (start := at + _WEBP_CHUNK.size) <= len(view):
        kind, length = _WEBP_CHUNK.unpack_from(view, at)
        at = start + length + length % 2
        yield kind, view[start : start + length]
