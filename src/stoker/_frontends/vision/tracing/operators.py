"""Lets transforms use the operator library."""

from typing import Any

import numpy as np

from stoker._core.stored import stored_as
from stoker._frontends.vision.tracing.functionals import functional
from stoker._ir.columns import Column, stack
from stoker._ir.scope import current_scope
from stoker._ir.tensors import tensor_of
from stoker._lazy.kinds import PICTURES
from stoker._lazy.trace import current_trace
from stoker._ops.declaration import Operator


@stored_as("transforms/constant")
class Constant:
    """Numbers that never change, so that a program can be cached for this very object."""

    def __init__(self, numbers: Any) -> None:
        self.numbers = np.asarray(numbers).astype(np.float64)


def _argument(operator: Operator, name: str, value: Any) -> Any:
    kind = operator.arguments[name].kind
    numbers = value if isinstance(value, list) else [value]
    if not any(isinstance(number, Column) for number in numbers):
        return kind.checked(name, value)
    return tensor_of(stack(*numbers), kind.column_type, (len(numbers),) if kind.many else ())


@functional(PICTURES, varying=("drawn",))
def operate(
    inpt: Any,
    operator: Operator,
    drawn: dict[str, Any],
    fixed: dict[str, Any],
    operands: tuple[Constant, ...] = (),
    interleave: bool = False,
) -> Any:
    """Applies an operator that keeps an image's shape and type.

    Args:
        inpt: The operator's first input.
        operator: Its declaration.
        drawn: The arguments that vary: a number each, or a list.
        fixed: Its other arguments.
        operands: Its other inputs.
        interleave: Whether it takes only HWC.
    """
    if inpt.mode in ("1", "P", "PA"):
        raise TypeError(f'the mode "{inpt.mode}" has no levels to change. Convert with image.convert("RGB") first')
    trace = current_trace()
    assert trace is not None
    # A loader's program is a single node, whose key would give all operators the same numbers.
    current_scope().random_key, current_scope().streams = None, trace.noise_stream
    pixels = inpt.with_layout(inpt.interleaved or interleave)
    others = [tensor_of(other.numbers[None], np.float64, other.numbers.shape) for other in operands]
    arguments = operator.checked(fixed) | {name: _argument(operator, name, value) for name, value in drawn.items()}
    return pixels.with_tensor(operator.lower([pixels.tensor, *others], arguments))
