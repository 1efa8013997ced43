"""The thread that drives libcurl's multi interface. It makes each request once, and judges no answer."""

import ctypes
import errno
import functools
import os
import select
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from typing import Any

import pycurl

from stoker._io.remote.curl.transfer import Buffers, Handle, Transfer

_MAX_TRANSFERS = 384  # to all origins, unless one may have more. A process often has only 1024 descriptors
_IDLE_SECONDS = 1.0
_WATCH_SECONDS = 0.05
# With many requests under way, answers are left to gather for a share of the time that one takes. Waking for each
# costs more than handling it, and takes the processor and its cache from a decoder.
_MANY_TRANSFERS, _GATHER_SHARE, _MIN_GATHER_SECONDS, _MAX_GATHER_SECONDS = 4, 0.4, 0.002, 0.02
_EVENTS = {pycurl.POLL_NONE: 0, pycurl.POLL_IN: select.POLLIN, pycurl.POLL_OUT: select.POLLOUT}
_EVENTS[pycurl.POLL_INOUT] = select.POLLIN | select.POLLOUT


class Request(Transfer):
    """A transfer as an operation of a task."""

    def start(self, report: Callable[[Any, bool], None]) -> None:
        self.report = report
        _get_client().submit(self)

    def cancel(self) -> None:
        self.is_cancelled = True


class _Client:
    """Its thread ends when there is nothing to do. Its connections stay open."""

    def __init__(self) -> None:
        self._submitted: deque[Transfer] = deque()
        self._waiting: defaultdict[str, deque[Transfer]] = defaultdict(deque)
        self._active: dict[pycurl.Curl, Handle] = {}
        self._counts: Counter[str] = Counter()
        self._idle: list[Handle] = []
        self._has_thread = self._is_called = False
        self._thread_lock, self._turn = threading.Lock(), threading.Lock()
        self._buffers = Buffers()
        self._latency, self._is_streaming = 0.0, False
        self._bell, self._bell_push = os.pipe()
        self._sockets = select.poll()
        self._sockets.register(self._bell, select.POLLIN)
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch_socket)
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

    def _watch_socket(self, what: int, socket: int, _multi: object, _data: object) -> None:
        if what == pycurl.POLL_REMOVE:
            self._sockets.unregister(socket)
        else:
            self._sockets.register(socket, _EVENTS[what])

    def _run(self) -> None:
        with self._turn:  # an interrupt in `submit` can leave two threads
            busy = watched = time.monotonic()
            while True:
                try:
                    events = self._wait(busy)
                    with _using_libcurl:
                        self._serve(events)
                        if (now := time.monotonic()) - watched > _WATCH_SECONDS:
                            watched = now
                            self._end_stale_transfers(now)
                        self._start_transfers()
                        self._serve([])  # sends them
                except Exception as error:
                    events, now = [], time.monotonic()
                    self._fail_all(error)
                if self._active or self._waiting or events:
                    busy = now
                elif now - busy > _IDLE_SECONDS and self._retire():
                    return

    def _wait(self, busy: float) -> list[tuple[int, int]]:
        if len(self._active) >= _MANY_TRANSFERS:
            time.sleep(max(0, busy + self._choose_gathering() - time.monotonic()))
        due, longest = self._multi.timeout(), 1000 * _WATCH_SECONDS
        try:
            return self._sockets.poll(longest if due < 0 else min(due, longest))
        except OSError as error:  # EINVAL says that there are more descriptors than the process may now have
            raise OSError(errno.EMFILE, os.strerror(errno.EMFILE)) if error.errno == errno.EINVAL else error from None

    def _fail_all(self, error: Exception) -> None:
        """Their callers would wait forever if the thread ended, or never got as far as starting them."""
        with _using_libcurl:
            for handle in [*self._active.values()]:
                handle.transfer.error = error
                self._end(handle)
        for queue in (self._submitted, *self._waiting.values()):
            while queue:
                (transfer := queue.popleft()).error = error
                transfer.report(transfer, False)
        self._waiting.clear()
        time.sleep(_MAX_GATHER_SECONDS)

    def _choose_gathering(self) -> float:
        """It is shorter where it costs throughput: when bodies are large, or requests queue for their turn."""
        share = 0 if self._is_streaming else _GATHER_SHARE / 4 if self._waiting else _GATHER_SHARE
        return min(max(share * self._latency, _MIN_GATHER_SECONDS), _MAX_GATHER_SECONDS)

    def _retire(self) -> bool:
        with self._thread_lock, _using_libcurl:
            if not self._submitted:
                self._has_thread = False
                self._idle, self._buffers = [], Buffers()
            return not self._has_thread

    def _serve(self, events: list[tuple[int, int]]) -> None:
        for socket, _ in events:
            if socket == self._bell:
                os.read(socket, 4096)
            else:
                self._multi.socket_action(socket, 0)
        if self._multi.timeout() == 0:
            self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
        _, succeeded, failed = self._multi.info_read()
        if events:
            self._is_streaming = 2 * len(succeeded) < len(events) - 1  # most sockets have more to come
        if succeeded:
            self._latency += (succeeded[-1].getinfo(pycurl.STARTTRANSFER_TIME) - self._latency) / 4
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
            self._waiting[transfer.settings.origin].append(transfer)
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
                handle = Handle(transfer.settings)
            handle.begin(transfer, self._buffers)
            self._multi.add_handle(handle.curl)
        except Exception as error:
            transfer.error = error
            transfer.report(transfer, False)
        else:
            self._active[handle.curl] = handle
            self._counts[transfer.settings.origin] += 1

    def _end(self, handle: Handle, failure: tuple[int, str] | None = None) -> None:
        transfer, origin = handle.transfer, handle.settings.origin
        transfer.failure = failure
        del self._active[handle.curl]
        self._counts[origin] -= 1
        if not self._counts[origin]:
            del self._counts[origin]
        try:
            self._multi.remove_handle(handle.curl)
            if handle.collect(self._buffers):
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
