"""A PNG's palette, transparency and grey, as libpng gives them to torchvision and OpenCV."""

import struct
import zlib

import numpy as np

from stoker._core.batch import Array
from stoker._core.errors import BadSampleError
from stoker._frontends.vision.io.pixels import decode_stored, mix_gray, split_alpha

_GRAY, _RGB, _PALETTE = 0, 2, 3
_END_OF_HEADER = 33
_SRGB_GAMMA = 0.45455
_GREEN = 19234  # of 2**15


def _read_chunks(content: Array) -> dict[bytes, bytes]:
    """The first of each kind that comes before the pixels."""
    chunks: dict[bytes, bytes] = {}
    at = 8
    while at + 8 <= len(content):
        length, kind = struct.unpack_from(">I4s", content.data, at)
        if kind == b"IDAT":
            break
        chunks.setdefault(kind, content[at + 8 : at + 8 + length].tobytes())
        at += length + 12
    return chunks


def _declare_as_gray(content: Array) -> Array:
    """The same file without its palette's meaning, so that it decodes to the indices."""
    changed = content.copy()
    changed[25] = _GRAY
    changed[29:_END_OF_HEADER] = list(zlib.crc32(changed[12:29].data).to_bytes(4))
    return changed


def _apply_gamma(levels: Array, exponent: float) -> Array:
    white = np.iinfo(levels.dtype).max
    table: Array = np.floor(white * np.linspace(0, 1, white + 1) ** exponent + 0.5).astype(levels.dtype)
    return table[levels]


class Png:
    """A decoded file.

    Attributes:
        samples: As they are stored: indices if there is a palette. Grey of under 8 bits is widened.
    """

    def __init__(self, content: Array) -> None:
        self._chunks = chunks = _read_chunks(content)
        if next(iter(chunks), None) != b"IHDR" or len(chunks[b"IHDR"]) != 13 or len(content) < _END_OF_HEADER:
            raise BadSampleError("damaged PNG: it does not start with a whole header")
        if zlib.crc32(content[12:29].data) != int.from_bytes(content[29:_END_OF_HEADER].data):
            raise BadSampleError("damaged PNG: its header does not match its checksum")
        depth, self._color_type = chunks[b"IHDR"][8:10]
        if self._color_type == _PALETTE and (depth > 8 or len(chunks.get(b"PLTE", b"")) < 3):
            raise BadSampleError("damaged PNG: its palette is missing, or its indices have too many bits")
        self.samples = decode_stored(_declare_as_gray(content) if self._color_type == _PALETTE else content)
        self._widening = max(1, 255 // (2**depth - 1))
        if self._color_type == _PALETTE and depth < 8:
            self.samples = self.samples // self._widening

    def _look_up(self, entries: bytes, channels: int, default: int) -> Array:
        table = np.frombuffer(entries[: 256 * channels].ljust(256 * channels, bytes([default])), np.uint8)
        return table.reshape(256, channels).take(self.samples[..., 0], axis=0)

    def make_color(self) -> Array:
        """One channel or three."""
        if self._color_type == _PALETTE:
            return self._look_up(self._chunks[b"PLTE"], 3, 0)
        return split_alpha(self.samples)[0]

    def make_alpha(self, from_key: bool) -> Array | None:
        """`from_key` says whether to use the one colour that a file without a palette may declare transparent."""
        key, channels = self._chunks.get(b"tRNS"), self.samples.shape[2]
        if key and self._color_type == _PALETTE:
            return self._look_up(key, 1, 255)
        if key and from_key and self._color_type in (_GRAY, _RGB) and len(key) == 2 * channels:
            is_opaque = (self.samples != np.frombuffer(key, ">u2").astype(int) * self._widening).any(2, keepdims=True)
            return np.asarray(is_opaque * np.iinfo(self.samples.dtype).max, self.samples.dtype)
        return split_alpha(self.samples)[1]

    def make_gray(self, red: int) -> Array:
        """`red` is that colour's weight, of 2**15. If the file states its gamma, colours are mixed as linear light."""
        if (color := self.make_color()).shape[2] == 1:
            return color
        stated = int.from_bytes(self._chunks.get(b"gAMA", b"")[:4]) / 100_000
        gamma = _SRGB_GAMMA if b"sRGB" in self._chunks else stated or 1
        if abs(gamma - 1) <= 0.05:
            return mix_gray(color, red, _GREEN, 15, rounds=color.dtype != np.uint8)
        mixed = _apply_gamma(mix_gray(_apply_gamma(color, 1 / gamma), red, _GREEN, 15), gamma)
        return np.where((color == color[..., :1]).all(axis=2, keepdims=True), color[..., :1], mixed)
