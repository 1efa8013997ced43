"""Values that planning computes with NumPy, for a whole batch at once.

Planning is the step that computes shapes, windows and other parameters before the native code runs. A *row* is one
sample of the batch. A *planned* value is a `Column` or a constant. A column is symbolic: for each batch it evaluates to
an array with one entry for each row. A constant is a number, or an array whose first axis has length 1.

Python's operators and NumPy's ufuncs work on both, and constants are folded at once. So in `height - rows`, the same
code gives a number if both are fixed, and a column if either varies by sample. Use `equal` for `==`.

Columns are also computed for rows that have failed or take another branch. Those entries are arbitrary.
"""

import itertools
import operator
from collections.abc import Callable
from functools import cache, partial
from typing import Any, Protocol, TypeAlias, overload

import numpy as np
from numpy.typing import DTypeLike

from stoker._core.batch import Array
from stoker._core.context import BatchContext, Failure
from stoker._core.enums import DType
from stoker._ir.nodes import Node
from stoker._ir.scalar_forms import Number, scalar_form
from stoker._ir.scope import current_scope

_serial_numbers = itertools.count()


class NumPyValue(Protocol):
    """A NumPy scalar or array, for mypy. A union of NumPy's own types has so many overloads that it checks slowly.

    Operands and results can be `Any` here, because this type is used in unions with `Column`, whose methods are strict.
    """

    @property
    def dtype(self) -> DType: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def flags(self) -> object: ...  # which a torch tensor lacks
    def __array__(self) -> Array: ...
    def __int__(self) -> int: ...
    def __float__(self) -> float: ...
    def __neg__(self) -> Any: ...
    def __abs__(self) -> Any: ...
    def __add__(self, other: Any, /) -> Any: ...
    def __radd__(self, other: Any, /) -> Any: ...
    def __sub__(self, other: Any, /) -> Any: ...
    def __rsub__(self, other: Any, /) -> Any: ...
    def __mul__(self, other: Any, /) -> Any: ...
    def __rmul__(self, other: Any, /) -> Any: ...
    def __truediv__(self, other: Any, /) -> Any: ...
    def __rtruediv__(self, other: Any, /) -> Any: ...
    def __floordiv__(self, other: Any, /) -> Any: ...
    def __rfloordiv__(self, other: Any, /) -> Any: ...
    def __mod__(self, other: Any, /) -> Any: ...
    def __rmod__(self, other: Any, /) -> Any: ...
    def __and__(self, other: Any, /) -> Any: ...
    def __rand__(self, other: Any, /) -> Any: ...
    def __or__(self, other: Any, /) -> Any: ...
    def __ror__(self, other: Any, /) -> Any: ...
    def __lt__(self, other: Any, /) -> Any: ...
    def __le__(self, other: Any, /) -> Any: ...
    def __gt__(self, other: Any, /) -> Any: ...
    def __ge__(self, other: Any, /) -> Any: ...


_Method: TypeAlias = Callable[["Column", "Planned"], "Column"]


def _make_operators(ufunc: np.ufunc, identity: object = None, *, commutes: bool = False) -> tuple[_Method, _Method]:
    def is_identity(value: "Planned") -> bool:
        return isinstance(value, int | np.integer | np.bool) and value == identity

    def forward(self: "Column", other: "Planned") -> "Column":
        return self if is_identity(other) else calculate(ufunc, self, other)

    def reflected(self: "Column", other: "Planned") -> "Column":
        return self if commutes and is_identity(other) else calculate(ufunc, other, self)

    return forward, reflected


class Column:
    """A deferred call of `function(*arguments)`, made once for each batch. Without a function, it is an input.

    Attributes:
        from_data: Whether it depends on a sample's contents, and not only on arguments and random numbers.
    """

    def __init__(self, function: Callable[..., Any] | None, *arguments: Any, from_data: bool = False) -> None:
        self.function = function
        self.arguments = arguments
        self.from_data: bool = from_data or any(getattr(argument, "from_data", False) for argument in arguments)
        self.serial = next(_serial_numbers)

    __add__, __radd__ = _make_operators(np.add, 0, commutes=True)
    __sub__, __rsub__ = _make_operators(np.subtract, 0)
    __mul__, __rmul__ = _make_operators(np.multiply, 1, commutes=True)
    __truediv__, __rtruediv__ = _make_operators(np.divide)
    __floordiv__, __rfloordiv__ = _make_operators(np.floor_divide)
    __mod__, __rmod__ = _make_operators(np.remainder)
    __and__, __rand__ = _make_operators(np.logical_and, True, commutes=True)
    __or__, __ror__ = _make_operators(np.logical_or, False, commutes=True)
    __lt__, __gt__ = _make_operators(np.less)
    __le__, __ge__ = _make_operators(np.less_equal)

    def __neg__(self) -> "Column":
        return calculate(np.negative, self)

    def __abs__(self) -> "Column":
        return calculate(np.absolute, self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: "Planned", **options: Any) -> "Computed":
        return calculate(ufunc, *inputs, **options) if method == "__call__" else NotImplemented

    def __bool__(self) -> bool:
        raise AssertionError("a column has no value until a batch is planned: use where() or require()")


