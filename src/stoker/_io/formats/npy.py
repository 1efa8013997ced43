"""NumPy's file format, for plain numbers. Nothing in a file is ever evaluated or unpickled."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from stoker._core.batch import Array, Batch, Shape
from stoker._core.context import BatchContext
from stoker._core.enums import DALI_TYPES, DType
from stoker._core.errors import BadSampleError
from stoker._ir.primitives import MAX_AXES
from stoker._ir.tensors import TensorType
from stoker._ir.terms import saturate_array

_MAGIC = b"\x93NUMPY"
MAX_HEADER_BYTES = 10_000
_TYPE = re.compile(rb"""["']descr["']\s*:\s*(?:["']([^"']*)["']|\[)""")
_ORDER = re.compile(rb"""["']fortran_order["']\s*:\s*(True|False)\b""")
_SHAPE = re.compile(rb"""["']shape["']\s*:\s*\(((?:\s*+\d{1,19}L?\s*+(?:,|(?=\))))*+)\s*\)""")
_TYPES = {code.encode(): np.dtype(code) for code in (order + t.str[1:] for t in DALI_TYPES for order in "<>=|")}


class Header(NamedTuple):
    dtype: DType  # in the file's byte order
    shape: Shape
    fortran_order: bool
    length: int

    @property
    def type(self) -> TensorType:
        return TensorType(np.dtype(self.dtype.name), (None,) * len(self.shape), "")


@functools.lru_cache(maxsize=1024)
def _parse_header(text: bytes) -> Header:
    kind, order, extents = _TYPE.search(text), _ORDER.search(text), _SHAPE.search(text)
    if not (kind and order and extents and text.rstrip().endswith(b"}")):
        raise BadSampleError(f"the header of the .npy file is damaged: {text[8:200].rstrip()!r}")
    if kind[1] not in _TYPES:
        what = "records" if kind[1] is None else "pickled objects" if b"O" in kind[1] else repr(kind[1][:20])[1:]
        raise BadSampleError(f"the .npy file holds {what}, but only integers, floats and booleans can be read")
    shape = tuple(map(int, re.findall(rb"\d+", extents[1])))
    if len(shape) > MAX_AXES:
        raise BadSampleError(f"the array has {len(shape)} axes, but a tensor can have at most {MAX_AXES}")
    if math.prod(filter(None, shape)) >= 2**48:
        raise BadSampleError(f"the header of the .npy file is damaged: no array has the shape {shape}")
    return Header(_TYPES[kind[1]], shape, order[1] == b"True", len(text))


def read_header(data: Array) -> Header:
    start = data[:12].tobytes()
    if not start.startswith(_MAGIC):
        hint = ", but a zip archive such as an .npz file" if start.startswith(b"PK") else ""
        raise BadSampleError(f"it is not an .npy file{hint}" if start else "the file is empty")
    if start[6:7] not in (b"", b"\1", b"\2", b"\3"):
        raise BadSampleError(f"the .npy file has the unknown version {start[6]} at offset 6")
    prefix = 10 if start[6:7] == b"\1" else 12
    length = prefix + int.from_bytes(start[8:prefix], "little")
    if length > MAX_HEADER_BYTES:
        raise BadSampleError(f"the .npy file is damaged at offset 8: its header cannot be {length} bytes long")
    if length > len(data):
        raise BadSampleError(f"the .npy file is truncated: it ends at offset {len(data)}, inside its header")
    return _parse_header(data[:length].tobytes())


def _view_array(data: Array) -> Array:
    """Views a file's array, in the file's byte order and axis order."""
    dtype, shape, fortran_order, start = read_header(data)
    if (end := start + math.prod(shape) * dtype.itemsize) > len(data):
        raise BadSampleError(
            f"the .npy file is truncated: it ends at offset {len(data)}, but {dtype.name} of shape {shape} needs {end}"
        )
    # Only 0 and 1 are booleans to native code.
    values = data[start:end] != 0 if dtype.kind == "b" else data[start:end].view(dtype)
    return values.reshape(shape, order="F" if fortran_order else "C")


def _get_kind(array: Array, dtype: DType | None) -> tuple[DType, int]:
    return np.dtype(array.dtype.type) if dtype is None else dtype, array.ndim


def _is_plain(array: Array, dtype: DType) -> bool:
    flags = array.flags
    return array.dtype == dtype and flags.c_contiguous and flags.aligned


def _make_plain(array: Array, dtype: DType) -> Array:
    native = np.require(array, array.dtype.type, ["C_CONTIGUOUS", "ALIGNED"])
    return saturate_array(native.reshape(-1), dtype).reshape(array.shape)


def decode_arrays(
    context: BatchContext,
    files: Batch,
    rows: Iterable[int],
    expected: TensorType | None = None,
    dtype: DType | None = None,
) -> tuple[Batch | None, dict[int, str]]:
    """Decodes the given rows. Returns a batch, or None if all rows failed, and the cause of each failure.

    Each must have the `expected` type, by default the commonest, unless it is converted to `dtype`.
    """
    arrays, failures = {}, {}
    for row in rows:
        try:
            arrays[row] = _view_array(files.sample(row))
        except BadSampleError as error:
            failures[row] = str(error)
    if not arrays:
        return None, failures
    kinds = {row: _get_kind(array, dtype) for row, array in arrays.items()}
    wanted = (expected.dtype, len(expected.shape)) if expected else Counter(kinds.values()).most_common(1)[0][0]
    for row, kind in kinds.items():
        if kind != wanted:
            array = arrays.pop(row)
            failures[row] = (
                f"the array is {array.dtype.name} of shape {array.shape}, but the others are {wanted[0]} with "
                f"{wanted[1]} axes. All must have one type and number of axes"
            )
    if others := [row for row, array in arrays.items() if not _is_plain(array, wanted[0])]:
        copies = list(context.map(functools.partial(_make_plain, dtype=wanted[0]), [arrays[row] for row in others]))
        arrays.update(zip(others, copies, strict=True))
    if not arrays:
        return None, failures
    filler = next(iter(arrays.values()))
    return Batch.from_samples([arrays.get(row, filler) for row in range(context.rows)]), failures
