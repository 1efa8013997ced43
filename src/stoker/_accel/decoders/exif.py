"""Asks OpenCV how it would turn a JPEG. Libraries disagree on EXIF data that is odd or damaged."""

import functools
import io
import struct
from collections.abc import Callable

import numpy as np
import PIL.Image

from stoker._core.batch import Array
from stoker._frontends.vision.io.opencv import IMREAD_GRAYSCALE
from stoker._io.codecs.pillow import apply_orientation

_SEGMENT = struct.Struct(">BBH")
_FIRST_WITH_LENGTH, _SCAN, _EXIF = 0xC0, 0xDA, 0xE1


def list_exif_segments(content: Array) -> list[bytes] | None:
    """With their markers. None if anything lies between the header's segments."""
    segments, at = list[bytes](), 2
    while at + _SEGMENT.size <= len(content):
        first, marker, length = _SEGMENT.unpack_from(content.data, at)
        if first != 0xFF or not _FIRST_WITH_LENGTH <= marker < 0xFF:
            break
        if marker == _SCAN:
            return segments
        if marker == _EXIF:
            segments.append(content[at : at + 2 + length].tobytes())
        at += 2 + length
    return None


@functools.cache
def _make_probe() -> tuple[bytes, dict[bytes, int]]:
    """A JPEG of four different pixels, and the orientation that gives each order of them."""
    file = io.BytesIO()
    PIL.Image.fromarray(np.array([[0, 80], [160, 240]], np.uint8)).save(file, "JPEG", quality=100)
    pixels = np.asarray(PIL.Image.open(file))
    return file.getvalue(), {apply_orientation(pixels, number).tobytes(): number for number in range(1, 9)}


def probe_orientation(segments: list[bytes], imdecode: Callable[[Array, int], Array | None]) -> int | None:
    """Has OpenCV decode a tiny image with these segments."""
    probe, orientations = _make_probe()
    pixels = imdecode(np.frombuffer(b"".join([probe[:2], *segments, probe[2:]]), np.uint8), IMREAD_GRAYSCALE)
    return None if pixels is None else orientations.get(pixels.tobytes())
