"""A minimal HTTP client for plain GET requests, which costs little CPU time.

A request through botocore costs more than decoding the image that it brings. This handles only the usual answer: the
wanted bytes, with their length. Whatever else happens, the caller asks fsspec instead.
"""

import asyncio
import re
import ssl
import zlib
from typing import Any, cast
from urllib.parse import urlsplit

import numpy as np

from stoker import _native
from stoker._core.batch import Array

_MAX_HEAD_BYTES = 16384
_LENGTH = re.compile(rb"\r\ncontent-length: *([0-9]{1,15})\r\n")
_SIZE = re.compile(rb"\r\ncontent-range: [^/\r]*(/[0-9]+)")
_VALIDATORS = re.compile(rb"\r\netag:([^\r]*)"), re.compile(rb"\r\nlast-modified:([^\r]*)")


class Part(np.ndarray):
    """A range of a file. `version` is made of what the answer said of the whole file, and changes with that."""

    version: int


def get_version(content: Array) -> int:
    """0 if the answer told nothing."""
    return getattr(content, "version", 0)


class UnexpectedResponseError(Exception):
    pass


class _Connection(asyncio.BufferedProtocol):
    """Carries one request at a time, and receives a body straight into its array."""

    def __init__(self) -> None:
        self._head = bytearray(_MAX_HEAD_BYTES)
        self._target = memoryview(self._head)
        self._filled = 0
        self._body: Array | None = None
        self._response: asyncio.Future[Array] | None = None
        self._first_byte: int | None = None
        self._reusable = True

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._abort()

    def send(self, request: bytes, first_byte: int | None) -> "asyncio.Future[Array]":
        self._response, self._first_byte = asyncio.get_running_loop().create_future(), first_byte
        self.transport.write(request)
        return self._response

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._target[self._filled :]

    def buffer_updated(self, nbytes: int) -> None:
        self._filled += nbytes
        if self._response is None or self._response.done() or (self._body is None and not self._parse_head()):
            self._abort()
        elif self._body is not None and self._filled == len(self._body):
            self._response.set_result(self._body)
            self._response, self._body, self._target, self._filled = None, None, memoryview(self._head), 0
            if not self._reusable:
                self.transport.abort()

    def _parse_head(self) -> bool:
        """Starts the body once the head is complete. False if the answer is unusual."""
        end = self._head.find(b"\r\n\r\n", 0, self._filled) + 4
        if end < 4:
            return self._filled < _MAX_HEAD_BYTES
        head, whole = bytes(self._head[:end]).lower(), self._first_byte is None
        length = _LENGTH.search(head)
        if not length or head[8:13] != (b" 200 " if whole else b" 206 "):
            return False
        if b"\r\ntransfer-encoding:" in head or b"\r\ncontent-encoding:" in head or self._filled - end > int(length[1]):
            return False
        if not whole and b"\r\ncontent-range: bytes %d-" % (self._first_byte or 0) not in head:
            return False
        self._reusable = head.startswith(b"http/1.1") and b"\r\nconnection: close" not in head
        self._body = (np.ndarray if whole else Part)(size := int(length[1]), np.uint8, _native.allocate(size))
        if isinstance(self._body, Part):
            told = _SIZE.search(head), _VALIDATORS[0].search(head) or _VALIDATORS[1].search(head)
            self._body.version = zlib.crc32(b"".join(found[1] for found in told if found))
        early, self._target = self._target[end : self._filled], self._body.data
        self._target[: len(early)] = early
        self._filled = len(early)
        return True

    def _abort(self) -> None:
        self._filled = 0
        self.transport.abort()
        if self._response is not None and not self._response.done():
            self._response.set_exception(UnexpectedResponseError())


class Server:
    """The open connections to one origin. Only the event loop's thread uses it."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self.host = parts.netloc
        secure = parts.scheme == "https"
        self._address: Any = parts.hostname, parts.port or (443 if secure else 80)
        self._tls = ssl.create_default_context() if secure else None
        self._idle: list[_Connection] = []

    async def _acquire_connection(self) -> _Connection:
        while self._idle:
            if not (connection := self._idle.pop()).transport.is_closing():
                return connection
        return (await asyncio.get_running_loop().create_connection(_Connection, *self._address, ssl=self._tls))[1]

    async def get(self, target: str, headers: str, start: int | None, end: int | None) -> Array:
        """Sends a GET request. `target` must be quoted already, and each line of `headers` must end in CRLF."""
        if start is not None and end is not None:
            headers += f"Range: bytes={start}-{end - 1}\r\n"
        request = f"GET {target} HTTP/1.1\r\nHost: {self.host}\r\nAccept-Encoding: identity\r\n{headers}\r\n".encode()
        connection = await self._acquire_connection()
        try:
            body = await connection.send(request, start)
        except BaseException:
            connection.transport.abort()
            raise
        self._idle.append(connection)
        return body
