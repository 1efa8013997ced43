"""How a constructor of 1.3.1's is declared, and how it reads a range."""

import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from stoker._frontends.albumentations.arguments import is_sequence, to_float, to_range
from stoker._frontends.albumentations.construction import SPELLINGS, Arguments, Reading, Spelling


def declare(
    names: str,
    defaults: Mapping[str, Any] = {},
    successors: Mapping[str, str] = {},
    *,
    p: float = 0.5,
    read: Callable[..., Reading] | None = None,
    draw: Callable[..., dict[str, Any]] | None = None,
    unread: Collection[str] = (),
    is_mistake: Callable[[Arguments], bool] | None = None,
) -> None:
    """For each class in `names`. `always_apply` and `p` follow the defaults. The rest is as in `Spelling`."""
    defaults = {**defaults, "always_apply": defaults.get("always_apply", False), "p": p}
    for name in names.split():
        SPELLINGS[name] = Spelling(defaults, successors, read, draw, unread, is_mistake)


def keep_draw(**arguments: Any) -> Reading:
    """For a transform that works in its own way with the same arguments."""
    return Reading(arguments, own={})


def has_share(name: str) -> Callable[[Arguments], bool]:
    """For an argument that is in levels in 1.3.1, where 2.0.8 has shares of white in its place."""
    return lambda given: any(isinstance(end, float) and 0 < end < 1 for end in np.ravel(given.get(name, 0)).tolist())


def to_range_from(name: str, value: Any, end: float | None, low: float = -math.inf) -> tuple[float, float]:
    """A single number is one end, and `end` the other. If that is None, the number is both."""
    if not is_sequence(value):
        number = to_float(name, value)
        value = sorted((number, number if end is None else end))
    return to_range(name, value, low)
