"""What the sources of all record formats share."""

import ctypes
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from stoker import _native
from stoker._core.batch import Array, Batch, as_int64
from stoker._core.context import BatchContext
from stoker._core.display import hide_credentials
from stoker._core.enums import DType
from stoker._io.formats.record_files import Listing, RecordFiles
from stoker._io.readers.files import read_rows
from stoker._io.readers.record_changes import ChangeDetector, Records, compare_summaries, summarize

ZEROED = "it ends in zeros, and no record follows it: the file is damaged there"


class Fields(NamedTuple):
    """A row of addresses and one of sizes for each output. A size is in bytes, and -1 if there is nothing."""

    owner: object
    addresses: Array
    sizes: Array

    def view(self, output: int, dtype: DType) -> Batch:
        counts = np.maximum(self.sizes[output], 0) // dtype.itemsize
        return Batch.from_addresses(dtype, "", counts[:, None], self.addresses[output], self.owner)

    def copy_out(self, output: int) -> list[bytes | None]:
        """None where there is nothing."""
        pairs = zip(self.addresses[output].tolist(), self.sizes[output].tolist(), strict=True)
        return [ctypes.string_at(address, size) if size > 0 else None if size else b"" for address, size in pairs]

    def pack(self, output: int, dtype: DType, shapes: Array, context: BatchContext) -> Batch:
        """Copies an output, so that it is aligned, is one array if its shapes agree, and frees the records."""
        return Batch.from_memory(
            dtype, "", shapes, context.workers.concatenate(self.addresses[output], self.sizes[output])
        )


class RecordSource:
    """A sample is `width` records of one file, which follow each other in its listing."""

    def __init__(
        self, files: RecordFiles, listings: Sequence[Listing], width: int = 1, *, has_checksums: bool = False
    ) -> None:
        self._files, self.remote, self._has_checksums = files, files.index.remote, has_checksums
        self._file_sizes = np.array(files.sizes)
        self._offsets = np.concatenate([listing.offsets for listing in listings]).reshape(-1, width)
        self._lengths = np.concatenate([listing.lengths for listing in listings]).reshape(-1, width)
        self._ends = np.cumsum([len(listing.offsets) // width for listing in listings])  # of each file's samples
        if len(self) == 0:
            raise ValueError(f"there are no samples in {files.argument}={list(files.paths[:3])!r}")
        files.report_empty()
        self._digests = np.concatenate([listing.digests for listing in listings], dtype=np.uint32, casting="unsafe")
        self.contents = summarize(files, self._watch_records())

    def _watch_records(self) -> Records:
        width = self._offsets.shape[1]
        records = Records(self._offsets.ravel(), self._lengths.ravel(), self._digests, np.append(0, self._ends) * width)
        self._changes = ChangeDetector(self._files, records, width, has_checksums=self._has_checksums)
        return records

    def __getstate__(self) -> dict[str, Any]:
        """With the listings, so that a worker process need not scan the files again."""
        return vars(self) | {"_changes": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _digests=state["_digests"].copy())  # Ray's arrays are read-only
        self._watch_records()

    def __len__(self) -> int:
        return len(self._offsets)

    def name(self, sample: int) -> str:
        return f"{self._files.names[self._file_of(sample)]} at index {self._offsets[sample, 0]}"

    def path(self, sample: int) -> str:
        return f"{self._show_file(sample)} at offset {self._offsets[sample, 0]}"

    def compare_contents(self, saved: str) -> None:
        """Warns if a file differs from what a checkpoint has kept of `contents`."""
        compare_summaries(self._files, saved, self.contents)

    def locate(self, sample: int) -> tuple[int, int]:
        """The number of the sample's file, and its own number there."""
        file = self._file_of(sample)
        return file, sample - int(self._ends[file - 1] if file else 0)

    def _show_file(self, sample: int) -> str:
        return hide_credentials(self._files.index.path(self._file_of(sample)))

    def _file_of(self, sample: int) -> int:
        return int(self._ends.searchsorted(sample, "right"))

    def _read(
        self,
        context: BatchContext,
        samples: Array,
        parser: _native.RecordFormat | None = None,
        wanted: Array | bool = True,
    ) -> tuple[Fields, dict[int, str]]:
        """Reads the samples' records. Failures are keyed by the record's index among all those read.

        Args:
            parser: Takes the records apart, if not the files' own format.
            wanted: For each of a sample's records, whether to read it.
        """
        files = self._ends.searchsorted(samples, "right").repeat(self._offsets.shape[1])
        served = np.zeros(len(files), np.int64)  # the versions of remote files
        lengths = self._lengths[samples] * wanted
        ranges = self._offsets[samples].ravel(), lengths.ravel(), self._file_sizes[files], served
        read = partial(context.workers.read_records, parser or self._files.format, self._files.has_index)
        owner, addresses, sizes, failures = read_rows(read, context, self._files.index, files, ranges)
        found = cast(_native.RecordContents, owner)
        self._check_surroundings(ranges[0], files, found, failures)
        versions = (as_int64(found.versions) | served).tobytes() if self.remote else found.versions
        self._changes.check(samples, files, found.digests, versions, failures)
        by_output = [as_int64(numbers).reshape(len(samples), -1).T.copy() for numbers in (addresses, sizes)]
        return Fields(owner, *by_output), failures

    def _check_surroundings(
        self, offsets: Array, files: Array, found: _native.RecordContents, failures: dict[int, str]
    ) -> None:
        """For what a walk would have noticed, but an index file hides."""
