"""What can be told of one JPEG without decoding it."""

import struct

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._core.errors import BadSampleError

END_OF_IMAGE, _START_OF_SCAN = b"\xff\xd9", b"\xff\xda"
_HEADER = struct.Struct("4q")


def read_header(content: Array) -> tuple[int, int, int, int]:
    """The stored height, width, channels and EXIF orientation, or zeros for what the native decoder does not read."""
    header, failures = _native.read_jpeg_headers(np.array([_native.address_of(content)]), np.array([len(content)]))
    if failures:
        raise BadSampleError(failures[0][1])
    return _HEADER.unpack(header)


def has_end_marker(content: bytes | Array) -> bool:
    """Whether one follows the last scan. stoker's decoder does without it, but others may not."""
    if bytes(content[-2:]) == END_OF_IMAGE:
        return True
    whole = bytes(content)
    return whole.rfind(END_OF_IMAGE) > whole.rfind(_START_OF_SCAN)


def is_known_sound(content: Array) -> bool:
    """Whether it has an end marker, and the seek index finds no damage. Every peer then decodes it alike."""
    return has_end_marker(content) and _native.check_jpeg(_native.address_of(content), len(content))
