"""One request and its answer, and the easy handle of libcurl's that carries it."""

import io
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pycurl

from stoker._core.batch import Array
from stoker._io.remote.faults import Limits

_COMMON_OPTIONS = {
    pycurl.NOSIGNAL: 1,
    pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1,  # HTTP/2 would put all requests behind one TCP window
    pycurl.BUFFERSIZE: 1 << 18,
    pycurl.TCP_KEEPALIVE: 1,
}
# Older versions of pycurl copy each piece of a body once more.
_WITHOUT_COPY = {"use_memoryview": True} if "use_memoryview" in (pycurl.Curl.setopt.__doc__ or "") else {}
_MAX_COPIED_BYTES, _MAX_REUSED_BYTES, _MAX_BUFFERS = 1 << 15, 1 << 19, 1024


@dataclass(frozen=True, eq=False)
class Settings:
    """libcurl's options for the requests to one origin. A handle gets them once, for as many requests as follow."""

    origin: str
    options: Mapping[int, Any]
    limits: Limits


class Transfer:
    """A request, and then what came back.

    Attributes:
        span: The value of a Range header, without its unit.
        max_bytes: A longer body is refused with `E_FILESIZE_EXCEEDED`. 0 is no limit.
        failure: libcurl's code and message. Silence gives `E_OPERATION_TIMEDOUT`.
        error: An exception in the client's thread, such as a lack of memory.
        head: The status line and the headers, in lower case.
    """

    failure: tuple[int, str] | None = None
    error: Exception | None = None
    is_cancelled = False
    status = 0
    head = b""
    spelled_head = b""
    body: Array
    report: Callable[[Any, bool], None]

    def __init__(self, settings: Settings, url: str, span: str | None, max_bytes: int, is_head: bool) -> None:
        self.settings, self.url, self.span, self.max_bytes, self.is_head = settings, url, span, max_bytes, is_head

    def get_header(self, name: str) -> str:
        """The value of a header, or "". `name` is in lower case."""
        if (start := self.head.rfind(f"\n{name}:".encode())) < 0:
            return ""
        return self.spelled_head[start + len(name) + 2 : self.head.find(b"\n", start + 1)].strip().decode("latin-1")


class Buffers:
    """Lends bodies the memory that they arrived in, and uses it again: a copy, or new pages, would cost more."""

    def __init__(self) -> None:
        self._lent: deque[io.BytesIO] = deque(maxlen=_MAX_BUFFERS)

    def take(self) -> io.BytesIO:
        if self._lent:
            oldest = self._lent.popleft()
            try:
                oldest.write(b"")  # refused while an array views it
            except BufferError:
                self._lent.append(oldest)
            else:
                oldest.seek(0)
                return oldest
        return io.BytesIO()

    def lend(self, buffer: io.BytesIO) -> Array:
        if (size := buffer.tell()) <= _MAX_REUSED_BYTES:
            self._lent.append(buffer)
        body = np.frombuffer(buffer.getbuffer(), np.uint8, size)
        return body.copy() if size <= _MAX_COPIED_BYTES else body


class Handle:
    """An easy handle. Its callbacks are methods of built-in objects, so no Python code runs while bytes arrive."""

    transfer: Transfer
    _buffer: io.BytesIO

    def __init__(self, settings: Settings) -> None:
        self.curl, self.settings = pycurl.Curl(), settings
        self._lines: list[bytes] = []
        self._kind: tuple[str | None, int, bool] = None, 0, False
        self._progress, self._heard = -1, 0.0
        for option, value in {**_COMMON_OPTIONS, **settings.options}.items():
            self.curl.setopt(option, value)
        self.curl.setopt(pycurl.HEADERFUNCTION, self._lines.append)

    def begin(self, transfer: Transfer, buffers: Buffers) -> None:
        self.transfer, self._buffer, self._progress, curl = transfer, buffers.take(), -1, self.curl
        curl.setopt(pycurl.URL, transfer.url)
        curl.setopt(pycurl.WRITEFUNCTION, self._buffer.write, **_WITHOUT_COPY)
        if (kind := (transfer.span, transfer.max_bytes, transfer.is_head)) != self._kind:
            self._kind = kind
            curl.setopt(pycurl.RANGE, transfer.span)
            curl.setopt(pycurl.MAXFILESIZE_LARGE, transfer.max_bytes)
            curl.setopt(pycurl.NOBODY if transfer.is_head else pycurl.HTTPGET, 1)

    def is_silent(self, now: float) -> bool:
        """libcurl's own limit averages the speed over several seconds, and takes only whole ones."""
        if (progress := len(self._lines) + self._buffer.tell()) != self._progress:
            self._progress, self._heard = progress, now
        return now - self._heard > self.settings.limits.seconds

    def collect(self, buffers: Buffers) -> bool:
        """Fills the transfer in, and says whether the handle may be kept. It holds on to its last buffer."""
        transfer, lines = self.transfer, b"".join(self._lines)
        self._lines.clear()
        transfer.spelled_head = head = lines[lines.rfind(b"\nHTTP/") + 1 :]  # a proxy's answer may come first
        transfer.head = head.lower()
        transfer.status = self.curl.getinfo(pycurl.RESPONSE_CODE)
        transfer.body = buffers.lend(self._buffer)
        return len(transfer.body) <= _MAX_REUSED_BYTES
