"""Draws and checks that give columns while tracing, and plain numbers otherwise."""

from collections.abc import Callable, Sequence
from typing import Any, TypeGuard, TypeVar

import numpy as np
import torch

from stoker._core.batch import Array
from stoker._ir.columns import Column, Computed, Condition, Planned, PlannedInt, calculate, expect_rows, require
from stoker._lazy.trace import current_trace

_T = TypeVar("_T")


def _plain(value: _T) -> _T | Any:
    return value.item() if isinstance(value, np.generic) else value


def as_python_numbers(**params: Planned | Sequence[Planned]) -> dict[str, Any]:
    """For `make_params`: constants become Python's numbers, also inside lists and tuples."""
    return {
        name: type(value)(map(_plain, value)) if isinstance(value, list | tuple) else _plain(value)
        for name, value in params.items()
    }


def as_public(value: Planned | Sequence[Planned]) -> Any:
    """The value, for one of torchvision's signatures. They name Python's numbers, but carry columns while tracing."""
    return value


def draw_from_torch(rows: int, count: int) -> Array:
    """Programs take the numbers that their transforms would take one by one, so how a chain is cut changes no draw."""
    return torch.rand(rows, count, dtype=torch.float64, device="cpu").numpy()


def _apply(pool: Array, *arguments: Array, draw: Callable[..., Array], start: int, count: int, **options: Any) -> Array:
    return draw(pool[:, start : start + count], *arguments, **options)


def plan_draw(draw: Callable[..., Array], count: int, *arguments: Planned, **options: Any) -> Computed | Any:
    """Plans `draw(numbers, *arguments, **options)`, where each row has `count` fresh uniform numbers in [0, 1)."""
    trace = current_trace()
    pool, start = trace.reserve(count) if trace else (draw_from_torch(1, count), 0)
    return _plain(calculate(_apply, pool, *arguments, draw=draw, start=start, count=count, **options))


def _between(numbers: Array, low: Array, high: Array) -> Array:
    result: Array = low + (high - low) * numbers[:, 0]
    return result


def uniform(low: Planned = 0.0, high: Planned = 1.0) -> Planned:
    return plan_draw(_between, 1, low, high)


def _index(numbers: Array, count: Array) -> Array:
    return np.asarray(numbers[:, 0] * count, np.int64)


def index_below(count: Planned) -> PlannedInt:
    """An integer from 0 to `count` - 1."""
    return plan_draw(_index, 1, count)


def _is_below(numbers: Array, probability: Array) -> Array:
    return numbers[:, 0] < probability


def chance(probability: float) -> Condition:
    """True or False. What is certain is a constant, but takes a draw too, so that later draws do not depend on it."""
    holds = plan_draw(_is_below, 1, probability) if current_trace() else draw_from_torch(1, 1).item() < probability
    return holds if 0 < probability < 1 else probability >= 1


def _weighted(numbers: Array, sums: Array) -> Array:
    indices: Array = np.searchsorted(sums[0], numbers[:, 0] * sums[0, -1], side="right")
    return indices


def weighted_index(weights: Sequence[float]) -> PlannedInt:
    return plan_draw(_weighted, 1, np.cumsum(weights)[None])


def _order(numbers: Array) -> Array:
    return numbers.argsort(axis=1)


def permutation(count: int) -> Computed:
    """A vector for each row. `columns.entry` reads it."""
    return plan_draw(_order, count) if count > 1 else np.zeros((1, count), np.int64)


def check(condition: Condition, message: str, *values: Planned) -> None:
    """Raises ValueError for the samples that reach this point and fail the condition. `message` has a {} a value."""
    if current_trace():
        require(condition, message, *values)
    elif not condition:
        raise ValueError(message.format(*(expect_rows(value)[0].tolist() for value in values)))


def is_number(value: object) -> TypeGuard[Planned]:
    """For checks of an argument's type: a draw counts as a number."""
    return isinstance(value, Column | int | float | np.integer | np.floating)


def for_sample(function: Callable[..., Any], /, *arguments: Planned, **options: Any) -> Computed:
    """As `calculate`, without the axis of rows. A program that has boxes or key points has one row.

    The function also runs for a branch that is not taken, so it must not raise for any numbers.
    """
    return calculate(_OnFirstRow(function), *arguments, **options)


class _OnFirstRow:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self, *arguments: Array, **options: Any) -> Array:
        return np.asarray(self._function(*(argument[0] for argument in arguments), **options))[None]
