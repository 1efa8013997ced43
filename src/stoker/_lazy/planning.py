"""Checks and calculations that are planned while tracing, and done at once otherwise."""

from collections.abc import Callable, Sequence
from typing import Any, TypeGuard, TypeVar

import numpy as np

from stoker._core.batch import Array
from stoker._ir.columns import Column, Computed, Condition, Planned, calculate, expect_rows, require
from stoker._lazy.trace import current_trace

_T = TypeVar("_T")


def as_python_number(value: _T) -> _T | Any:
    return value.item() if isinstance(value, np.generic) else value


def as_python_numbers(**params: Planned | Sequence[Planned]) -> dict[str, Any]:
    """Turns constants into Python's numbers, also inside lists and tuples."""
    return {
        name: type(value)(map(as_python_number, value)) if isinstance(value, list | tuple) else as_python_number(value)
        for name, value in params.items()
    }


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
    """Plans a function of one sample's values, which lack the axis of rows and may differ in shape and type.

    The function also runs for a branch that is not taken, so it must not raise for any numbers.
    """
    return calculate(_OnEachRow(function), *arguments, **options)


def join_rows(rows: Sequence[Array]) -> Array:
    """A column. It holds the arrays as objects if they cannot be stacked as they are."""
    if len({(row.shape, row.dtype) for row in rows}) == 1:
        return np.array(rows)
    return np.fromiter(rows, object, len(rows))


class _OnEachRow:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self, *arguments: Array, **options: Any) -> Array:
        if (count := max(map(len, arguments))) == 1:
            return np.asarray(self._function(*[argument[0] for argument in arguments], **options))[None]
        rows = ([argument[row % len(argument)] for argument in arguments] for row in range(count))
        return join_rows([np.asarray(self._function(*row, **options)) for row in rows])
