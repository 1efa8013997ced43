"""Opens a file as the data sets do: always as RGB, and with any error at once."""

from functools import partial
from typing import Any

import numpy as np
import PIL.Image

from stoker._core.batch import Array
from stoker._core.errors import BadSampleError, TooManyPixelsError, UnreadableImageError
from stoker._core.profile import PYTHON_DECODING, call_timed
from stoker._core.stored import stored_as
from stoker._core.trouble import raise_if_machine_trouble
from stoker._io.codecs.images import format_of
from stoker._io.codecs.memory_file import MemoryFile
from stoker._io.codecs.native import Format
from stoker._ir.primitives import DecodedColor
from stoker._lazy.contexts import make_sample_context
from stoker._lazy.image.decoders import DATASET_DECODER, DatasetDecoder
from stoker._lazy.image.encoded import make_decoding, make_jpeg_recipe, make_sequential_recipe
from stoker._lazy.image.image import LazyImage
from stoker._lazy.image.patching import use_lazy_images
from stoker._lazy.image.recipes import Recipe
from stoker._lazy.image.switches import resolve_max_pixels
from stoker._ops.decoding import PixelOptions, decode_in_python

# Pillow searches a bad JPEG for markers a byte at a time, which takes minutes in a huge one.
_MAX_JPEG_HEADER = 2**20


@stored_as("datasets/unidentified-image-error")
class UnidentifiedImageError(UnreadableImageError, PIL.UnidentifiedImageError):
    """The file has no header that Pillow could read."""


@stored_as("datasets/decompression-bomb-error")
class DecompressionBombError(UnreadableImageError, PIL.Image.DecompressionBombError):
    """The image has more than `max_pixels`."""


def _open_header(content: Array) -> PIL.Image.Image:
    with use_lazy_images(False):
        return PIL.Image.open(MemoryFile(content))  # type: ignore[arg-type]


def open_bad_file(content: Array) -> PIL.Image.Image:
    """With Pillow, only to learn the class of its error."""
    return _open_header(content[:_MAX_JPEG_HEADER] if format_of(content) == "JPEG" else content)


def _choose_error_class(content: Array) -> type[UnreadableImageError]:
    try:
        open_bad_file(content)
    except PIL.Image.DecompressionBombError:
        return DecompressionBombError
    except Exception:  # Pillow's parsers fail with almost any type
        return UnidentifiedImageError
    return UnreadableImageError


def _read_info(content: Array) -> dict[Any, Any]:
    try:
        info = _open_header(content).info
    except Exception as error:
        raise_if_machine_trouble(error)
        return {}
    # A transparent colour is given in the file's own mode.
    return {key: value for key, value in info.items() if key != "transparency"}


def _open_recipe(content: Array, path: str, decoder: DatasetDecoder) -> Recipe:
    context = make_sample_context()
    context.max_pixels = resolve_max_pixels(context.max_pixels)
    if (header := decoder.read_native_header(content, context.max_pixels)) is None:
        options = PixelOptions(DecodedColor.RGB, np.dtype(np.uint8), decoder=decoder)
        pixels = call_timed(PYTHON_DECODING, decode_in_python, context, content, False, options)
        recipe = Recipe.from_array(pixels, "RGB")
        recipe.path = path
        return recipe
    size = header.width, header.height
    if header.height * header.width > context.max_pixels:
        raise TooManyPixelsError(*size, context.max_pixels)
    if header.format == Format.JPEG:
        return make_jpeg_recipe(content, "RGB", size, path)
    deferred = make_sequential_recipe(content, "RGB", size) if header.sample_bytes == 1 else None
    recipe = deferred or Recipe(
        make_decoding(content, "RGB", size, 1, 1, False, is_jpeg=False), "RGB", size, len(content)
    )
    recipe.path = path
    if deferred is None:
        recipe.compute()  # nothing less finds all damage, and errors belong here
    return recipe


def open_strictly(content: Array, path: str, decoder: DatasetDecoder = DATASET_DECODER) -> LazyImage:
    """`path` is for errors. The image's `info`, with its EXIF data, is read when it is first used."""
    try:
        recipe = _open_recipe(content, path, decoder)
    except TooManyPixelsError as error:
        raise DecompressionBombError(path, str(error)) from None
    except BadSampleError as error:
        raise _choose_error_class(content)(path, str(error)) from None
    except MemoryError as error:
        raise_if_machine_trouble(error, path)
        raise
    return LazyImage.from_recipe(recipe, partial(_read_info, content))
