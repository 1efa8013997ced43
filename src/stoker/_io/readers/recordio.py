"""MXNet's RecordIO files of images and labels."""

from collections.abc import Sequence

import numpy as np

from stoker import _native
from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._io.formats.record_files import Listing, RecordFiles
from stoker._io.formats.record_indexes import (
    Unlisted,
    check_index,
    check_index_count,
    find_unlisted,
    read_number_pairs,
    report_unlisted,
)
from stoker._io.readers.records import ZEROED, RecordSource
from stoker._ir.tensors import TensorType

_HEADER = 8


class RecordIOSource(RecordSource):
    types = (TensorType(np.dtype(np.uint8), (None,), ""), TensorType(np.dtype(np.float32), (None,), ""))

    def __init__(self, paths: Sequence[str], index_paths: Sequence[str] | None) -> None:
        files = RecordFiles("path", paths, "RecordIO")
        if not index_paths:
            listings = list(files.map(files.walk))
        elif len(index_paths) == 1:
            # Its offsets run through the files as if they were joined.
            offsets, starts = _read_offsets(index_paths[0]), np.cumsum([0, *files.sizes[:-1]])
            parts = np.split(offsets, offsets.searchsorted(starts[1:]))
            listings = list(
                files.map(lambda file: _make_checked_listing(files, file, index_paths[0], parts[file] - starts[file]))
            )
        else:
            check_index_count("index_path", index_paths, files)
            listings = list(
                files.map(lambda i: _make_checked_listing(files, i, index_paths[i], _read_offsets(index_paths[i])))
            )
        super().__init__(files, listings)
        self._index_paths = index_paths
        self._partly_listed: set[int] = set()

    def _check_surroundings(
        self, offsets: Array, files: Array, found: _native.RecordContents, failures: dict[int, str]
    ) -> None:
        if not self._index_paths:
            return
        for row in found.rows_into_zeros:
            failures.setdefault(row, ZEROED)
        # An index has no lengths, so only reading a record shows that another follows before the next that it lists.
        for row, length in found.short_rows:
            file, end = int(files[row]), int(offsets[row]) + length
            if row not in failures and file not in self._partly_listed and end + _HEADER < self._file_sizes[file]:
                self._partly_listed.add(file)
                report_unlisted(
                    self._files, file, self._index_paths[min(file, len(self._index_paths) - 1)], Unlisted(end)
                )

    def fetch(self, context: BatchContext, samples: Array) -> tuple[list[Batch], dict[int, str]]:
        fields, failures = self._read(context, samples)
        images, labels = self.types
        counts = np.maximum(fields.sizes[1], 0) // labels.dtype.itemsize
        return [fields.view(0, images.dtype), fields.pack(1, labels.dtype, counts[:, None], context)], failures


def _read_offsets(path: str) -> Array:
    pairs = read_number_pairs(path, "a record's key and its offset, such as '7 1234'")
    offsets = np.sort(np.fromiter((offset for _, _, offset in pairs), np.int64))
    if len(twice := offsets[1:][np.diff(offsets) == 0]):
        raise ValueError(f"the index {path!r} lists offset {twice[0]} twice. Each line holds a key, then an offset")
    return offsets


def _make_checked_listing(files: RecordFiles, file: int, index_path: str, offsets: Array) -> Listing:
    # A record reaches at most to the next one. One that is cut off keeps a length, so that reading it fails.
    listing = Listing(offsets, np.maximum(np.diff(offsets, append=files.sizes[file]), _HEADER))
    digests, _ = check_index(files, file, index_path, listing, exact_lengths=False)
    report_unlisted(files, file, index_path, find_unlisted(files, file, offsets, offsets + listing.lengths))
    return listing._replace(digests=digests)
