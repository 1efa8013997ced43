"""Parses and checks sizes, paddings, angles and fills."""

from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._ir.columns import Column, Planned, calculate
from stoker._ir.primitives import Border
from stoker._ir.scalar_forms import scalar_form
from stoker._lazy.planning import is_number

Fill = float | Sequence[float] | None
Fills = Fill | dict[Any, Fill]

_BORDERS = {
    "constant": Border.CONSTANT,
    "edge": Border.CLAMP,
    "reflect": Border.REFLECT_101,
    "symmetric": Border.REFLECT_1001,
}


@scalar_form(round)
def _round_to_integers(values: Array) -> Array:
    return values if values.dtype.kind == "i" else np.rint(values).astype(np.int64)


def to_integer(value: Planned, name: str) -> Planned:
    if not is_number(value):
        raise TypeError(f"{name} must be given in integers, not as {value!r}")
    result = calculate(_round_to_integers, value)
    return result if isinstance(result, Column) else int(result)


def parse_size(size: Any) -> Any:
    if is_number(size):
        return (to_integer(size, "size"),) * 2
    if len(size) not in (1, 2):
        raise ValueError(f"size must be a number, or a height and a width, not {len(size)} numbers")
    return size if len(size) == 2 else (size[0], size[0])


def check_sequence(given: Any, name: str, lengths: Sequence[int] = (2,)) -> Any:
    wanted = f"{name} must be a sequence of {' or '.join(map(str, lengths))} numbers"
    if not isinstance(given, Sequence):
        raise TypeError(f"{wanted}, not {type(given).__name__}")
    if len(given) not in lengths:
        raise ValueError(f"{wanted}, not of {len(given)}")
    return given


def parse_angle_range(given: Any, name: str, lengths: Sequence[int] = (2,)) -> list[float]:
    if not isinstance(given, Number):
        return [float(angle) for angle in check_sequence(given, name, lengths)]
    limit: Any = given
    if limit < 0:
        raise ValueError(f"a single number for {name} must not be negative, but is {limit}")
    return [float(-limit), float(limit)]


def parse_margins(padding: Any) -> list[Planned]:
    """The left, top, right and bottom margin, from one, two or four numbers."""
    given = [padding] if is_number(padding) else check_sequence(padding, "padding", (1, 2, 4))
    return [to_integer(margin, "padding") for margin in given] * (4 // len(given))


def check_padding(padding: Any) -> Any:
    given = padding if isinstance(padding, list | tuple) else [padding]
    if len(given) not in (1, 2, 4) or not all(isinstance(margin, int) for margin in given):
        raise ValueError(f"padding must be an int, or 1, 2 or 4 of them, not {padding!r}")
    return padding if isinstance(padding, int) else list(padding)


def parse_border(padding_mode: str) -> Border:
    if not isinstance(padding_mode, str) or padding_mode not in _BORDERS:
        raise ValueError(f"padding_mode must be one of {list(_BORDERS)}, not {padding_mode!r}")
    return _BORDERS[padding_mode]


def parse_fills(fill: Any) -> dict[Any, Fill]:
    fills = fill if isinstance(fill, dict) else {"others": fill}
    for value in fills.values():
        if not (value is None or isinstance(value, Number | list | tuple)):
            raise TypeError(f"fill must be a number, a list or tuple of them, or a dict of those, not {value!r}")
    return {key: [*map(float, value)] if isinstance(value, list | tuple) else value for key, value in fills.items()}
