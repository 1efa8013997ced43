"""What can be told of one PNG without making its pixels."""

from stoker import _native
from stoker._core.batch import Array


def is_known_sound(content: bytes | Array) -> bool:
    """Whether its chunks are in order and it decodes without a warning. Unless the index knows it, it is inflated."""
    return _native.check_png(_native.address_of(content), len(content))
