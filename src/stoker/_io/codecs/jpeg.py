"""What can be told of one JPEG without decoding it."""

from stoker import _native
from stoker._core.batch import Array

_START_OF_SCAN, END_OF_IMAGE = b"\xff\xda", b"\xff\xd9"


def has_end_marker(content: bytes | Array) -> bool:
    """Whether one follows the last scan. stoker's decoder does without it, but others may not."""
    if bytes(content[-2:]) == END_OF_IMAGE:
        return True
    whole = bytes(content)
    return whole.rfind(END_OF_IMAGE) > whole.rfind(_START_OF_SCAN)


def is_known_sound(content: Array) -> bool:
    """Whether it has an end marker, and the seek index finds no damage. Every peer then decodes it alike."""
    return has_end_marker(content) and _native.check_jpeg(_native.address_of(content), len(content))
