"""Digests of an epoch's indices, which show whether a sampler has repeated its order."""

import dataclasses
import zlib
from array import array
from collections.abc import Mapping
from enum import Enum
from pathlib import PurePath
from typing import Any

import numpy as np

_MAX_DEPTH = 4


def _describe(index: Any, depth: int) -> Any:
    """Without anything that differs between processes, such as an address."""
    if isinstance(index, str | bytes | int | float | slice | range | PurePath | Enum | None):
        return str(index)
    if hasattr(index, "tolist"):
        return index.tolist()
    if not depth:
        return None
    if isinstance(index, list | tuple):
        return [_describe(item, depth - 1) for item in index]
    if dataclasses.is_dataclass(index):
        return [_describe(getattr(index, field.name), depth - 1) for field in dataclasses.fields(index)]
    members = index if isinstance(index, Mapping) else getattr(index, "__dict__", {})
    return [_describe(item, depth - 1) for item in members.values()]


def digest_indices(indices: list[Any], so_far: int) -> int:
    try:
        return zlib.crc32(array("q", indices), so_far)
    except (TypeError, OverflowError):
        return zlib.crc32(ascii(_describe(indices, _MAX_DEPTH)).encode(), so_far)


def digest_indices_v1(indices: list[Any], so_far: int) -> int:
    """As states of version 1 have it."""
    try:
        return zlib.crc32(np.array(indices, np.int64).tobytes(), so_far)
    except (TypeError, ValueError, OverflowError):
        return zlib.crc32(repr([index for index in indices if isinstance(index, str | bytes)]).encode(), so_far)
