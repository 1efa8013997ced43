"""Turns what a record holds beside its image into Python values."""

import enum
import io
import json
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from torch.utils.data._utils.collate import default_collate_fn_map

from stoker._core.errors import BadSampleError
from stoker._core.stored import stored_as

_INTEGER = re.compile(r"\s*[+-]?[0-9]{1,19}\s*")
_SHOWN = 40


class Kind(enum.StrEnum):
    """How a field is read. `LIST` and `ANY` leave a value as its format gives it."""

    IMAGE = enum.auto()
    INT = enum.auto()
    FLOAT = enum.auto()
    STR = enum.auto()
    BYTES = enum.auto()
    JSON = enum.auto()
    NPY = enum.auto()
    LIST = enum.auto()
    ANY = enum.auto()


@stored_as("datasets/sample-dict")
class SampleDict(dict[str, Any]):
    """`default_collate` lists these by sample. It would merge plain dicts, and fail on nulls and missing keys."""


@stored_as("datasets/sample-list")
class SampleList(list[Any]):
    """`default_collate` lists these by sample. It would transpose plain lists, and fail on lengths that differ."""


def _list_by_sample(batch: Sequence[Any], *, collate_fn_map: Any = None) -> list[Any]:
    plain: dict[type, type] = {SampleDict: dict, SampleList: list}
    return [plain[type(value)](value) if type(value) in plain else value for value in batch]


default_collate_fn_map.update({SampleDict: _list_by_sample, SampleList: _list_by_sample})


def _show(value: Any) -> str:
    shown = repr(value[:_SHOWN] if isinstance(value, str | bytes | list) else value)
    return shown if len(shown) <= 2 * _SHOWN else f"{shown[: 2 * _SHOWN]}..."


def _to_str(value: Any) -> str:
    try:
        return value.decode().removeprefix("\ufeff") if isinstance(value, bytes) else str(value)
    except UnicodeDecodeError as error:
        raise BadSampleError(f"is not UTF-8 text: {error.reason} at byte {error.start}") from None


def _to_int(value: Any) -> int:
    if isinstance(value, bytes | str):
        value = _to_str(value)
        is_whole = _INTEGER.fullmatch(value) is not None
    else:
        is_whole = isinstance(value, int) or (isinstance(value, float) and value.is_integer())
    if not is_whole or not -(2**63) <= int(value) < 2**63:
        raise BadSampleError(f"is not an integer of 64 bits: {_show(value)}")
    return int(value)


def _to_float(value: Any) -> float:
    try:
        return float(_to_str(value) if isinstance(value, bytes) else value)
    except (TypeError, ValueError, OverflowError):
        raise BadSampleError(f"is not a number: {_show(value)}") from None


def _to_bytes(value: Any) -> bytes:
    if not isinstance(value, bytes | str):
        raise BadSampleError(f"is neither bytes nor text: {_show(value)}")
    return value if isinstance(value, bytes) else value.encode(errors="surrogateescape")


def _parse_json(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, bytes | str) else value
    except (ValueError, RecursionError) as error:
        raise BadSampleError(f"is not valid JSON: {error}") from None


def _load_array(value: Any) -> Any:
    try:
        return np.lib.format.read_array(io.BytesIO(_to_bytes(value)), allow_pickle=False)
    except BadSampleError:
        raise
    except Exception as error:  # its parser fails with almost any type, and with a lack of memory for a wrong shape
        raise BadSampleError(f"is not an .npy array of numbers: {error}") from None


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    Kind.INT: _to_int,
    Kind.FLOAT: _to_float,
    Kind.STR: _to_str,
    Kind.BYTES: _to_bytes,
    Kind.JSON: _parse_json,
    Kind.NPY: _load_array,
    Kind.LIST: lambda value: value if isinstance(value, list) else [value],
}


def convert(value: Any, kind: str) -> Any:
    """Raises `BadSampleError`, whose message lacks its subject. A null would leave a batch that cannot be collated."""
    if value is not None and kind in _CONVERTERS:
        value = _CONVERTERS[kind](value)
    if value is None:
        raise BadSampleError("is missing or null")
    return value


def follow(value: Any, path: Sequence[str]) -> Any:
    """What lies under these keys and positions."""
    for key in path:
        if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        elif isinstance(value, dict) and key in value:
            value = value[key]
        else:
            there = f"there are {', '.join(map(repr, value))}" if value and isinstance(value, dict) else ""
            raise BadSampleError(f"is missing: in place of {key!r}, {there or f'there is {_show(value)}'}")
    return value


def mark_for_collation(value: Any) -> Any:
    return SampleDict(value) if type(value) is dict else SampleList(value) if type(value) is list else value
