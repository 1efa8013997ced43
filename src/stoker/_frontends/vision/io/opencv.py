"""OpenCV's `imread`."""

import functools
import operator
import os
import re
from typing import NamedTuple

import numpy as np

from stoker._core.batch import Array
from stoker._core.callers import warn_user
from stoker._core.errors import BadSampleError, TooManyPixelsError, UnreadableImageError
from stoker._core.trouble import raise_if_machine_trouble
from stoker._frontends.vision.io.exif import read_opencv_orientation
from stoker._frontends.vision.io.gif import Gif
from stoker._frontends.vision.io.jpeg import Color, Jpeg
from stoker._frontends.vision.io.pixels import (
    add_alpha,
    decode_natively,
    decode_stored,
    join_channels,
    mix_gray,
    own,
    read_content,
    reverse_channels,
    split_alpha,
    to_color,
)
from stoker._frontends.vision.io.png import Png
from stoker._io.codecs.images import format_of, orientation_of
from stoker._io.codecs.pixels import apply_orientation, to_dtype
from stoker._io.codecs.tiff.directory import Directory, Photometric, Tag

IMREAD_UNCHANGED = -1
IMREAD_GRAYSCALE = 0
IMREAD_COLOR = IMREAD_COLOR_BGR = 1
IMREAD_ANYDEPTH = 2
IMREAD_ANYCOLOR = 4
IMREAD_REDUCED_GRAYSCALE_2, IMREAD_REDUCED_COLOR_2 = 16, 17
IMREAD_REDUCED_GRAYSCALE_4, IMREAD_REDUCED_COLOR_4 = 32, 33
IMREAD_REDUCED_GRAYSCALE_8, IMREAD_REDUCED_COLOR_8 = 64, 65
IMREAD_IGNORE_ORIENTATION = 128
IMREAD_COLOR_RGB = 256

_REDUCTIONS = {IMREAD_REDUCED_GRAYSCALE_2: 2, IMREAD_REDUCED_GRAYSCALE_4: 4, IMREAD_REDUCED_GRAYSCALE_8: 8}
_LOAD_GDAL = 8
_PNG_RED = 9797
# The weights of red and green, and their bits. Some of OpenCV's decoders have their own, and others call `cvtColor`.
_OWN_GRAY, _CONVERTED_GRAY = (4899, 9617, 14), (9798, 19235, 15)
_PNM_HEADER = re.compile(rb"P([2356])(?:(?:\s|#[^\r\n]*[\r\n])+(\d+)){3}")
_TIFF_PLAIN_ALPHA = 2


class Request(NamedTuple):
    """What the flags ask for. `color` is None if that is up to the file."""

    color: bool | None
    rgb: bool = False
    alpha: bool = False
    deep: bool = False
    reduction: int = 1
    upright: bool = False

    @classmethod
    @functools.cache
    def parse(cls, flags: int) -> "Request":
        if flags == IMREAD_UNCHANGED:
            return cls(None, alpha=True, deep=True)
        if not 0 <= flags < 2 * IMREAD_COLOR_RGB or flags & _LOAD_GDAL:
            raise ValueError(f"imread: flags={flags} is not a combination of the IMREAD flags of stoker.io")
        bgr, rgb = bool(flags & IMREAD_COLOR_BGR), bool(flags & IMREAD_COLOR_RGB)
        if bgr and rgb:
            raise ValueError("imread: flags cannot have both IMREAD_COLOR_BGR and IMREAD_COLOR_RGB")
        return cls(
            True if bgr or rgb else None if flags & IMREAD_ANYCOLOR else False,
            rgb=rgb,
            deep=bool(flags & IMREAD_ANYDEPTH),
            reduction=next((factor for flag, factor in _REDUCTIONS.items() if flags & flag), 1),
            upright=not flags & IMREAD_IGNORE_ORIENTATION,
        )

    def wants_color(self, has_channels: bool) -> bool:
        """`has_channels` says whether the file has more than one."""
        return has_channels if self.color is None else self.color

    def arrange(self, color: Array, alpha: Array | None = None) -> Array:
        if self.alpha and alpha is not None:
            return join_channels(to_color(color)[..., ::-1], alpha)
        return to_color(color) if self.rgb or color.shape[2] == 1 else reverse_channels(color)

    def find_orientation(self, content: Array, kind: str | None) -> int:
        return read_opencv_orientation(content, kind) if self.upright and kind in ("JPEG", "PNG", "WebP") else 1


