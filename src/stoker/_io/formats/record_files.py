"""The data files of a record reader, and finding their records by walking them."""

import enum
import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import numpy as np

from stoker import _native
from stoker._core.batch import Array, as_int64
from stoker._core.callers import warn_user
from stoker._core.display import hide_credentials
from stoker._core.errors import DataWarning
from stoker._core.stored import stored_as
from stoker._core.trouble import raise_if_machine_trouble, retry_briefly
from stoker._io.listing.file_index import index_files
from stoker._io.locations import is_url, map_concurrently
from stoker._io.opening import open_binary

T = TypeVar("T")

_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "zlib": rb"[\x18\x28\x38\x48\x58\x68\x78][\x01\x5e\x9c\xda]",
    "bzip2": rb"BZh[1-9]",
    "xz": rb"\xfd7zXZ",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "lz4": rb"\x04\x22\x4d\x18",
    "zip": rb"PK\x03\x04",
}
# With the number at whose multiples records start.
_FORMATS = {
    "tar": (_native.RecordFormat.tar(), 512),
    "TFRecord": (_native.RecordFormat.tfrecord([]), 1),
    "RecordIO": (_native.RecordFormat.recordio(), 4),
}
DAMAGED = -2  # in place of a length
_FILES_SHOWN = 3


class RemarkKind(enum.IntEnum):
    ZEROS = 0
    HARD_LINK = 1
    SYMBOLIC_LINK = 2
    HIDDEN_FILE = 3
    SPARSE_FILE = 4


LINKS = RemarkKind.HARD_LINK, RemarkKind.SYMBOLIC_LINK


class Remark(NamedTuple):
    """A part of a tar file that is not a record, but bears on the samples."""

    kind: int
    offset: int
    length: int
    name: bytes
    target: bytes


class Listing(NamedTuple):
    """Records of one file. A negative length marks a damaged one, and a digest of 0 one that has not been seen."""

    offsets: Array
    lengths: Array
    digests: Array = np.empty(0, np.int64)
    names: bytes = b""  # of a tar file's members, each ended by a NUL
    remarks: Sequence[Remark] = ()


class Status(NamedTuple):
    size: int
    modification: tuple[int, ...] = ()  # a local file's inode, and when it was written
    access: tuple[int, ...] = ()  # its mode, owner, group and number of links


