"""What differs between S3, Google Cloud Storage and the web."""

import abc
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from stoker._io.remote import faults
from stoker._io.remote.curl.client import Request
from stoker._io.remote.curl.network import Network
from stoker._io.remote.curl.transfer import Settings, Transfer
from stoker._io.remote.store import UnsupportedSettingError
from stoker._io.remote.tasks import Task, run

_MAX_ERROR_BYTES = 8192
CHECK_CREDENTIALS_SECONDS = 1.0  # the vendors' libraries renew them minutes before they expire


class Address(NamedTuple):
    settings: Settings
    url: str


class Page(NamedTuple):
    """A part of a listing: names with whether each is a folder, and the token for the next part or ""."""

    entries: list[tuple[str, bool]]
    token: str = ""


class Service(abc.ABC):
    """Several threads use one at once.

    Attributes:
        is_bucket: Whether a folder exists only through the keys in it.
        decodes: Whether a Content-Encoding is undone, or belongs to the file.
    """

    network: Network
    endpoint = ""
    is_bucket = decodes = True

    @abc.abstractmethod
    def locate(self, url: str) -> Address:
        """Where to ask for a file, with credentials that are valid now."""

    @abc.abstractmethod
    def locate_page(self, folder: str, token: str) -> Address:
        """`folder` ends in a slash."""

    @abc.abstractmethod
    def parse_page(self, folder: str, answer: Transfer) -> Page:
        """Raises `ValueError` if it is none. A bucket's marker for the folder itself has the name ""."""

    @abc.abstractmethod
    def explain(self, answer: Transfer) -> OSError | faults.AttemptError:
        """The file's fault or the attempt's, for a status of 300 or more."""

    def adapt(self, answer: Transfer, located: float) -> bool:
        """Learns from a status of 300 or more, and says whether the request would now be made in another way.

        `located` is when its address was asked for, by `time.monotonic`.
        """
        return False


def ask_once(address: Address, *, is_head: bool = False) -> Transfer | None:
    """For a question about a bucket, which may go unanswered."""

    def ask() -> Task[Transfer | None]:
        yield (answer := Request(address.settings, address.url, None, _MAX_ERROR_BYTES, is_head))
        return None if answer.error or answer.failure else answer

    return run(ask())


def find_element(text: str, name: str) -> str:
    """A word in the XML of an error."""
    found = re.search(rf"<{name}>([\w.-]{{1,64}})</{name}>", text)
    return found[1] if found else ""


def read_error_text(answer: Transfer) -> str:
    return answer.body[:_MAX_ERROR_BYTES].tobytes().decode(errors="replace")


def explain_status(answer: Transfer, code: str = "", *, is_rejection: bool = False) -> OSError | faults.AttemptError:
    """`code` is the service's word for the error. A server's own text is not shown, since it may repeat credentials."""
    cause = f"status {answer.status}" + f" ({code})" * bool(code)
    if is_rejection:
        return faults.AttemptError(f"the credentials were rejected with {cause}", may_pass=False)
    if number := faults.ERRNO_OF_STATUS.get(answer.status):
        return faults.make_file_error(number)
    may_pass = faults.is_transient_status(answer.status)
    return faults.AttemptError(cause, may_pass=may_pass, retry_after=answer.get_header("retry-after"))


def refuse_others(options: Mapping[str, Any], known: Iterable[str], where: str = "") -> None:
    if others := sorted({name for name, value in options.items() if value is not None}.difference(known)):
        raise UnsupportedSettingError(f"the option {others[0]!r}" + f" in {where}" * bool(where))
