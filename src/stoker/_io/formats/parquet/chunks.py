"""A column chunk, and where its pages lie."""

from typing import NamedTuple

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._core.errors import BadSampleError
from stoker._io.formats.parquet import Reading, T
from stoker._io.formats.parquet.pages import DICTIONARY, Coding, Header, parse_header, read_header


class Chunk(NamedTuple):
    """The chunk of one leaf column in one row group.

    Attributes:
        size: In bytes, once it is decoded.
        nulls: Their number, if the statistics tell it.
        coding: None if only pyarrow can decode it.
        index_range: The offset and the length of its offset index, if it has one.
    """

    start: int
    end: int
    rows: int
    size: int
    nulls: int | None
    coding: Coding | None
    index_range: tuple[int, int] | None = None


class Pages(NamedTuple):
    """Each data page's offset and first row, and then the ends. What lies before the first is the dictionary."""

    offsets: Array
    rows: Array

    def find(self, first: int, end: int) -> range:
        """The pages that hold some of these rows."""
        return range(int(self.rows.searchsorted(first, "right")) - 1, int(self.rows.searchsorted(end)))


def read_pages(chunk: Chunk, *, uses_index: bool = True) -> Reading[Pages]:
    """From the chunk's offset index, or else from header to header."""
    if uses_index and chunk.index_range and (pages := _parse_index((yield chunk.index_range), chunk)) is not None:
        return pages
    offsets, rows, offset = [], [0], chunk.start
    while rows[-1] < chunk.rows and offset < chunk.end:
        header, _ = yield from read_header(offset, chunk.end)
        if header.kind != DICTIONARY:
            offsets.append(offset)
            rows.append(rows[-1] + header.rows)
        offset += header.stored_end
    if rows[-1] != chunk.rows:
        raise BadSampleError(f"its pages have {rows[-1]} rows, and its row group has {chunk.rows}")
    return Pages(np.array([*offsets, offset]), np.array(rows))


def _parse_index(data: Array, chunk: Chunk) -> Pages | None:
    """None if it is damaged. The headers confirm its rows later."""
    try:
        locations = [(page[1], page[2], page[3]) for page in _native.read_thrift(data)[0][1]]
        offsets, sizes, rows = np.array(locations, np.int64).T
    except (LookupError, TypeError, ValueError, OverflowError):
        return None
    offsets, rows = np.append(offsets, chunk.end), np.append(rows, chunk.rows)
    is_sound = offsets[0] >= chunk.start and (sizes > 0).all() and (np.diff(offsets) == sizes).all()
    return Pages(offsets, rows) if is_sound and rows[0] == 0 and (np.diff(rows) >= 0).all() else None


def check_header(header: Header, rows: int | None) -> Header:
    """`rows` is None for a dictionary."""
    if (None if header.kind == DICTIONARY else header.rows) != rows:
        raise BadSampleError("a page is not the one that was indexed")
    return header


def parse_whole_header(data: Array, rows: int | None) -> Header:
    """For a page that is in memory."""
    try:
        header = parse_header(data)
    except IndexError:
        raise BadSampleError("a page's header has no end") from None
    if header.stored_end > len(data):
        raise BadSampleError("a page is longer than its room")
    return check_header(header, rows)


def read_from_memory(reading: Reading[T], data: Array, start: int) -> T:
    """Answers its reads from `data`, which lies at `start` in the file."""
    try:
        offset, length = next(reading)
        while True:
            offset, length = reading.send(data[offset - start : offset - start + length])
    except StopIteration as stop:
        result: T = stop.value
        return result
