"""Finds the values in a page of byte strings that are not in a list.

Values have no index: each follows its length. A wrong length could give a row its neighbour's bytes, so none is trusted
until the lengths of the whole page have led to its end.
"""

import struct
import zlib
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from stoker import _native
from stoker._core.batch import Array
from stoker._core.errors import BadSampleError
from stoker._io.formats.parquet import Reading

DATA, DICTIONARY, DATA_V2 = 0, 2, 3
_DETAILS = {DATA: 5, DICTIONARY: 7, DATA_V2: 8}  # the header's field for each kind
_PLAIN, _PLAIN_DICTIONARY, _RLE, _RLE_DICTIONARY = 0, 2, 3, 8
PREFIX = 4  # the bytes of a length
_PADDINGS = 0, 8  # fastparquet ends its pages with zeros
_FIRST_READ = 1 << 10
_read_length = struct.Struct("<I").unpack_from


class Coding(NamedTuple):
    """How a column chunk's values are stored.

    Attributes:
        codec: pyarrow's name for the compression, if there is one.
        level: The definition level of a value that is not null.
        width: The bytes of each value, or 0 if each has a length.
        max_size: No page is larger once it is decompressed.
        is_ordered: Whether a dictionary has just the values that are used, in the order of their first use.
    """

    codec: str | None
    level: int
    width: int
    max_size: int
    is_ordered: bool


class Header(NamedTuple):
    """`end` and `stored_end` count from the header's start, with and without compression undone."""

    kind: int
    length: int
    end: int
    stored_end: int
    rows: int
    encoding: int
    levels: int  # their bytes, in a page of version 2
    checksum: int | None
    is_compressed: bool

    @property
    def has_indices(self) -> bool:
        return self.kind != DICTIONARY and self.encoding != _PLAIN


class Page(NamedTuple):
    """The rows that are `defined` have `indices` into the dictionary, or else `starts` and `sizes` in `data`."""

    defined: Array
    starts: Array
    sizes: Array
    data: Array
    indices: Array | None = None


def parse_header(data: Array) -> Header:
    """Raises `IndexError` if it needs more data."""
    try:
        fields, length = _native.read_thrift(data)
    except ValueError as error:
        raise BadSampleError(f"a page's header makes no sense: {error}") from None
    try:
        kind = fields[1]
        details = fields[_DETAILS[kind]]
        encoding, levels = (details[4], details[5]) if kind == DATA_V2 else (details[2], 0)
        numbers = kind, length, length + fields[2], length + fields[3], details[1], encoding, levels
        checksum = fields[4] % 2**32 if 4 in fields else None
        is_sound = (
            all(type(number) is int and 0 <= number < 2**32 for number in numbers)
            and levels <= min(fields[2], fields[3])
            and encoding in (_PLAIN, _PLAIN_DICTIONARY, _RLE_DICTIONARY)
        )
        if is_sound:
            return Header(*numbers, checksum, kind != DATA_V2 or details.get(7, True))
    except (KeyError, TypeError, IndexError, AttributeError):
        pass
    raise BadSampleError("a page's header makes no sense")


def read_header(offset: int, end: int) -> Reading[tuple[Header, Array]]:
    """Also gives what was read from `offset` on. The page must be over by `end`."""
    length = _FIRST_READ
    while True:
        data = yield offset, min(length, end - offset)
        try:
            header = parse_header(data)
            break
        except IndexError:
            if length >= end - offset:
                raise BadSampleError("a page's header has no end") from None
            length *= 16  # its statistics may hold whole values
    if header.stored_end > end - offset:
        raise BadSampleError("a page is longer than its room")
    return header, data


def _read_varint(data: memoryview, start: int) -> tuple[int, int]:
    value = 0
    for at in range(start, start + 5):
        value |= (data[at] & 0x7F) << 7 * (at - start)
        if data[at] < 0x80:
            return value, at + 1
    raise IndexError


