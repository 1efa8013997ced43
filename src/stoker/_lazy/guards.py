"""Notices that a transform has been changed since it was compiled, at little cost to each call."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from stoker._lazy.kinds import TENSORS, Kind, kind_of_class

MAX_COMPARED_ELEMENTS = 1024


class _ArraySnapshot:
    """Equals the very array or tensor that it was made from, for as long as that holds the same numbers."""

    def __init__(self, array: Any) -> None:
        self._array = array
        self._numbers = array.tolist() if np.prod(array.shape) <= MAX_COMPARED_ELEMENTS else None

    def __eq__(self, other: object) -> bool:
        unchanged = self._numbers is None or self._array.tolist() == self._numbers
        return unchanged and other is self._array


def _freeze(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _freeze(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_freeze, value))
    return _ArraySnapshot(value) if kind_of_class(type(value)) in TENSORS | Kind.ARRAY else value


class Guard:
    """Holds while the objects' attributes keep their values. Changes inside the `shallow` ones go unnoticed."""

    def __init__(self, objects: Iterable[object], shallow: Collection[str] = ()) -> None:
        self._live = [vars(item) for item in objects]
        self._frozen = [
            {name: value if name in shallow else _freeze(value) for name, value in live.items()} for live in self._live
        ]

    def holds(self) -> bool:
        try:
            return self._frozen == self._live
        except (ValueError, RuntimeError):
            return False  # something was replaced by an array, whose comparison has no single answer
