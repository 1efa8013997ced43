"""The cells of one column in a run of rows: in memory, or as ranges of the file."""

from typing import Any

import numpy as np
import pyarrow as pa

from stoker import _native
from stoker._core.batch import Array
from stoker._core.errors import BadSampleError
from stoker._io.formats.parquet import Reading
from stoker._io.formats.parquet.chunks import (
    Chunk,
    Pages,
    check_header,
    parse_whole_header,
    read_from_memory,
    read_pages,
)
from stoker._io.formats.parquet.pages import Coding, Page, decode_page, probe_page, read_header

# In place of a cell's size. Lower numbers stand for the causes of bad cells.
NULL, UNKNOWN = -1, -2
ROW_BYTES = 16  # of a table
# Below this size of a value, reading its length costs about as much as reading all of it.
_MIN_PROBED_VALUE = 1 << 14
_MAX_VERIFIED_PAGE = 1 << 26


def describe_damage(error: object) -> str:
    return f"the file is damaged: {error}"


class Cells:
    """At first they are all null.

    Attributes:
        table: For each row, its cell's address and its size in bytes, and then any shape.
        owners: The memory at those addresses.
    """

    def __init__(self, rows: int, axes: int = 0) -> None:
        self.table = np.zeros((rows, 2 + axes), np.int64)
        self.table[:, 1] = NULL
        self.owners: list[Any] = []
        self._causes: list[str] = []

    @property
    def nbytes(self) -> int:
        return int(self.table.nbytes + sum(owner.nbytes for owner in self.owners))

    def fail(self, rows: slice | Array, cause: str) -> None:
        if cause not in self._causes:
            self._causes.append(cause)
        self.table[rows, 1] = UNKNOWN - 1 - self._causes.index(cause)

    def get_cause(self, size: int) -> str:
        return self._causes[UNKNOWN - 1 - size]


class _PagedCells(Cells):
    """Byte strings from the rows `first` to `end` of a chunk."""

    def __init__(self, chunk: Chunk, pages: Pages, first: int, end: int) -> None:
        super().__init__(end - first)
        assert chunk.coding is not None
        self.coding: Coding = chunk.coding
        self._chunk, self._pages, self._first = chunk, pages, first
        self._dictionary: Page | BadSampleError | None = None

    def _read_page(self, start: int, end: int, rows: int | None) -> Reading[Page]:
        """Its `starts` must be what the table takes."""
        raise NotImplementedError

    def _read_dictionary(self) -> Reading[Page]:
        if self._dictionary is None:
            start, end = self._chunk.start, int(self._pages.offsets[0])
            try:
                if start == end:
                    raise BadSampleError("a page lacks its dictionary")
                self._dictionary = yield from self._read_page(start, end, None)
            except BadSampleError as error:
                self._dictionary = BadSampleError(str(error))
        if isinstance(self._dictionary, BadSampleError):
            raise BadSampleError(str(self._dictionary))
        return self._dictionary

    def _check_indices(self, indices: Array, count: int, first: int, end: int) -> None:
        """A wrong one would give another row's image. A chunk of images mostly has them all in its first page."""
        if (highest := np.maximum.accumulate(indices))[-1] >= count:
            raise BadSampleError("a page refers to a value that its dictionary lacks")
        leaves_some = end == self._chunk.rows and highest[-1] < count - 1
        if self.coding.is_ordered and first == 0 and (leaves_some or np.diff(highest, prepend=-1).max() > 1):
            raise BadSampleError("a page leaves out values of its dictionary")

    def fill(self, number: int) -> Reading[None]:
        """Enters the rows of a page. Threads may do that at the same time."""
        (start, end), (first, last) = (bounds[number : number + 2].tolist() for bounds in self._pages)
        own = slice(max(first - self._first, 0), min(last - self._first, len(self.table)))
        try:
            page = values = yield from self._read_page(start, end, last - first)
            chosen: Any = slice(None)
            if page.indices is not None:
                values, chosen = (yield from self._read_dictionary()), page.indices
                self._check_indices(chosen, len(values.sizes), first, last)
        except BadSampleError as error:
            return self.fail(own, describe_damage(error))
        starts, sizes = np.zeros(last - first, np.int64), np.full(last - first, NULL)
        starts[page.defined], sizes[page.defined] = values.starts[chosen], values.sizes[chosen]
        part = slice(own.start + self._first - first, own.stop + self._first - first)
        self.table[own, 0] = starts[part]
        self.table[own, 1] = sizes[part]  # last, since it tells that the row is known


class HeldCells(_PagedCells):
    """Its pages are decompressed and kept."""

    @classmethod
    def read(cls, chunk: Chunk, pages: Pages | None, first: int, end: int) -> Reading[Cells]:
        """Without `pages`, it reads the whole chunk."""
        if pages is None:
            data = yield (start := chunk.start), chunk.end - chunk.start
            pages = read_from_memory(read_pages(chunk, uses_index=False), data, start)
            numbers = pages.find(first, end)
        else:
            numbers = pages.find(first, end)
            start, stop = pages.offsets[[numbers.start, numbers.stop]].tolist()
            data = yield start, stop - start
        cells = cls(chunk, pages, first, end)
        cells._stored = data, start
        for number in numbers:
            yield from cells.fill(number)
        del cells._stored, cells._dictionary
        return cells

    _stored: tuple[Array, int]

    def _read_page(self, start: int, end: int, rows: int | None) -> Reading[Page]:
        stored, offset = self._stored
        data = stored[start - offset : end - offset] if start >= offset else (yield start, end - start)
        header = parse_whole_header(data, rows)
        page = decode_page(data, header, self.coding)
        if not (self.coding.codec and header.is_compressed):  # a view would keep all that was read
            page = page._replace(data=np.frombuffer(pa.allocate_buffer(len(view := page.data)), np.uint8))
            page.data[:] = view
        self.owners.append(page.data)
        return page._replace(starts=page.starts + _native.address_of(page.data))


class RangedCells(_PagedCells):
    """Its table has offsets in the file for addresses. A page is looked at when the first of its rows is needed.

    Args:
        max_probes: Lengths can only be read one after the other. A page with more values is read as a whole.
    """

    def __init__(self, chunk: Chunk, pages: Pages, first: int, end: int, max_probes: float) -> None:
        super().__init__(chunk, pages, first, end)
        self.table[:, 1] = UNKNOWN
        self._max_probes = max_probes
        self.largest_unprobed = 0

    def find_page(self, row: int) -> int:
        return int(self._pages.rows.searchsorted(self._first + row, "right")) - 1

    def _read_page(self, start: int, end: int, rows: int | None) -> Reading[Page]:
        header, data = yield from read_header(start, end)
        check_header(header, rows)
        size, is_fixed = header.stored_end, self.coding.width > 0
        is_large = header.rows * (self.coding.width or _MIN_PROBED_VALUE) <= size
        is_verified = header.checksum is not None and size <= _MAX_VERIFIED_PAGE
        if is_large and not header.has_indices and not is_verified:
            is_short = is_fixed or header.rows <= self._max_probes
            if is_short and (page := (yield from probe_page(start, header, data, self.coding))) is not None:
                return page
            self.largest_unprobed = max(self.largest_unprobed, size)
        if size > len(data):
            data = yield start, size
        page = decode_page(data, header, self.coding)
        return page._replace(starts=page.starts + start + size - len(page.data), data=np.empty(0, np.uint8))
