"""Reads, examines and lists over HTTP, with the redirects and the retries that all services share."""

import errno
import functools
import socket
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar
from urllib.parse import urljoin, urlsplit

import pycurl

from stoker._io.locations import get_origin, is_web_url, quote_web_url
from stoker._io.remote import faults
from stoker._io.remote.curl.bodies import Body, get_version, is_stored_encoded, parse_range
from stoker._io.remote.curl.client import Request
from stoker._io.remote.curl.service import Address, Page, Service
from stoker._io.remote.curl.transfer import Settings, Transfer
from stoker._io.remote.faults import AttemptError
from stoker._io.remote.store import Content, Read, Status
from stoker._io.remote.tasks import Task, run

T = TypeVar("T")

_REDIRECTS = {301, 302, 303, 307, 308}
_MAX_REDIRECTS = 10
# An attempt that brings a download this much further is not counted.
_PROGRESS_BYTES = 1 << 14
_MAX_PROBE_BYTES = 1 << 16
_LASTING_FAILURES = {pycurl.E_PEER_FAILED_VERIFICATION, pycurl.E_SSL_CERTPROBLEM, pycurl.E_SSL_CACERT_BADFILE}
_LASTING_FAILURES |= {pycurl.E_URL_MALFORMAT, pycurl.E_UNSUPPORTED_PROTOCOL, pycurl.E_BAD_CONTENT_ENCODING}


def _explain_failure(transfer: Transfer) -> AttemptError:
    if transfer.error or not transfer.failure:
        return faults.to_attempt_error(transfer.error or ConnectionError("the answer has no status"))
    code, message = transfer.failure
    error = AttemptError(message or f"libcurl's error {code}", may_pass=code not in _LASTING_FAILURES)
    try:
        socket.socket().close()  # libcurl reports a lack of descriptors as the host's fault
    except OSError as shortage:
        error.__cause__, error.may_pass = shortage, True
    if code in (pycurl.E_OUT_OF_MEMORY, pycurl.E_WRITE_ERROR):
        error.__cause__ = MemoryError()
    return error


def _is_same_site(origin: str, other: str) -> bool:
    """Whether credentials for the one may go to the other: it is the same, or its secure twin."""
    first, second = (url.lower().removesuffix(":443" if url.startswith("https") else ":80") for url in (origin, other))
    return second in (first, first.replace("http://", "https://") if urlsplit(first).port is None else first)


