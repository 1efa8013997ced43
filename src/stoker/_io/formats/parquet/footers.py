"""A file's footer: its schema, its row groups and their chunks."""

import functools
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from stoker import _native
from stoker._core.batch import Array
from stoker._core.errors import BadSampleError
from stoker._io.formats.parquet import Reading
from stoker._io.formats.parquet.chunks import Chunk
from stoker._io.formats.parquet.columns import Column, list_columns
from stoker._io.formats.parquet.pages import Coding

_MAGIC, _ENCRYPTED_MAGIC = b"PAR1", b"PARE"
_END = 8  # the footer's length, and the magic
_FIRST_READ = 1 << 15
_BYTES, _FIXED_BYTES = 6, 7
_CODECS = {0: None, 1: "snappy", 2: "gzip", 4: "brotli", 6: "zstd", 7: "lz4_raw"}
_ENCODINGS = {0, 2, 3, 4, 8}  # plain, those of dictionaries, and those of levels
_MEMORY_PER_BYTE = 16  # of a footer, once it is parsed
# What pyarrow raises for a damaged file, but for a lack of memory.
ARROW_ERRORS = OSError, ValueError, pa.ArrowNotImplementedError, pa.ArrowTypeError, pa.ArrowIndexError


def read_tail(size: int) -> Reading[Array]:
    """The end of a file, with all of its footer."""
    tail = yield max(size - _FIRST_READ, 0), min(size, _FIRST_READ)
    if (magic := tail[-4:].tobytes()) != _MAGIC or size < len(_MAGIC) + _END:
        raise BadSampleError("it is encrypted" if magic == _ENCRYPTED_MAGIC else "it is not Parquet, or was cut short")
    if (length := _measure_footer(tail)) > size:
        raise BadSampleError("its footer is damaged: it claims more bytes than the file has")
    return tail if length <= len(tail) else (yield size - length, length)


def _measure_footer(tail: Array) -> int:
    return int.from_bytes(tail[-_END:-4].data, "little") + _END


@functools.lru_cache(16)
def _list_columns(schema: bytes) -> dict[str, Column]:
    """The files of a data set mostly have one schema."""
    return list_columns(pa.ipc.read_schema(pa.py_buffer(schema)))


def _list_fields(chunk: dict[int, Any]) -> tuple[Any, ...]:
    """What is needed of a ColumnChunk and its ColumnMetaData. Only a chunk that is used must have them right."""
    get = chunk.get(3, {}).get
    refusal = "it is encrypted" if 8 in chunk else "it only describes other files" if chunk.get(1) else None
    return refusal, *map(get, (1, 2, 4, 5, 6, 7, 9, 11)), get(12, {}).get(3), chunk.get(4), chunk.get(5)


class Footer:
    """Raises `BadSampleError` if it is damaged.

    The chunks are not taken from pyarrow, which does not show their indexes, and aborts the process for a damaged one.

    Attributes:
        size: The file's.
        rows: Of each row group.
    """

    def __init__(self, tail: Array, size: int) -> None:
        data = tail[-_measure_footer(tail) :]
        self.size, self.nbytes = size, len(data) * _MEMORY_PER_BYTE
        try:
            fields, _ = _native.read_thrift(data)
            self.rows: list[int] = [group[3] for group in fields[4]]
            self._chunks = [[*map(_list_fields, group[1])] for group in fields[4]]
            # Some writers have left the total at 0.
            if min(self.rows, default=0) < 0 or fields[3] not in (0, sum(self.rows)):
                raise ValueError("the rows of its groups do not add up")
            self.metadata = pq.read_metadata(pa.BufferReader(_MAGIC + data.tobytes()))
            # Only Arrow's own schema tells which dictionaries came from the user.
            has_schema = b"ARROW:schema" in (self.metadata.metadata or ())
            self._is_from_arrow = has_schema and (self.metadata.created_by or "").startswith("parquet-cpp")
            self.schema = self.metadata.schema.to_arrow_schema()
            self.columns = _list_columns(self.schema.remove_metadata().serialize().to_pybytes())
        except (*ARROW_ERRORS, LookupError, TypeError, AttributeError) as error:
            raise BadSampleError(f"its footer is damaged ({type(error).__name__}: {error})") from None

    def list_chunks(self, group: int, column: Column) -> list[Chunk]:
        try:
            return [self._describe_chunk(group, leaf, column) for leaf in column.leaves]
        except (*ARROW_ERRORS, LookupError, TypeError) as error:
            raise BadSampleError(f"its footer is damaged ({type(error).__name__}: {error})") from None

    def _describe_chunk(self, group: int, leaf: int, column: Column) -> Chunk:
        fields = self._chunks[group][leaf]
        refusal, kind, encodings, codec, values, size, stored, *starts, nulls, index, index_length = fields
        nulls = nulls if isinstance(nulls, int) else None
        if refusal:
            raise BadSampleError(refusal)
        start, rows, form = min(filter(None, starts), default=0), self.rows[group], column.form
        if not 0 < start < (end := start + stored) <= self.size or not 0 < size < 2**50 or not rows <= values < 2**50:
            raise ValueError("a column has impossible sizes")
        if form.is_bytes and kind in (_BYTES, _FIXED_BYTES) and codec in _CODECS and _ENCODINGS.issuperset(encodings):
            described = self.metadata.schema.column(leaf)
            width = max(described.length, 0) * (kind == _FIXED_BYTES)
            is_ordered = self._is_from_arrow and form.kind == "binary" and not column.is_categorical
            coding = Coding(_CODECS[codec], described.max_definition_level, width, size, is_ordered)
            has_index = index and index_length and 0 < index < index + index_length <= self.size
            return Chunk(start, end, rows, size, nulls, coding, (index, index_length) if has_index else None)
        # Numbers grow when their dictionary or their runs are undone.
        width = form.dtype.itemsize if form.kind == "numbers" and form.dtype else 8
        return Chunk(start, end, rows, max(size, values * width), nulls, None)
