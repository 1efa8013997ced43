"""The thread that drives libcurl's multi interface. It makes each request once, and judges no answer."""

import ctypes
import functools
import io
import os
import select
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pycurl

from stoker import _native
from stoker._core.batch import Array
from stoker._io.remote.faults import Limits

_MAX_TRANSFERS = 384  # to all origins, unless one may have more. A process often has only 1024 descriptors
_IDLE_SECONDS = 1.0
_WATCH_SECONDS = 0.1
_MAX_KEPT_BYTES = 1 << 19
_COMMON_OPTIONS = {
    pycurl.NOSIGNAL: 1,
    pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1,  # HTTP/2 would put all requests behind one TCP window
    pycurl.BUFFERSIZE: 1 << 18,
    pycurl.TCP_KEEPALIVE: 1,
}
_EVENTS = {pycurl.POLL_IN: select.POLLIN, pycurl.POLL_OUT: select.POLLOUT}
_EVENTS[pycurl.POLL_INOUT] = select.POLLIN | select.POLLOUT


@dataclass(frozen=True, eq=False)
class Settings:
    """libcurl's options for the requests to one origin. A handle gets them once, for as many requests as follow."""

    origin: str
    options: Mapping[int, Any]
    limits: Limits


class Transfer:
    """One request, and then what came back.

    Attributes:
        span: The value of a Range header, without its unit.
        max_bytes: A longer body is refused with `E_FILESIZE_EXCEEDED`. 0 is no limit.
        failure: libcurl's code and message. Silence gives `E_OPERATION_TIMEDOUT`.
        error: An exception in the client's thread, such as a lack of memory.
    """

    failure: tuple[int, str] | None = None
    error: Exception | None = None
    is_cancelled = False
    status = 0
    head = _lower_head = ""
    body: Array

    def __init__(self, settings: Settings, url: str, span: str | None, max_bytes: int, is_head: bool) -> None:
        self.settings, self.url, self.span, self.max_bytes, self.is_head = settings, url, span, max_bytes, is_head

    def start(self, report: Callable[["Transfer", bool], None]) -> None:
        self.report = report
        _get_client().submit(self)

    def cancel(self) -> None:
        self.is_cancelled = True

    def get_header(self, name: str) -> str:
        """The value of a header of the last answer, or "". `name` is in lower case."""
        if (start := self._lower_head.rfind(f"\n{name}:")) < 0:
            return ""
        return self.head[start + len(name) + 2 : self.head.find("\n", start + 1)].strip()

    def set_head(self, lines: bytes) -> None:
        self.head = lines[lines.rfind(b"\nHTTP/") + 1 :].decode("latin-1")  # a proxy's answer may come first
        self._lower_head = self.head.lower()


class _Handle:
    """An easy handle. Its callbacks are methods of built-in objects, so no Python code runs while bytes arrive."""

    transfer: Transfer

    def __init__(self, settings: Settings) -> None:
        self.curl, self.settings = pycurl.Curl(), settings
        self._lines: list[bytes] = []
        self._kind: tuple[str | None, int, bool] = None, 0, False
        self._progress, self._heard = -1, 0.0
        for option, value in {**_COMMON_OPTIONS, **settings.options}.items():
            self.curl.setopt(option, value)
        self.curl.setopt(pycurl.HEADERFUNCTION, self._lines.append)
        self._replace_buffer()

    def _replace_buffer(self) -> None:
        self._buffer = io.BytesIO()
        self.curl.setopt(pycurl.WRITEFUNCTION, self._buffer.write)

    def begin(self, transfer: Transfer) -> None:
        self.transfer, self._progress = transfer, -1
        self.curl.setopt(pycurl.URL, transfer.url)
        if (kind := (transfer.span, transfer.max_bytes, transfer.is_head)) != self._kind:
            self._kind = kind
            self.curl.setopt(pycurl.RANGE, transfer.span)
            self.curl.setopt(pycurl.MAXFILESIZE_LARGE, transfer.max_bytes)
            self.curl.setopt(pycurl.NOBODY if transfer.is_head else pycurl.HTTPGET, 1)

    def is_silent(self, now: float) -> bool:
        """libcurl's own limit averages the speed over several seconds, and takes only whole ones."""
        if (progress := len(self._lines) + self._buffer.tell()) != self._progress:
            self._progress, self._heard = progress, now
        return now - self._heard > self.settings.limits.seconds

    def collect(self) -> None:
        transfer, size = self.transfer, self._buffer.tell()
        transfer.set_head(b"".join(self._lines))
        self._lines.clear()
        transfer.status = self.curl.getinfo(pycurl.RESPONSE_CODE)
        if size > _MAX_KEPT_BYTES:
            transfer.body = np.frombuffer(self._buffer.getbuffer(), np.uint8, size)
            self._replace_buffer()
        else:  # a copy into pooled memory costs less than the page faults of a new buffer
            transfer.body = np.ndarray(size, np.uint8, _native.allocate(size))
            self._buffer.seek(0)
            self._buffer.readinto(transfer.body.data)
            self._buffer.seek(0)


