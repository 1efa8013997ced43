"""Tells a file's own faults from those of the network, which must never pass for a bad sample, and retries those."""

import email.utils
import errno
import math
import os
import random
import time
from typing import NamedTuple

from stoker._core.display import hide_credentials, make_showable
from stoker._core.trouble import raise_if_machine_trouble

ERRNO_OF_STATUS = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT, 410: errno.ENOENT}
# S3 and Azure give 403 or 400 for these too, but they hold for every file.
BAD_CREDENTIALS = {
    "InvalidAccessKeyId",
    "SignatureDoesNotMatch",
    "RequestTimeTooSkewed",
    "AuthorizationHeaderMalformed",
}
BAD_CREDENTIALS |= {"ExpiredToken", "InvalidToken", "InvalidTokenId", "InvalidClientTokenId", "TokenRefreshRequired"}
BAD_CREDENTIALS |= {"InvalidSecurity", "AccountProblem", "NotSignedUp", "AllAccessDisabled", "AuthenticationFailed"}
IGNORES_RANGES = "it cannot be read in parts: its server ignores range requests"

_SHORTAGES = {errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS}
# By name, so that no client library has to be imported.
_NETWORK_ERRORS = {"OSError", "ClientError", "HTTPClientError", "ConnectionError", "IncompleteReadError", "HttpError"}
_NETWORK_ERRORS |= {"ReadTimeoutError", "ResponseStreamingError", "TransportError", "CredentialRetrievalError"}
_NETWORK_ERRORS |= {"ServiceRequestError", "ServiceResponseError", "DecodingError"}
_MAX_WRAPPERS = 8
_FIRST_PAUSE, _MAX_PAUSE, _MAX_RETRY_AFTER = 0.2, 20.0, 300.0
_JITTER = random.SystemRandom()  # forked workers must not retry in step


class UnreachableError(ConnectionError):
    """The store gave no usable answer. That does not mean that the file is bad."""

    def __str__(self) -> str:
        return str(self.strerror or self.args[0])


class AttemptError(Exception):
    """One attempt has failed, and not by the file's fault. `retry_after` is the header of that name."""

    def __init__(self, cause: str, *, may_pass: bool = True, retry_after: str = "") -> None:
        super().__init__(cause)
        self.may_pass, self.retry_after = may_pass, retry_after


class Limits(NamedTuple):
    seconds: float  # of silence
    attempts: int
    requests: int  # at once, to one origin

    @classmethod
    def from_environment(cls) -> "Limits":
        counts = _read_positive("STOKER_REMOTE_ATTEMPTS", 8), _read_positive("STOKER_REMOTE_REQUESTS", 96)
        return cls(_read_positive("STOKER_REMOTE_TIMEOUT", 60), *map(math.ceil, counts))


def _read_positive(name: str, default: float) -> float:
    try:
        if 0 < (value := float(os.environ.get(name) or default)) < math.inf:
            return value
    except ValueError:
        pass
    raise ValueError(f"the environment variable {name} must be a positive number, not {os.environ[name]!r}")


def choose_pause(url: str, error: AttemptError, attempt: int, limits: Limits) -> float:
    """The seconds to wait after a failed attempt, of which the first is 1. Raises if there is to be no other."""
    if attempt < limits.attempts and error.may_pass:
        pause = min(_FIRST_PAUSE * 2.0 ** min(attempt - 1, 20), _MAX_PAUSE) * _JITTER.uniform(0.5, 1)
        return pause + min(_parse_retry_after(error.retry_after), _MAX_RETRY_AFTER)
    if shortage := find_shortage(error.__cause__):
        raise_if_machine_trouble(shortage, hide_credentials(url))
    raise make_unreachable_error(url, str(error), attempt) from None


def make_unreachable_error(url: str, cause: str, attempts: int = 1) -> UnreachableError:
    tries = f" in {attempts} attempts" if attempts > 1 else ""
    return UnreachableError(errno.EIO, make_showable(f"{url} could not be fetched{tries}: {cause}"))


def make_file_error(number: int) -> OSError:
    return OSError(number, "it is a folder" if number == errno.EISDIR else os.strerror(number))


def make_truncation_error() -> OSError:
    return OSError(errno.EINVAL, "it was truncated after it had been indexed")


def _parse_retry_after(value: str) -> float:
    try:
        return max(0.0, float(value))
    except ValueError:
        return max(0.0, parse_date(value) - time.time())


def parse_date(value: str) -> float:
    """An HTTP date in seconds since 1970, or 0."""
    try:
        return email.utils.parsedate_to_datetime(value).timestamp()
    except (ValueError, OverflowError):
        return 0.0


def is_transient_status(status: int) -> bool:
    return status in (408, 429) or status >= 500


def find_shortage(error: BaseException | None) -> BaseException | None:
    """This machine's lack of descriptors or memory, however the client libraries have wrapped it."""
    for _ in range(_MAX_WRAPPERS):
        if error is None or isinstance(error, MemoryError) or getattr(error, "errno", None) in _SHORTAGES:
            return error
        error = error.__cause__ or error.__context__
    return None


def unwrap(error: BaseException) -> BaseException:
    """fsspec's HTTP and Hugging Face back ends report much as a missing file, and s3fs wraps botocore's errors."""
    for _ in range(_MAX_WRAPPERS):
        if error.__cause__ is None or type(error) not in (FileNotFoundError, PermissionError, OSError):
            break
        error = error.__cause__
    return error


def get_status(error: BaseException) -> int:
    """The HTTP status in a library's exception, or 0."""
    if isinstance(response := getattr(error, "response", None), dict):
        return int(response.get("ResponseMetadata", {}).get("HTTPStatusCode") or 0)
    found = (getattr(owner, name, None) for name in ("status", "status_code", "code") for owner in (error, response))
    return next((status for status in found if isinstance(status, int)), 0)


def get_code(error: BaseException) -> str | None:
    """S3's or Azure's word for the error in a library's exception."""
    response = getattr(error, "response", None)
    return response.get("Error", {}).get("Code") if isinstance(response, dict) else getattr(error, "error_code", None)


def to_attempt_error(error: BaseException) -> AttemptError:
    """For what a vendor's library has raised."""
    origin = unwrap(error)
    if (status := get_status(origin)) >= 400:
        may_pass = is_transient_status(status) or get_code(origin) == "RequestTimeout"
    else:
        names = {kind.__name__ for kind in type(origin).__mro__}
        may_pass = bool(names & _NETWORK_ERRORS or find_shortage(error)) and "CERTIFICATE_VERIFY" not in str(origin)
    headers = getattr(origin, "headers", None) or getattr(getattr(origin, "response", None), "headers", None) or {}
    cause = f"{type(origin).__name__}: {origin}"
    result = AttemptError(cause, may_pass=may_pass, retry_after=headers.get("Retry-After", ""))
    result.__cause__ = error
    return result
