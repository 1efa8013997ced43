"""Reads the sizes of a data set's images from as few of their bytes as will do, many files at once."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from stoker import _native
from stoker._core.batch import Array, Batch, as_int64
from stoker._core.context import BatchContext
from stoker._core.errors import BadSampleError
from stoker._frontends.vision.datasets.files import IMAGE_FILES, ImageFiles, SampleReader
from stoker._io.codecs.images import DECODER, format_of
from stoker._io.codecs.native import Format, Header
from stoker._io.listing.file_index import index_files
from stoker._io.readers.files import read_rows
from stoker._lazy.image.decoders import DATASET_DECODER
from stoker._ops.decoding import read_if_deferred

# Most headers end within the first. A camera's EXIF block and color profile need the second.
_START_BYTES = 1 << 13, 1 << 17
_STARTS_AT_ONCE, _FILES_AT_ONCE = 512, 32
_THREADS = 16  # they wait for a disk or a network, and do little else
# A part of these is either enough or refused. A part of a TIFF could lack only the tag that turns it.
_SIZED_AT_THE_START = "BMP", "GIF", "PNM", "JPEG 2000"
_ZERO = np.zeros(1, np.int64)


def _split(rows: Array, count: int) -> Iterator[Array]:
    return (rows[start : start + count] for start in range(0, len(rows), count))


def _fetch_file_starts(context: BatchContext, paths: list[str], length: int) -> tuple[Batch, dict[int, str]]:
    """A remote file may be shorter than `length`. A local one then fails, and is small enough to be read whole."""
    count, index = len(paths), index_files(paths, None, None)
    ranges = tuple(np.full(count, number) for number in (0, length, -1, 0))  # the files' sizes are unknown
    owner, addresses, sizes, failures = read_rows(context.workers.read_files, context, index, np.arange(count), ranges)
    return Batch.from_addresses(np.dtype(np.uint8), "", as_int64(sizes)[:, None], as_int64(addresses), owner), failures


class HeaderReader:
    """Gives the sizes that a data set's transform will see, or with `upright`, those after turning by EXIF.

    Args:
        report: Gets the name of each image whose size cannot be read, and the cause.
    """

    def __init__(self, dataset: Any, upright: bool, report: Callable[[str, str], None]) -> None:
        self._dataset, self._upright, self._report = dataset, upright, report
        self._reader: SampleReader = dataset._sample_reader
        self._is_records = hasattr(dataset, "_read_image_starts")
        self._context = BatchContext(1, _ZERO, _ZERO, _ZERO, _native.Workers(_THREADS), priority=0)

    @staticmethod
    def can_read(dataset: Any) -> bool:
        reader = getattr(dataset, "_sample_reader", None)
        return reader is not None and reader.types == IMAGE_FILES.types

    def _fetch_starts(self, indices: Array, length: int) -> tuple[Batch, dict[int, str]]:
        if self._is_records:
            return self._dataset._read_image_starts(self._context, indices, length)  # type: ignore[no-any-return]
        paths = [*map(self._dataset._path, indices.tolist())]
        return _fetch_file_starts(self._context, paths, length)

    def _fetch_whole(self, indices: Array) -> tuple[Batch, dict[int, str]]:
        if self._is_records:
            return self._dataset._read_images(self._context, indices)  # type: ignore[no-any-return]
        (files,), failures = self._reader.fetch(self._context, [(self._dataset, index) for index in indices.tolist()])
        return files, failures

    def _peek(self, file: Array) -> tuple[int, int]:
        return (DECODER if self._upright else DATASET_DECODER).peek(file, adjust_orientation=self._upright)[:2]

    def _measure_starts(self, starts: Batch) -> Array:
        """Zeros where more bytes are needed."""
        fields, _ = _native.read_image_headers(starts.addresses, starts.shapes.prod(axis=1))
        heights, widths, _, orientations, _, formats = as_int64(fields).reshape(-1, len(Header._fields)).T
        sizes = np.stack([heights, widths], axis=1)
        if self._upright:
            sizes[orientations >= 5] = sizes[orientations >= 5, ::-1]
            sizes[formats != Format.JPEG] = 0  # EXIF may follow the pixels
        for row in np.flatnonzero(formats == Format.NONE).tolist():
            if format_of(start := starts.sample(row)) in _SIZED_AT_THE_START:
                try:
                    sizes[row] = self._peek(start)
                except BadSampleError:
                    continue
        return sizes

    def _read_starts(self, indices: Array) -> Array:
        sizes, rows = np.zeros((len(indices), 2), np.int64), np.arange(len(indices))
        for length in _START_BYTES if self._is_records or isinstance(self._reader, ImageFiles) else ():
            starts, failures = self._fetch_starts(indices[rows], length)
            sizes[rows] = self._measure_starts(starts)
            sizes[rows[list(failures)]] = 0
            may_have_more = starts.shapes[:, 0] == length
            if not len(rows := rows[may_have_more & ~sizes[rows].all(axis=1)]):
                break
        return sizes

    def _read_whole(self, indices: Array) -> Array:
        (files, failures), sizes = self._fetch_whole(indices), np.zeros((len(indices), 2), np.int64)
        for row, index in enumerate(indices.tolist()):
            try:
                if row in failures:
                    raise BadSampleError(failures[row])
                sizes[row] = self._peek(read_if_deferred(self._context, files.sample(row), DATASET_DECODER))
            except BadSampleError as error:
                self._report(self._dataset._path(index), str(error))
        return sizes

    def _plan_reads(self, indices: Array) -> Iterator[Array]:
        """Rows to read together. Compressed blocks are taken one by one, so that each is loaded once."""
        blocks = self._dataset._blocks if self._is_records else None
        borders: Any = [] if blocks is None else np.flatnonzero(np.diff(blocks.find(indices))) + 1
        for rows in np.split(np.arange(len(indices)), borders):
            yield from _split(rows, _STARTS_AT_ONCE)

    def read(self, indices: Array) -> Array:
        """A height and a width for each of the ascending indices, or zeros. Raises what may pass, such as an outage."""
        sizes = np.zeros((len(indices), 2), np.int32)
        for rows in self._plan_reads(indices):
            self._context.workers.tick()
            sizes[rows] = self._read_starts(indices[rows])
            for rest in _split(rows[~sizes[rows].all(axis=1)], _FILES_AT_ONCE):
                sizes[rest] = self._read_whole(indices[rest])
        return sizes
