"""Decodes a whole JPEG: natively if it can, and else with Pillow, which also lets pass the damage that peers accept."""

import io
import re
from typing import Literal, NamedTuple

import numpy as np
from PIL import JpegImagePlugin

from stoker._core.batch import Array
from stoker._core.callers import warn_user
from stoker._core.errors import BadSampleError
from stoker._core.profile import PYTHON_DECODING, call_timed
from stoker._frontends.vision.io.pixels import check_size
from stoker._io.codecs import pillow as pillow_codec
from stoker._io.codecs.jpeg import END_OF_IMAGE, has_end_marker, read_header
from stoker._lazy.image.jpeg import make_decoding
from stoker._lazy.image.recipes import Recipe, Step
from stoker._lazy.report import report_forced
from stoker._ops.geometry.windows import flip

Color = Literal["RGB", "BGR", "L"]

_MARKER = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")  # of a segment with a length
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_REVERSE_CHANNELS = Step("", lambda pixels: flip(pixels, {2: True}), is_cheap=True)


class Jpeg(NamedTuple):
    """A file and its header. `channels` is 1 or 3, also for CMYK."""

    content: Array
    name: str
    height: int
    width: int
    channels: int
    orientation: int
    is_native: bool

    @classmethod
    def open(cls, content: Array, name: str) -> "Jpeg":
        height, width, channels, orientation = read_header(content)
        if not (is_native := orientation > 0):
            height, width, channels = pillow_codec.peek(content, adjust_orientation=False)
            orientation = pillow_codec.orientation_of(content)
        check_size(height, width)
        return cls(content, name, height, width, channels, orientation, is_native)

    def is_cmyk(self) -> bool:
        view, at = self.content.data, 2
        while found := _MARKER.search(view, at):
            if view[(at := found.end()) - 1] in _FRAMES:
                return bytes(view[at + 7 : at + 8]) == b"\4"
            at += int.from_bytes(view[at : at + 2])
        return False

    def decode(self, color: Color, reduction: int = 1, upright: bool = False, fill: bool = False) -> Array:
        """Contiguous HWC, which the caller owns. With `fill`, what a truncated file lacks is grey, and not an error."""
        cause = None
        if self.is_native:
            try:
                return self._decode_natively(color, reduction, self.orientation if upright else 1)
            except OSError as error:
                cause = str(error)
                if not fill and not has_end_marker(self.content):
                    raise BadSampleError(cause) from None
        pixels = self._decode_with_pillow("L" if color == "L" else "RGB", reduction, fill, cause)
        pixels = pixels[..., ::-1] if color == "BGR" else pixels
        return np.array(pillow_codec.apply_orientation(pixels, self.orientation) if upright else pixels, order="C")

    def decode_inks(self, reduction: int = 1, fill: bool = False) -> Array:
        """The four channels of a CMYK file as they are stored, where 255 is no ink."""
        return ~self._decode_with_pillow("CMYK", reduction, fill, None)

    def _decode_natively(self, color: Color, reduction: int, orientation: int) -> Array:
        height, width = -(-self.height // reduction), -(-self.width // reduction)
        if orientation >= 5:
            height, width = width, height
        mode, size = "L" if color == "L" else "RGB", (width, height)
        recipe = Recipe(make_decoding(self.content, mode, size, orientation, reduction, False), mode, size)
        # The recipe ends here, so nothing else refers to its pixels.
        return (recipe.then(_REVERSE_CHANNELS) if color == "BGR" else recipe).compute()

    def _decode_with_pillow(self, mode: str, reduction: int, fill: bool, damage: str | None) -> Array:
        report_forced("a damaged, CMYK or lossless JPEG", "Pillow decodes it. RGB JPEG is the fastest")
        file = _StrictFile(self.content.tobytes() + END_OF_IMAGE * fill)
        try:
            image = JpegImagePlugin.JpegImageFile(file)
            if self.is_native:  # libjpeg neither converts nor reduces a lossless file
                image.draft(mode, (max(1, self.width // reduction), max(1, self.height // reduction)))
            call_timed(PYTHON_DECODING, image.load)
        except Exception as error:  # Pillow's parsers fail with almost any type
            raise BadSampleError(damage or f"damaged or unsupported JPEG: {error}") from error
        if damage:
            warn_user(f"{self.name or 'an image'} was decoded in spite of its fault: {damage}")
        return np.atleast_3d(np.asarray(image.convert(mode)))


class _StrictFile(io.BytesIO):
    """Running out of data must fail even in a program that has set Pillow's LOAD_TRUNCATED_IMAGES."""

    def read(self, size: int | None = -1, /) -> bytes:
        if not (block := super().read(size)) and size:
            raise EOFError("the file ends before the image does")
        return block