class CurlStore:
    def __init__(self, service: Service) -> None:
        self._service, self.endpoint, self.versions_reads = service, service.endpoint, True
        self._get_redirected = functools.lru_cache(16)(self._make_redirected)

    def _make_redirected(self, origin: str, own: Settings) -> Settings:
        if not _is_same_site(own.origin, origin):
            return self._service.network.make_settings(origin, is_own=False)
        reach = self._service.network.make_settings(origin, is_own=True).options
        kept = {
            option: own.options[option] for option in own.options if option not in reach or option == pycurl.HTTPHEADER
        }
        return replace(own, origin=origin, options={**reach, **kept})

    def _follow(self, answer: Transfer, location: str, own: Settings) -> Address:
        """libcurl would send any header but two to the next host as well."""
        url = urljoin(answer.url, quote_web_url(location.encode("latin-1"))).partition("#")[0]
        if not is_web_url(url):
            raise AttemptError("it redirects to what is not a web address", may_pass=False)
        origin = get_origin(url)
        return Address(own if origin == own.origin else self._get_redirected(origin, own), url)

    def _ask(
        self,
        locate: Callable[[], Address],
        span: str | None,
        most: int,
        *,
        is_head: bool = False,
        decodes: bool = False,
    ) -> Task[Transfer]:
        """Gives an answer with a status of 200, 206 or 416, whose body may be cut."""
        service = self._service
        located = time.monotonic()
        own = address = _call(locate)
        for _ in range(_MAX_REDIRECTS + 1):
            settings = address.settings
            if decodes:
                settings = replace(settings, options={**settings.options, pycurl.ACCEPT_ENCODING: ""})
            yield (answer := Request(settings, address.url, span, most, is_head))
            # A head that was cut may lack any header, and the cause of a refusal is in the body.
            if answer.error or not (len(answer.body) or answer.head.endswith((b"\n\r\n", b"\n\n"))):
                raise _explain_failure(answer)
            if answer.status == 203:  # what a proxy may make of 200
                answer.status = 200
            if answer.status in (200, 206, 416) and not (answer.failure and answer.failure[0] == pycurl.E_WRITE_ERROR):
                return answer
            if answer.failure and answer.failure[0] != pycurl.E_FILESIZE_EXCEEDED:
                raise _explain_failure(answer)
            if address is own and _call(functools.partial(service.adapt, answer, located)):
                located = time.monotonic()
                own = address = _call(locate)
            elif answer.status in _REDIRECTS and (location := answer.get_header("location")):
                address = _call(functools.partial(self._follow, answer, location, own.settings))
            elif service.is_bucket and answer.status in (401, 403) and address.settings.origin != own.settings.origin:
                raise AttemptError(f"it redirects to {address.settings.origin}, which refuses it", may_pass=False)
            else:
                raise service.explain(answer)
        raise AttemptError(f"it redirects more than {_MAX_REDIRECTS} times", may_pass=False)

    def _download(
        self, read: Read, locate: Callable[[], Address], convert: Callable[[Transfer, Content], T]
    ) -> Task[T]:
        body, attempt, reached = Body(read, self._service.decodes), 0, 0
        while True:
            try:
                answer = yield from self._ask(locate, *body.choose_range(), decodes=body.needs_decoder)
                if (end := body.find_doubtful_end(answer)) is not None:
                    body.confirm_end(answer, end, (yield from self._probe(read.url, locate)).size)
                if (content := body.take(answer)) is not None:
                    return convert(answer, content)
                continue
            except AttemptError as error:
                attempt += 1
                if body.received >= reached + _PROGRESS_BYTES and error.may_pass:
                    attempt, reached = 0, body.received
                pause = faults.choose_pause(read.url, error, attempt, self._service.network.limits) if attempt else 0.0
            yield pause

    def read(self, read: Read) -> Task[Content]:
        return self._download(read, functools.partial(self._service.locate, read.url), _get_content)

    def examine(self, url: str) -> Task[Status]:
        try:
            return (yield from self._probe(url, functools.partial(self._service.locate, url)))
        except FileNotFoundError:
            if self._service.is_bucket and (yield from self._is_folder(url)):
                raise faults.make_file_error(errno.EISDIR) from None
            raise

    def _read_status(self, answer: Transfer) -> Status:
        is_unpacked = self._service.decodes and is_stored_encoded(answer)
        return Status(None if is_unpacked else parse_range(answer)[2], get_version(answer))

    def _probe(self, url: str, locate: Callable[[], Address]) -> Task[Status]:
        """Asks for one byte if HEAD fails: its answer has no body to say why, and some servers refuse it."""
        limits = self._service.network.limits
        try:
            answer = yield from self._ask(locate, None, 0, is_head=True)
            if answer.status == 200 and parse_range(answer)[2]:
                return self._read_status(answer)
        except AttemptError as error:
            if error.retry_after:
                yield faults.choose_pause(url, error, 1, limits)
        except (FileNotFoundError, PermissionError):
            pass
        attempt = 0
        while True:
            try:
                answer = yield from self._ask(locate, "0-0", _MAX_PROBE_BYTES)
                if answer.status == 416:  # the file should be empty
                    answer = yield from self._ask(locate, None, _MAX_PROBE_BYTES)
                if answer.status != 416:
                    return self._read_status(answer)
                raise AttemptError("status 416, though no range was asked for")
            except AttemptError as error:
                attempt += 1
                pause = faults.choose_pause(url, error, attempt, limits)
            yield pause

    def _is_folder(self, url: str) -> Task[bool]:
        try:
            return bool((yield from self._list_page(url.rstrip("/") + "/", "", is_retried=False)).entries)
        except OSError:
            return False  # this only chooses the words for a file that is missing

    def _list_page(self, folder: str, token: str, *, is_retried: bool = True) -> Task[Page]:
        def parse(answer: Transfer, content: Content) -> Page:
            answer.body = content.data
            try:
                page = self._service.parse_page(folder, answer)
            except (ValueError, KeyError, TypeError) as error:
                raise AttemptError(f"the answer is no listing: {error}", may_pass=is_retried) from None
            if token and page.token == token:
                raise AttemptError("the listing repeats a page")
            return page

        return self._download(Read(folder), functools.partial(self._service.locate_page, folder, token), parse)

    def list_entries(self, folder: str) -> Iterator[tuple[str, bool]]:
        folder, page = folder.rstrip("/") + "/", Page([])
        exists = not self._service.is_bucket or folder == get_origin(folder) + "/"
        while True:
            page = run(self._list_page(folder, page.token))
            exists = exists or bool(page.entries)
            yield from page.entries
            if not page.token:
                break
        if not exists:
            raise faults.make_file_error(errno.ENOENT)


def _get_content(answer: Transfer, content: Content) -> Content:
    return content


def _call(function: Callable[[], T]) -> T:
    """For what may make a vendor's library ask for credentials, whose failure is not the file's."""
    try:
        return function()
    except (AttemptError, IsADirectoryError):
        raise
    except Exception as error:
        raise faults.to_attempt_error(error) from error
