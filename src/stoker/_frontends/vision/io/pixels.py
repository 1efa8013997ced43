"""What the decoders of all formats share. Pixels are HWC arrays of 1 to 4 channels; 2 and 4 include alpha."""

import os
from functools import partial

import numpy as np

from stoker._core.batch import Array
from stoker._core.errors import TooManyPixelsError
from stoker._core.profile import PYTHON_DECODING, READING, Activity, call_timed
from stoker._core.trouble import raise_if_machine_trouble, retry_briefly
from stoker._io.codecs import images, native
from stoker._lazy.contexts import get_max_pixels, report_suspect
from stoker._lazy.image.recipes import DECODING, Recipe, Step
from stoker._ops.geometry.windows import flip

REVERSE_CHANNELS = Step("", lambda pixels: flip(pixels, {2: True}), is_cheap=True)
NATIVE_DECODING = Activity("decoding", DECODING)
_MIN_PROGRAM_BYTES = 2**17  # below, NumPy has finished before a program has started


def read_content(path: str | bytes) -> Array:
    def read() -> bytes:
        with open(path, "rb", buffering=0) as file:
            return call_timed(READING, file.readall)

    try:
        return np.frombuffer(retry_briefly(read), np.uint8)
    except (OSError, MemoryError) as error:
        raise_if_machine_trouble(error, os.fsdecode(path))
        raise


def check_size(height: int, width: int) -> None:
    if height * width > (most := get_max_pixels()):
        raise TooManyPixelsError(width, height, most)


def decode_natively(content: Array, name: str, color: native.Color, *, only_regular: bool = False) -> Array:
    """A whole PNG or WebP, which the caller owns. `name` is for warnings."""
    if (header := native.read_header(content)) is not None:
        check_size(header.height, header.width)
    pixels, warning = call_timed(NATIVE_DECODING, partial(native.decode, only_regular=only_regular), content, color)
    if warning:
        report_suspect(name, warning)
    return pixels


def decode_stored(content: Array) -> Array:
    """The first frame, with its own depth and channels. It may be read-only."""
    most = get_max_pixels()
    decode = partial(images.decode, color="stored", adjust_orientation=False, max_pixels=most)
    return call_timed(PYTHON_DECODING, decode, content)


def split_alpha(pixels: Array) -> tuple[Array, Array | None]:
    return (pixels, None) if pixels.shape[2] % 2 else (pixels[..., :-1], pixels[..., -1:])


def join_channels(*parts: Array) -> Array:
    """A new, contiguous array. NumPy copies whole planes several times faster than short runs of channels."""
    planes = [part[..., at] for part in parts for at in range(part.shape[2])]
    joined = np.empty((*planes[0].shape, len(planes)), planes[0].dtype)
    for at, plane in enumerate(planes):
        joined[..., at] = plane
    return joined


def to_color(pixels: Array) -> Array:
    """Repeats a single channel."""
    return join_channels(pixels, pixels, pixels) if pixels.shape[2] == 1 else pixels


def reverse_channels(color: Array) -> Array:
    """BGR from RGB."""
    if color.size >= _MIN_PROGRAM_BYTES and color.dtype == np.uint8 and color.flags.c_contiguous:
        return Recipe.from_array(color, "RGB").then(REVERSE_CHANNELS).compute()
    return color[..., ::-1]


def add_alpha(color: Array, alpha: Array | None) -> Array:
    """Without `alpha`, the result is opaque."""
    return join_channels(color, np.full_like(color[..., :1], np.iinfo(color.dtype).max) if alpha is None else alpha)


def mix_gray(color: Array, red: int, green: int, bits: int, rounds: bool = True) -> Array:
    """One channel from RGB integers. The weights are fractions of 2**bits, and blue has the rest."""
    total = np.full(color.shape[:2], rounds << bits - 1, np.uint32)
    for at, weight in enumerate((red, green, 2**bits - red - green)):
        total += color[..., at] * np.uint32(weight)
    return (total >> bits).astype(color.dtype).reshape(*total.shape, 1)


def own(pixels: Array) -> Array:
    """Contiguous and writable, and copied only if it is not."""
    if pixels.flags.c_contiguous:
        return pixels if pixels.flags.writeable else pixels.copy()
    return join_channels(pixels)
