"""Gives the files of data sets the pixels of `Image.open(path).convert("RGB")`, natively wherever that is the same."""

import contextlib
import struct
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageFile
from PIL.ExifTags import Base as Tag
from PIL.PngImagePlugin import PngImageFile

from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._core.errors import BadSampleError
from stoker._core.trouble import raise_if_machine_trouble
from stoker._io.codecs import jpeg, native, png
from stoker._io.codecs.images import NATIVE_FORMATS, Decoder, format_of, open_image
from stoker._io.codecs.memory_file import MemoryFile
from stoker._io.codecs.native import Color, Format, Header
from stoker._io.codecs.opened import HARMLESS_PIXELS, OpenedImage, blame_file, expose_trouble
from stoker._io.codecs.pillow_image import prepare_to_load, to_array
from stoker._io.codecs.pixels import apply_orientation, to_dtype
from stoker._io.codecs.tiff.directory import Directory
from stoker._io.codecs.tiff.reader import check_claims, is_plain_picture, open_directory
from stoker._lazy.image.patching import use_lazy_images

_FLOAT_PNM = b"Pf"
_SAMPLE_BYTES = Header._fields.index("sample_bytes")
_TURNING = 5, 6, 7, 8  # the orientations that swap the sides

_Reader = Callable[[Array], OpenedImage]


class _NotForPillowError(BadSampleError):
    """Pillow does not know the file, or would misread it."""


def _identify(data: Array) -> PIL.ImageFile.ImageFile:
    """As `Image.open`, without its limit on pixels, and without the format that runs another program."""
    PIL.Image.init()
    start = bytes(data[:16])
    for format in ["TIFF"] if format_of(start) == "TIFF" else [name for name in PIL.Image.ID if name != "EPS"]:
        with contextlib.suppress(SyntaxError, LookupError, TypeError, struct.error):
            factory, accept = PIL.Image.OPEN[format]
            if accept is None or ((verdict := accept(start)) and not isinstance(verdict, str)):
                with use_lazy_images(False):
                    return factory(MemoryFile(data), "")  # type: ignore[arg-type]
    raise _NotForPillowError


def _describe(image: PIL.ImageFile.ImageFile, load: Callable[[], Array]) -> OpenedImage:
    width, height = image.size
    # Pillow turns a TIFF as it loads it. Its size allows for the tag beforehand, but not for the same in XMP.
    tags = getattr(image, "tag_v2", {})
    if Tag.XMLPacket in tags and Tag.Orientation not in tags and image.getexif().get(Tag.Orientation) in _TURNING:
        width, height = height, width
    return OpenedImage(image.format or "image", height, width, 3, 1, lambda color, allow_truncated: load())


def _open_with_pillow(data: Array) -> OpenedImage:
    def load() -> Array:
        with blame_file(image.format or "image"):
            if format == "TIFF":
                check_claims(Directory(data), PIL.ImageFile.LOAD_TRUNCATED_IMAGES)
            if tags.get(Tag.Orientation) not in _TURNING:  # or else only the plug-in knows the size to allocate
                prepare_to_load(image)
            if is_deep_gray:
                return to_dtype(to_array(image), np.dtype(np.uint8))
            return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))

    with blame_file((format := format_of(data)) or "image"):
        image = _identify(data)
        tags, is_deep_gray = getattr(image, "tag_v2", {}), image.mode.startswith("I;16")
        is_raw_planar = (tags.get(Tag.PlanarConfiguration), tags.get(Tag.Compression, 1)) == (2, 1)
        is_misread = is_raw_planar and tags.get(Tag.BitsPerSample, ())[:2] == (16, 16)
        if (format, image.mode) == ("PNM", "I") or (format == "TIFF" and (is_deep_gray or is_misread)):
            raise _NotForPillowError
        return _describe(image, load)


def _open_with_stoker(data: Array) -> OpenedImage:
    return _adapt(open_image(data))


def _adapt(opened: OpenedImage) -> OpenedImage:
    is_tiff = opened.format == "TIFF"
    if opened.channels > 4:
        raise BadSampleError(f"this TIFF has {opened.channels} bands, which an RGB image cannot hold")

    def load(color: Color, allow_truncated: bool) -> Array:
        # In other formats, Pillow does the filling.
        fills = opened.format in ("TIFF", "PNM") and PIL.ImageFile.LOAD_TRUNCATED_IMAGES
        with blame_file(opened.format):
            pixels = opened.load(color, fills)
        if pixels.dtype not in (np.uint8, np.uint16):
            raise BadSampleError(f"Pillow cannot make RGB of this {opened.format}, with its {pixels.dtype} samples")
        if pixels.dtype == np.uint16 and opened.format in ("PNG", "TIFF") and opened.channels >= 3:
            return (pixels >> 8).astype(np.uint8)
        return apply_orientation(pixels, opened.orientation if is_tiff else 1)

    return OpenedImage(opened.format, *opened.get_shape(is_tiff)[:2], 3, 1, load)


def _open_with_either(data: Array, first: _Reader, second: _Reader) -> OpenedImage:
    """The second reader gets a file whose header or pixels the first refuses."""

    @contextlib.contextmanager
    def choose_error(earlier: BadSampleError) -> Iterator[None]:
        """stoker's errors say more, in the formats that it knows."""
        try:
            yield
        except BadSampleError:
            if second is _open_with_pillow or not (format_of(data) or isinstance(earlier, _NotForPillowError)):
                raise earlier from None
            raise

    def load(color: Color, allow_truncated: bool) -> Array:
        try:
            return opened.load(color, allow_truncated)
        except BadSampleError as error:
            with choose_error(error):
                if (other := second(data)).get_shape(False) != opened.get_shape(False):
                    raise
                return other.load(color, allow_truncated)

    try:
        opened = first(data)
    except BadSampleError as error:
        with choose_error(error):
            return second(data)
    return opened._replace(load=load)


