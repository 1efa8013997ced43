"""The EXIF orientation as OpenCV and torchvision read it. On odd data they differ from Pillow, and from each other."""

import itertools
from collections.abc import Iterable, Iterator

from stoker._core.batch import Array
from stoker._frontends.vision.io.chunks import PngChunk, walk_jpeg, walk_png, walk_webp

_APP1, _JPEG_PREFIX = 0xE1, b"Exif\0\0"
_WEBP_HAS_EXIF = 8
_MAGIC, _ORIENTATION, _ENTRY_BYTES = 42, 0x112, 12
# OpenCV reads these entries whatever their stated types, and gives up if their values lie outside the block.
_TEXT_TAGS = frozenset({0x10E, 0x10F, 0x110, 0x131, 0x132, 0x8298})
_FRACTION_COUNTS = {0x11A: 1, 0x11B: 1, 0x13E: 2, 0x13F: 6, 0x211: 3, 0x214: 6}


def _read_tag(block: memoryview, follows_offsets: bool) -> int | None:
    """The first two bytes of the entry's value, whatever its type."""

    def read(at: int, size: int) -> int:
        if at + size > len(block):
            raise EOFError
        return int.from_bytes(block[at : at + size], "little" if bytes(block[:2]) == b"II" else "big")

    def find_end_of_value(tag: int, entry: int) -> int:
        if tag in _TEXT_TAGS:
            return (length := read(entry + 4, 4)) + (read(entry + 8, 4) if length > 4 else 0)
        return read(entry + 8, 4) + 8 * _FRACTION_COUNTS[tag] if tag in _FRACTION_COUNTS else 0

    try:
        if read(2, 2) != _MAGIC:
            return None
        first = read(4, 4) + 2
        for entry in range(first, first + read(first - 2, 2) * _ENTRY_BYTES, _ENTRY_BYTES):
            if (tag := read(entry, 2)) == _ORIENTATION:
                return read(entry + 8, 2)
            if follows_offsets and find_end_of_value(tag, entry) > len(block):
                break
    except EOFError:
        pass
    return None


def _read_orientation(blocks: Iterable[memoryview], follows_offsets: bool) -> int:
    tag = next((tag for block in blocks if (tag := _read_tag(block, follows_offsets)) is not None), 1)
    return tag if 1 <= tag <= 8 else 1


def _find_png_blocks(chunks: Iterable[PngChunk]) -> Iterator[memoryview]:
    """Those that libpng accepts."""
    for chunk in chunks:
        if chunk.kind == b"eXIf" and bytes(chunk.body[:4]) in (b"II*\0", b"MM\0*") and chunk.is_sound():
            yield chunk.body


def read_opencv_orientation(content: Array, kind: str) -> int:
    """Of a JPEG, a PNG or a WebP."""
    if kind == "JPEG":
        blocks = [body[6:] for marker, body in walk_jpeg(content) if marker == _APP1 and body[:6] == _JPEG_PREFIX]
    elif kind == "PNG":
        blocks = [*_find_png_blocks(walk_png(content))][:1]
    else:
        is_flagged = content[12:16].tobytes() == b"VP8X" and content[20] & _WEBP_HAS_EXIF
        blocks = [body for name, body in walk_webp(content) if name == b"EXIF"][:1] if is_flagged else []
    return _read_orientation(blocks, follows_offsets=True)


def read_torchvision_orientation(content: Array, kind: str) -> int:
    """Of a JPEG or a PNG. It looks only at a JPEG's first APP1 segment, even if that holds XMP."""
    if kind == "JPEG":
        blocks: Iterator[memoryview] = (body[6:] for marker, body in walk_jpeg(content) if marker == _APP1)
    else:
        blocks = _find_png_blocks(itertools.takewhile(lambda chunk: chunk.kind != b"IDAT", walk_png(content)))
    return _read_orientation(itertools.islice(blocks, 1), follows_offsets=False)
