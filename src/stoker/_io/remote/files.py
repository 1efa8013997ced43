"""Remote files and folders, for making indexes. Each call waits for its answer."""

import io
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from stoker._core.batch import Array
from stoker._io.locations import join_location
from stoker._io.remote.faults import make_unreachable_error
from stoker._io.remote.fetching import examine, fetch, find_cached, find_cached_status
from stoker._io.remote.registry import get_store
from stoker._io.remote.store import Content, Read, Status

T = TypeVar("T")

_FIRST_BLOCK, _MAX_BLOCK = 1 << 16, 1 << 23
# Downloading this many bytes takes about as long as one more request.
_WORTH_A_REQUEST = 1 << 20


class Entry(NamedTuple):
    """The remote counterpart of `os.DirEntry`."""

    parent: str
    name: str
    folder: bool

    @property
    def path(self) -> str:
        return join_location(self.parent, self.name)

    def is_dir(self) -> bool:
        return self.folder


def list_entries(folder: str) -> Iterator[Entry]:
    """Fetches each page of the listing when it is needed."""
    for name, is_folder in get_store(folder).list_entries(folder):
        if name not in ("", ".", "..") and "/" not in name and "\0" not in name:
            yield Entry(folder, name, is_folder)


def _get_only(results: list[T | OSError]) -> T:
    if isinstance(results[0], OSError):
        raise results[0]
    return results[0]


class RemoteFile(io.RawIOBase):
    """A file at a URL. It reads ahead in growing blocks for as long as access is sequential.

    Attributes:
        version: A string that changes with the content, or "". It is asked for only along with the size.
        served_version: A number for the version that came with the last block, or 0.
    """

    _is_loose = False
    _is_reopened = False  # in each epoch, so that its status may come from the disk cache

    def __init__(self, url: str, size: int | None = None, poll: Callable[[], None] = lambda: None) -> None:
        self._url, self._poll = url, poll
        self._block: Array = np.empty(0, np.uint8)
        self._start = self._position = self.served_version = 0
        known = Status(size) if size is not None else find_cached_status(url) if self._is_reopened else None
        size, self.version = known or _get_only(examine([url], poll))
        if size is None:
            self._block = self._read_any([Read(url)]).data
        self.size = len(self._block) if size is None else size

    def _read_any(self, reads: list[Read]) -> Content:
        """The first that the disk cache has, or else the first."""
        cached = find_cached(reads, self._poll)
        return cached[min(cached)] if cached else _get_only(fetch(reads[:1], self._poll))

    def _fetch(self, start: int, end: int, stop: int) -> Content:
        """Up to `end` at least, and if it can up to `stop`."""
        ends = dict.fromkeys((stop, end))
        return self._read_any([Read(self._url, start, each, self._is_loose, self.size) for each in ends])

    def at(self, offset: int, length: int) -> Array:
        """Reads a range of bytes. The result is shorter if the file ends sooner. Native code calls it by name."""
        end, block_end = min(offset + length, self.size), self._start + len(self._block)
        if offset < end and not self._start <= offset < end <= block_end:
            goes_on = self._start <= offset <= block_end + _WORTH_A_REQUEST
            ahead = min(max(_FIRST_BLOCK, 4 * len(self._block) * goes_on), _MAX_BLOCK)
            stop = min(max(end, offset + ahead), self.size)
            self._block, self._start, status = self._fetch(offset, end, stop)
            self.served_version = status.digest()
        return self._block[offset - self._start : max(offset, end) - self._start]

    def readable(self) -> bool:
        return True

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(_MAX_BLOCK), b""))

    def readinto(self, buffer: Any) -> int:
        part = self.at(self._position, min(len(buffer), _MAX_BLOCK))
        buffer[: len(part)] = part.data
        self._position += len(part)
        return len(part)


class RemoteDocument(RemoteFile):
    """A list, an index or the like, which is read from its start. So a server that ignores ranges will do."""

    _is_loose = True
    _checksum = 0  # of all that has been read

    def readinto(self, buffer: Any) -> int:
        count = super().readinto(buffer)
        self._checksum = zlib.crc32(memoryview(buffer)[:count], self._checksum)
        return count

    def _fetch(self, start: int, end: int, stop: int) -> Content:
        content = super()._fetch(start, end, stop)
        size = self.size if content.status.size is None else content.status.size
        if start and (size != self.size or self.served_version not in (0, content.status.digest())):
            # Mirrors may each have their own version of the same bytes. One answer holds only one file.
            content = _get_only(fetch([Read(self._url)], self._poll))
            if zlib.crc32(content.data[:start].data) != self._checksum:
                raise make_unreachable_error(self._url, "it was replaced while it was being read")
            size = len(content.data)
        self.size = size
        return content