def _fits(header: Header, max_pixels: int) -> bool:
    """A larger image is refused whoever would decode it."""
    return header.height * header.width <= max_pixels


def _is_known_sound(data: Array, header: Header) -> bool:
    """Whether Pillow has nothing to fill in or to pass over. It does neither in a WebP."""
    if header.format == Format.JPEG:
        return jpeg.is_known_sound(data)
    if header.format == Format.WEBP:
        return header.height * header.width <= HARMLESS_PIXELS  # Pillow refuses none for its size
    return header.format == Format.PNG and png.is_known_sound(data)


def _is_refused_natively(data: Array) -> bool:
    try:
        native.decode(data, "gray")
    except BadSampleError:
        return True
    return False


class DatasetDecoder(Decoder):
    """For stoker's data sets. They scale 16-bit grey, which Pillow clips, and refuse damage that it passes over.

    With `LOAD_TRUNCATED_IMAGES`, they load all that Pillow then does.
    """

    @property
    def variant(self) -> int:
        return 2 if PIL.ImageFile.LOAD_TRUNCATED_IMAGES else 1

    def _checks_files(self) -> bool:
        return PIL.ImageFile.LOAD_TRUNCATED_IMAGES

    def _takes(self, data: Array, header: Header) -> bool:
        """Whether the native codec would not give the right result. Only it reports a mere sign of damage."""
        is_deep_color = header.sample_bytes > 1 and header.channels >= 3  # of which Pillow keeps the high bytes
        if not is_deep_color and not self._checks_files():
            return False
        if not header.format:  # its header is broken, or only Python reads it
            return True
        return is_deep_color if _is_known_sound(data, header) else self._checks_files() and _is_refused_natively(data)

    def read_native_header(self, data: Array, max_pixels: int) -> Header | None:
        """For one file: its header, if a native codec is to decode it."""
        try:
            header = native.read_header(data) if format_of(data) in NATIVE_FORMATS else None
        except BadSampleError:
            return None
        return None if header is None or (_fits(header, max_pixels) and self._takes(data, header)) else header

    def claim(self, context: BatchContext, files: Batch, headers: Array) -> Sequence[int]:
        def takes(row: int) -> bool:
            header = Header(*headers[row].tolist())
            return _fits(header, context.max_pixels) and self._takes(files.sample(row), header)

        if self._checks_files():
            return np.flatnonzero(list(context.map(takes, range(len(headers))))).tolist()
        return [row for row in np.flatnonzero(headers[:, _SAMPLE_BYTES] > 1).tolist() if takes(row)]

    def open(self, data: Array) -> OpenedImage:
        format = format_of(data)
        if format == "TIFF":
            with contextlib.suppress(EOFError, ValueError):
                if is_plain_picture(tiff := Directory(data)):
                    return _open_with_either(data, lambda _: _adapt(open_directory(tiff)), _open_with_pillow)
        if format in (None, "TIFF") or bytes(data[:2]) == _FLOAT_PNM:
            return _open_with_either(data, _open_with_pillow, _open_with_stoker)
        # In the other formats, stoker's readers give Pillow's pixels. But HEIC can start like AVIF.
        if PIL.ImageFile.LOAD_TRUNCATED_IMAGES or format == "AVIF":
            return _open_with_either(data, _open_with_stoker, _open_with_pillow)
        return _open_with_stoker(data)


class PeerDecoder(DatasetDecoder):
    """For torchvision's data sets, whose pixels and errors are Pillow's in every case."""

    @property
    def variant(self) -> int:
        return 4 if PIL.ImageFile.LOAD_TRUNCATED_IMAGES else 3

    def _checks_files(self) -> bool:
        return True

    def _takes(self, data: Array, header: Header) -> bool:
        is_large = header.height * header.width > (PIL.Image.MAX_IMAGE_PIXELS or np.inf)
        if is_large or header.sample_bytes > 1 or not _is_known_sound(data, header):
            return True
        if header.format == Format.PNG:
            try:
                PngImageFile(MemoryFile(data))  # type: ignore[arg-type]
            except Exception:  # it refuses files over their metadata, with almost any type
                return True
        return False

    def find_suspicion(self, data: Array) -> str:
        with contextlib.suppress(BadSampleError):
            if format_of(data) == "JPEG" and native.read_header(data) and not jpeg.is_known_sound(data):
                return native.decode(data, "gray")[1]
        return ""

    def open(self, data: Array) -> OpenedImage:
        def call(function: Callable[[], Any]) -> Any:
            try:
                with use_lazy_images(False), expose_trouble():
                    return function()
            except Exception as error:  # its parsers fail with almost any type
                raise_if_machine_trouble(error)
                raise BadSampleError(f"{type(error).__name__}: {error}") from error

        image = call(lambda: PIL.Image.open(MemoryFile(data)))  # type: ignore[arg-type]
        opened: OpenedImage = call(partial(_describe, image, partial(call, lambda: np.asarray(image.convert("RGB")))))
        return opened


DATASET_DECODER, PEER_DECODER = DatasetDecoder(), PeerDecoder()
