"""Random parameters: columns while tracing, and plain numbers otherwise."""

import bisect
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._ir.columns import Computed, Condition, Planned, PlannedInt, calculate
from stoker._ir.scalar_forms import find_scalar_form, scalar_form
from stoker._lazy.planning import as_python_number
from stoker._lazy.trace import current_trace


@functools.cache
def _make_slicer(start: int, count: int) -> Callable[[Array], Array]:
    part = slice(start, start + count)
    return scalar_form(operator.itemgetter(part), takes_vectors=True)(operator.itemgetter((slice(None), part)))


@scalar_form(lambda numbers, low, high: low + (high - low) * numbers[0], takes_vectors=True)
def _scale(numbers: Array, low: Array, high: Array) -> Array:
    result: Array = low + (high - low) * numbers[:, 0]
    return result


@scalar_form(lambda numbers, count: int(numbers[0] * count), takes_vectors=True)
def _pick_index(numbers: Array, count: Array) -> Array:
    return np.asarray(numbers[:, 0] * count, np.int64)


@scalar_form(lambda numbers, probability: numbers[0] < probability, takes_vectors=True)
def _is_below(numbers: Array, probability: Array) -> Array:
    return numbers[:, 0] < probability


@scalar_form(lambda numbers, sums: bisect.bisect(sums, numbers[0] * sums[-1]), takes_vectors=True)
def _pick_weighted(numbers: Array, sums: Array) -> Array:
    indices: Array = np.searchsorted(sums[0], numbers[:, 0] * sums[0, -1], side="right")
    return indices


@scalar_form(lambda numbers: sorted(range(len(numbers)), key=numbers.__getitem__), takes_vectors=True)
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
        if trace := current_trace():
            pool, start = trace.reserve(count)
            return calculate(draw, calculate(_make_slicer(start, count), pool), *arguments, **options)
        numbers, form = self._draw_uniform(1, count), find_scalar_form(draw)
        if form is None or not all(type(argument) in (int, float) for argument in arguments):
            return as_python_number(calculate(draw, numbers, *arguments, **options))
        result = form.function(numbers.tolist()[0], *arguments, **options)
        return np.array([result]) if type(result) is list else result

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
