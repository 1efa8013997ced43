"""Columns that pyarrow decodes, and their cells as arrays or as Python's values."""

import io
import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from stoker import _native
from stoker._core.batch import Array, accumulate
from stoker._core.errors import BadSampleError
from stoker._core.trouble import raise_if_machine_trouble
from stoker._io.formats.parquet import Reading
from stoker._io.formats.parquet.cells import NULL, Cells
from stoker._io.formats.parquet.columns import UINT8, Column, Form, is_list, unwrap
from stoker._io.formats.parquet.footers import ARROW_ERRORS, Footer

_STEP_BYTES = 1 << 23  # decoded at a time
_BUFFER_BYTES = 1 << 22


class _FileView(io.RawIOBase):
    """A file of which some `parts` have been fetched, by their offsets. `read_range` gets the others."""

    def __init__(self, size: int, parts: dict[int, Array], read_range: Callable[[int, int], Array]) -> None:
        self._size, self._parts, self._read_range, self._position = size, parts, read_range, 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, length: int = -1) -> Any:
        start, length = self._position, min(length, self._size - self._position)
        self._position += length
        part = self._parts.get(start)
        return (part[:length] if part is not None and len(part) >= length else self._read_range(start, length)).data


def read_array(
    footer: Footer, group: int, column: Column, first: int, end: int, read_range: Callable[[int, int], Array]
) -> Reading[pa.Array]:
    """The rows `first` to `end` of a row group.

    pyarrow cannot seek in a row group. For part of one, it goes through the rows before with `read_range`.
    """
    chunks, parts = footer.list_chunks(group, column), {}
    if is_whole := end - first == chunks[0].rows:
        for chunk in chunks:
            parts[chunk.start] = yield chunk.start, chunk.end - chunk.start
    step = max(1, chunks[0].rows * _STEP_BYTES // sum(chunk.size for chunk in chunks))
    options = {"buffer_size": 0 if is_whole else _BUFFER_BYTES, "pre_buffer": False, "page_checksum_verification": True}
    try:
        file = pq.ParquetFile(_FileView(footer.size, parts, read_range), metadata=footer.metadata, **options)
        kept, row = [], 0
        for batch in file.reader.iter_batches(min(step, end), [group], list(column.leaves), use_threads=False):
            if (row := row + len(batch)) > first:
                start = max(first - row + len(batch), 0)
                kept.append(_select(batch.column(0)[start : end - row + len(batch)], column.path[1:]))
            if row >= end:
                break
        if row < end:
            raise ValueError("a column has fewer rows than its row group")
        (array := kept[0] if is_whole and len(kept) == 1 else pa.concat_arrays(kept)).validate(full=True)
    except ARROW_ERRORS as error:
        raise_if_machine_trouble(error)
        raise BadSampleError(str(error).strip()) from None
    return array


def _simplify(array: pa.Array) -> pa.Array:
    while array.type != unwrap(array.type):
        array = array.dictionary_decode() if pa.types.is_dictionary(array.type) else array.storage
    return array


def _measure_lists(array: pa.Array) -> tuple[Array, Array]:
    """Their lengths, and their offsets in `flatten()`, which leaves null lists out."""
    lengths = array.value_lengths().fill_null(0).to_numpy().astype(np.int64)
    return lengths, accumulate(lengths)


def _select(array: pa.Array, names: Sequence[str]) -> pa.Array:
    """A nested field, inside the lists that lie around it."""
    array = _simplify(array)
    if not names:
        return array
    if is_list(array.type):
        offsets = pa.array(_measure_lists(array)[1])
        return pa.LargeListArray.from_arrays(offsets, _select(array.flatten(), names), mask=array.is_null())
    return _select(array.flatten()[array.type.get_field_index(names[0])], names[1:])


def _find_nulls(array: pa.Array) -> Array:
    nulls: Array = array.is_null().to_numpy(zero_copy_only=False) if array.null_count else np.zeros(len(array), bool)
    return nulls


def _convert_numbers(array: pa.Array, form: Form) -> Cells:
    cells, dtype = Cells(len(array), len(form.shape)), form.dtype or UINT8
    is_null = _find_nulls(array)
    # Each row's items at the current depth.
    starts, ends = np.arange(len(array)), np.arange(1, len(array) + 1)
    has_null, is_ragged = np.zeros((2, len(array)), bool)
    for axis in range(len(form.shape) + 1):
        if array.null_count:
            nulls = accumulate(_find_nulls(array))
            has_null |= nulls[ends] > nulls[starts]
        if not is_list(array.type):
            break
        lengths, offsets = _measure_lists(array)
        changes = np.concatenate([[0], accumulate(np.diff(lengths) != 0)])
        is_ragged |= changes[ends] > changes[np.minimum(starts + 1, ends)]
        # An image without boxes has the shape (0, 4) if the others' boxes agree on that.
        usual = form.shape[axis] or (lengths[0] if len(lengths) and not changes[-1] else 0)
        cells.table[:, 2 + axis] = np.where(ends > starts, np.append(lengths, 0)[starts], usual)
        starts, ends, array = offsets[starts], offsets[ends], _simplify(array.flatten())
    if pa.types.is_null(array.type) or pa.types.is_decimal(array.type):
        array = array.cast(pa.float64())
    elif pa.types.is_temporal(array.type):
        array = array.view(pa.int32() if array.type.byte_width == 4 else pa.int64())
    with np.errstate(invalid="ignore"):
        filled = array.fill_null(pa.array(np.zeros(1, array.type.to_pandas_dtype()))[0]) if array.null_count else array
        cells.owners.append(numbers := np.ascontiguousarray(filled.to_numpy(zero_copy_only=False), dtype))
    cells.table[:, 0] = _native.address_of(numbers) + starts * dtype.itemsize
    cells.table[:, 1] = (ends - starts) * dtype.itemsize
    cells.fail(is_ragged, "its lists differ in length, so they make no array")
    cells.fail(has_null, "it holds a null")
    cells.table[is_null, 1] = NULL
    return cells


def _convert_bytes(array: pa.Array) -> Cells:
    cells, array = Cells(len(array)), array.cast(pa.large_binary())
    offsets = np.frombuffer(array.buffers()[1], np.int64, len(array) + 1, array.offset * 8)
    cells.owners.append(array)
    cells.table[:, 0] = offsets[:-1] + getattr(array.buffers()[2], "address", 0)
    cells.table[:, 1] = np.where(_find_nulls(array), NULL, np.diff(offsets))
    return cells


def convert_to_cells(array: pa.Array, form: Form) -> Cells:
    """`form` is that of all files."""
    if form.kind == "numbers":
        return _convert_numbers(array, form)
    if form.kind == "json":
        values = convert_to_values(array)
        texts = [None if value is None else json.dumps(value, ensure_ascii=False, default=str) for value in values]
        array = pa.array(texts, pa.large_string())
    return _convert_bytes(array)


def convert_to_values(array: pa.Array) -> list[Any]:
    try:
        values: list[Any] = array.to_pylist()
    except (ValueError, OverflowError) as error:  # such as a date that Python cannot hold
        raise BadSampleError(str(error)) from None
    return values
