"""Labels of any type travel with their boxes or key points as a column of numbers that float32 holds exactly."""

import numbers
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from stoker._core.batch import Array

MAX_EXACT = 2**24  # the integers that float32 holds

# Turns what is left of a column back into labels.
Decode = Callable[[Array], Any]

_PYTHON_NUMBERS = {int, float, bool}
_to_floats: Decode = np.ndarray.tolist


def _to_array(dtype: np.dtype[Any], decode: Decode | None, column: Array) -> Array:
    return np.array(column if decode is None else decode(column), dtype)


def _restore_digits(exact: dict[float, Any], column: Array) -> list[Any]:
    return [exact.get(number, number) for number in column.tolist()]


def _look_up(name: str, table: Any, column: Array) -> Any:
    codes = column.tolist()
    if wrong := [code for code in codes if not (0 <= code < len(table) and code == int(code))]:
        raise ValueError(f"{name}: a transform wrote {wrong[0]} into the labels' column, which stands for no label")
    return [table[int(code)] for code in codes] if isinstance(table, list) else table[list(map(int, codes))]


def _number_rows(name: str, labels: Any) -> tuple[Sequence[int], Decode]:
    return range(len(labels)), partial(_look_up, name, labels)


def _encode_numbers(name: str, labels: list[Any]) -> tuple[Any, Decode]:
    """Transforms see the numbers themselves, unless float32 cannot tell two of them apart."""
    if all(abs(label) <= MAX_EXACT for label in labels):
        column = np.array(labels, np.float32)
        exact = dict(zip(column.tolist(), labels, strict=True))
        if len(exact) == len(set(labels)):
            return column, partial(_restore_digits, exact)
    return _number_rows(name, labels)


def _to_float_if_exact(number: float) -> float:
    return number if abs(number) > 2**53 else float(number)


def _encode_list(name: str, labels: list[Any]) -> tuple[Any, Decode]:
    types = set(map(type, labels))
    if types == {int} and min(labels) >= -MAX_EXACT and max(labels) <= MAX_EXACT:
        return labels, _to_floats
    if types <= _PYTHON_NUMBERS:
        return _encode_numbers(name, list(map(_to_float_if_exact, labels)))
    if all(issubclass(kind, str) for kind in types):
        classes = sorted(set(labels))
        codes = {label: code for code, label in enumerate(classes)}
        return [codes[label] for label in labels], partial(_look_up, name, classes)
    labels = [label.item() if isinstance(label, np.number | np.bool_) else label for label in labels]
    if all(type(label) in _PYTHON_NUMBERS for label in labels):
        return _encode_numbers(name, labels)
    return _number_rows(name, labels)


def encode_labels(name: str, labels: Any) -> tuple[Any, Decode]:
    """A number for each label, and the way back.

    As in Albumentations, an array keeps its type, and a sequence comes back as a list, with Python's ints as floats.
    """
    if not isinstance(labels, np.ndarray):
        is_tensor = hasattr(labels, "__dlpack__")
        return _number_rows(name, labels) if is_tensor else _encode_list(name, list(labels))
    if labels.size == len(labels):
        labels = labels.reshape(-1)
    if labels.ndim > 1 or labels.dtype.kind not in "biufU":
        return _number_rows(name, labels)
    values = labels.tolist()
    column, decode = _encode_numbers(name, values) if labels.dtype.kind == "f" else _encode_list(name, values)
    return column, partial(_to_array, labels.dtype, None if decode is _to_floats else decode)


def is_numeric(labels: Any) -> bool:
    """Judging by the first label."""
    if isinstance(labels, np.ndarray):
        return labels.dtype.kind in "biuf"
    return isinstance(next(iter(labels)), (int, float))


def encode_column(name: str, values: list[Any]) -> tuple[Any, Decode | None]:
    """For a column that came in the rows themselves. Without a way back, the numbers are their own."""
    if all(isinstance(value, numbers.Real) and not abs(float(value)) >= MAX_EXACT for value in values):
        return values, None
    return _encode_list(name, values)
