"""Notices that a transform has been changed since it was compiled, at little cost to each call."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

# Of a module's own attributes, only these decide what a call does.
_UNWATCHED = vars(torch.nn.Module()).keys() - {"_forward_hooks", "_forward_pre_hooks", "_modules"}
_LARGEST_COMPARED = 1024


class _Contents:
    """Equal to the very array or tensor, for as long as it holds the same numbers."""

    def __init__(self, array: Any) -> None:
        self._array = array
        self._numbers = array.tolist() if np.prod(array.shape) <= _LARGEST_COMPARED else None

    def __eq__(self, other: object) -> bool:
        unchanged = self._numbers is None or self._array.tolist() == self._numbers
        return unchanged and other is self._array


def _freeze(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _freeze(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_freeze, value))
    return _Contents(value) if isinstance(value, np.ndarray | torch.Tensor) else value


class Guard:
    def __init__(self, objects: Iterable[object]) -> None:
        self._live = [vars(item) for item in objects]
        self._frozen = [
            {name: value if name in _UNWATCHED else _freeze(value) for name, value in live.items()}
            for live in self._live
        ]

    def holds(self) -> bool:
        try:
            return self._frozen == self._live
        except (ValueError, RuntimeError):
            return False  # something was replaced by an array, whose comparison has no single answer