@stored_as("datasets/record-files")
class RecordFiles:
    """The data files of a reader.

    Args:
        argument: The name under which the user gave `paths`.
        kind: The format: "tar", "TFRecord" or "RecordIO".

    Attributes:
        names: The paths as they were given. `paths` has them for messages, without credentials.
        format: Finds the records.
        versions: For each file, a number that changes with it, from before it was indexed. 0 if there is none.
        has_index: Whether the records were taken from index files.
        probed: The files that are compared with their index all over. Of the others, a sound end is enough.
    """

    def __init__(self, argument: str, paths: Sequence[str], kind: str) -> None:
        if not paths or not all(paths) or any("\0" in path for path in paths):
            raise ValueError(f"{argument} must name at least one file, and only files, but {argument}={list(paths)!r}")
        self.argument, self.names, self.kind = argument, paths, kind
        self.paths = [*map(hide_credentials, paths)]
        self.format, self._alignment = _FORMATS[kind]
        self.has_index, self.probed = False, range(len(paths))
        self.index = index_files(paths, None, None)
        self._locations = [self.index.path(file) for file in range(len(paths))]
        self.statuses = [*self.map(self.examine)]
        self.sizes = [status.size for status in self.statuses]
        self.versions = np.zeros(len(paths), np.int64)
        for _ in self.map(self._check_start):
            pass

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"format": None, "statuses": [*map(tuple, self.statuses)]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, format=_FORMATS[state["kind"]][0], statuses=[*map(Status._make, state["statuses"])])

    def map(self, function: Callable[[int], T]) -> Iterator[T]:
        """Calls the function with each file's number, concurrently if remote, and yields the results in order."""
        return map_concurrently(function, range(len(self.paths)), self.index.remote)

    def round_up(self, offsets: Array) -> Array:
        rounded: Array = offsets + -offsets % self._alignment
        return rounded

    def examine(self, file: int) -> Status:
        return _examine(self.argument, self._locations[file], self.paths[file])

    def list(self, file: int, start: int = 0, most: int = -1, size: int | None = None) -> Listing:
        """`size` is for a remote file that no longer has its first one."""
        return self._list_with_version(file, start, most, self.sizes[file] if size is None else size)[0]

    def walk(self, file: int) -> Listing:
        listing = self.list(file)
        if listing.offsets[:1].tolist() == [0] and (listing.lengths < 0).all() and not listing.names.strip(b"\0"):
            raise ValueError(f"{self.argument} {self.paths[file]!r} is not a {self.kind} file: it has no whole record")
        return listing

    def read(self, file: int, offset: int, length: int) -> bytes:
        with name_errors(self.argument, path := self._locations[file]):
            if is_url(path):
                from stoker._io.remote.files import RemoteFile

                return RemoteFile(path, self.sizes[file]).at(offset, length).tobytes()
            with open_binary(path) as data:
                data.seek(offset)
                return data.read(length)

    def warn(self, file: int, cause: str) -> None:
        warn_user(DataWarning(self.paths[file], cause))

    def report_empty(self) -> None:
        if empty := [file for file, size in enumerate(self.sizes) if size == 0]:
            shown = ", ".join(repr(self.paths[file]) for file in empty[1 : 1 + _FILES_SHOWN])
            others = f". So are {len(empty) - 1} more, such as {shown}" if shown else ""
            self.warn(empty[0], f"the file is empty, so it gives no samples{others}")

    def _list_with_version(self, file: int, start: int, most: int, size: int) -> tuple[Listing, int]:
        location: Any = os.fsencode(path := self._locations[file])
        if is_url(path):
            from stoker._io.remote.files import RemoteFile

            location = RemoteFile(path, size)
        try:
            with name_errors(self.argument, path):
                found = retry_briefly(lambda: self.format.list_records(location, start, most))
        except RuntimeError as error:
            raise_if_machine_trouble(error, path)
            raise OSError(f"{self.argument} {self.paths[file]!r}: {error}") from None
        offsets, lengths, digests, names, remarks, version = found
        listing = Listing(as_int64(offsets), as_int64(lengths), as_int64(digests), names, [*map(Remark._make, remarks)])
        return listing, location.served_version if is_url(path) else version

    def _check_start(self, file: int) -> None:
        first, self.versions[file] = self._list_with_version(file, 0, 1, self.sizes[file])
        if len(first.lengths) and first.lengths[0] < 0:
            head = self.read(file, 0, 8)
            for name, magic in _COMPRESSIONS.items():
                if re.match(magic, head):
                    raise ValueError(
                        f"{self.argument} {self.paths[file]!r} is compressed with {name}, so its records cannot be "
                        "read in any order. Decompress it first"
                    )


@contextmanager
def name_errors(argument: str, path: str, advice: str = "") -> Iterator[None]:
    try:
        yield
    except (OSError, MemoryError) as error:
        if not isinstance(error, ConnectionError):
            raise_if_machine_trouble(error, path)
        cause = str(getattr(error, "strerror", None) or error).removeprefix("the file cannot be read: ")
        raise type(error)(f"{argument} {hide_credentials(path)!r} cannot be read: {cause}{advice}") from None


def _examine(argument: str, path: str, shown: str) -> Status:
    advice = ". Patterns are not expanded: give a list of files" if re.search(r"[*{]", shown) else ""
    with name_errors(argument, shown, advice):
        if is_url(path):
            from stoker._io.remote.files import RemoteFile

            return Status(RemoteFile(path).size)
        status = retry_briefly(lambda: os.stat(path))
    if not stat.S_ISREG(status.st_mode):
        raise ValueError(
            f"{argument} {shown!r} is {'a folder' if stat.S_ISDIR(status.st_mode) else 'not a regular file'}"
        )
    access = status.st_mode, status.st_uid, status.st_gid, status.st_nlink
    return Status(status.st_size, (status.st_ino, status.st_mtime_ns), access)


def get_file_size(argument: str, path: str) -> int:
    return _examine(argument, path, path).size
