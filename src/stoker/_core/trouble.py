"""Tells the machine's trouble from a file's faults. It says nothing about a sample, so it never makes one bad."""

import errno
import os
import time
from collections.abc import Callable
from typing import TypeVar

from stoker._core.errors import BadSampleError, DataError

T = TypeVar("T")

_SHORTAGES = {errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS, errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
_SHORTAGES |= {errno.EAGAIN, errno.EINTR, errno.ENOLCK}
# Of a disk or a network file system. Unlike a shortage, such an error may stay with one file for good.
_IO_ERRORS = {errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.EBUSY, errno.ENOTCONN, errno.ENOLINK}
_IO_ERRORS |= {errno.ENETDOWN, errno.ENETUNREACH, errno.ENETRESET, errno.EHOSTDOWN, errno.EHOSTUNREACH}
_IO_ERRORS |= {errno.ECONNABORTED, errno.ECONNREFUSED, errno.ECONNRESET, errno.ESHUTDOWN}
_IO_ERRORS |= {getattr(errno, name) for name in ("EREMOTEIO", "ECOMM") if hasattr(errno, name)}
TROUBLE_NUMBERS = frozenset(_SHORTAGES | _IO_ERRORS)

_PAUSES = 0.001, 0.004, 0.016, 0.064, 0.256  # seconds
_MAX_LINKS = 8
_CALLS_PER_BATCH = 3
# An attribute of an exception, which its pickles keep: whether its batch is made again.
_REPEATS = "_stoker_repeats"


def find_machine_trouble(error: BaseException) -> BaseException | None:
    """The error itself or one that it wraps, if that is a shortage, an I/O error that may pass or the network's."""
    link: object = error
    for _ in range(_MAX_LINKS):
        if not isinstance(link, Exception) or isinstance(link, DataError | BadSampleError):
            return None  # those are verdicts on a sample
        number = getattr(link, "errno", None)  # PyAV's errors have one too
        if (
            isinstance(link, MemoryError | ConnectionError | TimeoutError)
            or (isinstance(number, int) and number in TROUBLE_NUMBERS)
            or (type(link) is RuntimeError and link.args == ("can't start new thread",))
        ):
            return link
        # Not `__context__`, which may be an earlier error that the caller is handling.
        wrapped = link.__cause__, vars(link).get("reason"), *link.args[:2]
        link = next((inner for inner in wrapped if isinstance(inner, Exception)), None)
    return None


def is_machine_trouble(error: BaseException) -> bool:
    return find_machine_trouble(error) is not None


def make_machine_error(number: int, path: str) -> OSError | MemoryError:
    """For a system call's error number. 0 means that an allocation failed while the file was worked on."""
    error: OSError | MemoryError
    if number:
        error = OSError(number, os.strerror(number), *filter(None, [path]))
    else:
        error = MemoryError(": ".join(filter(None, (path, "there is not enough memory to process it"))))
    setattr(error, _REPEATS, not isinstance(error, ConnectionError))
    return error


def raise_if_machine_trouble(error: BaseException, path: str = "") -> None:
    """For the start of an `except` block that would blame a file. It raises the trouble, with the file's name."""
    if (found := find_machine_trouble(error)) is None:
        return
    if _REPEATS in vars(found) and (not path or path in str(found)):
        raise found
    if isinstance(found, MemoryError):
        raise make_machine_error(0, path) from error
    if not isinstance(found, ConnectionError) and (number := getattr(found, "errno", None)) in TROUBLE_NUMBERS:
        raise make_machine_error(number, path or str(getattr(found, "filename", None) or "")) from error
    raise found


def retry_briefly(function: Callable[[], T]) -> T:
    """Calls it again, for a third of a second, while it raises a system's error that may pass."""
    for pause in _PAUSES:
        try:
            return function()
        except OSError as error:
            if isinstance(error, ConnectionError) or error.errno not in TROUBLE_NUMBERS:
                raise
        time.sleep(pause)
    return function()


def mark_as_user_error(error: BaseException) -> None:
    """For what comes out of the user's code, which is not run twice. Trouble that stoker met in there stays its own."""
    if (found := find_machine_trouble(error)) is not None:
        vars(error).setdefault(_REPEATS, found is error and vars(found).get(_REPEATS, False))


class RepeatPolicy:
    """Decides whether a batch that failed is made again by the next call, or counts as delivered."""

    def __init__(self) -> None:
        self._position: object = None
        self._calls = 0

    def repeats(self, error: BaseException, position: object) -> bool:
        """Call it once each time that the error reaches the user. `position` is any value that tells batches apart."""
        found = find_machine_trouble(error)
        if found is None or isinstance(found, ConnectionError) or not vars(error).get(_REPEATS, True):
            return False
        if not _may_last(found):
            return True
        self._calls = self._calls + 1 if position == self._position else 1
        self._position = position
        if self._calls < _CALLS_PER_BATCH:
            return True
        self._calls = 0
        error.add_note(f"This batch has failed {_CALLS_PER_BATCH} times, so the next call goes on without it.")
        return False


def _may_last(trouble: BaseException) -> bool:
    """Whether the same batch may fail for ever while others would not, as over a bad sector."""
    return getattr(trouble, "errno", None) in _IO_ERRORS or isinstance(trouble, TimeoutError)
