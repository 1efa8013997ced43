"""Takes the pixels out of an image that Pillow has opened, whatever its process-wide switches say.

Files are opened through the format's own class, not `Image.open`: that admits formats which run other programs, and
applies `MAX_IMAGE_PIXELS`.
"""

import functools
from typing import Any

import numpy as np
from PIL import Image, ImageFile

from stoker._core.batch import Array
from stoker._core.errors import BadSampleError
from stoker._core.trouble import raise_if_machine_trouble
from stoker._io.codecs.memory_file import MemoryFile
from stoker._io.codecs.opened import NO_INDICES

_CHANNELS = {"1": 1, "L": 1, "I": 1, "I;16": 1, "I;16B": 1, "F": 1, "LA": 2, "RGBA": 4}  # other modes become RGB
_MAX_ROWS = 2**24  # Pillow fills in a pointer for each before it reads any


def count_channels(image: Image.Image) -> int:
    return _CHANNELS.get(image.mode, 3)


def parse_header(kind: Any, file: MemoryFile) -> ImageFile.ImageFile:
    """Opens the image. If the parser fails after reading to the end of the file, that is reported as truncation."""
    try:
        image: ImageFile.ImageFile = kind(file)
    except Exception as error:
        if file.is_at_end:
            raise EOFError from error
        raise
    return image


def prepare_to_load(image: ImageFile.ImageFile) -> None:
    """For an image whose size the caller has accepted. The TIFF plug-in would apply Pillow's limit as it allocates."""
    if image.height > _MAX_ROWS:
        raise BadSampleError(f"too many rows: {image.height} is more than {_MAX_ROWS}")
    if image.format == "TIFF":
        ImageFile.ImageFile.load_prepare(image)


@functools.cache
def _stop_loading(kind: type) -> type:
    """A subclass that is content with the pixels that it has."""
    return type(kind)(kind.__name__, (kind,), {"load": Image.Image.load})


def load_image(image: ImageFile.ImageFile, file: MemoryFile, allow_truncated: bool) -> None:
    """With `allow_truncated`, what the decoder has not reached stays blank, as with Pillow's own switch."""
    prepare_to_load(image)
    file.is_strict = True
    try:
        image.load()
    except EOFError:
        if not allow_truncated:
            raise
        image.__class__ = _stop_loading(type(image))


def to_array(image: Image.Image, wants_indices: bool = False) -> Array:
    """HWC, with as many channels as `count_channels` says."""
    if wants_indices:
        if image.mode not in ("1", "L", "P", "PA"):
            raise BadSampleError(NO_INDICES)
        return np.atleast_3d(np.asarray(image))[..., :1].astype(np.uint8, copy=False)
    mode = "L" if image.mode == "1" else image.mode if image.mode in _CHANNELS else "RGB"
    pixels = np.atleast_3d(np.asarray(image if mode == image.mode else image.convert(mode)))
    return pixels.astype(np.uint16) if mode.startswith("I;16") else pixels


def read_exif_orientation(image: Image.Image) -> object:
    try:
        if block := image.info.get("exif"):
            exif = Image.Exif()
            exif.load(block)
            return exif.get(0x0112)
    except Exception as error:  # broken metadata does not spoil the pixels
        raise_if_machine_trouble(error)
    return None
