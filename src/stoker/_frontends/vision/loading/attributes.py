"""The plain data that a sampler keeps, such as a counter or a list that it shuffles, as text."""

import copy
import itertools
import json
from collections import deque
from typing import Any

import numpy as np
import torch

from stoker._runtime.checkpoints import compute_digest
from stoker._runtime.interrupts import is_interrupt

_MAX_ITEMS = 2048
_CHARACTERS_AN_ITEM = 256
_SKETCHED_ITEMS = 16
_SCALARS = frozenset({bool, int, float, str, type(None)})
_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "deque": deque}

DATA_TYPES: tuple[Any, ...] = (*_SCALARS, *_SEQUENCES.values(), dict, np.generic, np.ndarray, torch.Tensor)


def has_type(value: object, kinds: Any) -> bool:
    """Unlike `isinstance`, it does not ask for `__class__`, at which a proxy would make its target."""
    return issubclass(type(value), kinds)


def _use_room(room: list[int], items: int) -> None:
    room[0] -= items
    if room[0] < 0:
        raise ValueError("too large")


def _encode(value: Any, room: list[int]) -> Any:
    """Raises `ValueError` if it holds other objects, or more items than there is room for."""
    if type(value) in _SCALARS:
        if type(value) is str:
            _use_room(room, len(value) // _CHARACTERS_AN_ITEM)
        return value
    if not has_type(value, DATA_TYPES):
        raise ValueError("not plain data")
    if isinstance(value, np.generic):
        return _encode(value.item() if value.dtype.kind in "biufU" and value.dtype.char != "g" else object(), room)
    if isinstance(value, np.ndarray):
        _use_room(room, value.size * (1 + value.itemsize // (4 * _CHARACTERS_AN_ITEM)))
    else:
        _use_room(room, value.numel() if isinstance(value, torch.Tensor) else len(value))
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
        return (len(value), value[-_CHARACTERS_AN_ITEM:]) if type(value) is str else value
    # A subclass of a sequence may load an item when it is asked for one.
    if not has_type(value, (dict, np.generic, np.ndarray, torch.Tensor)) and type(value) not in (list, tuple, deque):
        return type(value).__name__
    if isinstance(value, torch.Tensor) and value.layout is not torch.strided:
        return tuple(value.shape)
    if isinstance(value, np.generic | np.ndarray | torch.Tensor) and not value.ndim:
        return _sketch(item, 0) if type(item := value.item()) in _SCALARS else None
    if not depth:
        return type(value).__name__
    if isinstance(value, dict):
        items = list(itertools.islice(dict.values(value), _SKETCHED_ITEMS))
    else:
        items = [value[at] for at in range(0, len(value), len(value) // _SKETCHED_ITEMS + 1)]
    return [len(value), *(_sketch(item, depth - 1) for item in items)]


def dump_attribute(value: Any) -> str:
    """Starts with "value:", or with "digest:" if it cannot be stored."""
    try:
        try:
            return "value:" + json.dumps(_encode(value, [_MAX_ITEMS]), separators=(",", ":"))
        except (ValueError, RecursionError):
            return "digest:" + compute_digest(repr(_sketch(value)))
    except Exception as error:  # a tensor that has no values, for one, must not stop a loop that never reads it
        if is_interrupt(error):
            raise
        return "digest:"


def _fill(target: Any, value: Any) -> bool:
    """Whether `target` could be given the items of `value`."""
    if isinstance(value, np.ndarray | torch.Tensor):
        if type(target) is not type(value) or (target.shape, target.dtype) != (value.shape, value.dtype):
            return False
        if isinstance(target, np.ndarray) and not target.flags.writeable:
            return False
        items: Any = target if isinstance(target, np.ndarray) else target.detach()
        items[...] = value
        return True
    if not (isinstance(value, list | deque | set | dict) and has_type(target, type(value))):
        return False
    target.clear()
    (target.update if isinstance(value, set | dict) else target.extend)(value)
    return True


def load_attribute(text: str, present: Any = None, *, in_place: bool = False) -> Any:
    """What `present` has beside its items, such as a `defaultdict`'s factory, is kept.

    Args:
        in_place: Changes `present` itself where that is possible, since other code may refer to it too.
    """
    value = _decode(json.loads(text.removeprefix("value:")))
    if has_type(present, np.generic) and type(present.item()) is type(value):
        return np.array(value).astype(type(present))[()]
    target = present if in_place else copy.copy(present) if has_type(present, (dict, deque)) else None
    return target if _fill(target, value) else value
