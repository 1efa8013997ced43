"""An endless order of a data set's parts, mixed by weight, in which any position can be looked up."""

import itertools
import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._io.readers.blocks import permute

# Gives the samples at some positions of one pass through a part, whose number comes first.
PickFromPass = Callable[[int, Array], Array]

# The parts take their turns in a new order in each round. A fixed pattern could give one rank a single part.
_ROUND = 256


def _to_whole_numbers(weights: Sequence[float]) -> list[int]:
    fractions = [Fraction(weight) for weight in weights]
    scale = math.lcm(*(fraction.denominator for fraction in fractions))
    return [int(fraction * scale) for fraction in fractions]


class Mixture:
    """Each part is read pass after pass, and has its share of any stretch of the order to within a few samples.

    Args:
        picks: The order of each part's passes.
        epoch_size: Rounds start anew after so many positions, so that each epoch has the shares exactly.
    """

    def __init__(
        self, sizes: Sequence[int], weights: Sequence[float], picks: Sequence[PickFromPass], epoch_size: int, key: int
    ) -> None:
        self._sizes, self._picks, self._epoch_size, self._key = sizes, picks, epoch_size, key
        self._first_indices = [0, *itertools.accumulate(sizes)]
        self._bounds = [0, *itertools.accumulate(_to_whole_numbers(weights))]
        self._last_round: tuple[int, Array, Array] | None = None

    def _share_out(self, count: int, low: int, high: int) -> list[int]:
        """How many of the first `count` turns go to each of those parts. No share shrinks as `count` grows."""
        if high - low == 1 or not count:
            return [count] * (high - low)
        middle, bounds = (low + high) // 2, self._bounds
        weight, total = bounds[middle] - bounds[low], bounds[high] - bounds[low]
        first = (2 * count * weight + total) // (2 * total)
        return self._share_out(first, low, middle) + self._share_out(count - first, middle, high)

    def _count_turns(self, position: int) -> Array:
        return np.array(self._share_out(position, 0, len(self._sizes)))

    def _lay_out_round(self, start: int, length: int) -> tuple[Array, Array]:
        """For each of its positions: the part, and how many turns that has had before."""
        if (last := self._last_round) is None or last[0] != start:
            before = self._count_turns(start)
            counts = self._count_turns(start + length) - before
            in_order = np.repeat(np.arange(len(counts)), counts)
            parts = in_order[permute(_native.derive_key(self._key, start), np.arange(length), length)]
            turns = np.empty(length, np.int64)
            turns[np.argsort(parts, kind="stable")] = np.arange(length) + (before - counts.cumsum() + counts)[in_order]
            last = self._last_round = start, parts, turns
        return last[1:]

    def _find_turns(self, epoch: int, positions: Array) -> tuple[Array, Array]:
        parts, turns, offset = np.zeros_like(positions), positions.copy(), epoch * self._epoch_size
        if len(self._sizes) == 1:
            return parts, turns + offset
        rounds, slots = np.divmod(positions, _ROUND)
        for number, rows in _group(rounds):
            first = number * _ROUND
            laid_out = self._lay_out_round(offset + first, min(_ROUND, self._epoch_size - first))
            parts[rows], turns[rows] = (column[slots[rows]] for column in laid_out)
        return parts, turns

    def _pick_turns(self, parts: Array, turns: Array) -> Array:
        indices = np.empty_like(turns)
        for part, rows in _group(parts):
            passes, slots = np.divmod(turns[rows], self._sizes[part])
            for number, inner in _group(passes):
                indices[rows[inner]] = self._first_indices[part] + self._picks[part](number, slots[inner])
        return indices

    def pick(self, epoch: int, positions: Array) -> Array:
        """The indices at those positions of an epoch."""
        return self._pick_turns(*self._find_turns(epoch, positions))

    def draw(self, count: int, key: int) -> Array:
        """So many indices from all over the parts, each of which has its share."""
        drawn, shares = [], self._count_turns(count)
        for part in np.flatnonzero(shares).tolist():
            slots = np.arange(shares[part]) % (size := self._sizes[part])
            drawn.append(self._first_indices[part] + permute(_native.derive_key(key, part), slots, size))
        return np.concatenate(drawn)


def _group(values: Array) -> list[tuple[int, Array]]:
    """Each distinct value, and the rows that have it."""
    if (values == values[0]).all():
        return [(int(values[0]), np.arange(len(values)))]
    order = np.argsort(values, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(values[order])) + 1)
    return [(int(values[rows[0]]), rows) for rows in groups]
