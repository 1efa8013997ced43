"""Gives the error of a bad file the class that it has with torchvision too, so that the same `except` catches it."""

import errno
import os
from collections.abc import Callable
from typing import ClassVar

import PIL.Image

from stoker._core.batch import Array
from stoker._core.errors import BadSampleError, DataError, UnfitSampleError, UnreadableFileError, UnreadableImageError
from stoker._core.stored import stored_as
from stoker._core.trouble import is_machine_trouble
from stoker._io.locations import is_url
from stoker._lazy.image.strict import open_bad_file


class _OpeningError(UnreadableImageError):
    _number: ClassVar[int]

    def __init__(self, source: str, cause: str | None = None) -> None:
        super().__init__(source, cause)
        self.errno, self.strerror, self.filename = self._number, os.strerror(self._number), self.source or None


@stored_as("datasets/missing-file-error")
class MissingFileError(_OpeningError, FileNotFoundError):
    _number = errno.ENOENT


@stored_as("datasets/forbidden-file-error")
class ForbiddenFileError(_OpeningError, PermissionError):
    _number = errno.EACCES


@stored_as("datasets/folder-for-file-error")
class FolderForFileError(_OpeningError, IsADirectoryError):
    _number = errno.EISDIR


@stored_as("datasets/file-for-folder-error")
class FileForFolderError(_OpeningError, NotADirectoryError):
    _number = errno.ENOTDIR


@stored_as("datasets/invalid-image-error")
class InvalidImageError(UnreadableImageError, ValueError):
    """Damage that Pillow raises a `ValueError` for."""


_BY_NUMBER = {cls._number: cls for cls in _OpeningError.__subclasses__()}


def make_read_error(path: str, error: BadSampleError) -> UnreadableImageError:
    number = error.number if isinstance(error, UnreadableFileError) else 0
    return _BY_NUMBER.get(number, UnreadableImageError)(path, str(error))


def add_pillows_class(error: UnreadableImageError, content: Array) -> UnreadableImageError:
    if isinstance(error, PIL.Image.DecompressionBombError):
        return error
    try:
        open_bad_file(content).convert("RGB")
    except Exception as pillows:  # its parsers fail with almost any type
        return InvalidImageError(error.source, error.cause) if isinstance(pillows, ValueError) else error
    return error


def classify_error(error: DataError, read: Callable[[], object]) -> DataError:
    """For the engine's error, which has no class of its own. If `read` can read the sample, the transform failed."""
    cls: type[DataError] = UnfitSampleError
    if is_url(error.source):  # it is not fetched again, which could take as long as the failure did
        cls = UnreadableImageError
    else:
        try:
            read()
        except DataError as found:
            cls = type(found)
        except Exception as other:
            if not is_machine_trouble(other):
                raise
            cls = UnreadableImageError  # the sample is known to be bad, and only the class is in doubt
    typed = cls(error.source, error.cause)
    vars(typed).update(vars(error))
    return typed
