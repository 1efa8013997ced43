"""Tells what is wrong or unusual about one file."""

import io
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from stoker import _native
from stoker._core.batch import Array
from stoker._core.context import DEFAULT_MAX_PIXELS, BatchContext
from stoker._core.enums import DType
from stoker._core.errors import BadSampleError, TooManyPixelsError
from stoker._core.trouble import raise_if_machine_trouble
from stoker._io.codecs import images, native
from stoker._io.codecs.jpeg import has_end_marker, is_known_sound
from stoker._io.codecs.tiff.directory import Directory, Tag
from stoker._io.readers.files import read_file
from stoker._ops.decoding import read_if_deferred
from stoker.cli._findings import Finding, Kind
from stoker.cli._folder import has_image_name
from stoker.cli._unread import inspect_other_file

_MANY_PIXELS = 50_000_000
_SHORT_SIDE = 8
_ZERO = np.zeros(1, np.int64)
_EXTENSIONS = {
    "JPEG": (".jpg", ".jpeg"),
    "TIFF": (".tif", ".tiff"),
    "PNM": (".pnm", ".ppm", ".pgm", ".pbm"),
    "JPEG 2000": (".jp2",),
}


class _Decoded(NamedTuple):
    height: int
    width: int
    channels: int
    orientation: int
    dtype: DType
    warning: str = ""


class Inspector:
    """Reads and decodes as a pipeline does. Several threads can use it at once."""

    def __init__(self) -> None:
        self._workers = _native.Workers(0)

    def __call__(self, path: str) -> list[Finding]:
        if not has_image_name(path):
            return [inspect_other_file(path)]
        try:
            return [Finding(kind, path, detail) for kind, detail in self._find_oddities(path)]
        except BadSampleError as error:
            return [Finding(Kind.BAD, path, str(error))]
        except (OSError, MemoryError) as error:
            raise_if_machine_trouble(error, path)
            raise

    def _find_oddities(self, path: str) -> Iterator[tuple[Kind, str]]:
        self._workers.tick()
        context = BatchContext(1, _ZERO, _ZERO, _ZERO, self._workers)
        file = read_if_deferred(context, read_file(context, path, defers_large=True), images.DECODER)
        height, width, channels, orientation, dtype, warning = _decode(file)
        content = file.tobytes()
        name = images.format_of(content) or ""
        if warning:
            yield Kind.SUSPECT, warning
        if not path.lower().endswith(_EXTENSIONS.get(name, f".{name.lower()}")):
            yield Kind.MISNAMED, name
        if orientation > 1:
            yield Kind.ROTATED, f"orientation {orientation}"
        if dtype != np.uint8:
            yield Kind.DEEP if dtype == np.uint16 else Kind.NUMBERS, str(dtype)
        if has_bands := name == "TIFF" and _has_other_bands(file, channels):
            yield Kind.BANDS, str(channels)
        elif channels in (2, 4):
            yield Kind.ALPHA, ""
        if name == "JPEG" and not has_end_marker(content):
            yield Kind.UNENDED, ""
        if height * width > _MANY_PIXELS or min(height, width) < _SHORT_SIDE:
            yield Kind.HUGE if height * width > _MANY_PIXELS else Kind.TINY, f"{width} x {height}"
        if not has_bands:  # Pillow would log an error that names no file
            yield from ((kind, "") for kind in _inspect_with_pillow(content, name))


def _decode(file: Array) -> _Decoded:
    """Decodes all of it, since a window leaves the rest of some formats unread."""
    if (header := native.read_header(file)) is None:
        pixels = images.decode(file, color="stored", adjust_orientation=False, max_pixels=DEFAULT_MAX_PIXELS)
        height, width, channels = pixels.shape
        return _Decoded(height, width, channels, images.orientation_of(file), pixels.dtype)
    height, width, channels, orientation, sample_bytes = header[:5]
    if height * width > DEFAULT_MAX_PIXELS:
        raise TooManyPixelsError(width, height, DEFAULT_MAX_PIXELS)
    if header.format != native.Format.JPEG:
        _, warning = native.decode(file, "stored")
    else:
        warning = "" if is_known_sound(file) else native.decode(file, "gray")[1]
    return _Decoded(height, width, channels, orientation, np.dtype(f"u{sample_bytes}"), warning)


def _has_other_bands(tiff: Array, channels: int) -> bool:
    """Whether it has more than colours and alpha. An extra sample of kind 0 has no stated meaning."""
    return channels > 4 or (channels in (2, 4) and Directory(tiff).get(Tag.EXTRA_SAMPLES, 1) == 0)


def _inspect_with_pillow(content: bytes, name: str) -> list[Kind]:
    """Finds what the decoders do not report. Errors are ignored, since Pillow refuses some files that they read."""
    kinds = []
    try:
        with Image.open(io.BytesIO(content), formats=[name.replace(" ", "")]) as image:
            if image.mode == "CMYK":
                kinds.append(Kind.CMYK)
            if name != "JPEG" and getattr(image, "is_animated", False):  # cameras store previews as further frames
                kinds.append(Kind.ANIMATED)
    except Exception as error:
        raise_if_machine_trouble(error)
    return kinds
