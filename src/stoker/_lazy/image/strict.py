"""Opens a file as stoker's data sets do: always as RGB, with 16-bit grey scaled, and with damage as an error."""

import io
from functools import partial
from typing import Any

import numpy as np
import PIL.Image

from stoker._core.batch import Array
from stoker._core.context import BatchContext
from stoker._core.errors import BadSampleError, TooManyPixelsError, UnreadableImageError
from stoker._core.profile import PYTHON_DECODING, call_timed
from stoker._core.stored import stored_as
from stoker._io.codecs.jpeg import read_header
from stoker._ir.primitives import DecodedColor
from stoker._lazy.contexts import make_sample_context
from stoker._lazy.image.image import LazyImage
from stoker._lazy.image.jpeg import open_jpeg
from stoker._lazy.image.patching import use_lazy_images
from stoker._lazy.image.recipes import Recipe
from stoker._ops.decoding import PixelOptions, decode_with_pillow

_RGB_BYTES = PixelOptions(DecodedColor.RGB, np.dtype(np.uint8))


@stored_as("datasets/unidentified-image-error")
class UnidentifiedImageError(UnreadableImageError, PIL.UnidentifiedImageError):
    """The file has no header that Pillow could read."""


@stored_as("datasets/decompression-bomb-error")
class DecompressionBombError(UnreadableImageError, PIL.Image.DecompressionBombError):
    """The image has more than `max_pixels`."""


def _open_header(content: Array) -> PIL.Image.Image | None:
    try:
        with use_lazy_images(False):
            return PIL.Image.open(io.BytesIO(content.tobytes()))
    except Exception:  # Pillow's parsers fail with almost any type
        return None


def _read_info(content: Array) -> dict[Any, Any]:
    header = _open_header(content)
    # A transparent colour is given in the file's own mode.
    return {} if header is None else {key: value for key, value in header.info.items() if key != "transparency"}


def _open_recipe(content: Array, path: str, context: BatchContext) -> Recipe:
    height, width, _, is_jpeg = read_header(content)
    if not is_jpeg:
        pixels = call_timed(PYTHON_DECODING, decode_with_pillow, context, content, False, _RGB_BYTES)
        recipe = Recipe.from_array(pixels, "RGB")
        recipe.path = path
        return recipe
    if height * width > context.max_pixels:
        raise TooManyPixelsError(width, height, context.max_pixels)
    return open_jpeg(content, "RGB", (width, height), path)


def open_strictly(content: Array, path: str) -> LazyImage:
    """`path` is for errors. The image's `info`, with its EXIF data, is read when it is first used."""
    try:
        recipe = _open_recipe(content, path, make_sample_context())
    except TooManyPixelsError as error:
        raise DecompressionBombError(path, str(error)) from None
    except BadSampleError as error:
        kind = UnidentifiedImageError if _open_header(content) is None else UnreadableImageError
        raise kind(path, str(error)) from None
    return LazyImage.from_recipe(recipe, partial(_read_info, content))