# The result of `calculate`. Vectors and matrices have this type, since they are never Python numbers.
Computed: TypeAlias = Column | NumPyValue
Planned: TypeAlias = Computed | int | float
# These rule out Python's floats. The dtype of a column or an array is not part of its type.
PlannedInt: TypeAlias = Computed | int
Condition: TypeAlias = Computed | bool
Extent: TypeAlias = Column | int  # the length of a tensor's axis

CONTEXT = Column(None)


def _retype_ufunc(ufunc: Callable[..., Any]) -> Callable[[Planned, Planned], Computed]:
    """Returns the ufunc, retyped: NumPy's stubs reject columns as operands of binary ufuncs."""
    return ufunc


minimum, maximum = _retype_ufunc(np.minimum), _retype_ufunc(np.maximum)
fmin, fmax = _retype_ufunc(np.fmin), _retype_ufunc(np.fmax)
logical_and, logical_or = _retype_ufunc(np.logical_and), _retype_ufunc(np.logical_or)
not_equal = _retype_ufunc(np.not_equal)


def as_rows(constant: NumPyValue | float) -> Array:
    """The constant as an array whose first axis has length 1, so that it broadcasts over the rows."""
    return constant if isinstance(constant, np.ndarray) else np.array([constant])


def expect_rows(value: Planned) -> Array:
    """`as_rows`, for a value that the caller knows to be a constant."""
    if isinstance(value, Column):
        raise TypeError("expected a constant, but the value varies by sample")
    return as_rows(value)


def expect_int(value: Planned) -> int:
    """`int`, for a value that the caller knows to be a constant."""
    if isinstance(value, Column):
        raise TypeError("expected a constant, but the value varies by sample")
    return int(value)


@overload
def calculate(function: Callable[..., Any], first: Column, /, *others: Planned, **options: Any) -> Column: ...
@overload
def calculate(function: Callable[..., Any], first: Planned, second: Column, /, **options: Any) -> Column: ...
@overload
def calculate(function: Callable[..., Any], /, *arguments: Planned, **options: Any) -> Computed: ...
def calculate(function: Callable[..., Any], /, *arguments: Planned, **options: Any) -> Computed:
    """A column for `function(*arguments, **options)`, or the result itself if all arguments are constants.

    Each argument arrives as an array with an entry for each row, or with one entry for all rows. The function must not
    change its arguments, because equal calls share one column.
    """
    values = [argument if isinstance(argument, Column) else as_rows(argument) for argument in arguments]
    if not any(isinstance(value, Column) for value in values):
        result: NumPyValue = function(*values, **options)
        return result[0] if isinstance(result, np.ndarray) and result.shape == (1,) else result
    return current_scope().memoize(
        (function, values, sorted(options.items())),
        lambda: Column(partial(function, **options) if options else function, *values),
    )


def is_known(value: Planned, expected: NumPyValue | float) -> bool:
    """Whether the value is the constant `expected`."""
    return not isinstance(value, Column) and bool(np.all(value == expected))


def is_same(first: Planned, second: Planned) -> bool:
    """Whether two planned values are known at compile time to be equal."""
    return first is second or (not isinstance(second, Column) and is_known(first, second))


def equal(first: Planned, second: Planned) -> Condition:
    return True if first is second else calculate(np.equal, first, second)


@overload
def where(condition: Planned, if_true: PlannedInt, if_false: PlannedInt) -> PlannedInt: ...
@overload
def where(condition: Planned, if_true: Planned, if_false: Planned) -> Planned: ...
def where(condition: Planned, if_true: Planned, if_false: Planned) -> Planned:
    """`np.where`, for values with one number for each row."""
    if not isinstance(condition, Column):
        return if_true if condition else if_false
    return if_true if is_same(if_true, if_false) else calculate(np.where, condition, if_true, if_false)


def _cast_number(value: Number, dtype: DType) -> Number:
    return int(value) if dtype.kind == "i" else float(value) if dtype.kind == "f" else bool(value)


