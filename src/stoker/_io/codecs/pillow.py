"""Decodes every image format but ordinary JPEG, with Pillow.

Files are opened through the format's own class, not `Image.open`: that admits formats which run other programs, and
applies a process-wide size limit.
"""

import contextlib
import io
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from PIL import (
    BmpImagePlugin,
    ExifTags,
    GifImagePlugin,
    Image,
    ImageFile,
    Jpeg2KImagePlugin,
    JpegImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    TiffImagePlugin,
)

from stoker._core.errors import BadSampleError, TooManyPixelsError
from stoker._io.codecs.opened import OpenedImage
from stoker._io.codecs.png import decode_samples

_File = TypeVar("_File", bound=ImageFile.ImageFile)
_Tag = ExifTags.Base
_CHANNELS = {"1": 1, "L": 1, "I": 1, "I;16": 1, "I;16B": 1, "F": 1, "LA": 2, "RGBA": 4}  # other modes become RGB
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


class _Header(NamedTuple):
    """What a header says, and a function that decodes the stored pixels to HWC."""

    height: int
    width: int
    channels: int
    orientation: int
    load: Callable[[], np.ndarray]


def format_of(content: bytes) -> str | None:
    """The name of the image's format, detected from the first 12 bytes."""
    return next((name for name, (signature, _) in _FORMATS.items() if re.match(signature, content, re.DOTALL)), None)


def orientation_of(data: np.ndarray) -> int:
    with _open(data) as header:
        return header.orientation


def peek(data: np.ndarray, *, adjust_orientation: bool) -> tuple[int, int, int]:
    """Returns the shape of `decode(color="stored")`, without decoding."""
    with _open(data) as header:
        if adjust_orientation and header.orientation >= 5:
            return header.width, header.height, header.channels
        return header.height, header.width, header.channels


def decode(
    data: np.ndarray, *, color: Literal["rgb", "gray", "stored"], adjust_orientation: bool, max_pixels: int
) -> np.ndarray:
    """Returns a file's first frame as HWC: uint8, full-range uint16 for deeper files, or float32 as stored."""
    with _open(data) as header:
        if header.height * header.width > max_pixels:
            raise TooManyPixelsError(header.width, header.height, max_pixels)
        pixels = _to_color(header.load(), color)
        return np.ascontiguousarray(apply_orientation(pixels, header.orientation) if adjust_orientation else pixels)


def to_dtype(pixels: np.ndarray, dtype: np.dtype[Any]) -> np.ndarray:
    """Rescales so that white stays white: an integer type's maximum, or 1.0. Integers have at most 32 bits."""
    if pixels.dtype == dtype:
        return pixels
    white, new_white = (1 if kind.kind == "f" else np.iinfo(kind).max for kind in (pixels.dtype, dtype))
    if pixels.dtype.kind == "u" and pixels.size > white + 1:
        return np.take(to_dtype(np.arange(white + 1, dtype=pixels.dtype), dtype), pixels)
    precision = np.float32 if pixels.dtype.kind == "f" and dtype.itemsize <= 2 else np.float64  # ties fall as DALI's do
    with np.errstate(over="ignore"):
        scaled: np.ndarray = (pixels.astype(precision) * new_white).astype(np.float64) / white
    if dtype.kind != "f":
        scaled = np.floor(np.nan_to_num(scaled).clip(np.iinfo(dtype).min, new_white) + 0.5)
    return scaled.astype(dtype)


def _to_color(pixels: np.ndarray, color: str) -> np.ndarray:
    if color == "stored":
        return pixels
    if pixels.shape[2] < 3:
        return pixels[..., :1].repeat(3 if color == "rgb" else 1, axis=2)
    if color == "rgb":
        return pixels if pixels.shape[2] == 3 else np.stack([pixels[..., i] for i in range(3)], axis=2)
    luma: np.ndarray = np.einsum("hwc,c->hw", pixels[..., :3], _LUMA)[..., None]  # `@` would start BLAS's threads
    return luma if pixels.dtype.kind == "f" else np.rint(luma).astype(pixels.dtype)


