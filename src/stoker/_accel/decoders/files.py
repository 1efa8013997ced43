"""Which files stoker's decoders take. Each function raises `Declined` for the others."""

import struct
import zlib
from collections.abc import Container

from stoker._accel.decoders.dispatch import Declined
from stoker._core.batch import Array
from stoker._frontends.vision.io.jpeg import Jpeg
from stoker._frontends.vision.io.pixels import check_size
from stoker._io.codecs.jpeg import is_known_sound
from stoker._io.codecs.png import decode_samples

SIGNATURE_BYTES = 3
UNUSUAL_JPEG = "a JPEG that is progressive, CMYK, damaged or otherwise outside the seek index"

# With the KiB below which the original has finished before stoker's call has paid for itself.
_FORMATS = {b"\xff\xd8\xff": ("JPEG", 32), b"\x89PN": ("PNG", 4)}
_UNUSUAL_PNG = "a PNG that is not plain 8-bit grey, RGB or RGBA, or has chunks that could change the result"
_PNG_HEADER, _CHUNK = struct.Struct(">16xIIBB"), struct.Struct(">I4s")
_PNG_CHANNELS = {0: 1, 2: 3, 6: 4}  # by colour type
_MAX_PNG_SIDE = 1_000_000  # libpng's
# The peers ignore these, unless they have to convert colours to grey.
_PLAIN_CHUNKS = frozenset(b"IHDR IEND bKGD cHRM gAMA iCCP iTXt pHYs sBIT sRGB tEXt tIME zTXt".split())
_EXIF_AS_TEXT = b"Raw profile"


def find_format(start: bytes, size: int) -> str:
    if start not in _FORMATS:
        raise Declined("stoker decodes only JPEG and PNG faster")
    kind, least = _FORMATS[start]
    if size < least * 2**10:
        raise Declined(f"the original is the faster for a {kind} under {least} KiB")
    return kind


def open_jpeg(content: Array) -> Jpeg:
    if not is_known_sound(content):
        raise Declined(UNUSUAL_JPEG)
    file = Jpeg.open(content, "")
    if not file.is_native or file.is_cmyk():
        raise Declined(UNUSUAL_JPEG)
    return file


def _has_plain_chunks(content: memoryview) -> bool:
    """The decoder checks those with the pixels, and reads no further."""
    at, previous, runs = 8, b"", 0
    while at + _CHUNK.size <= len(content):
        length, kind = _CHUNK.unpack_from(content, at)
        start, end = at + _CHUNK.size, at + _CHUNK.size + length
        if kind == b"IDAT":
            runs += previous != kind
        elif (
            kind not in _PLAIN_CHUNKS
            or (kind == b"IHDR" and previous)
            or content[start : start + len(_EXIF_AS_TEXT)] == _EXIF_AS_TEXT
            or content[end : end + 4] != zlib.crc32(content[start - 4 : end]).to_bytes(4)
        ):
            return False
        if kind == b"IEND":
            return runs == 1 and not length
        at, previous = end + 4, kind
    return False


def decode_png(content: Array, channels: Container[int]) -> Array:
    """HWC as it is stored, if the file has one of these numbers of channels."""
    width, height, depth, color_type = _PNG_HEADER.unpack_from(content.data)
    is_plain = depth == 8 and color_type in _PNG_CHANNELS and max(width, height) <= _MAX_PNG_SIDE
    if not is_plain or not _has_plain_chunks(content.data):
        raise Declined(_UNUSUAL_PNG)
    if _PNG_CHANNELS[color_type] not in channels:
        raise Declined("a PNG that has to be converted to other channels")
    check_size(height, width)
    if (samples := decode_samples(content)) is None:
        raise Declined("a PNG that is interlaced or damaged")
    return samples
