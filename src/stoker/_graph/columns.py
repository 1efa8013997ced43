"""Values that planning computes with NumPy, for a whole batch at once.

A *planned* value is a `Column` or a constant. A column will be an array with one entry a row. A constant is a number,
or an array whose first axis has length 1. Python's operators and NumPy's ufuncs work on both, and constants are folded
at once, so one piece of code serves arguments that are fixed and arguments that vary by sample. Use `equal` for `==`.

Columns are computed for every row, also those that have failed or take another branch, whose entries are arbitrary.
"""

import itertools
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from stoker._core.batch import Array
from stoker._core.frame import Failure, Frame
from stoker._graph.nodes import Node
from stoker._graph.scope import current_scope

Planned: TypeAlias = Any

_serial_numbers = itertools.count()


def _binary(ufunc: np.ufunc, identity: object = None, *, commutes: bool = False) -> tuple[Any, Any]:
    def is_identity(value: Planned) -> bool:
        return isinstance(value, int | np.integer | np.bool) and value == identity

    def forward(self: "Column", other: Planned) -> Planned:
        return self if is_identity(other) else calculate(ufunc, self, other)

    def reflected(self: "Column", other: Planned) -> Planned:
        return self if commutes and is_identity(other) else calculate(ufunc, other, self)

    return forward, reflected


class Column:
    """`function(*arguments)`, to be called for each batch. Without a function, the runtime supplies the value.

    Attributes:
        from_data: Whether it depends on what a sample holds, and not only on arguments and random numbers.
    """

    def __init__(self, function: Callable[..., Any] | None, *arguments: Any, from_data: bool = False) -> None:
        self.function = function
        self.arguments = arguments
        self.from_data: bool = from_data or any(getattr(argument, "from_data", False) for argument in arguments)
        self.serial = next(_serial_numbers)

    __add__, __radd__ = _binary(np.add, 0, commutes=True)
    __sub__, __rsub__ = _binary(np.subtract, 0)
    __mul__, __rmul__ = _binary(np.multiply, 1, commutes=True)
    __truediv__, __rtruediv__ = _binary(np.divide)
    __floordiv__, __rfloordiv__ = _binary(np.floor_divide)
    __mod__, __rmod__ = _binary(np.remainder)
    __and__, __rand__ = _binary(np.logical_and, True, commutes=True)
    __or__, __ror__ = _binary(np.logical_or, False, commutes=True)
    __lt__, __gt__ = _binary(np.less)
    __le__, __ge__ = _binary(np.less_equal)

    def __neg__(self) -> Planned:
        return calculate(np.negative, self)

    def __abs__(self) -> Planned:
        return calculate(np.absolute, self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Planned, **options: Any) -> Planned:
        return calculate(ufunc, *inputs, **options) if method == "__call__" else NotImplemented

    def __bool__(self) -> bool:
        raise AssertionError("a column has no value until a batch is planned: use where() or require()")


FRAME = Column(None)


def as_rows(constant: Planned) -> Array:
    return constant if isinstance(constant, np.ndarray) else np.array([constant])


def calculate(function: Callable[..., Any], *arguments: Planned, **options: Any) -> Planned:
    """Plans `function(*arguments, **options)`. It gets arrays with one entry a row, or a single entry for all rows.

    The function must not change its arguments. Equal calls are computed once.
    """
    values = [argument if isinstance(argument, Column) else as_rows(argument) for argument in arguments]
    if not any(isinstance(value, Column) for value in values):
        result = function(*values, **options)
        return result[0] if isinstance(result, np.ndarray) and result.shape == (1,) else result
    return current_scope().shared(
        (function, values, sorted(options.items())),
        lambda: Column(partial(function, **options) if options else function, *values),
    )


def is_known(value: Planned, expected: object) -> bool:
    """Whether the value is the constant `expected`."""
    return not isinstance(value, Column) and bool(np.all(value == expected))


