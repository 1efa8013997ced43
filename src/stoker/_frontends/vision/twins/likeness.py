"""Recognizes a transform that has been made anew with the settings of an earlier one, at the cost of a comparison."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from stoker._frontends.vision.twins.translation import find_known


class Likeness:
    """Equals each object of a class from which `read` gives the same as it did from the first."""

    def __init__(self, value: Any, read: Callable[[Any], Any]) -> None:
        self._class, self._read, self._content = type(value), read, make_likeness(read(value))

    def __eq__(self, other: object) -> bool:
        return type(other) is self._class and self._content == self._read(other)


def _read_numbers(array: Any) -> Any:
    return array.dtype, getattr(array, "requires_grad", False), str(array.device), array.tolist()


def make_likeness(value: Any) -> Any:
    """For a transform that `describe` accepts, and for its attributes. Compare it with `is_alike`."""
    if isinstance(value, dict):
        # The settings come last, and a difference should be found early.
        return {key: make_likeness(value[key]) for key in reversed(value)}
    if type(value) in (list, tuple):
        return type(value)(map(make_likeness, value))
    if isinstance(value, np.ndarray | torch.Tensor):
        return Likeness(value, _read_numbers)
    return Likeness(value, vars) if type(value) is torch.nn.ModuleList or find_known(type(value)) else value


def is_alike(likeness: Any, value: Any) -> bool:
    try:
        return bool(likeness == value)
    except (ValueError, RuntimeError):
        return False  # an array has taken a number's place
