"""Large files that only an image decoder will look at. It reads each when it needs it, so a batch never holds them all.

The reader gives a stand-in for such a file: a mark and the path. That is an ordinary sample, so it survives whatever
moves rows. The mark is random, so that no file can pass for a stand-in.
"""

import os
from typing import BinaryIO, Protocol, runtime_checkable

import numpy as np

from stoker._core.batch import Array
from stoker._core.errors import BadSampleError
from stoker._core.trouble import is_machine_trouble
from stoker._io.codecs.images import format_of, open_image

_MARK = b"\0" + os.urandom(15)
_BATCH_BYTES = 64 << 20
# A file that is left unread is read twice, for its header and for its pixels.
_MIN_LIMIT = 4 << 20
_START_BYTES = 1 << 20
# Text can begin with their signatures of two letters. Their headers are short, and come first.
_WEAKLY_MARKED_FORMATS = "BMP", "PNM"


@runtime_checkable
class LooseFiles(Protocol):
    """A source whose first output is whole files."""

    def defer_large_files(self) -> None:
        """From now on, gives stand-ins for the large ones."""


def compute_size_limit(rows: int) -> int:
    return max(_MIN_LIMIT, _BATCH_BYTES // max(rows, 1))


def make_stand_in(path: str) -> Array:
    return np.frombuffer(_MARK + os.fsencode(path), np.uint8)


def find_unread_path(sample: Array) -> str | None:
    """The path of the file that the sample stands for, or None if it is a file's own bytes."""
    return os.fsdecode(sample[len(_MARK) :].tobytes()) if sample[: len(_MARK)].tobytes() == _MARK else None


def _has_broken_header(start: Array) -> bool:
    try:
        open_image(start)
    except BadSampleError as error:
        return not isinstance(error.__cause__, EOFError)
    return False


def _is_image_for_pillow(file: BinaryIO) -> bool:
    from PIL import Image, ImageFile

    try:
        image = Image.open(file)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        return True
    except Exception as error:  # its parsers fail with almost any type, and only the system's errors have a number
        return getattr(error, "errno", None) is not None or is_machine_trouble(error)
    # It names some formats that it cannot load. A stub, such as HDF5's, gets a size only from a registered handler.
    return image.format != "MPEG" and not (isinstance(image, ImageFile.StubImageFile) and max(image.size) <= 1)


def read_start_of_non_image(path: str, *, asks_pillow: bool) -> Array | None:
    """None if the file may be an image, or cannot be read. With `asks_pillow`, all of Pillow's formats count."""
    try:
        with open(path, "rb") as file:
            start = np.frombuffer(file.read(_START_BYTES), np.uint8)
            if (format := format_of(start)) is None:
                return None if asks_pillow and _is_image_for_pillow(file) else start
    except OSError:
        return None
    return start if format in _WEAKLY_MARKED_FORMATS and _has_broken_header(start) else None
