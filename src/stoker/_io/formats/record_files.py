"""Finding the records in files that hold many, by walking the files or from index files."""

import io
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from stoker import _native
from stoker._core.batch import Array, as_int64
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
_MAX_LINE_LENGTH = 1 << 20
_NUMBER_PAIR = re.compile(r"(-?[0-9]{1,20})[ \t]+([0-9]{1,15})")
_PROBES = 6


class Listing(NamedTuple):
    """Records of one file. A negative length marks a damaged one."""

    offsets: Array
    lengths: Array
    names: bytes = b""  # of a tar file's members, each ended by a NUL


class RecordFiles:
    """The data files of a reader.

    Args:
        argument: The name under which the user gave `paths`.
        kind: What the format is called in errors.
    """

    def __init__(self, argument: str, paths: Sequence[str], kind: str, record_format: _native.RecordFormat) -> None:
        if not paths or not all(paths) or any("\0" in path for path in paths):
            raise ValueError(f"{argument} must name at least one file, and only files, but {argument}={list(paths)!r}")
        self.argument, self.paths, self.kind, self.format = argument, paths, kind, record_format
        self.index = index_files(paths, None, None)
        self.sizes = [*self.map(lambda file: _get_file_size(argument, paths[file]))]
        for _ in self.map(self._refuse_compression):
            pass

    def map(self, function: Callable[[int], T]) -> Iterator[T]:
        """Calls the function with each file's number, concurrently if remote, and yields the results in order."""
        return map_concurrently(function, range(len(self.paths)), self.index.remote)

    def list(self, file: int, start: int = 0, most: int = -1) -> Listing:
        location: Any = os.fsencode(path := self.index.path(file))
        if is_url(path):
            from stoker._io.remote.files import RemoteFile

            location = RemoteFile(path, self.sizes[file])
        try:
            offsets, lengths, names = self.format.list_records(location, start, most)
        except RuntimeError as error:
            raise OSError(f"{self.argument} {self.paths[file]!r}: {error}") from None
        except OSError as error:
            raise type(error)(f"{self.argument} {path!r} cannot be read: {error.strerror}") from None
        return Listing(as_int64(offsets), as_int64(lengths), names)

    def walk(self, file: int) -> Listing:
        listing = self.list(file)
        if len(listing.lengths) and listing.offsets[0] == 0 and (listing.lengths < 0).all():
            raise ValueError(f"{self.argument} {self.paths[file]!r} is not a {self.kind} file: it has no whole record")
        return listing

    def check_index(self, file: int, index_path: str, claimed: Listing, *, exact_lengths: bool = True) -> None:
        """Refuses an index that was made for other contents, judging by a few records and the end of the file.

        One record that disagrees may be damaged, and those past the end may be cut off. They fail when they are read.
        """
        inside = np.flatnonzero(claimed.offsets < self.sizes[file])
        probes = np.unique(inside[np.linspace(0, len(inside) - 1, _PROBES).astype(int)]) if len(inside) else inside
        names = claimed.names.split(b"\0")
        wrong, contradicted = [], False
        for entry in probes.tolist():
            offset, length = int(claimed.offsets[entry]), int(claimed.lengths[entry])
            found = self.list(file, offset, 1)
            if not len(found.offsets) or found.offsets[0] != offset or found.lengths[0] < 0:
                wrong.append(offset)
            elif (found.lengths[0] != length if exact_lengths else found.lengths[0] > length) or (
                claimed.names and not _may_end_with(found.names[:-1], names[entry])
            ):
                wrong.append(offset)
                contradicted = True
        subject = f"the index {index_path!r} is out of date, or is not that of {self.paths[file]!r}"
        advice = "Make it again, or leave it out to have the file indexed when the pipeline is built"
        if contradicted or 2 * len(wrong) > len(probes):
            raise ValueError(f"{subject}: the record that it puts at offset {wrong[0]} is not there. {advice}")
        last = int(claimed.offsets.max()) if len(claimed.offsets) else -1
        rest = self.list(file, max(last, 0), 3)
        if len(unlisted := rest.offsets[(rest.offsets > last) & (rest.lengths >= 0)]):
            raise ValueError(f"{subject}: it lacks the records from offset {unlisted[0]} on. {advice}")

    def _refuse_compression(self, file: int) -> None:
        first = self.list(file, 0, 1)
        if len(first.lengths) and first.lengths[0] < 0:
            with open_binary(self.paths[file]) as data:
                head = data.read(8)
            for name, magic in _COMPRESSIONS.items():
                if re.match(magic, head):
                    raise ValueError(
                        f"{self.argument} {self.paths[file]!r} is compressed with {name}, so its records cannot be "
                        "read in any order. Decompress it first"
                    )


def _may_end_with(name_in_header: bytes, ending: bytes) -> bool:
    """Compares leniently: a tar header holds only 100 bytes of a name, and perhaps only its ASCII characters."""
    return name_in_header.endswith(ending) or len(name_in_header) >= 99 or not ending.isascii()


def _get_file_size(argument: str, path: str) -> int:
    try:
        if is_url(path):
            from stoker._io.remote.files import RemoteFile

            return RemoteFile(path).size
        size = os.path.getsize(path)
    except OSError as error:
        advice = ". Patterns are not expanded: give a list of files" if re.search(r"[*{]", path) else ""
        raise type(error)(f"{argument} {path!r} cannot be read: {error.strerror}{advice}") from None
    if not os.path.isfile(path):
        raise ValueError(f"{argument} {path!r} is {'a folder' if os.path.isdir(path) else 'not a regular file'}")
    return size


def check_index_count(argument: str, index_paths: Sequence[str], files: RecordFiles) -> None:
    if len(index_paths) != len(files.paths):
        raise ValueError(
            f"{argument} has {len(index_paths)} entries, but {files.argument} has {len(files.paths)}. "
            "Give an index for each file, or none"
        )


def read_index_lines(path: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers."""
    _get_file_size("the index", path)
    with open_binary(path) as raw:
        encoding = "utf-16" if raw.peek(2).startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
        with io.TextIOWrapper(raw, encoding, "replace" if encoding == "utf-16" else "surrogateescape") as text:
            for number, line in enumerate(iter(lambda: text.readline(_MAX_LINE_LENGTH), ""), 1):
                if stripped := line.strip(" \t\n\x1a"):
                    yield number, stripped


def make_line_error(path: str, number: int, line: str, expected: str) -> ValueError:
    return ValueError(f"the index {path!r}, line {number}: expected {expected}, got {line[:100]!r}")


def read_number_pairs(path: str, expected: str) -> Iterator[tuple[int, int, int]]:
    """The number of each line, and the two integers on it."""
    for number, line in read_index_lines(path):
        if not (pair := _NUMBER_PAIR.fullmatch(line)):
            raise make_line_error(path, number, line, expected)
        yield number, int(pair[1]), int(pair[2])
