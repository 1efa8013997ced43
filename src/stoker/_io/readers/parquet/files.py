"""The Parquet files of a data set: reading ranges of them, and noticing when one has changed."""

import os
import re
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from stoker import _native
from stoker._core.batch import Array, as_int64, view_bytes
from stoker._core.context import BatchContext
from stoker._core.display import hide_credentials
from stoker._core.errors import BadSampleError, DataWarning, UnreadableFileError
from stoker._core.suspects import warn_once
from stoker._io.formats.parquet import Reading
from stoker._io.formats.parquet.columns import Column, describe_columns, find_feature
from stoker._io.formats.parquet.footers import Footer, read_tail
from stoker._io.formats.record_files import get_file_size
from stoker._io.listing.file_index import AUDIO_TYPES, IMAGE_TYPES, index_files
from stoker._io.locations import get_origin, is_url, join_location, strip_query
from stoker._io.readers.clips import VIDEO_TYPES
from stoker._io.readers.files import read_rows
from stoker._io.readers.patterns import expand_files

T = TypeVar("T")

_NAMES = re.compile(r"[^_].*\.(parquet|parq|pq)", re.IGNORECASE | re.DOTALL)
_LINKED_TYPES = {*IMAGE_TYPES, "gif", "avif", "heic", "jfif", "jpe", *AUDIO_TYPES, "mp3", "m4a", "opus", *VIDEO_TYPES}
_ROUND_BYTES = 1 << 26
_FIRST_FILES, _FILES_AT_ONCE = 16, 128
_DIGESTED_HEAD = 1 << 12
CHANGED = "the file has changed since it was indexed. Put it back, or build the pipeline again"
_MAY_DIFFER = (
    "it was modified or touched after it had been indexed, so its rows may now differ. Its size and its two ends are "
    "the same, and reading goes on. Unless it was only touched or copied, build the pipeline again"
)


def make_context(workers: _native.Workers | None = None) -> BatchContext:
    """For reading outside a batch, on the calling thread."""
    zero = np.zeros(1, np.int64)
    return BatchContext(1, zero, zero, zero, workers or _native.Workers(0))


def _get_store(location: str) -> str | None:
    return get_origin(location) if is_url(location) else None


def _measure_files(argument: str, locations: list[str]) -> list[int]:
    sizes: dict[str, int | None] = {}
    if urls := [*filter(is_url, locations)]:
        from stoker._io.remote.fetching import examine

        for start in range(0, len(urls), _FILES_AT_ONCE):
            found = examine(some := urls[start : start + _FILES_AT_ONCE], lambda: None)
            sizes |= {url: getattr(status, "size", None) for url, status in zip(some, found, strict=True)}
    return [sizes.get(location) or get_file_size(argument, location) for location in locations]


