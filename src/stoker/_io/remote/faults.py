"""Tells a file's own faults from those of the network, which must never pass for a bad sample."""

import errno
import math
import os
from typing import NamedTuple

from stoker._core.display import escape_controls

# By name, so that no client library has to be imported.
_NETWORK_ERRORS = {"OSError", "ClientError", "HTTPClientError", "ConnectionError", "IncompleteReadError", "HttpError"}
_NETWORK_ERRORS |= {"ReadTimeoutError", "ResponseStreamingError"}
_ERRNO_OF_STATUS = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT, 410: errno.ENOENT}
_ERRNO_OF_KIND: dict[type, int] = {
    FileNotFoundError: errno.ENOENT,
    PermissionError: errno.EACCES,
    IsADirectoryError: errno.EISDIR,
    NotADirectoryError: errno.ENOTDIR,
}
# S3 gives 403 or 400 for these too, but they hold for every file.
_BAD_CREDENTIALS = {"InvalidAccessKeyId", "SignatureDoesNotMatch", "RequestTimeTooSkewed", "ExpiredToken"}
_SHORTAGES = {errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS}
_MAX_WRAPPERS = 8
TRUNCATED = "it was truncated after it had been indexed"


class UnreachableError(ConnectionError):
    """The store gave no usable answer. That does not mean that the file is bad."""

    def __str__(self) -> str:
        return str(self.strerror or self.args[0])


class RetryPolicy(NamedTuple):
    seconds: float
    attempts: int

    @classmethod
    def from_environment(cls) -> "RetryPolicy":
        return cls(_read_positive("STOKER_REMOTE_TIMEOUT", 60), math.ceil(_read_positive("STOKER_REMOTE_ATTEMPTS", 8)))


def _read_positive(name: str, default: float) -> float:
    try:
        if 0 < (value := float(os.environ.get(name) or default)) < math.inf:
            return value
    except ValueError:
        pass
    raise ValueError(f"the environment variable {name} must be a positive number, not {os.environ[name]!r}")


def _unwrap(error: BaseException) -> BaseException:
    """fsspec's HTTP back end reports whatever fails as a missing file, and s3fs wraps botocore's errors."""
    return error.__cause__ or error if type(error) in (FileNotFoundError, PermissionError, OSError) else error


def _get_status(error: BaseException) -> int | None:
    if isinstance(response := getattr(error, "response", None), dict):
        status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    else:
        status = getattr(error, "status", None) or getattr(error, "code", None)
    return status if isinstance(status, int) else None


def _get_s3_code(error: BaseException) -> str | None:
    response = getattr(error, "response", None)
    return response.get("Error", {}).get("Code") if isinstance(response, dict) else None


def to_file_error(error: Exception, package: str | None) -> OSError | None:
    """The error that a local file would raise for this fault, if any. `package` is the library that raised it."""
    origin = _unwrap(error)
    if _get_s3_code(origin) in _BAD_CREDENTIALS:
        return None
    status = _get_status(origin)
    if status == 416:
        return OSError(errno.EINVAL, TRUNCATED)
    number = _ERRNO_OF_STATUS.get(status or 0)
    if package == "gcsfs" and type(origin) is OSError and origin.errno is None and origin.__context__ is None:
        number = errno.EACCES  # it gives 403 as a bare OSError, while one from the network has a number or a context
    number = number or _ERRNO_OF_KIND.get(type(origin))
    return OSError(number, os.strerror(number)) if number else None


def find_shortage(error: BaseException | None) -> BaseException | None:
    """This machine's lack of descriptors or memory, however the client libraries have wrapped it."""
    for _ in range(_MAX_WRAPPERS):
        if error is None or isinstance(error, MemoryError) or getattr(error, "errno", None) in _SHORTAGES:
            return error
        error = error.__cause__ or error.__context__
    return None


def is_transient(error: Exception) -> bool:
    origin = _unwrap(error)
    if (status := _get_status(origin)) and status >= 400:
        return status in (408, 429) or status >= 500 or _get_s3_code(origin) == "RequestTimeout"
    names = {kind.__name__ for kind in type(origin).__mro__}
    return bool(names & _NETWORK_ERRORS) and "SSLCertVerificationError" not in names


def make_unreachable_error(url: str, error: Exception, attempts: int, seconds: float) -> UnreachableError:
    origin = _unwrap(error)
    cause = str(origin) or (f"no answer within {seconds:g} s" if isinstance(origin, TimeoutError) else "")
    tries = f" in {attempts} attempts" if attempts > 1 else ""
    return UnreachableError(
        errno.EIO, escape_controls(f"{url} could not be fetched{tries}: {type(origin).__name__}: {cause}")
    )
