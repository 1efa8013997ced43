"""What the sources of all record formats share."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from stoker._core.batch import Array, Batch, as_int64
from stoker._core.context import BatchContext
from stoker._core.enums import DType
from stoker._io.formats.record_files import Listing, RecordFiles
from stoker._io.readers.files import read_rows


class Fields(NamedTuple):
    """A row of addresses and one of sizes for each output. A size is in bytes, and -1 if there is nothing."""

    owner: object
    addresses: Array
    sizes: Array

    def view(self, output: int, dtype: DType) -> Batch:
        counts = np.maximum(self.sizes[output], 0) // dtype.itemsize
        return Batch.from_addresses(dtype, "", counts[:, None], self.addresses[output], self.owner)

    def pack(self, output: int, dtype: DType, shapes: Array, context: BatchContext) -> Batch:
        """Copies an output, so that it is aligned, is one array if its shapes agree, and frees the records."""
        return Batch.from_memory(
            dtype, "", shapes, context.workers.concatenate(self.addresses[output], self.sizes[output])
        )


class RecordSource:
    """A sample is `width` records of one file, which follow each other in its listing."""

    def __init__(self, files: RecordFiles, listings: Sequence[Listing], width: int = 1) -> None:
        self._files, self.remote = files, files.index.remote
        self._file_sizes = np.array(files.sizes)
        self._offsets = np.concatenate([listing.offsets for listing in listings]).reshape(-1, width)
        self._lengths = np.concatenate([listing.lengths for listing in listings]).reshape(-1, width)
        self._ends = np.cumsum([len(listing.offsets) // width for listing in listings])  # of each file's samples
        if len(self) == 0:
            raise ValueError(f"there are no samples in {files.argument}={list(files.paths[:3])!r}")

    def __len__(self) -> int:
        return len(self._offsets)

    def name(self, sample: int) -> str:
        return f"{self._files.paths[self._file_of(sample)]} at index {self._offsets[sample, 0]}"

    def path(self, sample: int) -> str:
        return f"{self._files.index.path(self._file_of(sample))} at offset {self._offsets[sample, 0]}"

    def _file_of(self, sample: int) -> int:
        return int(self._ends.searchsorted(sample, "right"))

    def _read(self, context: BatchContext, samples: Array) -> tuple[Fields, dict[int, str]]:
        """Reads the samples' records. Failures are keyed by the record's index among all those read."""
        files = self._ends.searchsorted(samples, "right").repeat(self._offsets.shape[1])
        ranges = self._offsets[samples].ravel(), self._lengths[samples].ravel(), self._file_sizes[files]
        read = partial(context.workers.read_records, self._files.format)
        owner, addresses, sizes, failures = read_rows(read, context, self._files.index, files, ranges)
        by_output = [as_int64(numbers).reshape(len(samples), -1).T.copy() for numbers in (addresses, sizes)]
        return Fields(owner, *by_output), failures
