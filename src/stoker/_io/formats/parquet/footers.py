"""A file's footer: its schema, its row groups and their chunks."""

import functools
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from stoker._core.batch import Array
from stoker._core.errors import BadSampleError
from stoker._io.formats.parquet import Reading
from stoker._io.formats.parquet.chunks import Chunk
from stoker._io.formats.parquet.columns import Column, list_columns
from stoker._io.formats.parquet.pages import Coding
from stoker._io.formats.parquet.thrift import read_struct

_MAGIC, _ENCRYPTED_MAGIC = b"PAR1", b"PARE"
_END = 8  # the footer's length, and the magic
_FIRST_READ = 1 << 15
_CODECS = {"UNCOMPRESSED": None, "SNAPPY": "snappy", "ZSTD": "zstd", "GZIP": "gzip", "BROTLI": "brotli"}
_CODECS |= {"LZ4": "lz4_raw", "LZ4_RAW": "lz4_raw"}
_ENCODINGS = {"PLAIN", "PLAIN_DICTIONARY", "RLE_DICTIONARY", "RLE", "BIT_PACKED"}
_MEMORY_PER_BYTE = 10  # of a footer, once it is parsed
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


class Footer:
    """Raises `BadSampleError` if it is damaged. `size` is the file's."""

    def __init__(self, tail: Array, size: int) -> None:
        self._data, self.size = tail[-_measure_footer(tail) :].tobytes(), size
        self.nbytes = len(self._data) * _MEMORY_PER_BYTE
        try:
            self.metadata = pq.read_metadata(pa.BufferReader(_MAGIC + self._data))
            self.schema = self.metadata.schema.to_arrow_schema()
            self.columns = _list_columns(self.schema.remove_metadata().serialize().to_pybytes())
        except ARROW_ERRORS as error:
            raise BadSampleError(f"its footer is damaged ({error})") from None
        self._groups: list[Any] | None = None

    def count_rows(self) -> list[int]:
        """Of each row group."""
        rows = [self.metadata.row_group(group).num_rows for group in range(self.metadata.num_row_groups)]
        if min(rows, default=0) < 0 or sum(rows) != self.metadata.num_rows:
            raise BadSampleError("its footer is damaged: the rows of its groups do not add up")
        return rows

    def list_chunks(self, group: int, column: Column) -> list[Chunk]:
        try:
            return [self._describe_chunk(self.metadata.row_group(group), leaf, column) for leaf in column.leaves]
        except (*ARROW_ERRORS, IndexError) as error:
            raise BadSampleError(f"its footer is damaged ({error})") from None

    def _describe_chunk(self, group: Any, leaf: int, column: Column) -> Chunk:
        chunk, described = group.column(leaf), self.metadata.schema.column(leaf)
        if chunk.file_path:
            raise BadSampleError("it only describes other files")
        start = min(filter(None, (chunk.dictionary_page_offset, chunk.data_page_offset)), default=0)
        end, size, values = start + chunk.total_compressed_size, chunk.total_uncompressed_size, chunk.num_values
        if not 0 < start < end <= self.size or not 0 < size < 2**50 or not group.num_rows <= values < 2**50:
            raise ValueError("a column has impossible sizes")
        if column.form.is_bytes and chunk.compression in _CODECS and _ENCODINGS.issuperset(chunk.encodings):
            width = described.length * (described.physical_type == "FIXED_LEN_BYTE_ARRAY")
            if described.physical_type.endswith("BYTE_ARRAY"):
                coding = Coding(_CODECS[chunk.compression], described.max_definition_level, width, size)
                return Chunk(start, end, group.num_rows, size, coding)
        # Numbers grow when their dictionary or their runs are undone.
        width = column.form.dtype.itemsize if column.form.kind == "numbers" and column.form.dtype else 8
        return Chunk(start, end, group.num_rows, max(size, values * width), None)

    def find_offset_index(self, group: int, leaf: int) -> tuple[int, int] | None:
        """Its offset and length."""
        if not self.metadata.row_group(group).column(leaf).has_offset_index:
            return None
        try:
            if self._groups is None:
                groups = read_struct(memoryview(self._data))[0][4]
                self._groups = [[(chunk.get(4), chunk.get(5)) for chunk in group[1]] for group in groups]
            offset, length = self._groups[group][leaf]
            return (offset, length) if 0 < offset < offset + length <= self.size else None
        except (BadSampleError, LookupError, TypeError, AttributeError):
            return None
