"""Reads PGM and PPM. Pillow would read most depths in a Python loop, and cut colour to 8 bits."""

import re

import numpy as np

from stoker._core.batch import Array
from stoker._core.errors import BadSampleError
from stoker._io.codecs.native import Color
from stoker._io.codecs.opened import NO_INDICES, OpenedImage

_COMMENT = rb"#[^\r\n]*+"
# A comment can stand even inside a number.
_NUMBER = re.compile(rb"(?:\s|%s)*+((?:[^\s#]{1,10}+|%s[\r\n]?){1,64}+)(\s|\Z)" % (_COMMENT, _COMMENT))


def _read_header(data: Array) -> tuple[list[int], int]:
    """The width, the height and white, and where the samples start."""
    numbers, at = [], 2
    for _ in range(3):
        if (found := _NUMBER.match(data.data, at)) is None or not found[2]:
            raise EOFError
        numbers.append(int(re.sub(_COMMENT + rb"[\r\n]?", b"", found[1])))
        at = found.end()
    return numbers, at


def _widen(samples: Array, white: int) -> Array:
    """From 0 to `white`, to the full range of the smallest type that holds them."""
    dtype = np.uint8 if white < 256 else np.uint16
    if white == np.iinfo(dtype).max and samples.itemsize == np.dtype(dtype).itemsize:
        return samples.astype(dtype, copy=False)
    return np.rint(np.linspace(0, np.iinfo(dtype).max, white + 1)).astype(dtype).take(samples, mode="clip")


def open_pnm(data: Array) -> OpenedImage:
    kind = chr(data[1])
    if kind in "14f":
        from stoker._io.codecs.pillow_formats import open_bilevel_or_float_pnm

        return open_bilevel_or_float_pnm(data)
    (width, height, white), start = _read_header(data)
    if min(width, height) < 1 or not 0 < white < 2**16:
        raise ValueError(f"its header gives the size {width} x {height}, and the maximum {white}")
    channels = 3 if kind in "36" else 1
    count = height * width * channels

    def load(color: Color, allow_truncated: bool) -> Array:
        if color == "indices" and (channels > 1 or white > 255):
            raise BadSampleError(NO_INDICES)
        if kind in "23":
            words = re.sub(_COMMENT, b"", data[start:].data).split(None, count)[:count]
            samples = np.fromiter(map(int, words), np.uint16)
        else:
            dtype = np.dtype("u1" if white < 256 else ">u2")
            samples = np.frombuffer(
                data.data.toreadonly(), dtype, min(count, (len(data) - start) // dtype.itemsize), start
            )
        if samples.size < count:
            if not allow_truncated:
                raise EOFError
            present, samples = (
                samples[: samples.size - samples.size % (width * channels)],
                np.zeros(count, samples.dtype),
            )
            samples[: present.size] = present
        samples = samples.astype(np.uint8, copy=False) if color == "indices" else _widen(samples, white)
        return samples.reshape(height, width, channels)

    return OpenedImage("PNM", height, width, channels, 1, load)
