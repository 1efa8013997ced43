"""The exceptions that stoker raises, and its category of warnings."""

from stoker._core.display import make_showable
from stoker._core.stored import stored_as


class DataError(RuntimeError):
    """A sample could not be read or processed.

    Attributes:
        source: Where the sample came from, usually a file's path. Empty when that is unknown.
        cause: What is wrong with it.
    """

    _is_traceback = False

    def __init__(self, source: str, cause: str | None = None) -> None:
        if cause is None:  # torch's loader makes a worker's error again, of the same class, from one message
            source, cause, self._is_traceback = "", source, True
        super().__init__(source, cause)
        self.source = source
        self.cause = cause

    def __str__(self) -> str:
        text = f"{self.source}: {self.cause}" if self.source else str(self.cause)
        return "\n".join(map(make_showable, text.split("\n"))) if self._is_traceback else make_showable(text)


class DataWarning(UserWarning):
    """A sample was loaded, but shows a sign of damage that sound files can have too.

    Attributes:
        source: Where the sample came from, usually a file's path. Empty when that is unknown.
        cause: What was found.
    """

    def __init__(self, source: str, cause: str = "") -> None:
        super().__init__(source, cause)
        self.source = source
        self.cause = cause

    def __str__(self) -> str:
        return make_showable(": ".join(filter(None, (self.source, self.cause))))


@stored_as("datasets/unreadable-image-error")
class UnreadableImageError(DataError, OSError):
    """A data set could not read an image. It is an `OSError`, as torchvision's users expect of Pillow's errors."""

    def __reduce__(self) -> tuple[type, tuple[str, str], dict[str, object]]:
        return type(self), (self.source, self.cause), vars(self)


@stored_as("datasets/unfit-sample-error")
class UnfitSampleError(DataError, ValueError):
    """A data set's transform cannot process a sample. It is a `ValueError`, as in torchvision."""


class BadSampleError(Exception):
    """Raised by code that sees a sample's bytes but not its name. The runtime turns it into a `DataError`."""


class UnreadableFileError(BadSampleError):
    """`number` is the system's error number, or 0."""

    def __init__(self, cause: str, number: int = 0) -> None:
        super().__init__(cause)
        self.number = number


class SuspectImageError(OSError):
    """What would be a `DataWarning`, from code that does not know the file's name."""


class TooManyPixelsError(BadSampleError):
    def __init__(self, width: int, height: int, max_pixels: int) -> None:
        super().__init__(f"too many pixels: {width} x {height} is more than max_pixels={max_pixels}")
