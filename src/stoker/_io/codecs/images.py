"""Decodes one whole image file, with the reader that its first bytes call for. All errors are `BadSampleError`."""

import functools
import importlib
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._core.errors import BadSampleError
from stoker._io.codecs import native
from stoker._io.codecs.native import Color
from stoker._io.codecs.opened import OpenedImage, blame_file

_SIGNATURE_BYTES = 12
NATIVE_FORMATS = "JPEG", "PNG", "WebP"
# Each format's signature, and its reader in Python, if it needs one. That is imported on first use.
_FORMATS = {
    "JPEG": (rb"\xff\xd8\xff", "pillow_formats.open_jpeg"),
    "PNG": (rb"\x89PNG\r\n\x1a\n", ""),
    "WebP": (rb"RIFF....WEBP", ""),
    "TIFF": (rb"II[*+]\0|MM\0[*+]", "tiff.reader.open_tiff"),
    "BMP": (rb"BM", "pillow_formats.open_bmp"),
    "GIF": (rb"GIF8[79]a", "pillow_formats.open_gif"),
    "PNM": (rb"P[1-6f]\s", "pnm.open_pnm"),
    "JPEG 2000": (rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ", "pillow_formats.open_jpeg2000"),
    "AVIF": (rb"....ftyp(?:avi[fs]|m[is]f1)", "pillow_formats.open_avif"),
}
_NAMES = tuple(_FORMATS)
_SIGNATURES = re.compile(b"|".join(b"(%s)" % signature for signature, _ in _FORMATS.values()), re.DOTALL)


def format_of(content: bytes | Array) -> str | None:
    """The name of the image's format, detected from the first 12 bytes."""
    found = _SIGNATURES.match(bytes(content[:_SIGNATURE_BYTES]))
    return _NAMES[found.lastindex - 1] if found and found.lastindex else None


@functools.cache
def _import_reader(format: str) -> Any:
    module, _, function = _FORMATS[format][1].rpartition(".")
    return getattr(importlib.import_module(f"{__package__}.{module}"), function)


def _load_natively(data: Array, color: Color, allow_truncated: bool) -> Array:
    return native.decode(data, color, allow_truncated=allow_truncated)[0]


def open_image(data: Array) -> OpenedImage:
    """Reads the header of a file, given as uint8 with one axis."""
    if not len(data):
        raise BadSampleError("the file is empty")
    if (format := format_of(data)) is None:
        start = bytes(data[:_SIGNATURE_BYTES])
        raise BadSampleError(f"not an image in a known format ({', '.join(_NAMES)}): it starts with {start!r}")
    data = np.ascontiguousarray(data)
    if format in NATIVE_FORMATS and (header := native.read_header(data)) is not None:
        return OpenedImage(format, *header[:4], functools.partial(_load_natively, data))
    with blame_file(format):
        opened: OpenedImage = _import_reader(format)(data)
    return opened


def orientation_of(data: Array) -> int:
    return open_image(data).orientation


class Decoder:
    """Decodes what a program's native codecs do not. A subclass can give other pixels, and take more files."""

    @property
    def variant(self) -> int:
        """0 to 7. Decoders whose results differ have different variants, which keeps them apart in the image cache."""
        return 0

    def claim(self, context: BatchContext, files: Batch, headers: Array) -> Sequence[int]:
        """The rows to decode here although a native codec knows them. `headers` has a `native.Header` for each."""
        return ()

    def open(self, data: Array) -> OpenedImage:
        return open_image(data)

    def find_suspicion(self, data: Array) -> str:
        """For a file that `open` has decoded: a sign of damage to warn of, or "". It never makes a sample bad."""
        return ""

    def peek(self, data: Array, *, adjust_orientation: bool) -> tuple[int, int, int]:
        """The shape of `decode(color="stored")`, from the header alone."""
        return self.open(data).get_shape(adjust_orientation)

    def decode(self, data: Array, **options: Any) -> Array:
        """See `OpenedImage.decode`."""
        return self.open(data).decode(**options)


DECODER = Decoder()
peek, decode = DECODER.peek, DECODER.decode
