"""Decodes a sound PNG natively."""

import numpy as np

from stoker import _native
from stoker._core.batch import Array


def decode_samples(content: bytes | Array) -> Array | None:
    """HWC, with a palette's indices. None for an interlaced or irregular file, which is Pillow's to judge."""
    if (decoded := _native.decode_png(_native.address_of(content), len(content))) is None:
        return None
    shape, is_deep, memory = decoded
    return np.ndarray(shape, ">u2", memory).astype(np.uint16) if is_deep else np.ndarray(shape, np.uint8, memory)