class ParquetFiles:
    """Finds the files, and reads the footer of the first.

    Args:
        argument: The name under which the user gave `paths`.

    Attributes:
        schema: The first file's.
        digests: Of each file's two ends, once its footer has been read.
        revisions: For each file, how often it was found to be touched. What was read before then is out of date.
    """

    def __init__(self, argument: str, paths: Any) -> None:
        self.argument, self.paths = argument, expand_files(argument, paths, _NAMES)
        self._index = index_files(self.paths, None, None)
        self.remote = self._index.remote
        self.is_remote = np.array([*map(is_url, self.paths)])
        self.sizes = np.array(_measure_files(argument, self.paths))
        self._versions, self.digests, self.revisions = np.zeros((3, len(self.paths)), np.int64)
        self._is_same: dict[tuple[int, int], bool] = {}  # for a file and another version of it
        self._named: set[str] = set()
        if not len(full := np.flatnonzero(self.sizes)):
            raise ValueError(f"there are no samples in {argument}={self.show(0)!r}: the files are empty")
        if len(empty := np.flatnonzero(self.sizes == 0)):
            others = f". So are {len(empty) - 1} more" * (len(empty) > 1)
            self.warn(empty[0], f"the file is empty, so it gives no samples{others}")
        for file in full.tolist():  # one without rows may have no types
            [[(_, footer)]] = self.list_footers(make_context(), [file])
            self.schema, self._columns = footer.schema, footer.columns
            if any(footer.rows):
                break

    @property
    def columns(self) -> list[str]:
        return list(self.schema.names)

    @property
    def image_columns(self) -> list[str]:
        """Hugging Face's images, or else the columns that look like them, or else those of bytes."""
        binary = [name for name in self.columns if self._columns[name].form.kind == "binary"]
        images = [name for name in binary if find_feature(self.schema, name).get("_type") == "Image"]
        return images or [name for name in binary if len(self._columns[name].path) > 1] or binary

    def class_names(self, column: str) -> list[str] | None:
        """Those of a `ClassLabel` of Hugging Face's."""
        names = find_feature(self.schema, column).get("names")
        return [*map(str, names)] if isinstance(names, list) else None

    def show(self, file: int) -> str:
        """For messages: without a web address's query, which may be a signature."""
        return hide_credentials(strip_query(self.paths[file]))

    def warn(self, file: int, cause: str) -> None:
        """Once for each file."""
        warn_once([DataWarning(self.show(file), cause)], self._named)

    def find_column(self, file: int, footer: Footer, name: str) -> Column:
        if name not in footer.columns:
            known = describe_columns(footer.columns)
            raise ValueError(f"{self.argument} {self.show(file)!r} has no column {name!r}. Its columns are {known}")
        return footer.columns[name]

    def refuse(self, file: int, cause: BadSampleError) -> Exception:
        """The error for a file that cannot be indexed."""
        kind = OSError if isinstance(cause, UnreadableFileError) else ValueError
        words = str(cause).removeprefix("the file cannot be read: ")
        return kind(f"{self.argument} {self.show(file)!r} cannot be read: {words}")

    def list_footers(self, context: BatchContext, files: Sequence[int]) -> Iterator[list[tuple[int, Footer]]]:
        """Reads some footers at a time, and notes the state of new files. It raises for one that cannot be read."""
        start, count = 0, _FIRST_FILES
        while len(some := np.array(files[start : start + count])):
            new = some[self.digests[some] == 0]
            self._versions[new] = self._query_versions(new)
            results = self.run(context, [(file, self.read_footer(file)) for file in some.tolist()])
            footers: list[tuple[int, Any]] = [*zip(some.tolist(), results, strict=True)]
            for file, result in footers:
                if isinstance(result, BadSampleError):
                    raise self.refuse(file, result)
            yield footers
            largest = max(footer.nbytes for _, footer in footers)
            start, count = start + count, min(max(_ROUND_BYTES // largest, 1), _FILES_AT_ONCE)

    def _read_ends(self, file: int) -> Reading[tuple[Array, int]]:
        tail = yield from read_tail(size := int(self.sizes[file]))
        head = tail[:0] if len(tail) == size else (yield 0, _DIGESTED_HEAD)
        return tail, 1 + zlib.crc32(tail.data, zlib.crc32(head.data))

    def read_footer(self, file: int) -> Reading[Footer]:
        try:
            tail, digest = yield from self._read_ends(file)
        except BadSampleError:
            if self.digests[file]:
                raise UnreadableFileError(CHANGED) from None
            raise
        if self.digests[file] not in (0, digest):
            raise UnreadableFileError(CHANGED)
        self.digests[file] = digest
        return Footer(tail, int(self.sizes[file]))

    def read_ranges(
        self, context: BatchContext, files: Array, offsets: Array, lengths: Array, *, checks: bool = True
    ) -> tuple[object, Array, dict[int, str], Array]:
        """Gives the bytes' owner, their addresses, the failures and the versions that came with remote ones.

        With `checks`, the ranges of files that have changed fail.
        """
        served = np.zeros(len(files), np.int64)
        ranges = offsets, lengths, self.sizes[files], served
        owner, addresses, sizes, failures = read_rows(context.workers.read_files, context, self._index, files, ranges)
        failures = dict.fromkeys(np.flatnonzero(as_int64(sizes) != lengths).tolist(), CHANGED) | failures
        if checks:
            failures |= dict.fromkeys(self._find_changed(context, files, served), CHANGED)
        return owner, as_int64(addresses), failures, served

    def read_range(self, context: BatchContext, file: int, offset: int, length: int) -> Array:
        owner, addresses, failures, _ = self.read_ranges(context, *np.array([[file], [offset], [length]]))
        if failures:
            raise UnreadableFileError(failures[0])
        return view_bytes(int(addresses[0]), length, owner)

    def run(
        self, context: BatchContext, readings: Sequence[tuple[int, Reading[T]]], *, checks: bool = True
    ) -> list[T | BadSampleError]:
        """Answers the readings, each from its file, in rounds that take a range for each.

        A result is an `UnreadableFileError` for what may be cured, such as a file that is missing or has changed.
        """
        results: list[Any] = [None] * len(readings)
        wanted: dict[int, tuple[int, int, int]] = {}

        def advance(number: int, data: Any) -> None:
            file, reading = readings[number]
            try:
                wanted[number] = file, *reading.send(data)
            except StopIteration as stop:
                results[number] = stop.value
            except BadSampleError as error:
                results[number] = type(error)(str(error))  # without the frames, and the data in them

        for number in range(len(readings)):
            advance(number, None)
        while wanted:
            numbers, (files, offsets, lengths) = list(wanted), np.array(list(wanted.values())).T.copy()
            count = max(1, int(lengths.cumsum().searchsorted(_ROUND_BYTES)))
            read = self.read_ranges(context, files[:count], offsets[:count], lengths[:count], checks=False)
            owner, addresses, failures, served = read
            if checks and served.any():
                failures |= dict.fromkeys(self._find_changed(context, files[:count], served, local=False), CHANGED)
            for row, (number, address) in enumerate(zip(numbers, addresses.tolist(), strict=False)):
                length = wanted.pop(number)[2]
                if row in failures:
                    results[number] = UnreadableFileError(failures[row])
                else:
                    advance(number, view_bytes(address, length, owner))
            del read, owner
        if checks and readings:
            # A local file that has its version now has had it all along.
            files = np.array([file for file, _ in readings])
            for number in self._find_changed(context, files, np.zeros_like(files)):
                results[number] = UnreadableFileError(CHANGED)
        return results

    def _query_versions(self, files: Array) -> Array:
        """0 for remote files, and those that are gone."""
        versions, is_local, index = np.zeros(len(files), np.int64), ~self.is_remote[files], self._index
        if is_local.any():
            local, rows = np.unique(files[is_local], return_inverse=True)
            found = _native.query_versions(index.root, index.names, index.offsets[local], index.offsets[local + 1])
            versions[is_local] = as_int64(found)[rows]
        return versions

    def _find_changed(self, context: BatchContext, files: Array, served: Array, *, local: bool = True) -> list[int]:
        """The rows of the files that are no longer what was indexed."""
        versions = served | self._query_versions(files) if local else served
        rows = np.flatnonzero((versions != self._versions[files]) & (versions != 0)).tolist()
        return [row for row in rows if not self._is_unchanged(context, int(files[row]), int(versions[row]))]

    def _is_unchanged(self, context: BatchContext, file: int, version: int) -> bool:
        if self._versions[file] in (0, version):  # a remote file's comes with its first range
            self._versions[file] = version
            return True
        if (file, version) not in self._is_same:
            (ends,) = self.run(context, [(file, self._read_ends(file))], checks=False)
            is_same = not isinstance(ends, BadSampleError) and ends[1] == self.digests[file]
            if is_same:
                self.revisions[file] += 1
                self.warn(file, _MAY_DIFFER)
            self._is_same[file, version] = is_same
        return self._is_same[file, version]

    def resolve_link(self, file: int, link: str) -> str:
        """Where the image is whose cell has only a path. It raises `BadSampleError` for a path that is not followed.

        A stranger may have written the file, so it can neither have another host called, nor any file at all read.
        """
        own = strip_query(self.paths[file])
        location = join_location(os.path.dirname(own), link)
        if _get_store(location) != _get_store(own):
            raise BadSampleError("a Parquet file may only name files on its own disk, bucket or server")
        if "\0" in link or strip_query(location).rpartition(".")[2].lower() not in _LINKED_TYPES:
            raise BadSampleError(
                "a Parquet file may only name files with the extension of an image, a sound or a video"
            )
        is_elsewhere = not is_url(location) and not os.path.lexists(location) and os.path.lexists(link)
        return link if is_elsewhere else location
