"""What can be told of one PNG without decoding it."""

from stoker import _native
from stoker._core.batch import Array


def is_known_sound(content: bytes | Array) -> bool:
    """Whether the chunks that make pixels are whole, in order, and match their checksums. Nothing is inflated."""
    return _native.check_png(_native.address_of(content), len(content))
