"""Checks of constructors' arguments. Each returns the value as the transform stores it, or raises ValueError."""

import math
import numbers
from collections.abc import Collection, Sequence
from typing import Any, Literal, TypeVar

import numpy as np

T = TypeVar("T")

Fill = tuple[float, ...] | float
# What a single number x means for a range: (-x, x) or (x, x).
Lone = Literal["symmetric", "same"]


def is_sequence(value: object) -> bool:
    if (kind := type(value)) in (tuple, list, int, float):  # the general tests are ten times slower
        return kind in (tuple, list)
    return (isinstance(value, Sequence) and not isinstance(value, str)) or np.ndim(value) == 1  # type: ignore[arg-type]


def to_float(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    try:
        number = float(value)  # also from text, as YAML gives 1e-3
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a number, not {value!r}") from None
    if not low <= number <= high:
        rule = f"at least {low}" if high == math.inf else f"between {low} and {high}"
        raise ValueError(f"{name} must be {'a number' if math.isnan(number) else rule}, not {value!r}")
    return number


def to_int(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> int:
    if not (number := to_float(name, value, low, high)).is_integer():
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    return int(value) if type(value) is int or isinstance(value, numbers.Integral) else int(number)


def to_bool(name: str, value: Any) -> bool:
    return bool(to_choice(name, value, (False, True)))


def to_choice(name: str, value: Any, choices: Collection[T]) -> T:
    if type(value) in (int, bool, str) or np.ndim(value) == 0:
        for choice in choices:
            if value == choice:
                return choice
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def _to_pair(name: str, value: Any, lone: Lone | None) -> tuple[Any, Any]:
    if is_sequence(value) and len(value) == 2:
        return value[0], value[1]
    if lone is None or is_sequence(value):
        raise ValueError(f"{name} must be {'a number or ' * bool(lone)}a pair of numbers, not {value!r}")
    number = to_float(name, value)
    return (-abs(number), abs(number)) if lone == "symmetric" else (number, number)


def _check_order(name: str, pair: tuple[T, T], ordered: bool) -> tuple[T, T]:
    if ordered and pair[0] > pair[1]:  # type: ignore[operator]
        raise ValueError(f"{name} must not decrease, but is {pair}")
    return pair


def to_range(
    name: str,
    value: Any,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    lone: Lone | None = None,
    ordered: bool = True,
) -> tuple[float, float]:
    first, second = (to_float(name, end, low, high) for end in _to_pair(name, value, lone))
    return _check_order(name, (first, second), ordered)


def to_int_range(
    name: str,
    value: Any,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    lone: Lone | None = None,
    ordered: bool = True,
) -> tuple[int, int]:
    first, second = (to_int(name, end, low, high) for end in _to_pair(name, value, lone))
    return _check_order(name, (first, second), ordered)


def to_fill(name: str, value: Any) -> Fill:
    """One number, or one for each channel. NaN is allowed, since it marks missing data."""
    try:
        return tuple(map(float, value)) if is_sequence(value) else float(value)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a number, or one for each channel, not {value!r}") from None
