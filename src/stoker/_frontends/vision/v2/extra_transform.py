"""The base of the transforms that torchvision lacks, and their arguments that are a number or a range."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

from stoker._frontends.vision.tracing.draws import index_below, uniform
from stoker._frontends.vision.v2.transform import Transform
from stoker._ir.columns import Planned
from stoker._lazy.kinds import PICTURES

# A number, or the ends of a range to draw one from.
Amount = float | Sequence[float]


def check_amount(name: str, given: Any, least: float = -math.inf, most: float = math.inf) -> Any:
    ends = list(given) if isinstance(given, tuple | list) else [given, given]
    if len(ends) != 2 or not all(isinstance(end, numbers.Real) for end in ends):
        raise TypeError(f"{name} must be a number or a range (low, high), not {given!r}")
    if not (all(map(math.isfinite, ends)) and least <= ends[0] <= ends[1] <= most):
        bounds = f"from {least} to {most}" if most < math.inf else f"at least {least}" if least == 0 else "finite"
        raise ValueError(f"{name} must be {bounds}, with a range's low end first, not {given!r}")
    return tuple(given) if isinstance(given, list) else given


def draw_amount(given: Amount) -> Planned:
    return uniform(*map(float, given)) if isinstance(given, Sequence) else float(given)


def draw_count(given: int | Sequence[int], step: int = 1) -> Planned:
    """Draws from a range, including both of its ends, or else returns the number."""
    return given[0] + step * index_below((given[1] - given[0]) // step + 1) if isinstance(given, Sequence) else given


class ExtraTransform(Transform):
    """Changes images and videos, and passes masks, boxes and key points on."""

    _transformed_types = (PICTURES,)