@scalar_form(_cast_number)
def _cast(values: Array, dtype: DType) -> Array:
    return values.astype(dtype, order="C", copy=False)


def cast(value: Planned, dtype: DTypeLike = np.int64) -> Computed:
    """Converts to `dtype`. An integer type truncates."""
    return calculate(_cast, value, dtype=np.dtype(dtype))


def _round_half_away(values: Array) -> Array:
    rounded: Array = values + np.copysign(0.5, values, dtype=np.float64)
    return rounded.astype(np.int64)


def round_to_int(value: Planned) -> Computed:
    """Rounds to the nearest integer, with halves away from zero."""
    return calculate(_round_half_away, value)


@cache
def _make_entry_getter(index: int) -> Callable[[Array], Array]:
    return scalar_form(operator.itemgetter(index), takes_vectors=True)(operator.itemgetter((slice(None), index)))


def entry(vector: Computed, index: int) -> Computed:
    """Element `index` of each row's vector."""
    return calculate(_make_entry_getter(index), vector)


def _stack_numbers(*values: Number) -> list[Number]:
    kinds = set(map(type, values))
    return list(values if len(kinds) == 1 else map(float if float in kinds else int, values))


@scalar_form(_stack_numbers)
def _stack(*values: Array) -> Array:
    stacked = np.empty((max(map(len, values)), len(values)), np.result_type(*values))
    for index, value in enumerate(values):
        stacked[:, index] = value
    return stacked


def stack(*values: Planned) -> Computed:
    """Joins single numbers into a vector for each row."""
    return calculate(_stack, *values) if values else np.empty((1, 0), np.int64)


@scalar_form(lambda number: number)
def _as_column(number: Number) -> Array:
    return np.array([number])


def number_in(holder: Column) -> Column:
    """The column for a Python number that `holder` will get, in a program with one row."""
    return Column(_as_column, holder)


add_rows_axis = operator.itemgetter(None)


def array_in(holder: Column) -> Column:
    """The column for an array that `holder` will get, in a program with one row."""
    return Column(add_rows_axis, holder)


def attribute(holder: Column, name: str) -> Column:
    return current_scope().memoize((holder, name), lambda: Column(operator.attrgetter(name), holder))


def _format_message(message: str, row: int, values: tuple[Array, ...]) -> str:
    return message.format(*(value[row if len(value) > 1 else 0].tolist() for value in values))


def _fail_row(context: BatchContext, holds: Number, guard: Number, *values: Any, **options: Any) -> None:
    if guard and not holds:
        _fail_rows(context, *map(_as_column, (holds, guard, *values)), **options)


@scalar_form(_fail_row, takes_vectors=True)
def _fail_rows(
    context: BatchContext, holds: Array, guard: Array, *values: Array, message: str, origin: Node, data: bool
) -> None:
    if np.count_nonzero(holds) < len(holds):
        for row in np.flatnonzero(np.logical_not(holds) & guard & context.active).tolist():
            context.fail(row, Failure(origin, origin.describe(_format_message(message, row, values)), data))


def require(condition: Condition, message: str, *values: Planned) -> None:
    """Fails the rows of the current branch for which the condition is false.

    `message` is a format string with a `{}` for each of `values`, so it must not contain text from the user. If the
    condition is a constant and there is no branch, the error is raised at once, while the graph is built.
    """
    scope = current_scope()
    if is_known(condition, True):
        return
    details = tuple(value if isinstance(value, Column) else as_rows(value) for value in values)
    if not isinstance(condition, Column) and is_known(scope.guard, True):
        raise ValueError(
            _format_message(message, 0, tuple(np.array(["?"]) if isinstance(v, Column) else v for v in details))
        )
    holds, guard = (value if isinstance(value, Column) else as_rows(value) for value in (condition, scope.guard))
    check = partial(_fail_rows, message=message, origin=scope.origin, data=getattr(condition, "from_data", False))  # type: ignore[arg-type]
    scope.checks.append(Column(check, CONTEXT, holds, guard, *details))


def _where_active(context: BatchContext, guard: Array, values: Array, fallback: Array) -> Array:
    return np.where(context.active & guard, values, fallback)


def mask_inactive(value: Planned, fallback: float) -> Planned:
    """The value, with `fallback` in the rows that have failed so far or take another branch.

    Their entries are arbitrary otherwise, which is unsafe for a number that decides the size of an allocation.
    """
    guard = current_scope().guard
    if not isinstance(value, Column) and not isinstance(guard, Column):
        return value
    return Column(
        _where_active, CONTEXT, *(v if isinstance(v, Column) else as_rows(v) for v in (guard, value, fallback))
    )
