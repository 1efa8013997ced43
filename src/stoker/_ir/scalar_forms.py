"""Second forms of planning functions, for a single row in Python's numbers.

NumPy takes as long for one row as for a hundred, and several times that just after decoding has emptied the caches. A
scalar form gets a `bool`, an `int` or a `float` for each column, and must give what the function gives, in the same
kind of number. It may raise an `ArithmeticError` or a `ValueError`, and the function itself then decides.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])
Number = bool | int | float


class ScalarForm(NamedTuple):
    """With `takes_vectors`, it also serves for columns with several numbers in a row, which are nested lists."""

    function: Callable[..., Any]
    takes_vectors: bool = False


def _where(condition: Number, if_true: Number, if_false: Number) -> Number:
    chosen = if_true if condition else if_false
    return chosen if type(if_true) is type(if_false) else type(if_true + if_false)(chosen)


def _minimum(first: Number, second: Number) -> Number:
    chosen = first if first < second or first != first else second
    return chosen if type(first) is type(second) else type(first + second)(chosen)


def _maximum(first: Number, second: Number) -> Number:
    chosen = first if first > second or first != first else second
    return chosen if type(first) is type(second) else type(first + second)(chosen)


# NumPy and Python disagree on what these do to two truth values.
ARITHMETIC: dict[Any, Callable[..., Any]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.floor_divide: operator.floordiv,
    np.remainder: operator.mod,
    np.negative: operator.neg,
    np.absolute: abs,
}
_OTHERS: dict[Any, Callable[..., Any]] = {
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
    np.logical_and: lambda first, second: bool(first and second),
    np.logical_or: lambda first, second: bool(first or second),
    np.logical_not: operator.not_,
    np.minimum: _minimum,
    np.maximum: _maximum,
    np.where: _where,
}
FORMS = {function: ScalarForm(form) for function, form in (ARITHMETIC | _OTHERS).items()}


def scalar_form(form: Callable[..., Any] | None = None, *, takes_vectors: bool = False) -> Callable[[F], F]:
    """Declares the decorated function's scalar form. By default, the function serves for numbers too."""

    def decorate(function: F) -> F:
        FORMS[function] = ScalarForm(form or function, takes_vectors)
        return function

    return decorate


def find_scalar_form(function: Callable[..., Any]) -> ScalarForm | None:
    if not isinstance(function, partial):
        return FORMS.get(function)
    form = None if function.args or isinstance(function.func, np.ufunc) else FORMS.get(function.func)
    return form and form._replace(function=partial(form.function, **function.keywords))
