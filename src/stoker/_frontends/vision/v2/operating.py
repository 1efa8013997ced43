"""The base of the transforms that torchvision lacks, each of which applies one operator."""

import math
import numbers
from collections.abc import Sequence
from typing import Any, ClassVar

from stoker._frontends.vision.tracing.draws import index_below, uniform
from stoker._frontends.vision.tracing.operators import Constant, operate
from stoker._frontends.vision.v2.transform import Transform
from stoker._ir.columns import Planned
from stoker._lazy.kinds import PICTURES
from stoker._ops.declaration import Operator

# A number, or the ends of a range to draw one from.
Amount = float | Sequence[float]


def checked_amount(name: str, given: Any, least: float = -math.inf, most: float = math.inf) -> Any:
    ends = list(given) if isinstance(given, tuple | list) else [given, given]
    if len(ends) != 2 or not all(isinstance(end, numbers.Real) for end in ends):
        raise TypeError(f"{name} must be a number or a range (low, high), not {given!r}")
    if not (all(map(math.isfinite, ends)) and least <= ends[0] <= ends[1] <= most):
        bounds = f"from {least} to {most}" if most < math.inf else f"at least {least}" if least == 0 else "finite"
        raise ValueError(f"{name} must be {bounds}, with a range's low end first, not {given!r}")
    return tuple(given) if isinstance(given, list) else given


def amount_from(given: Amount) -> Planned:
    return uniform(*map(float, given)) if isinstance(given, Sequence) else float(given)


def count_from(given: int | Sequence[int], step: int = 1) -> Planned:
    """Both ends of a range can be drawn."""
    return given[0] + step * index_below((given[1] - given[0]) // step + 1) if isinstance(given, Sequence) else given


class Operating(Transform):
    """Changes images and videos, and passes masks, boxes and key points on. Its params are the operator's arguments."""

    _transformed_types = (PICTURES,)
    _operator: ClassVar[Operator]
    _interleave: ClassVar[bool] = False

    def _fixed(self) -> dict[str, Any]:
        """The operator's arguments that are never drawn."""
        return {}

    def _operands(self) -> tuple[Constant, ...]:
        return ()

    def _operated(self, inpt: Any, drawn: dict[str, Any], **fixed: Any) -> Any:
        return operate(inpt, self._operator, drawn, self._fixed() | fixed, self._operands(), self._interleave)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._operated(inpt, params)
