"""Remote files and folders, for making indexes. Each call waits for its answer."""

import io
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from stoker._core.batch import Array
from stoker._io.locations import is_web_url, join_location
from stoker._io.remote.direct import get_version
from stoker._io.remote.store import get_origin, get_store, run_on_loop

_FIRST_BLOCK, _MAX_BLOCK = 1 << 16, 1 << 23
# Downloading this many bytes takes about as long as one more request.
_WORTH_A_REQUEST = 1 << 20


class Entry(NamedTuple):
    """The remote counterpart of `os.DirEntry`."""

    name: str
    path: str
    folder: bool

    def is_dir(self) -> bool:
        return self.folder


def list_entries(folder: str) -> list[Entry]:
    found = run_on_loop(get_store(get_origin(folder)).list_entries(folder))
    if is_web_url(folder):
        found = [(unquote(name, errors="surrogateescape"), is_folder) for name, is_folder in found]
    return [
        Entry(name, join_location(folder, name), is_folder) for name, is_folder in found if not {"/", "\0"} & set(name)
    ]


class RemoteFile(io.RawIOBase):
    """A file at a URL. It reads ahead in growing blocks for as long as access is sequential."""

    def __init__(self, url: str, size: int | None = None, poll: Callable[[], None] = lambda: None) -> None:
        self._url, self._store, self._poll = url, get_store(get_origin(url)), poll
        self._block: Array = np.empty(0, np.uint8)
        self._start = self._position = 0
        size, self.version = run_on_loop(self._store.fetch_size_and_version(url), poll) if size is None else (size, "")
        if size is None:
            self._block = run_on_loop(self._store.read(url), poll)
        self.size = len(self._block) if size is None else size

    @property
    def served_version(self) -> int:
        """The version that came with the last range, or 0."""
        return get_version(self._block)

    def at(self, offset: int, length: int) -> Array:
        """Reads a range of bytes. The result is shorter if the file ends sooner. Native code calls it by name."""
        end, block_end = min(offset + length, self.size), self._start + len(self._block)
        if offset < end and not self._start <= offset < end <= block_end:
            goes_on = self._start <= offset <= block_end + _WORTH_A_REQUEST
            ahead = min(max(_FIRST_BLOCK, 4 * len(self._block) * goes_on), _MAX_BLOCK)
            stop = min(max(end, offset + ahead), self.size)
            self._block = run_on_loop(self._store.read(self._url, offset, stop), self._poll)
            self._start = offset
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
