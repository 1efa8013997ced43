"""The plain data that a sampler keeps, such as a counter or a list that it shuffles, as text."""

import copy
import itertools
import json
from collections import deque
from typing import Any

import numpy as np
import torch

from stoker._runtime.checkpoints import compute_digest

_MAX_ITEMS = 2048
_SKETCHED_ITEMS = 16
_SCALARS = frozenset({bool, int, float, str, type(None)})
_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "deque": deque}

DATA_TYPES: tuple[Any, ...] = (*_SCALARS, *_SEQUENCES.values(), dict, np.generic, np.ndarray, torch.Tensor)


def _encode(value: Any, room: list[int]) -> Any:
    """Raises `ValueError` if it holds other objects, or more items than there is room for."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        return value.item()
    if isinstance(value, np.generic) or not isinstance(value, DATA_TYPES):
        raise ValueError("not plain data")
    room[0] -= int(np.prod(value.shape)) if isinstance(value, np.ndarray | torch.Tensor) else len(value)
    if room[0] < 0:
        raise ValueError("too large")
    if isinstance(value, dict):
        return ["dict", [[_encode(key, room), _encode(item, room)] for key, item in value.items()]]
    if type(value) is np.ndarray and value.dtype.kind in "biufU":
        return ["array", value.tolist(), value.dtype.str]
    if type(value) is torch.Tensor and value.is_cpu and not (value.is_complex() or value.is_sparse):
        return ["tensor", value.tolist(), str(value.dtype).removeprefix("torch.")]
    if _SEQUENCES.get(type(value).__name__) is not type(value):
        raise ValueError("not plain data")
    return [type(value).__name__, [_encode(item, room) for item in value]]


def _decode(encoded: Any) -> Any:
    if not isinstance(encoded, list):
        return encoded
    kind, items, *dtype = encoded
    if kind == "dict":
        return {_decode(key): _decode(item) for key, item in items}
    if kind == "array":
        return np.array(items, *dtype)
    if kind == "tensor":
        return torch.tensor(items, dtype=getattr(torch, *dtype), device="cpu")
    return _SEQUENCES[kind](map(_decode, items))


def _sketch(value: Any, depth: int = 3) -> Any:
    """A few items from all over it, which are enough to tell one order from another."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, np.generic | np.ndarray | torch.Tensor) and not value.ndim:
        return _sketch(value.item(), 0)
    if not depth or not isinstance(value, list | tuple | deque | dict | np.ndarray | torch.Tensor):
        return type(value).__name__
    if isinstance(value, dict):
        items = list(itertools.islice(value.values(), _SKETCHED_ITEMS))
    else:
        items = [value[at] for at in range(0, len(value), len(value) // _SKETCHED_ITEMS + 1)]
    return [len(value), *(_sketch(item, depth - 1) for item in items)]


def dump_attribute(value: Any) -> str:
    """Starts with "value:", or with "digest:" if it cannot be stored."""
    try:
        return "value:" + json.dumps(_encode(value, [_MAX_ITEMS]), separators=(",", ":"))
    except (ValueError, RecursionError):
        return "digest:" + compute_digest(repr(_sketch(value)))


def load_attribute(text: str, present: Any = None) -> Any:
    """What `present` has beside its items, such as a `defaultdict`'s factory, is kept."""
    value = _decode(json.loads(text.removeprefix("value:")))
    if isinstance(value, deque) and isinstance(present, deque):
        return deque(value, present.maxlen)
    if isinstance(value, dict) and isinstance(present, dict):
        (present := copy.copy(present)).clear()
        for key, item in value.items():
            present[key] = item
        return present
    return value