def apply_orientation(pixels: np.ndarray, orientation: int) -> np.ndarray:
    pixels = pixels[:: -1 if orientation in (3, 4, 6, 7) else 1, :: -1 if orientation in (2, 3, 7, 8) else 1]
    return pixels.swapaxes(0, 1) if orientation >= 5 else pixels


@contextlib.contextmanager
def _open(data: np.ndarray) -> Iterator[_Header]:
    """Reads the header. Whatever fails, here or in the caller's block, becomes a `BadSampleError`."""
    content = data.tobytes()
    if not content:
        raise BadSampleError("the file is empty")
    if (name := format_of(content)) is None:
        raise BadSampleError(f"not an image in a known format ({', '.join(_FORMATS)}): it starts with {content[:12]!r}")
    try:
        yield _FORMATS[name][1](content)
    except BadSampleError:
        raise
    except MemoryError as error:
        raise BadSampleError(f"not enough memory to decode this {name}") from error
    except EOFError as error:
        raise BadSampleError(f"truncated {name}: the file ends before the image does") from error
    except Exception as error:  # Pillow's parsers fail with almost any type
        raise BadSampleError(f"damaged or unsupported {name}: {error}") from error


def _parse_header(kind: Callable[[io.BytesIO], _File], content: bytes) -> _File:
    """Opens the image. If the parser fails after reading to the end of the file, that is reported as truncation."""
    stream = io.BytesIO(content)
    try:
        return kind(stream)
    except Exception as error:
        if not stream.closed and stream.tell() >= len(content):
            raise EOFError from error
        raise


def _read_exif_orientation(block: bytes | None) -> int:
    exif = Image.Exif()
    with contextlib.suppress(Exception):  # broken metadata does not spoil the pixels
        exif.load(block or b"")
        return _sanitize_orientation(exif.get(_Tag.Orientation))
    return 1


def _sanitize_orientation(value: object) -> int:
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


def _make_header(image: ImageFile.ImageFile) -> _Header:
    orientation = _read_exif_orientation(image.info.get("exif"))
    return _Header(image.height, image.width, _CHANNELS.get(image.mode, 3), orientation, partial(_load_pixels, image))


def _load_pixels(image: ImageFile.ImageFile) -> np.ndarray:
    # Running out of data must fail even in a program that has set Pillow's LOAD_TRUNCATED_IMAGES.
    def read(size: int) -> bytes:
        assert image.fp is not None
        if isinstance(image, PngImagePlugin.PngImageFile):
            block = PngImagePlugin.PngImageFile.load_read(image, size)
        else:
            block = image.fp.read(size)
        if not block:
            raise EOFError
        return block

    vars(image)["load_read"] = read
    stream = image.fp
    try:
        image.load()
    except ValueError as error:  # from the decoders in Python, which read the stream by themselves
        if stream is not None and not stream.closed and not stream.read(1):
            raise EOFError from error
        raise
    finally:
        del vars(image)["load_read"]  # the cycle would keep the pixels until the next collection
    mode = "L" if image.mode == "1" else image.mode if image.mode in _CHANNELS else "RGB"
    pixels = np.atleast_3d(np.asarray(image if mode == image.mode else image.convert(mode)))
    return pixels.astype(np.uint16) if mode.startswith("I;16") else pixels


def _rescale(samples: np.ndarray, white: int) -> np.ndarray:
    """Widens samples of 0 to `white` to the full range of the smallest type that holds them."""
    dtype = np.uint8 if white < 256 else np.uint16
    return np.rint(np.linspace(0, np.iinfo(dtype).max, white + 1)).astype(dtype).take(samples, mode="clip")


def _get_raw_mode(image: ImageFile.ImageFile) -> str:
    arguments = image.tile[0][3]
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def _set_raw_mode(image: ImageFile.ImageFile, mode: str) -> ImageFile.ImageFile:
    image.tile = [
        tile._replace(args=(mode, *tile.args[1:]) if isinstance(tile.args, tuple) else mode) for tile in image.tile
    ]
    return image


