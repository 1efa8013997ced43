"""One file through the native codecs, outside a program."""

import enum
import struct
from typing import Literal, NamedTuple, get_args

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._core.errors import BadSampleError

Color = Literal["rgb", "gray", "stored", "indices"]  # in the order of `codecs::Color`
_COLOR_NUMBERS = {color: number for number, color in enumerate(get_args(Color))}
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


def is_webp_animation(content: bytes | Array) -> bool:
    return bytes(content[12:16]) == b"VP8X" and any(flags & 2 for flags in content[20:21])


def is_known_sound(content: bytes | Array) -> bool:
    """Whether the seek index remembers this PNG or WebP, so that decoding any window of it will succeed."""
    return _native.is_known_sound(_native.address_of(content), len(content))


def decode(
    content: bytes | Array, color: Color, *, allow_truncated: bool = False, only_regular: bool = False
) -> tuple[Array, str]:
    """The stored image as HWC, and a warning or "". The caller has checked the header's size.

    `only_regular` takes only a PNG that every library reads alike: one that is not interlaced, and has no flaw.
    """
    address, number = _native.address_of(content), _COLOR_NUMBERS[color]
    image, message = _native.decode_image(address, len(content), number, allow_truncated, only_regular)
    if image is None:
        raise BadSampleError(message)
    memory, shape, strides = image
    return np.ndarray(shape, f"u{strides[2]}", memory, strides=strides), message
