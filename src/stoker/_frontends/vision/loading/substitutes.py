"""Chooses the indices that may stand in for bad samples, from all over the sampler's own."""

import math
from array import array
from typing import Any

import numpy as np

from stoker._core.batch import Array

_WINDOW = 1024  # so many samples in a row share a pool
_POOL_SIZE = 512  # it travels with each request
_KEPT_IN_FULL = 16384


def _find_position(slot: int) -> int:
    return slot if slot < _KEPT_IN_FULL else math.ceil(_KEPT_IN_FULL * math.exp(slot / _KEPT_IN_FULL - 1))


def _find_slots(positions: Array) -> Array:
    """The last slot at or before each."""
    thinned = _KEPT_IN_FULL * (1 + np.log(np.maximum(positions, _KEPT_IN_FULL) / _KEPT_IN_FULL))
    return np.where(positions < _KEPT_IN_FULL, positions, thinned.astype(np.int64))


def find_horizon(end: int, reach: int) -> int:
    """Substitutes for the batch that ends at position `end` come from the positions before this."""
    return -(-end // _WINDOW) * _WINDOW + reach


class SubstitutePools:
    """Keeps an epoch's indices, ever more thinly, so that an endless sampler takes next to no memory.

    Args:
        all_indices: The sampler's indices, if they are known beforehand. Then none needs to be added.
    """

    def __init__(self, all_indices: Any) -> None:
        self.is_complete = all_indices is not None
        self._kept: Any = all_indices if self.is_complete else array("q")
        self._last: tuple[object, list[Any]] = None, []

    def add(self, start: int, indices: list[Any]) -> None:
        """Takes the batch that starts at that position. It does no harm to add one twice."""
        if self.is_complete:
            return
        end = start + len(indices)
        if len(self._kept) != start or end > _KEPT_IN_FULL:
            chosen: list[Any] = []
            while (position := _find_position(len(self._kept) + len(chosen))) < end:
                chosen.append(indices[position - start])
            indices = chosen
        if indices:
            self._keep(indices)

    def _keep(self, indices: list[Any]) -> None:
        """Plain numbers take eight bytes each, and no object."""
        if type(self._kept) is array and ({*map(type, indices)} != {int} or max(map(abs, indices)) >= 2**63):
            self._kept = self._kept.tolist()
        self._kept.extend(indices)

    def draw(self, key: int, horizon: int, count: int) -> list[Any]:
        """Depends on nothing from `horizon` on. `count` indices have been added, which is all of them if it is less."""
        count = len(self._kept) if self.is_complete else min(count, horizon)
        if self._last[0] != (horizon, count):
            slots: Any = range(count)
            if count > _WINDOW:
                # One from each stretch. The last position is left out, lest rounding give a slot past it.
                offsets = np.arange(_POOL_SIZE) + np.random.default_rng([key, horizon]).random(_POOL_SIZE)
                positions = (offsets * ((count - 1) / _POOL_SIZE)).astype(np.int64)
                slots = (positions if self.is_complete else _find_slots(positions)).tolist()
            self._last = (horizon, count), [self._kept[slot] for slot in slots]
        return self._last[1]
