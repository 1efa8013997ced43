"""Turns a transform's settings and draws into arguments for the functions under `_ops`."""

from typing import Any

import numpy as np

from stoker._core.stored import stored_as
from stoker._ir.columns import Column, stack
from stoker._ir.primitives import Stream, Tensor
from stoker._ir.tensors import tensor_of
from stoker._lazy.trace import current_trace
from stoker._ops.arguments import kind_of


@stored_as("transforms/constant")
class Constant:
    """Numbers that never change, so that a program can be cached by this object's identity."""

    def __init__(self, numbers: Any) -> None:
        self.numbers = np.asarray(numbers).astype(np.float64)

    def to_tensor(self) -> Tensor:
        return tensor_of(self.numbers[None], np.float64, self.numbers.shape)


def plan_argument(name: str, value: Any, annotation: Any) -> Any:
    """Checks a value, or a list of them, against an annotation of `_ops.arguments`, and converts it to that type.

    A constant is checked at once, and a column for each sample.
    """
    kind = kind_of(annotation)
    numbers = value if isinstance(value, list) else [value]
    if any(isinstance(number, Column) for number in numbers):
        return kind.plan(name, tensor_of(stack(*numbers), kind.column_type, (len(numbers),) if kind.many else ()))
    return kind.plan(name, kind.check(name, value))


def make_noise_stream() -> Stream:
    """Returns new random numbers of the current trace, which differ between the images of a batch."""
    trace = current_trace()
    assert trace is not None
    return trace.noise_stream()