def _load_deep_pixels(image: ImageFile.ImageFile, reopen: Callable[[], ImageFile.ImageFile]) -> np.ndarray:
    """Loads 16-bit colour twice: Pillow keeps only the high bytes or, with the byte order swapped, the low ones."""
    bands, _, order = _get_raw_mode(image).partition(";16")
    if not order or bands not in ("LA", "RGB", "RGBA", "RGBX"):
        return _load_pixels(image)
    if bands == "LA":
        return _load_pixels(_set_raw_mode(image, "RGBA")).view(">u2").astype(np.uint16)
    wrong_order = "L" if order == "B" or (order == "N" and not np.little_endian) else "B"
    low = _load_pixels(_set_raw_mode(reopen(), f"{bands};16{wrong_order}"))
    return np.stack([low, _load_pixels(image)], axis=3).view("<u2")[..., 0]


def _check_png_length(chunks: list[memoryview]) -> None:
    width, height, depth, color_type = struct.unpack_from(">IIBB", chunks[0], 8)
    size = height * (1 + (width * depth * {2: 3, 4: 2, 6: 4}.get(color_type, 1) + 7) // 8)
    stream = b"".join(chunk[8:-4] for chunk in chunks if bytes(chunk[4:8]) == b"IDAT")
    if len(zlib.decompressobj().decompress(stream, size)) < size:
        raise EOFError


def _read_png(content: bytes) -> _Header:
    # Pillow gets only the chunks that make pixels: it refuses files over their metadata, and skips the data's checksum.
    chunks, exif, at = [], None, 8
    while at + 8 <= len(content):
        length, kind = struct.unpack_from(">I4s", content, at)
        chunk = memoryview(content)[at : at + length + 12]
        at += length + 12
        if kind == b"IEND":
            break
        if kind in (b"IHDR", b"PLTE", b"IDAT"):
            chunks.append(chunk)
        elif kind == b"eXIf":
            exif = bytes(chunk[8:-4])
    if not any(bytes(chunk[4:8]) == b"IDAT" for chunk in chunks) and at + 8 > len(content):
        raise EOFError

    def reopen() -> ImageFile.ImageFile:
        return PngImagePlugin.PngImageFile(io.BytesIO(b"".join([content[:8], *chunks, b"\0\0\0\0IEND\xaeB`\x82"])))

    def load() -> np.ndarray:
        if image.mode != "P" and (samples := decode_samples(content)) is not None:
            return samples
        for chunk in chunks:
            if len(chunk) != int.from_bytes(chunk[:4]) + 12:
                raise EOFError
            if zlib.crc32(chunk[4:-4]) != int.from_bytes(chunk[-4:]):
                raise BadSampleError("damaged PNG: its image data does not match its checksum")
        if image.mode == "P" and image.palette is None:
            raise BadSampleError("damaged PNG: its palette is missing")
        pixels = _load_deep_pixels(image, reopen)
        if (pixels[-1] == pixels[-1, 0]).all():  # Pillow leaves rows blank when a sound stream holds too few
            _check_png_length(chunks)
        return pixels

    image = reopen()
    channels = 2 if _get_raw_mode(image) == "LA;16B" else _CHANNELS.get(image.mode, 3)
    return _Header(image.height, image.width, channels, _read_exif_orientation(exif), load)


class _StoredTiff(TiffImagePlugin.TiffImageFile):
    """A TIFF's samples as they are stored: not rotated, not divided by alpha, and of any size."""

    def _setup(self) -> None:
        tags = self.tag_v2
        self.orientation = _sanitize_orientation(tags.pop(_Tag.Orientation, 1))
        if tags.get(_Tag.ExtraSamples) in ((1,), (2,)):
            # Declare premultiplied alpha as plain, and alpha beside inks as padding, which Pillow can read.
            tags[_Tag.ExtraSamples] = (0,) if tags.get(_Tag.PhotometricInterpretation) == 5 else (2,)
        if tags.get(_Tag.PlanarConfiguration) == 2 and tags.get(_Tag.Compression, 1) == 1:
            # Pillow misreads 16-bit planes, but hands compressed files to libtiff, which reads the true tags.
            tags[_Tag.Compression] = 5
        super()._setup()

    def load_prepare(self) -> None:
        ImageFile.ImageFile.load_prepare(self)

    def load_end(self) -> None:
        pass


def _read_tiff(content: bytes) -> _Header:
    def reopen() -> _StoredTiff:
        return _parse_header(_StoredTiff, content)

    def load() -> np.ndarray:
        if image.use_load_libtiff:
            starts = tags.get(_Tag.StripOffsets) or tags.get(_Tag.TileOffsets, ())
            sizes = tags.get(_Tag.StripByteCounts) or tags.get(_Tag.TileByteCounts, ())
            if any(start + size > len(content) for start, size in zip(starts, sizes, strict=False)):
                raise EOFError
        elif not any(tile.extents and tile.extents[2:] == image.size for tile in image.tile):
            raise BadSampleError("damaged TIFF: its strips or tiles do not cover the image")
        pixels = _load_deep_pixels(image, reopen)
        if image.mode == "I":
            return (pixels.view(np.uint32) >> 16).astype(np.uint16)
        if tags.get(_Tag.BitsPerSample) == (12,):
            return _rescale(pixels, 4095)
        zero_is_white = tags.get(_Tag.PhotometricInterpretation) == 0
        return ~pixels if zero_is_white and pixels.dtype == np.uint16 else pixels  # Pillow inverts shallower ones

    image = reopen()
    tags = image.tag_v2
    if 2 in tags.get(_Tag.SampleFormat, ()):
        raise BadSampleError("unsupported TIFF: signed samples")
    return _make_header(image)._replace(orientation=image.orientation, load=load)


def _read_webp(content: bytes) -> _Header:
    # Pillow's class allocates the canvas on opening, under its own size limit, so only the decoder beneath is used.
    if len(content) < max(int.from_bytes(content[4:8], "little") + 8, 25):
        raise EOFError

    def bits(at: int, skip: int, count: int) -> int:
        return int.from_bytes(content[at : at + 4], "little") >> skip & (1 << count) - 1

    if content[12:16] == b"VP8X":
        width, height, alpha = bits(24, 0, 24) + 1, bits(27, 0, 24) + 1, bits(20, 4, 1)
    elif content[12:16] == b"VP8L":
        width, height, alpha = bits(21, 0, 14) + 1, bits(21, 14, 14) + 1, bits(21, 28, 1)
    else:
        width, height, alpha = bits(26, 0, 14), bits(28, 0, 14), 0
    if not width or not height:
        raise BadSampleError("damaged WebP: its header gives a height or width of 0")
    exif, at = None, 12
    while at + 8 <= len(content):
        kind, length = struct.unpack_from("<4sI", content, at)
        if kind == b"EXIF":
            exif = content[at + 8 : at + 8 + length]
        at += 8 + length + length % 2

    def load() -> np.ndarray:
        from PIL import _webp  # an optional part of Pillow

        pixels = np.frombuffer(_webp.WebPAnimDecoder(content).get_next()[0], np.uint8).reshape(height, width, 4)
        return pixels if alpha else _to_color(pixels, "rgb")

    return _Header(height, width, 3 + alpha, _read_exif_orientation(exif), load)


def _read_pnm(content: bytes) -> _Header:
    image = _parse_header(PpmImagePlugin.PpmImageFile, content)
    header = _make_header(image)
    decoder, _, start, arguments = image.tile[0]
    if image.mode in ("1", "F") or (decoder == "raw" and image.mode != "I"):
        return header

    # Pillow would read these in a Python loop, and cut colour to 8 bits.
    def load() -> np.ndarray:
        white = arguments[-1] if isinstance(arguments, tuple) else 65535
        assert isinstance(white, int)
        count = header.height * header.width * header.channels
        if decoder == "ppm_plain":
            samples = np.fromiter(map(int, re.sub(rb"#[^\r\n]*", b"", content[start:]).split()[:count]), np.uint16)
        else:
            dtype = np.dtype("u1" if white < 256 else ">u2")
            samples = np.frombuffer(content, dtype, min(count, (len(content) - start) // dtype.itemsize), start)
        if samples.size < count:
            raise EOFError
        return _rescale(samples, white).reshape(header[:3])

    return header._replace(load=load)


def _read_bmp(content: bytes) -> _Header:
    image = _parse_header(BmpImagePlugin.BmpImageFile, content)
    header = _make_header(image)
    if image.mode == "P" and image.palette is not None:
        entries = np.frombuffer(bytes(image.palette.palette), np.uint8).reshape(-1, len(image.palette.rawmode or "RGB"))
        if (entries[:, :3] == entries[:, :1]).all():  # the format has no other way to store grey
            return header._replace(channels=1, load=lambda: header.load()[..., :1])
    return header


class _StillGif(GifImagePlugin.GifImageFile):
    """Does not prepare for a second frame, which Pillow does on opening, with an image of the full size."""

    disposal_method = property(lambda self: 0, lambda self, value: None)


def _ends_inside_box(content: bytes) -> bool:
    """Whether the last top-level box of an ISO media file is longer than what is left of the file."""
    at = 0
    while at + 8 <= len(content):
        size = int.from_bytes(content[at : at + 4])
        size = int.from_bytes(content[at + 8 : at + 16]) if size == 1 else size
        if size < 8:  # 0 means up to the file's end
            return False
        at += size
    return at != len(content)


def _read_avif(content: bytes) -> _Header:
    from PIL import AvifImagePlugin  # an optional part of Pillow

    @contextlib.contextmanager
    def check_length_on_failure() -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if _ends_inside_box(content):
                raise EOFError from error
            raise

    with check_length_on_failure():
        header = _make_header(AvifImagePlugin.AvifImageFile(io.BytesIO(content)))
    return header._replace(load=check_length_on_failure()(header.load))


def _read_jpeg2000(content: bytes) -> _Header:
    def load() -> np.ndarray:
        start_of_tile, end_of_data = b"\xff\x90\x00\x0a", b"\xff\xd9"
        if content.rfind(end_of_data) < content.rfind(start_of_tile) or start_of_tile not in content:
            raise EOFError
        return header.load()

    header = _make_header(_parse_header(Jpeg2KImagePlugin.Jpeg2KImageFile, content))
    return header._replace(load=load)


def _make_reader(kind: Callable[[io.BytesIO], ImageFile.ImageFile]) -> Callable[[bytes], _Header]:
    return lambda content: _make_header(_parse_header(kind, content))


_FORMATS: dict[str, tuple[bytes, Callable[[bytes], _Header]]] = {
    "JPEG": (rb"\xff\xd8\xff", _make_reader(JpegImagePlugin.JpegImageFile)),
    "PNG": (rb"\x89PNG\r\n\x1a\n", _read_png),
    "WebP": (rb"RIFF....WEBP", _read_webp),
    "TIFF": (rb"II[*+]\0|MM\0[*+]", _read_tiff),
    "BMP": (rb"BM", _read_bmp),
    "GIF": (rb"GIF8[79]a", _make_reader(_StillGif)),
    "PNM": (rb"P[1-6f]\s", _read_pnm),
    "JPEG 2000": (rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ", _read_jpeg2000),
    "AVIF": (rb"....ftyp(avi[fs]|m[is]f1)", _read_avif),
}


def _open_as(format: str, data: np.ndarray) -> OpenedImage:
    header = _FORMATS[format][1](data.tobytes())
    return OpenedImage(format, *header[:4], lambda color, allow_truncated: header.load())


open_png, open_webp = partial(_open_as, "PNG"), partial(_open_as, "WebP")
