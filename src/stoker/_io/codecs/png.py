"""Decodes the PNGs that every library reads alike."""

from typing import get_args

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._io.codecs.native import Color

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOR_TYPE, _PALETTE = slice(25, 26), b"\3"


def is_known_sound(content: bytes | Array) -> bool:
    """Whether the chunks that make pixels are whole, in order, and match their checksums. Nothing is inflated."""
    return _native.check_png(_native.address_of(content), len(content))


def decode_samples(content: bytes | Array) -> Array | None:
    """HWC, with a palette's indices. None for an interlaced or irregular file, which is another library's to judge."""
    if bytes(content[: len(_SIGNATURE)]) != _SIGNATURE:
        return None
    color = get_args(Color).index("indices" if bytes(content[_COLOR_TYPE]) == _PALETTE else "stored")
    image, _ = _native.decode_image(_native.address_of(content), len(content), color, False, only_regular_png=True)
    if image is None:
        return None
    memory, shape, strides = image
    return np.ndarray(shape, f"u{strides[2]}", memory)