def _read_jpeg(file: Jpeg, request: Request) -> Array:
    is_color, orientation = request.wants_color(file.channels > 1), request.find_orientation(file.content, "JPEG")
    if not file.is_cmyk():
        color: Color = "L" if not is_color else "RGB" if request.rgb else "BGR"
        return file.decode(color, request.reduction, orientation, fill=True)
    inks = file.decode_inks(request.reduction, fill=True).astype(np.uint16)
    pixels = (inks[..., 3:] - ((255 - inks[..., :3]) * inks[..., 3:] >> 8)).astype(np.uint8)
    return apply_orientation(request.arrange(pixels) if is_color else mix_gray(pixels, *_OWN_GRAY), orientation)


def _read_png(file: Png, request: Request) -> Array:
    if not request.wants_color(file.has_color or file.has_alpha):
        pixels = file.make_gray(_PNG_RED)
    elif request.alpha:
        pixels = request.arrange(file.make_color(), file.make_alpha(from_key=True))
    else:
        pixels = request.arrange(file.make_rgb()) if file.has_color else file.make_rgb()
    return pixels if request.deep or pixels.dtype == np.uint8 else (pixels >> 8).astype(np.uint8)


def _unscale_pnm(content: Array, pixels: Array) -> Array:
    """Pillow stretches the header's maximum to the type's. OpenCV does that only for 8-bit text, and rounds down."""
    header, white = _PNM_HEADER.match(content.data), np.iinfo(pixels.dtype).max
    if header is None or (maximum := int(header[2])) == white:
        return pixels
    stored = np.rint(pixels * (maximum / white))
    is_text = header[1] in b"23"
    return np.asarray(stored * white // maximum if is_text and white == 255 else stored, pixels.dtype)


def _unscale_bmp(content: Array, pixels: Array) -> Array:
    """OpenCV leaves the low bits of 5-bit and 6-bit samples empty."""
    if content[14] < 40 or content[28] != 16:
        return pixels
    has_wide_green = content[30] == 3 and content[58:60].tobytes() == b"\xe0\x07"
    return pixels & np.array([0xF8, 0xFC if has_wide_green else 0xF8, 0xF8], np.uint8)


def _convert_like_libtiff(content: Array, pixels: Array) -> Array:
    """OpenCV reads a TIFF as bytes through libtiff's conversion to RGBA, which multiplies colours by their alpha."""
    tags = Directory(content)
    if tags.get(Tag.PHOTOMETRIC, 0) == Photometric.CMYK:
        return add_alpha(pixels, None)
    color, alpha = split_alpha(pixels)
    if alpha is None or color.shape[2] == 1:
        return color
    if tags.get(Tag.EXTRA_SAMPLES, 0) != _TIFF_PLAIN_ALPHA:
        return pixels
    return add_alpha(((color.astype(np.uint16) * alpha + 127) // 255).astype(np.uint8), alpha)


def _select_bands(content: Array, pixels: Array) -> Array:
    """OpenCV reads some TIFFs by dropping all their bands but the first. Those are refused."""
    bands, is_wide = pixels.shape[2], pixels.itemsize > 2
    if Directory(content).get(Tag.PHOTOMETRIC, 0) > Photometric.BLACK_IS_ZERO:
        pixels = pixels[..., :3] if bands > 4 else pixels
    elif bands not in ((1, 2) if pixels.dtype == np.uint8 else (1, 3, 4) if is_wide else (1,)):
        raise BadSampleError(f"its {bands} bands of {pixels.dtype} are no colours. fn.decoders.image can keep them all")
    return pixels


def _decode_other(content: Array, name: str, kind: str | None, request: Request) -> Array:
    if kind == "GIF":
        return Gif(content).compose_first_frame()
    if kind == "WebP":
        return decode_natively(content, name, "stored" if request.alpha else "rgb")
    pixels = _select_bands(content, decode_stored(content)) if kind == "TIFF" else decode_stored(content)
    if pixels.dtype not in (np.uint8, np.uint16):
        if not request.deep:
            samples = "floats" if pixels.dtype.kind == "f" else pixels.dtype
            raise BadSampleError(f"its samples are {samples}, which need IMREAD_ANYDEPTH or IMREAD_UNCHANGED")
        if request.color is False and pixels.shape[2] > 1:
            raise BadSampleError(f"its colours of {pixels.dtype} cannot be converted to grey")
    return pixels


def _read_other(content: Array, name: str, kind: str | None, request: Request) -> Array:
    pixels = _decode_other(content, name, kind, request)
    if kind == "PNM" and pixels.dtype.kind == "u":
        pixels = _unscale_pnm(content, pixels)
    elif kind == "BMP":
        pixels = _unscale_bmp(content, pixels)
    if pixels.dtype == np.uint16 and not request.deep:
        is_rounded = kind == "TIFF" and pixels.shape[2] > 2
        pixels = to_dtype(pixels, np.dtype(np.uint8)) if is_rounded else (pixels >> 8).astype(np.uint8)
    if kind == "TIFF" and pixels.dtype == np.uint8 and pixels.shape[2] > 1:
        pixels = _convert_like_libtiff(content, pixels)
    color, alpha = split_alpha(pixels)
    if request.wants_color(pixels.shape[2] > 1):
        return request.arrange(color, alpha)
    weights = _OWN_GRAY if kind in ("BMP", "PNM", "TIFF") else _CONVERTED_GRAY
    return color if color.shape[2] == 1 else mix_gray(color, *weights)


def _reduce(pixels: Array, factor: int) -> Array:
    """Bilinear, without antialiasing. For integers, the weights have as many bits as the samples."""
    if min(pixels.shape[:2]) < factor:
        raise BadSampleError(f"an image of {pixels.shape[1]} x {pixels.shape[0]} cannot be reduced by {factor}")
    is_float, one = pixels.dtype.kind == "f", 256**pixels.itemsize
    result = pixels
    for axis in (0, 1):
        length = pixels.shape[axis]
        centres = (np.arange(length // factor) + 0.5) * (length / (length // factor)) - 0.5
        before = centres.astype(np.intp)
        weights = (np.rint((centres - before) * one) / one).reshape(-1, *[1] * (2 - axis))
        result = result.take(before, axis) * (1 - weights) + result.take(before + 1, axis) * weights
    return (result if is_float else np.floor(result + 0.5)).astype(pixels.dtype)


def _finish(pixels: Array, content: Array, kind: str | None, request: Request) -> Array:
    if kind == "TIFF":  # its decoder turns it, whatever the flags say
        pixels = apply_orientation(pixels, orientation_of(content))
    if request.reduction > 1:
        pixels = _reduce(pixels, request.reduction)
    return apply_orientation(pixels, request.find_orientation(content, kind))


def _to_result(pixels: Array) -> Array:
    return own(pixels)[..., 0] if pixels.shape[2] == 1 else own(pixels)


def decode_like_opencv(file: Jpeg | Png, request: Request) -> Array:
    if isinstance(file, Jpeg):
        return _to_result(_read_jpeg(file, request))
    return _to_result(_finish(_read_png(file, request), file.content, "PNG", request))


def _read(name: str, request: Request) -> Array:
    try:
        content = read_content(name)
    except OSError as error:
        raise_if_machine_trouble(error)
        raise BadSampleError(error.strerror or str(error)) from None
    if (kind := format_of(content)) in ("JPEG", "PNG"):
        return decode_like_opencv(Jpeg.open(content, name) if kind == "JPEG" else Png(content, name), request)
    return _to_result(_finish(_read_other(content, name, kind, request), content, kind, request))


def imread(filename: str | bytes | os.PathLike[str], flags: int = IMREAD_COLOR_BGR) -> Array | None:
    """Reads an image as `cv2.imread` does: by default upright, as HWC uint8 in BGR order. Grey is HW.

    A file that is missing or cannot be decoded gives None, and a warning that says why.

    Args:
        flags: A combination of the `IMREAD_` constants, whose values are OpenCV's.
    """
    name, request = os.fsdecode(filename), Request.parse(operator.index(flags))
    try:
        return _read(name, request)
    except MemoryError as error:
        raise_if_machine_trouble(error, name)
        raise
    except TooManyPixelsError as error:
        raise UnreadableImageError(name, str(error)) from None
    except BadSampleError as error:
        warn_user(f"imread: {name}: {error}")
        return None
