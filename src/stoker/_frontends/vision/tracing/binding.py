"""Reads a call's arguments. `inspect` and the abstract base classes take longer than a small transform does."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

SEQUENCES = (list, tuple)
_are_number_types = frozenset({int, float}).issuperset


def are_numbers(values: Iterable[Any]) -> bool:
    """Whether all are exactly Python's ints and floats."""
    return _are_number_types(map(type, values))


def make_binder(function: Callable[..., Any]) -> Callable[[tuple[Any, ...], dict[str, Any]], tuple[Any, ...]]:
    """Makes a function that gives all of a call's arguments by position, with the defaults of those that it lacks."""
    signature = inspect.signature(function)
    defaults = [(name, parameter.default) for name, parameter in signature.parameters.items()]
    # By the number of positional arguments: the defaults of the others, and the names of those that have none.
    after = {
        count: (dict(defaults[count:]), {name for name, default in defaults[count:] if default is signature.empty})
        for count in range(len(defaults) + 1)
    }

    def bind(positional: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        if len(positional) in after:
            rest, required = after[len(positional)]
            values = rest | named if named else rest
            if len(values) == len(rest) and (not required or required <= named.keys()):
                return (*positional, *values.values())
        return signature.bind(*positional, **named).args  # raises

    return bind
