"""PIL images as HWC arrays, and back."""

import ctypes
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageMode

from stoker import _native
from stoker._core.batch import Array
from stoker._core.enums import DType

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
# Offsets in an ArrowArray of the Arrow C data interface.
_BUFFERS, _CHILDREN = 40, 48


def element_type(mode: str) -> DType:
    return np.dtype(PIL.ImageMode.getmode(mode).typestr).newbyteorder("=")


def stored_channels(mode: str) -> int:
    """Pillow keeps RGB with a fourth byte, and reading that in place is cheaper than packing it."""
    return 4 if mode == "RGB" else PIL.Image.getmodebands(mode)


def _pointer_at(address: int) -> int:
    return ctypes.c_size_t.from_address(address).value


def _rgb_memory(image: PIL.Image.Image, size: int) -> Any:
    image.load()
    if size and not image.readonly:
        try:
            _, capsule = image.__arrow_c_array__()
        except ValueError:
            pass  # a large image lies in several blocks
        else:
            pixels = _pointer_at(_pointer_at(_capsule_pointer(capsule, b"arrow_array") + _CHILDREN))
            return _native.Memory(_pointer_at(_pointer_at(pixels + _BUFFERS) + 8), size, (image.im, capsule))
    return image.tobytes("raw", "RGBX") if size else b""


def to_array(image: PIL.Image.Image) -> Array:
    """With `stored_channels`. It may be the image's own memory."""
    width, height = image.size
    if image.mode == "RGB":
        return np.ndarray((height, width, 4), np.uint8, _rgb_memory(image, height * width * 4))
    array = np.asarray(image, element_type(image.mode)).reshape(height, width, stored_channels(image.mode))
    # Pillow's booleans are the bytes 0 and 255.
    return array.view(np.uint8) != 0 if image.mode == "1" else array


def to_image(array: Array, mode: str, like: object) -> PIL.Image.Image:
    """It has the palette and the notes of `like`, if that is an image."""
    size = array.shape[1], array.shape[0]
    stored = array.astype(PIL.ImageMode.getmode(mode).typestr, copy=False)
    image = PIL.Image.frombytes(mode, size, stored, "raw", "1;8" if mode == "1" else mode)
    if isinstance(like, PIL.Image.Image):
        image.info = like.info.copy()
        if mode == like.mode and like.palette is not None and mode in ("P", "PA"):
            image.putpalette(like.getpalette(like.palette.mode) or [], like.palette.mode)
    return image