def _decode_runs(data: memoryview, bits: int, count: int) -> Array:
    """Numbers in Parquet's hybrid of runs and packed bits."""
    numbers, done, at = np.empty(count, np.int64), 0, 0
    while done < count:
        head, at = _read_varint(data, at)
        is_packed, repeats = head & 1, head >> 1
        length, more = (repeats * bits, repeats * 8) if is_packed else ((bits + 7) // 8, repeats)
        more = min(more, count - done)
        stored, at = data[at : at + length], at + length
        if not more or len(stored) * 8 < (more * bits if is_packed else bits):
            raise IndexError
        if is_packed:
            unpacked = np.unpackbits(np.frombuffer(stored, np.uint8), count=more * bits, bitorder="little")
            numbers[done : done + more] = unpacked.reshape(more, bits) @ (1 << np.arange(bits))
        else:
            numbers[done : done + more] = int.from_bytes(stored, "little")
        done += more
    return numbers


def _decode_levels(body: Array, header: Header, coding: Coding) -> tuple[Array, int]:
    """Which rows have a value, and where the values start. Raises `IndexError` if it needs more data."""
    if header.kind == DICTIONARY or not coding.level:
        return np.broadcast_to(True, header.rows), header.levels
    start, end = (0, header.levels) if header.kind == DATA_V2 else (PREFIX, PREFIX + _to_length(body))
    if end > len(body):
        raise IndexError
    return _decode_runs(body[start:end].data, coding.level.bit_length(), header.rows) == coding.level, end


def _to_length(data: Array) -> int:
    return int.from_bytes(data[:PREFIX].data, "little")


def _place_values(start: int, sizes: Array, end: int, coding: Coding) -> Array:
    ends: Array = start + np.cumsum(sizes + PREFIX * (not coding.width))
    if end - (ends[-1] if len(ends) else start) not in _PADDINGS:
        raise BadSampleError("the values of a page do not fill it")
    return np.subtract(ends, sizes, out=ends)


def _measure_values(body: Array, at: int, count: int, coding: Coding) -> Array:
    if count * (coding.width or PREFIX) > len(body):
        raise IndexError
    if coding.width:
        return np.full(count, coding.width)
    view, sizes = body.data, []
    for _ in range(count):
        sizes.append(size := _read_length(view, at)[0])
        at += PREFIX + size
    return np.array(sizes, np.int64)


def _decompress(body: Array, size: int, codec: str) -> Array:
    try:
        return np.frombuffer(pa.decompress(body, size, codec), np.uint8) if size else body[:0]
    except (OSError, pa.ArrowInvalid) as error:
        raise BadSampleError(f"a page cannot be decompressed ({str(error).strip('. ')})") from None


def decode_page(data: Array, header: Header, coding: Coding) -> Page:
    """`data` starts with the header. Without a codec, the result's `data` is part of it."""
    body = data[header.length : header.stored_end]
    if header.checksum is not None and zlib.crc32(body.data) != header.checksum:
        raise BadSampleError("a page has a wrong checksum")
    if header.end - header.length > coding.max_size:
        raise BadSampleError("a page claims more bytes than its column has")
    try:
        if header.kind == DATA_V2:  # whose levels are not compressed
            defined, at = _decode_levels(body, header, coding)[0], 0
            body = body[header.levels :]
        if coding.codec and header.is_compressed:
            body = _decompress(body, header.end - header.length - header.levels, coding.codec)
        if header.kind != DATA_V2:
            defined, at = _decode_levels(body, header, coding)
        count, nothing = header.rows if header.kind == DICTIONARY else int(defined.sum()), np.empty(0, np.int64)
        if not count and header.has_indices:
            return Page(defined, nothing, nothing, body[:0])
        if not header.has_indices:
            sizes = _measure_values(body, at, count, coding)
            return Page(defined, _place_values(at, sizes, len(body), coding), sizes, body)
        if (bits := int(body[at])) <= 32:
            return Page(defined, nothing, nothing, body[:0], _decode_runs(body[at + 1 :].data, bits, count))
    except (IndexError, struct.error):
        pass
    raise BadSampleError("the values of a page do not fit it")


def probe_page(offset: int, header: Header, first: Array, coding: Coding) -> Reading[Page | None]:
    """Reads only the lengths in a plain page at `offset`, and gives starts in the file.

    `first` is what was read with the header. The result is None if the levels are longer than that.
    """
    try:
        defined, at = _decode_levels(first[header.length :], header, coding)
    except IndexError:
        return None
    start, end = offset + header.length + at, offset + header.stored_end
    sizes, at = np.full(np.count_nonzero(defined), coding.width), start
    for number in range(0 if coding.width else len(sizes)):
        if at + PREFIX > end:
            raise BadSampleError("the values of a page do not fit it")
        prefix = first[at - offset :] if at + PREFIX <= offset + len(first) else (yield at, PREFIX)
        sizes[number] = size = _to_length(prefix)
        at += PREFIX + size
    return Page(defined, _place_values(start, sizes, end, coding), sizes, first[:0])
