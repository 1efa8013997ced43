"""Tells the machine's trouble from a file's faults. It says nothing about a sample, so it never makes one bad."""

import errno
import mmap
import os
import time
from collections.abc import Callable
from typing import TypeVar

from stoker._core.display import make_showable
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
NO_MEMORY = -1  # in place of such a number: an allocation failed
# Only its text tells why the system could not load a library.
_LOADING_TROUBLE = "Too many open files", "Cannot allocate memory", "failed to map segment", "cannot map zero-fill"

_PAUSES = 0.001, 0.004, 0.016, 0.064, 0.256  # seconds
_MAX_LINKS = 8
_CALLS_PER_BATCH = 3
_SPARE_BYTES = 64 << 20
# An attribute of an exception, which its pickles keep: whether its batch is made again.
_REPEATS = "_stoker_repeats"
_IS_NAMED = "_stoker_names_file"


def _is_trouble(error: Exception) -> bool:
    if isinstance(error, MemoryError) or _is_from_network(error):
        return True
    if isinstance(error, ImportError):
        return any(text in str(error) for text in _LOADING_TROUBLE)
    if type(error) is RuntimeError:
        return str(error) == "can't start new thread"
    return _get_number(error) in TROUBLE_NUMBERS or isinstance(error, TimeoutError)


def _get_number(error: BaseException) -> int:
    number = getattr(error, "errno", None)  # PyAV's errors have one too
    return number if isinstance(number, int) else 0


def _is_from_network(error: BaseException) -> bool:
    if not isinstance(error, OSError):
        return False
    # urllib's errors have the status as `code`, and those of requests in their `response`.
    status = vars(error).get("code") or getattr(vars(error).get("response"), "status_code", None)
    if isinstance(status, int):
        return status in (408, 429) or 500 <= status < 600
    return isinstance(error, ConnectionError) or type(error).__module__ in ("socket", "ssl")


def find_machine_trouble(error: BaseException) -> BaseException | None:
    """The error itself or one that it wraps, if that is a shortage, an I/O error that may pass or the network's."""
    link: object = error
    for _ in range(_MAX_LINKS):
        if not isinstance(link, Exception) or isinstance(link, DataError | BadSampleError):
            return None  # those are verdicts on a sample
        if _is_trouble(link):
            return link
        # Not `__context__`, which may be an earlier error that the caller is handling.
        wrapped = link.__cause__, vars(link).get("reason"), *link.args[:2]
        link = next((inner for inner in wrapped if isinstance(inner, Exception)), None)
    return None


def is_machine_trouble(error: BaseException) -> bool:
    return find_machine_trouble(error) is not None


def make_machine_error(number: int, path: str, shortage: str = "") -> OSError | MemoryError:
    """For a system call's error number, or for `NO_MEMORY`, which `shortage` may say more about."""
    error: OSError | MemoryError
    if number > 0:
        error = OSError(number, os.strerror(number), *filter(None, [path]))
    else:
        shortage = shortage or "there is not enough memory to process it"
        error = MemoryError(f"{make_showable(path)}: {shortage}" if path else shortage)
    setattr(error, _REPEATS, not isinstance(error, ConnectionError))
    if path:
        setattr(error, _IS_NAMED, True)
    return error


def raise_if_machine_trouble(error: BaseException, path: str = "") -> None:
    """For the start of an `except` block that would blame a file. It raises the trouble, with the file's name."""
    if (found := find_machine_trouble(error)) is None:
        return
    is_ours = _REPEATS in vars(found)
    if _is_from_network(found) or (is_ours and (not path or _IS_NAMED in vars(found))):
        raise found
    if isinstance(found, MemoryError):
        raise make_machine_error(NO_MEMORY, path, str(found) if is_ours else "") from error
    if (number := _get_number(found)) in TROUBLE_NUMBERS:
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


def is_repeatable(error: BaseException) -> bool:
    """Whether it is trouble for which a batch is made again. A `RepeatPolicy` says how often."""
    found = find_machine_trouble(error)
    return found is not None and not isinstance(found, ConnectionError) and bool(vars(error).get(_REPEATS, True))


class RepeatPolicy:
    """Decides whether a batch that failed is made again by the next call, or counts as delivered.

    What may stay with one batch for good gives it up at the third call. A file system's outage looks the same, but
    fails every batch, so each further batch in a row gets twice the calls: 1000 calls cost 8 batches.
    """

    def __init__(self) -> None:
        self._number: int | None = None
        self._calls, self._limit = 0, _CALLS_PER_BATCH

    def repeats(self, error: BaseException, number: int, *, is_death: bool = False) -> bool:
        """Call it once each time that the error reaches the user. `number` goes up by one from batch to batch.

        With `is_death`, the error tells that a worker died while it made the batch.
        """
        if not is_death:
            if not is_repeatable(error):
                return False
            if not _may_last(found := find_machine_trouble(error) or error):
                return True
        if (was_given_up := self._calls >= self._limit) or number != self._number:
            follows_loss = was_given_up and self._number is not None and number == self._number + 1
            is_outage = follows_loss and not is_death and not isinstance(found, MemoryError)
            self._number, self._calls, self._limit = number, 0, 2 * self._limit if is_outage else _CALLS_PER_BATCH
        self._calls += 1
        if self._calls < self._limit:
            return True
        error.add_note(f"This batch has failed {self._calls} times, so the next call goes on without it.")
        return False


def _may_last(trouble: BaseException) -> bool:
    """Whether the same batch may fail for ever while others would not, as over a bad sector or a huge image."""
    if isinstance(trouble, MemoryError):
        try:
            mmap.mmap(-1, _SPARE_BYTES).close()
        except (OSError, MemoryError):
            return False  # no other batch would do better
        return True
    return _get_number(trouble) in _IO_ERRORS or isinstance(trouble, TimeoutError)
