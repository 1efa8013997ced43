"""A PNG's palette, transparency and grey, as libpng gives them to torchvision and OpenCV."""

import functools

import numpy as np

from stoker._core.batch import Array
from stoker._frontends.vision.io.chunks import walk_png
from stoker._frontends.vision.io.pixels import decode_natively, mix_gray, split_alpha

_GRAY, _RGB, _PALETTE = 0, 2, 3
_GAMMA_ONE, _SRGB_GAMMA, _GAMMA_TOLERANCE = 100_000, 45_455, 5_000
_GREEN = 19234  # of 2**15


def _is_valid(kind: bytes, body: memoryview, color_type: int, earlier: dict[bytes, bytes]) -> bool:
    if kind == b"gAMA":
        return b"PLTE" not in earlier and len(body) == 4 and body[0] < 0x80
    if kind == b"sRGB":
        return b"PLTE" not in earlier and len(body) == 1 and body[0] < 4
    if kind == b"tRNS" and color_type == _PALETTE:
        return 0 < len(body) <= len(earlier.get(b"PLTE", b"")) // 3
    if kind == b"tRNS":
        return len(body) == {_GRAY: 2, _RGB: 6}.get(color_type)
    return kind == b"PLTE"


def _read_chunks(content: Array, color_type: int) -> dict[bytes, bytes]:
    """Those that bear on the pixels. libpng passes over one that is misplaced, malformed or repeated."""
    chunks: dict[bytes, bytes] = {}
    for chunk in walk_png(content):
        if chunk.kind == b"IDAT":
            break
        if _is_valid(chunk.kind, chunk.body, color_type, chunks) and chunk.is_sound():
            chunks.setdefault(chunk.kind, bytes(chunk.body))
    return chunks


def _invert_gamma(gamma: int) -> int:
    return int(_GAMMA_ONE**2 / max(gamma, 1) + 0.5)


def _is_significant(gamma: int) -> bool:
    return abs(gamma - _GAMMA_ONE) > _GAMMA_TOLERANCE


def _apply_gamma(levels: Array, gamma: int) -> Array:
    if not _is_significant(gamma):
        return levels
    white = np.iinfo(levels.dtype).max
    table: Array = np.floor(white * np.linspace(0, 1, white + 1) ** (gamma / _GAMMA_ONE) + 0.5).astype(levels.dtype)
    return table[levels]


class Png:
    """A file, which is decoded when pixels are asked for. `name` and `only_regular` are as for `decode_natively`."""

    def __init__(self, content: Array, name: str, *, only_regular: bool = False) -> None:
        self.content = content
        self._decode = functools.partial(decode_natively, content, name, only_regular=only_regular)
        header = next((chunk.body for chunk in walk_png(content) if chunk.kind == b"IHDR"), b"")
        self.depth, self._color_type = bytes(header[8:10]).ljust(2, b"\0")
        self.has_palette, self.has_color = self._color_type == _PALETTE, bool(self._color_type & _RGB)
        self.has_alpha = self._color_type > _PALETTE

    @functools.cached_property
    def _chunks(self) -> dict[bytes, bytes]:
        return _read_chunks(self.content, self._color_type)

    @functools.cached_property
    def samples(self) -> Array:
        """As they are stored: indices if there is a palette. Grey of under 8 bits is widened."""
        return self._decode("indices" if self.has_palette else "stored")

    def make_color(self) -> Array:
        """One channel or three."""
        return self._decode("rgb") if self.has_palette else split_alpha(self.samples)[0]

    def make_rgb(self) -> Array:
        """For a caller that needs no alpha."""
        return self._decode("rgb")

    def make_alpha(self, from_key: bool) -> Array | None:
        """`from_key` says whether to use the one colour that a file without a palette may declare transparent."""
        key = self._chunks.get(b"tRNS")
        if self.has_palette:
            return np.frombuffer(key.ljust(256, b"\xff"), np.uint8).take(self.samples) if key else None
        if key and from_key:
            widening = max(1, 255 // (2**self.depth - 1))
            is_opaque = (self.samples != np.frombuffer(key, ">u2").astype(int) * widening).any(2, keepdims=True)
            return np.asarray(is_opaque * np.iinfo(self.samples.dtype).max, self.samples.dtype)
        return split_alpha(self.samples)[1]

    def make_gray(self, red: int) -> Array:
        """`red` is that colour's weight, of 2**15. If the file states its gamma, colours are mixed as linear light."""
        if (color := self.make_color()).shape[2] == 1:
            return color
        stated = _SRGB_GAMMA if b"sRGB" in self._chunks else int.from_bytes(self._chunks.get(b"gAMA", b""))
        inverse = _invert_gamma(gamma := stated or _GAMMA_ONE)
        if not _is_significant(gamma) and not _is_significant(inverse):
            return mix_gray(color, red, _GREEN, 15, rounds=color.dtype != np.uint8)
        mixed = _apply_gamma(mix_gray(_apply_gamma(color, inverse), red, _GREEN, 15), _invert_gamma(inverse))
        return np.where((color == color[..., :1]).all(axis=2, keepdims=True), color[..., :1], mixed)
