"""Reads images as Pillow, `torchvision.io` and OpenCV do. Only the functions that return tensors need torch."""

from stoker._core.public import publish as _publish
from stoker._frontends.vision.borrowing import borrow_missing_names as _borrow_missing_names
from stoker._frontends.vision.io.lazy import open_image
from stoker._frontends.vision.io.opencv import (
    IMREAD_ANYCOLOR,
    IMREAD_ANYDEPTH,
    IMREAD_COLOR,
    IMREAD_COLOR_BGR,
    IMREAD_COLOR_RGB,
    IMREAD_GRAYSCALE,
    IMREAD_IGNORE_ORIENTATION,
    IMREAD_REDUCED_COLOR_2,
    IMREAD_REDUCED_COLOR_4,
    IMREAD_REDUCED_COLOR_8,
    IMREAD_REDUCED_GRAYSCALE_2,
    IMREAD_REDUCED_GRAYSCALE_4,
    IMREAD_REDUCED_GRAYSCALE_8,
    IMREAD_UNCHANGED,
    imread,
)
from stoker._frontends.vision.io.tensors import (
    ImageReadMode,
    decode_image,
    decode_jpeg,
    decode_png,
    read_file,
    read_image,
)

__all__ = [
    "IMREAD_ANYCOLOR",
    "IMREAD_ANYDEPTH",
    "IMREAD_COLOR",
    "IMREAD_COLOR_BGR",
    "IMREAD_COLOR_RGB",
    "IMREAD_GRAYSCALE",
    "IMREAD_IGNORE_ORIENTATION",
    "IMREAD_REDUCED_COLOR_2",
    "IMREAD_REDUCED_COLOR_4",
    "IMREAD_REDUCED_COLOR_8",
    "IMREAD_REDUCED_GRAYSCALE_2",
    "IMREAD_REDUCED_GRAYSCALE_4",
    "IMREAD_REDUCED_GRAYSCALE_8",
    "IMREAD_UNCHANGED",
    "ImageReadMode",
    "decode_image",
    "decode_jpeg",
    "decode_png",
    "imread",
    "open_image",
    "read_file",
    "read_image",
]

_publish(__name__)
_borrow_missing_names(__name__)
