"""What the reader of each format returns, and the steps that follow its decoding."""

import errno
import mmap
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._core.errors import BadSampleError, TooManyPixelsError
from stoker._core.trouble import is_machine_trouble, raise_if_machine_trouble
from stoker._io.codecs.native import Color
from stoker._io.codecs.pixels import apply_orientation, convert_samples, to_color

NO_INDICES = "palette_indices needs an image with a palette, or grey of up to 8 bits"
HARMLESS_PIXELS = 2**26  # a small file that claims more may be refused, by the native WebP codec too
_SAMPLES_PER_PIXEL = 4  # what `max_pixels` allows for
_OUT_OF_MEMORY = re.compile(r"^out of memory|: Out of memory$|^decoder error -9$")  # as Pillow words it
_AMPLE_GIB = 8  # more than a decoder needs for an image of the default `max_pixels`


def _has_ample_memory() -> bool:
    """It takes only addresses, in pieces that a system without a limit grants."""
    with ExitStack() as pieces:
        try:
            for _ in range(_AMPLE_GIB):
                pieces.enter_context(mmap.mmap(-1, 2**30, mmap.MAP_PRIVATE))
        except (OSError, MemoryError):
            return False
    return True


def attach_lack_of_memory(error: BaseException) -> None:
    """Gives a decoder's error a `MemoryError` as its cause, if an allocation has just failed on this thread.

    Pillow reports that as broken data where it happens in libjpeg, libtiff, libwebp or OpenJPEG. Neither sign of it is
    proof: `errno` may be stale, and Pillow has the same words for a size in a header that overflows.
    """
    seems_short = _native.take_errno() == errno.ENOMEM or _OUT_OF_MEMORY.search(str(error))
    if seems_short and not is_machine_trouble(error) and not _has_ample_memory():
        error.__cause__ = MemoryError("the decoder could not allocate memory")


@contextmanager
def expose_trouble() -> Iterator[None]:
    """Around a library's decoder: raises the machine's trouble as such, whatever the library has made of it."""
    _native.take_errno()
    try:
        yield
    except BadSampleError:
        raise
    except Exception as error:
        attach_lack_of_memory(error)
        raise_if_machine_trouble(error)
        raise


@contextmanager
def blame_file(format: str) -> Iterator[None]:
    """Turns whatever a reader raises into a `BadSampleError`, unless it is the machine's trouble.

    `EOFError` means that the file is truncated.
    """
    try:
        with expose_trouble():
            yield
    except BadSampleError:
        raise
    except EOFError as error:
        raise BadSampleError(f"truncated {format}: the file ends before the image does") from error
    except Exception as error:  # the parsers of Pillow and tifffile fail with almost any type
        raise_if_machine_trouble(error)
        raise BadSampleError(f"damaged or unsupported {format}: {error}") from error


def sanitize_orientation(value: object) -> int:
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


class OpenedImage(NamedTuple):
    """A file whose header has been read. The shape is that of the stored image, before any rotation.

    Attributes:
        load: Gets the colour and `allow_truncated`, and decodes to HWC. It may answer RGB or grey with the stored
            channels. It can be called once.
    """

    format: str
    height: int
    width: int
    channels: int
    orientation: int
    load: Callable[[Color, bool], Array]

    def get_shape(self, adjust_orientation: bool) -> tuple[int, int, int]:
        if adjust_orientation and self.orientation >= 5:
            return self.width, self.height, self.channels
        return self.height, self.width, self.channels

    def decode(
        self,
        *,
        color: Color,
        adjust_orientation: bool,
        max_pixels: int,
        allow_truncated: bool = False,
        dtype: np.dtype[Any] | None = None,
    ) -> Array:
        """The first frame as contiguous HWC, which may be a read-only view of the file.

        Without `dtype`, it is uint8, full-range uint16 for up to 16 bits, or else the file's own type.
        """
        if self.height * self.width > max_pixels:
            raise TooManyPixelsError(self.width, self.height, max_pixels)
        if self.height * self.width * self.channels > _SAMPLES_PER_PIXEL * max_pixels:
            raise BadSampleError(
                f"too many pixels: {self.width} x {self.height} with {self.channels} bands is more than "
                f"max_pixels={max_pixels}, which allows for {_SAMPLES_PER_PIXEL} bands"
            )
        with blame_file(self.format):
            pixels = self.load(color, allow_truncated)
            if pixels.shape[:2] != (self.height, self.width) or (
                color == "stored" and pixels.shape[2] != self.channels
            ):
                raise ValueError(f"its header gives the shape {self.get_shape(False)}, and its data {pixels.shape}")
            pixels = to_color(pixels, color)
            if dtype is not None:
                pixels = convert_samples(pixels, dtype, are_labels=color == "indices")
            return np.ascontiguousarray(apply_orientation(pixels, self.orientation) if adjust_orientation else pixels)