def is_same(first: Planned, second: Planned) -> bool:
    """Whether two planned values are equal whatever the batch."""
    return first is second or (not isinstance(second, Column) and is_known(first, second))


def equal(first: Planned, second: Planned) -> Planned:
    return True if first is second else calculate(np.equal, first, second)


def where(condition: Planned, if_true: Planned, if_false: Planned) -> Planned:
    """For values with one number a row."""
    if not isinstance(condition, Column):
        return if_true if condition else if_false
    return if_true if is_same(if_true, if_false) else calculate(np.where, condition, if_true, if_false)


def _cast(values: Array, dtype: Any) -> Array:
    return values.astype(dtype, order="C", copy=False)


def cast(value: Planned, dtype: Any = np.int64) -> Planned:
    """Truncates, if the type is an integer."""
    return calculate(_cast, value, dtype=np.dtype(dtype))


def _round_half_away(values: Array) -> Array:
    rounded: Array = values + np.copysign(0.5, values, dtype=np.float64)
    return rounded.astype(np.int64)


def rounded(value: Planned) -> Planned:
    """The nearest integer, with halves away from zero."""
    return calculate(_round_half_away, value)


def _entry(values: Array, index: int) -> Array:
    return values[:, index]


def entry(vector: Planned, index: int) -> Planned:
    """One of the several numbers that each row has."""
    return calculate(_entry, vector, index=index)


def _stack(*values: Array) -> Array:
    stacked = np.empty((max(map(len, values)), len(values)), np.result_type(*values))
    for index, value in enumerate(values):
        stacked[:, index] = value
    return stacked


def stack(*values: Planned) -> Planned:
    """Joins single numbers into a vector for each row."""
    return calculate(_stack, *values) if values else np.empty((1, 0), np.int64)


def attribute(holder: Column, name: str) -> Planned:
    return current_scope().shared((holder, name), lambda: Column(operator.attrgetter(name), holder))


def _fill_in(message: str, row: int, values: tuple[Array, ...]) -> str:
    return message.format(*(value[row if len(value) > 1 else 0].tolist() for value in values))


def _check(frame: Frame, holds: Array, guard: Array, *values: Array, message: str, origin: Node, data: bool) -> None:
    if np.count_nonzero(holds) < len(holds):
        for row in np.flatnonzero(np.logical_not(holds) & guard & frame.wanted).tolist():
            frame.fail(row, Failure(origin, origin.describe(_fill_in(message, row, values)), data))


def require(condition: Planned, message: str, *values: Planned) -> None:
    """Fails the rows of the current branch for which the condition is false.

    `message` has a `{}` for each of `values`, and holds no text of the user's. If the condition is a constant and
    there is no branch, the error is raised at once, while the graph is built.
    """
    scope = current_scope()
    if is_known(condition, True):
        return
    details = tuple(value if isinstance(value, Column) else as_rows(value) for value in values)
    if not isinstance(condition, Column) and is_known(scope.guard, True):
        raise ValueError(_fill_in(message, 0, tuple(as_rows("?") if isinstance(v, Column) else v for v in details)))
    holds, guard = (value if isinstance(value, Column) else as_rows(value) for value in (condition, scope.guard))
    check = partial(_check, message=message, origin=scope.origin, data=getattr(condition, "from_data", False))  # type: ignore[arg-type]
    scope.checks.append(Column(check, FRAME, holds, guard, *details))


def _where_usable(frame: Frame, guard: Array, values: Array, fallback: Array) -> Array:
    return np.where(frame.wanted & guard, values, fallback)


def usable(value: Planned, fallback: float) -> Planned:
    """Replaces the entries of rows that have failed so far, or take another branch.

    For a number that decides how much a later calculation allocates.
    """
    guard = current_scope().guard
    if not isinstance(value, Column) and not isinstance(guard, Column):
        return value
    return Column(_where_usable, FRAME, *(v if isinstance(v, Column) else as_rows(v) for v in (guard, value, fallback)))
