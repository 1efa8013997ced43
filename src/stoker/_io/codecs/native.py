"""One file through the native codecs, outside a program."""

import enum
import struct
from typing import Literal, NamedTuple, get_args

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._core.errors import BadSampleError

Color = Literal["rgb", "gray", "stored", "indices"]  # in the order of `codecs::Color`
_HEADER = struct.Struct("6q")


class Format(enum.IntEnum):
    NONE = 0
    JPEG = 1
    PNG = 2
    WEBP = 3


class Header(NamedTuple):
    """Of the image as it is stored, before any rotation."""

    height: int
    width: int
    channels: int
    orientation: int
    sample_bytes: int
    format: int


def read_header(content: bytes | Array) -> Header | None:
    """None for a file that no native codec reads. Raises `BadSampleError` for a broken header."""
    fields, failures = _native.read_image_headers(np.array([_native.address_of(content)]), np.array([len(content)]))
    if failures:
        raise BadSampleError(failures[0][1])
    header = Header(*_HEADER.unpack(fields))
    return header if header.format else None


def decode(content: bytes | Array, color: Color, *, allow_truncated: bool = False) -> tuple[Array, str]:
    """The stored image as HWC, and a warning or "". The caller has checked the header's size."""
    address = _native.address_of(content)
    image, message = _native.decode_image(address, len(content), get_args(Color).index(color), allow_truncated)
    if image is None:
        raise BadSampleError(message)
    memory, shape, strides = image
    return np.ndarray(shape, f"u{strides[2]}", memory, strides=strides), message