class _Client:
    """Its thread ends when there is nothing to do. Its connections stay open."""

    def __init__(self) -> None:
        self._submitted: deque[Transfer] = deque()
        self._waiting: dict[str, deque[Transfer]] = {}
        self._active: dict[pycurl.Curl, _Handle] = {}
        self._counts: Counter[str] = Counter()
        self._idle: list[_Handle] = []
        self._has_thread = self._is_called = False
        self._thread_lock, self._turn = threading.Lock(), threading.Lock()
        self._timer: float | None = None
        self._bell, self._bell_push = os.pipe()
        self._sockets = select.poll()
        self._sockets.register(self._bell, select.POLLIN)
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch_socket)
        self._multi.setopt(pycurl.M_TIMERFUNCTION, self._set_timer)
        self._multi.setopt(pycurl.M_MAXCONNECTS, _MAX_TRANSFERS)
        # It is never freed: a forked child that closed these connections would end its parent's TLS sessions.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))

    def submit(self, transfer: Transfer) -> None:
        with self._thread_lock:
            if not self._has_thread:
                threading.Thread(target=self._run, name="stoker-remote", daemon=True).start()
                self._has_thread = True
            self._submitted.append(transfer)
        if not self._is_called:
            self._is_called = True
            os.write(self._bell_push, b"!")

    def _watch_socket(self, what: int, socket: int, *_: object) -> None:
        if what == pycurl.POLL_REMOVE:
            with suppress(KeyError):
                self._sockets.unregister(socket)
        else:
            self._sockets.register(socket, _EVENTS.get(what, 0))

    def _set_timer(self, milliseconds: int) -> None:
        self._timer = None if milliseconds < 0 else time.monotonic() + milliseconds / 1000

    def _run(self) -> None:
        with self._turn:  # an interrupt in `submit` can leave two threads
            busy = watched = time.monotonic()
            while True:
                wait = _WATCH_SECONDS if self._timer is None else self._timer - time.monotonic()
                events = self._sockets.poll(1000 * min(max(wait, 0), _WATCH_SECONDS))
                now = time.monotonic()
                with _using_libcurl:
                    try:
                        self._serve(events)
                        if now - watched > _WATCH_SECONDS / 2:
                            watched = now
                            self._end_stale_transfers(now)
                        self._start_transfers()
                    except Exception as error:
                        for handle in [*self._active.values()]:
                            handle.transfer.error = error
                            self._end(handle)
                if self._active or self._waiting or events:
                    busy = now
                elif now - busy > _IDLE_SECONDS and self._retire():
                    return

    def _retire(self) -> bool:
        with self._thread_lock, _using_libcurl:
            if not self._submitted:
                self._has_thread = False
                self._idle.clear()
            return not self._has_thread

    def _serve(self, events: list[tuple[int, int]]) -> None:
        for socket, _ in events:
            if socket == self._bell:
                os.read(socket, 4096)
            else:
                self._multi.socket_action(socket, 0)
        if self._timer is not None and self._timer <= time.monotonic():
            self._timer = None
            self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
        _, succeeded, failed = self._multi.info_read()
        for curl in succeeded:
            self._end(self._active[curl])
        for curl, code, message in failed:
            self._end(self._active[curl], (code, message))

    def _end_stale_transfers(self, now: float) -> None:
        for handle in [*self._active.values()]:
            if handle.transfer.is_cancelled or handle.is_silent(now):
                self._end(handle, (pycurl.E_OPERATION_TIMEDOUT, f"no answer for {handle.settings.limits.seconds:g} s"))

    def _start_transfers(self) -> None:
        self._is_called = False
        while self._submitted:
            transfer = self._submitted.popleft()
            self._waiting.setdefault(transfer.settings.origin, deque()).append(transfer)
        for origin, queue in [*self._waiting.items()]:
            most = queue[0].settings.limits.requests
            while queue and self._counts[origin] < most and len(self._active) < max(most, _MAX_TRANSFERS):
                if not (transfer := queue.popleft()).is_cancelled:
                    self._start(transfer)
            if not queue:
                del self._waiting[origin]

    def _start(self, transfer: Transfer) -> None:
        try:
            if not self._idle or (handle := self._idle.pop()).settings is not transfer.settings:
                handle = _Handle(transfer.settings)
            handle.begin(transfer)
            self._multi.add_handle(handle.curl)
        except Exception as error:
            transfer.error = error
            transfer.report(transfer, False)
        else:
            self._active[handle.curl] = handle
            self._counts[transfer.settings.origin] += 1

    def _end(self, handle: _Handle, failure: tuple[int, str] | None = None) -> None:
        transfer, origin = handle.transfer, handle.settings.origin
        transfer.failure = failure
        del self._active[handle.curl]
        self._counts[origin] -= 1
        if not self._counts[origin]:
            del self._counts[origin]
        try:
            self._multi.remove_handle(handle.curl)
            handle.collect()
            self._idle.append(handle)
        except Exception as error:
            transfer.error = error
        del handle.transfer
        transfer.report(transfer, not failure and 200 <= transfer.status < 300)


_get_client = functools.cache(_Client)
# A fork waits for it, or the child could inherit one of OpenSSL's locks held.
_using_libcurl = threading.RLock()


def _start_afresh() -> None:
    _using_libcurl.release()
    _get_client.cache_clear()


os.register_at_fork(before=_using_libcurl.acquire, after_in_parent=_using_libcurl.release, after_in_child=_start_afresh)
