"""The readers of the formats that Pillow decodes."""

import contextlib
import importlib
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import BmpImagePlugin, GifImagePlugin, ImageFile, Jpeg2KImagePlugin, JpegImagePlugin, PpmImagePlugin

from stoker._core.batch import Array
from stoker._core.errors import BadSampleError
from stoker._core.trouble import raise_if_machine_trouble
from stoker._io.codecs.jpeg import END_OF_IMAGE
from stoker._io.codecs.memory_file import MemoryFile
from stoker._io.codecs.native import Color
from stoker._io.codecs.opened import HARMLESS_PIXELS, OpenedImage, expose_trouble, sanitize_orientation
from stoker._io.codecs.pillow_image import (
    count_channels,
    load_image,
    parse_header,
    prepare_to_load,
    read_exif_orientation,
    to_array,
)

_BMP_RUN_LENGTHS = 1, 2
# A few bytes can describe a huge blank image, for which Pillow would take gigabytes. WebP has the same limits.
_MAX_PIXELS_PER_BYTE = 8192


def _check_plausible(format: str, image: ImageFile.ImageFile, size: int) -> None:
    if image.width * image.height > max(HARMLESS_PIXELS, _MAX_PIXELS_PER_BYTE * size):
        claim = f"a file of {size} bytes claims {image.width} x {image.height} pixels"
        raise BadSampleError(f"implausible {format}: {claim}")


def _describe(format: str, image: ImageFile.ImageFile, file: MemoryFile) -> OpenedImage:
    def load(color: Color, allow_truncated: bool) -> Array:
        _check_plausible(format, image, file.size)
        load_image(image, file, allow_truncated)
        return to_array(image, color == "indices")

    orientation = sanitize_orientation(read_exif_orientation(image))
    return OpenedImage(format, image.height, image.width, count_channels(image), orientation, load)


def _open(format: str, kind: Any, content: bytes | Array) -> tuple[ImageFile.ImageFile, OpenedImage]:
    image = parse_header(kind, file := MemoryFile(content))
    return image, _describe(format, image, file)


def open_jpeg(data: Array) -> OpenedImage:
    """For the kinds that the native codec leaves, such as lossless JPEG."""
    _, opened = _open("JPEG", JpegImagePlugin.JpegImageFile, data)

    def load(color: Color, allow_truncated: bool) -> Array:
        if allow_truncated:  # libjpeg fills in what is missing once it sees the end
            return _open("JPEG", JpegImagePlugin.JpegImageFile, data.tobytes() + END_OF_IMAGE)[1].load(color, True)
        return opened.load(color, False)

    return opened._replace(load=load)


def _refuse_truncation(opened: OpenedImage) -> OpenedImage:
    """For the decoders that Pillow has in Python. They give no pixel before they have all, so its switch fails too."""
    return opened._replace(load=lambda color, allow_truncated: opened.load(color, False))


def _check_length(opened: OpenedImage, data: Array, bits: int) -> OpenedImage:
    """For uncompressed pixels of at least `bits`. Pillow would clear the whole image before it misses any."""

    def load(color: Color, allow_truncated: bool) -> Array:
        if not allow_truncated and opened.height * opened.width * bits > 8 * len(data):
            raise EOFError
        return opened.load(color, allow_truncated)

    return opened._replace(load=load)


def open_bilevel_or_float_pnm(data: Array) -> OpenedImage:
    _, opened = _open("PNM", PpmImagePlugin.PpmImageFile, data)
    opened = _check_length(opened, data, 32 if data[1] == ord("f") else 1)
    return _refuse_truncation(opened) if data[1] == ord("1") else opened


def open_bmp(data: Array) -> OpenedImage:
    image, opened = _open("BMP", BmpImagePlugin.BmpImageFile, data)
    if image.info.get("compression") in _BMP_RUN_LENGTHS:
        opened = _refuse_truncation(opened)
    else:
        opened = _check_length(opened, data, 16 if count_channels(image) > 1 and image.mode != "P" else 1)
    if image.mode == "P" and image.palette is not None:
        layout, colors = image.palette.getdata()
        entries = np.frombuffer(bytes(colors), np.uint8).reshape(-1, len(layout))
        if (entries[:, :3] == entries[:, :1]).all():  # the format has no other way to store grey
            return opened._replace(channels=1, load=lambda *options: opened.load(*options)[..., :1])
    return opened


def _find_disposals(view: memoryview) -> Iterator[int]:
    """The positions of the flags that say how to dispose of a GIF's first frame."""
    at = 13 + (3 << (view[10] & 7) + 1 if view[10] & 0x80 else 0)
    while found := re.compile(rb"[!,;]").search(view, at):
        if found[0] != b"!":
            return
        at = found.end() + 1
        if view[at - 1] == 0xF9 and view[at] and view[at + 1] & 0x1C:
            yield at + 1
        while view[at]:
            at += view[at] + 1
        at += 1


def open_gif(data: Array) -> OpenedImage:
    # On opening, Pillow prepares to dispose of the first frame, with an image of the full size.
    try:
        positions = list(_find_disposals(data.data))
    except IndexError:
        raise EOFError from None
    if positions:
        data = data.copy()
        data[positions] &= 0xE3
    return _open("GIF", GifImagePlugin.GifImageFile, data)[1]


def _ends_inside_box(data: Array) -> bool:
    """Whether the last top-level box of an ISO media file is longer than what is left of the file."""
    view, at = data.data, 0
    while at + 8 <= len(view):
        size = int.from_bytes(view[at : at + 4])
        size = int.from_bytes(view[at + 8 : at + 16]) if size == 1 else size
        if size < 8:  # 0 means up to the file's end
            return False
        at += size
    return at != len(view)


def open_avif(data: Array) -> OpenedImage:
    from PIL import AvifImagePlugin  # an optional part of Pillow

    if not AvifImagePlugin.SUPPORTED:  # it does not say why its library could not be loaded, and never tries again
        try:
            library = importlib.import_module("PIL._avif")
        except ImportError as error:
            raise_if_machine_trouble(error)
        else:
            vars(AvifImagePlugin).update(_avif=library, SUPPORTED=True)

    @contextlib.contextmanager
    def check_length_on_failure() -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if _ends_inside_box(data):
                raise EOFError from error
            raise

    with check_length_on_failure():
        # It reads the whole file at once, so the position says nothing about truncation.
        opened = _describe("AVIF", AvifImagePlugin.AvifImageFile(file := MemoryFile(data)), file)  # type: ignore[arg-type]
    return opened._replace(load=check_length_on_failure()(opened.load))


def open_jpeg2000(data: Array) -> OpenedImage:
    image, opened = _open("JPEG 2000", Jpeg2KImagePlugin.Jpeg2KImageFile, data)

    def load(color: Color, allow_truncated: bool) -> Array:
        # OpenJPEG reads to the end of sound files too, so a strict file would not do.
        last_tile = max((found.start() for found in re.finditer(b"\xff\x90\x00\x0a", data.data)), default=len(data))
        if re.compile(b"\xff\xd9").search(data.data, last_tile) is None:
            raise EOFError
        try:
            with expose_trouble():
                prepare_to_load(image)
                return to_array(image, color == "indices")
        except MemoryError:
            _check_plausible("JPEG 2000", image, len(data))  # only now, since a blank image can be that small
            raise

    return opened._replace(load=load)
