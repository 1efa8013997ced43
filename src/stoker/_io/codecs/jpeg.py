"""What can be told of one JPEG without decoding it."""

from stoker import _native
from stoker._core.batch import Array
from stoker._io.codecs import native

_START_OF_IMAGE, _START_OF_SCAN, END_OF_IMAGE = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"


def read_header(content: Array) -> tuple[int, int, int, int]:
    """The stored height, width, channels and EXIF orientation, or zeros for what the native decoder does not read."""
    header = native.read_header(content) if bytes(content[:2]) == _START_OF_IMAGE else None
    return (0, 0, 0, 0) if header is None else header[:4]


def has_end_marker(content: bytes | Array) -> bool:
    """Whether one follows the last scan. stoker's decoder does without it, but others may not."""
    if bytes(content[-2:]) == END_OF_IMAGE:
        return True
    whole = bytes(content)
    return whole.rfind(END_OF_IMAGE) > whole.rfind(_START_OF_SCAN)


def is_known_sound(content: Array) -> bool:
    """Whether it has an end marker, and the seek index finds no damage. Every peer then decodes it alike."""
    return has_end_marker(content) and _native.check_jpeg(_native.address_of(content), len(content))
