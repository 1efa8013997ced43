"""Tells what is wrong or unusual about one file."""

import contextlib
import io
import os
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

import numpy as np
from PIL import Image

from stoker import _native
from stoker._compiler.compile import compile
from stoker._compiler.program import Graph
from stoker._core.batch import Array, Batch, as_int64
from stoker._core.context import DEFAULT_MAX_PIXELS, BatchContext
from stoker._core.errors import BadSampleError
from stoker._io.codecs import pillow as pillow_codec
from stoker._io.codecs.jpeg import has_end_marker
from stoker._io.listing.file_index import index_files
from stoker._io.readers.files import FileSource
from stoker._ir.columns import Column
from stoker._ir.primitives import DecodedColor
from stoker._ir.scope import Scope
from stoker._ir.tensors import crop_view, load_batch
from stoker._ops.decoding import decode_image
from stoker._runtime.planner import Runnable
from stoker.cli._folder import has_image_name

_MANY_PIXELS = 50_000_000
_SHORT_SIDE = 8
_ZERO = np.zeros(1, np.int64)
_EXTENSIONS = {
    "JPEG": (".jpg", ".jpeg"),
    "TIFF": (".tif", ".tiff"),
    "PNM": (".pnm", ".ppm", ".pgm", ".pbm"),
    "JPEG 2000": (".jp2",),
}


class Kind(Enum):
    """A kind of finding. Its value is the heading in the report, which says what it means for training."""

    BAD = "Bad, and cannot be loaded"
    UNLISTED = "Images that are left out by default, because of their extensions"
    EMPTY = "Folders without images, which as classes still take a label"
    HIDDEN = "Hidden, and left out"
    MISNAMED = "Wrong extension; decoded by content"
    ROTATED = "Rotated or mirrored by EXIF; fn.decoders turn them upright, and stoker.datasets do not"
    CMYK = "CMYK; converted to RGB without a colour profile"
    DEEP = "More than 8 bits; scaled to the output's type"
    ALPHA = "With an alpha channel, which is dropped"
    ANIMATED = "Several frames; only the first is read"
    UNENDED = "JPEG without its end marker; complete otherwise"
    HUGE = "Huge, and slow to decode"
    TINY = "Tiny"


class Finding(NamedTuple):
    kind: Kind
    path: str
    detail: str = ""


class Inspector:
    """Reads and decodes as a pipeline does. Several threads can use it at once."""

    def __init__(self) -> None:
        self._workers = _native.Workers(0)
        content = Column(None, from_data=True)
        with Scope(share_tensors=True).enter() as scope:
            image = decode_image(
                load_batch(content, FileSource.types[0]), DecodedColor.RGB, np.dtype(np.uint8), False, False
            )
            # One pixel is enough, since the decoder reports damage outside the window too.
            graph = Graph([content], [crop_view(image, {0: (0, 1), 1: (0, 1)})], scope.checks)
            self._decode_jpeg = Runnable(compile(graph))

    def __call__(self, path: str) -> list[Finding]:
        if not has_image_name(path):
            return [Finding(Kind.UNLISTED, path, name)] if (name := _sniff_format(path)) else []
        try:
            return [Finding(kind, path, detail) for kind, detail in self._find_oddities(path)]
        except BadSampleError as error:
            return [Finding(Kind.BAD, path, str(error))]

    def _find_oddities(self, path: str) -> Iterator[tuple[Kind, str]]:
        self._workers.tick()
        context = BatchContext(1, _ZERO, _ZERO, _ZERO, self._workers)
        (file, _), failures = FileSource(index_files([path], None, None)).fetch(context, _ZERO)
        if failures:
            raise BadSampleError(failures[0])
        height, width, channels, orientation, dtype = self._decode(context, file)
        content = file.sample(0).tobytes()
        name = pillow_codec.format_of(content) or ""
        if not path.lower().endswith(_EXTENSIONS.get(name, f".{name.lower()}")):
            yield Kind.MISNAMED, name
        if orientation > 1:
            yield Kind.ROTATED, f"orientation {orientation}"
        if dtype != np.uint8:
            yield Kind.DEEP, str(dtype)
        if channels in (2, 4):
            yield Kind.ALPHA, ""
        if name == "JPEG" and not has_end_marker(content):
            yield Kind.UNENDED, ""
        if height * width > _MANY_PIXELS or min(height, width) < _SHORT_SIDE:
            yield Kind.HUGE if height * width > _MANY_PIXELS else Kind.TINY, f"{width} x {height}"
        yield from ((kind, "") for kind in _inspect_with_pillow(content, name))

    def _decode(self, context: BatchContext, file: Batch) -> tuple[int, int, int, int, np.dtype[np.generic]]:
        header, failures = _native.read_image_headers(file.addresses, file.shapes[:, 0])
        height, width, channels, orientation, sample_bytes, _ = as_int64(header).tolist()
        if orientation or failures:
            self._decode_jpeg(context, [file])
            if context.failures:
                raise BadSampleError(context.failures[0].cause)
            return height, width, channels, orientation, np.dtype(f"u{sample_bytes}")
        data: Array = file.sample(0)
        pixels = pillow_codec.decode(data, color="stored", adjust_orientation=False, max_pixels=DEFAULT_MAX_PIXELS)
        height, width, channels = pixels.shape
        return height, width, channels, pillow_codec.orientation_of(data), pixels.dtype


def _sniff_format(path: str) -> str | None:
    """The image format that a file's first bytes suggest.

    Only regular files are read, since a pipe or a device would block. A BMP must also have a zero byte, because its
    two letters start many texts too.
    """
    with contextlib.suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                start = file.read(12)
            name = pillow_codec.format_of(start)
            return name if name != "BMP" or b"\0" in start else None
    return None


def _inspect_with_pillow(content: bytes, name: str) -> list[Kind]:
    """Finds what the decoders do not report. Errors are ignored, since Pillow refuses some files that they read."""
    kinds = []
    with contextlib.suppress(Exception), Image.open(io.BytesIO(content), formats=[name.replace(" ", "")]) as image:
        if image.mode == "CMYK":
            kinds.append(Kind.CMYK)
        if name != "JPEG" and getattr(image, "is_animated", False):  # cameras store previews as further frames
            kinds.append(Kind.ANIMATED)
    return kinds
