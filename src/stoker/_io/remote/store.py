"""What every kind of store offers."""

import zlib
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from stoker._core.batch import Array
from stoker._io.remote.tasks import Task


class Read(NamedTuple):
    """A whole file, or a range that it is known to hold.

    Attributes:
        is_loose: Whether the file may end within the range, and a server that ignores it may send the whole file.
        size: The file's, if it is known. An answer that ends it sooner is checked, and the disk cache widens a range
            only as far as that.
    """

    url: str
    start: int | None = None
    end: int | None = None
    is_loose: bool = False
    size: int | None = None


class Status(NamedTuple):
    """A file's size, and a string that changes with its content: None and "" if the server does not tell."""

    size: int | None = None
    version: str = ""

    def digest(self) -> int:
        """A number that changes with either, or 0 if nothing is known."""
        return zlib.crc32(f"{self.size} {self.version}".encode()) if self != (None, "") else 0


class Content(NamedTuple):
    """Bytes of a file from `start` on, and what their answer said of the whole file."""

    data: Array
    start: int
    status: Status


class Store(Protocol):
    """A bucket or a web server. It raises what a local file would, or else `UnreachableError`.

    Attributes:
        endpoint: Tells apart the servers that have a bucket of one name. It is "" for the web and for fsspec.
        versions_reads: Whether the answer to a read has the file's version, if `examine` gives one.
    """

    endpoint: str
    versions_reads: bool

    def read(self, read: Read) -> Task[Content]: ...

    def examine(self, url: str) -> Task[Status]: ...

    def list_entries(self, folder: str) -> Iterator[tuple[str, bool]]:
        """The names in a folder, and whether each is a folder."""


class UnsupportedSettingError(Exception):
    """Names a setting of the user's that libcurl cannot be given, so that fsspec has to serve the store."""
