"""Random parameters: columns while tracing, and plain numbers otherwise."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._ir.columns import Computed, Condition, Planned, PlannedInt, calculate
from stoker._lazy.planning import as_python_number
from stoker._lazy.trace import current_trace


def _apply(pool: Array, *arguments: Array, draw: Callable[..., Array], start: int, count: int, **options: Any) -> Array:
    return draw(pool[:, start : start + count], *arguments, **options)


def _scale(numbers: Array, low: Array, high: Array) -> Array:
    result: Array = low + (high - low) * numbers[:, 0]
    return result


def _pick_index(numbers: Array, count: Array) -> Array:
    return np.asarray(numbers[:, 0] * count, np.int64)


def _is_below(numbers: Array, probability: Array) -> Array:
    return numbers[:, 0] < probability


def _pick_weighted(numbers: Array, sums: Array) -> Array:
    indices: Array = np.searchsorted(sums[0], numbers[:, 0] * sums[0, -1], side="right")
    return indices


def _argsort(numbers: Array) -> Array:
    return numbers.argsort(axis=1)


class Draws:
    """Distributions over one front end's generator.

    Args:
        draw_uniform: Gives `rows` by `count` numbers in [0, 1), for the draws that are made outside a trace.
    """

    def __init__(self, draw_uniform: Callable[[int, int], Array]) -> None:
        self._draw_uniform = draw_uniform

    def plan(self, draw: Callable[..., Array], count: int, *arguments: Planned, **options: Any) -> Computed | Any:
        """Plans `draw(numbers, *arguments, **options)`, where each row has `count` fresh uniform numbers."""
        trace = current_trace()
        pool, start = trace.reserve(count) if trace else (self._draw_uniform(1, count), 0)
        return as_python_number(calculate(_apply, pool, *arguments, draw=draw, start=start, count=count, **options))

    def uniform(self, low: Planned = 0.0, high: Planned = 1.0) -> Planned:
        return self.plan(_scale, 1, low, high)

    def index_below(self, count: Planned) -> PlannedInt:
        """An integer from 0 to `count` - 1."""
        return self.plan(_pick_index, 1, count)

    def chance(self, probability: float) -> Condition:
        """True or False. A certain outcome is a constant, but takes a draw too, so later draws do not depend on it."""
        tracing = current_trace()
        holds = self.plan(_is_below, 1, probability) if tracing else self._draw_uniform(1, 1).item() < probability
        return holds if 0 < probability < 1 else probability >= 1

    def weighted_index(self, weights: Sequence[float]) -> PlannedInt:
        return self.plan(_pick_weighted, 1, np.cumsum(weights)[None])

    def permutation(self, count: int) -> Computed:
        """A vector for each row. `columns.entry` reads it."""
        return self.plan(_argsort, count) if count > 1 else np.zeros((1, count), np.int64)
