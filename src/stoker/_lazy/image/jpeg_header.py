"""Finds an ordinary JPEG's mode and size, in much less time than Pillow takes to parse its whole header."""

import struct

_SEGMENT, _FRAME = struct.Struct(">BBH").unpack_from, struct.Struct(">BHHB").unpack_from
_MODES = {1: "L", 3: "RGB"}
_FRAMES = 0xC0, 0xC1, 0xC2
_JFIF, _ICC, _PHOTOSHOP, _ADOBE, _QUANTIZATION, _SCAN = 0xE0, 0xE2, 0xED, 0xEE, 0xDB, 0xDA
# Huffman tables, the restart interval, comments and other application data.
_HARMLESS = frozenset({0xC4, 0xDD, 0xFE, *range(0xE0, 0xF0)}) - {_JFIF, _ICC, _PHOTOSHOP, _ADOBE}
_TABLE_BYTES = 65


def _is_ordinary(marker: int, content: bytes, start: int, end: int) -> bool:
    """Whether a segment has nothing that could make Pillow refuse the file, or take it for another format."""
    if marker == _QUANTIZATION:
        return (end - start) % _TABLE_BYTES == 0 and max(content[start:end:_TABLE_BYTES], default=0) < 16
    if marker in (_JFIF, _ADOBE):
        return end - start >= 12
    if marker == _ICC:
        return end - start >= 14 and content.startswith(b"ICC_PROFILE\0", start)
    if marker == _PHOTOSHOP:
        return b"8BIM" not in content[end - 7 : end]
    return False


def read_ordinary_header(content: bytes) -> tuple[str, tuple[int, int], int] | None:
    """The mode, the size, and where the header ends. None for anything unusual, which is left to Pillow."""
    end, frame = 2, None
    while end + 4 <= len(content):
        first, marker, length = _SEGMENT(content, end)
        start, end = end + 4, end + 2 + length
        if first != 0xFF or not start <= end <= len(content):
            return None
        if marker == _SCAN:
            return frame and (*frame, end)
        if marker in _FRAMES and frame is None and end - start >= 6:
            bits, height, width, channels = _FRAME(content, start)
            if bits != 8 or channels not in _MODES or end - start != 6 + 3 * channels:
                return None
            frame = _MODES[channels], (width, height)
        elif marker not in _HARMLESS and not _is_ordinary(marker, content, start, end):
            return None
    return None
