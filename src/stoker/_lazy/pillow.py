"""PIL images as HWC arrays, and back."""

import ctypes
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageMode

from stoker import _native
from stoker._core.batch import Array, Batch
from stoker._core.enums import DType

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
# Offsets in an ArrowArray of the Arrow C data interface.
_BUFFERS, _CHILDREN = 40, 48
# Up to this size, a copy takes less time than planning a window.
_MAX_COPIED_PIXELS = 256 * 256
# A strip of this size stays in cache, where `tobytes` would fill fresh memory twice.
_STRIP_PIXELS = 256 * 1024


def element_type(mode: str) -> DType:
    return np.dtype(PIL.ImageMode.getmode(mode).typestr).newbyteorder("=")


def stored_channels(mode: str) -> int:
    """Pillow keeps RGB with a fourth byte, and reading that in place is cheaper than packing it."""
    return 4 if mode == "RGB" else PIL.Image.getmodebands(mode)


def _pointer_at(address: int) -> int:
    return ctypes.c_size_t.from_address(address).value


def _find_memory(image: PIL.Image.Image) -> Any:
    """An RGB image's own memory, if Pillow exports it. Other modes can map a buffer, which has no block to export."""
    if image.mode != "RGB" or not (size := image.width * image.height * 4):
        return None
    image.load()
    if image.readonly:
        return None
    try:
        _, capsule = image.__arrow_c_array__()
    except ValueError:
        return None  # a large image lies in several blocks
    pixels = _pointer_at(_pointer_at(_capsule_pointer(capsule, b"arrow_array") + _CHILDREN))
    return _native.Memory(_pointer_at(_pointer_at(pixels + _BUFFERS) + 8), size, (image.im, capsule))


def is_costly_to_read(image: PIL.Image.Image) -> bool:
    """Whether `to_array` would copy so much that it pays to plan a window, and to `read_window`."""
    return image.width * image.height > _MAX_COPIED_PIXELS and _find_memory(image) is None


def to_array(image: PIL.Image.Image) -> Array:
    """With `stored_channels`. It may be the image's own memory."""
    shape = image.height, image.width, stored_channels(image.mode)
    if (memory := _find_memory(image)) is not None:
        return np.ndarray(shape, np.uint8, memory)
    if image.mode == "RGB" and image.height > (rows := _STRIP_PIXELS // max(image.width, 1)) > 0:
        pixels = np.empty(shape, np.uint8)
        for top in range(0, image.height, rows):
            pixels[top : top + rows] = to_array(image.crop((0, top, image.width, min(top + rows, image.height))))
        return pixels
    if image.mode == "RGB":
        return np.ndarray(shape, np.uint8, image.tobytes("raw", "RGBX") if all(shape) else b"")
    array = np.asarray(image, element_type(image.mode)).reshape(shape)
    # Pillow's booleans are the bytes 0 and 255.
    return array.view(np.uint8) != 0 if image.mode == "1" else array


def read_window(image: PIL.Image.Image, top: Array, left: Array, height: Array, width: Array) -> Batch:
    """The function of an `Excerpt`."""
    x, y = left.item(), top.item()
    box = x, y, x + width.item(), y + height.item()
    return Batch.from_array(
        np.ascontiguousarray(to_array(image if box == (0, 0, *image.size) else image.crop(box))[None])
    )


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
