"""Thrift's compact protocol, for what pyarrow does not show: page headers, and where a chunk's pages lie.

Data that ends too soon raises `IndexError`, and other damage `BadSampleError`.
"""

from typing import Any

from stoker._core.errors import BadSampleError

Struct = dict[int, Any]  # by the fields' numbers

_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)
_MAX_DEPTH = 16


def read_varint(data: memoryview, at: int) -> tuple[int, int]:
    """Like all readers here, it returns the value and the position after it."""
    value = 0
    for shift in range(0, 70, 7):
        byte, at = data[at], at + 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, at
    raise BadSampleError("a number has no end")


def read_struct(data: memoryview, at: int = 0, depth: int = 0) -> tuple[Struct, int]:
    """Keeps integers, booleans, lists and structs. Other values are None."""
    fields, number = {}, 0
    while head := data[at]:
        kind, at = head & 15, at + 1
        if head >> 4:
            number += head >> 4
        else:
            number, at = _read_value(data, at, _I16, depth)
        fields[number], at = (kind == _TRUE, at) if kind in (_TRUE, _FALSE) else _read_value(data, at, kind, depth)
    return fields, at + 1


def _read_value(data: memoryview, at: int, kind: int, depth: int) -> tuple[Any, int]:
    if _I16 <= kind <= _I64:
        zigzag, at = read_varint(data, at)
        return (zigzag >> 1) ^ -(zigzag & 1), at
    if kind == _BINARY:
        length, at = read_varint(data, at)
        return None, at + length
    if kind in (_TRUE, _FALSE, _BYTE):
        return data[at], at + 1
    if kind == _DOUBLE:
        return None, at + 8
    if kind not in (_STRUCT, _LIST, _SET) or depth == _MAX_DEPTH:
        raise BadSampleError("it has a field of no known type")
    if kind == _STRUCT:
        return read_struct(data, at, depth + 1)
    count, kind, at = data[at] >> 4, data[at] & 15, at + 1
    if count == 15:
        count, at = read_varint(data, at)
    if count > len(data) - at:
        raise IndexError
    items = []
    for _ in range(count):
        item, at = _read_value(data, at, kind, depth + 1)
        items.append(item)
    return items, at
