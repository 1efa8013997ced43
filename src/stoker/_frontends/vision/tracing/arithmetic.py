"""Element-wise arithmetic with torch's rounding, for functionals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from stoker._ir.columns import Planned, stack
from stoker._ir.primitives import Tensor, Term
from stoker._ir.tensors import tensor_of
from stoker._ir.terms import Operand, converted, saturated, term
from stoker._lazy.tracers import ImageTracer


def white(dtype: torch.dtype) -> int:
    return 1 if dtype.is_floating_point or dtype is torch.bool else torch.iinfo(dtype).max


def combine(operation: str, left: Operand, right: Operand | Planned) -> Term:
    """`right` may be a planned number, which takes the type of `left`."""
    return term(operation, left, right if isinstance(right, Tensor | Term) else tensor_of(right, left.dtype))


def clamp(operand: Operand, low: Planned, high: Planned) -> Term:
    return combine("minimum", combine("maximum", operand, low), high)


def truncate(operand: Operand, dtype: Any) -> Operand:
    """Converts as torch does: floats are cut towards zero, and integers wrap. Floats out of range are clamped."""
    kind = np.dtype(dtype).kind
    if operand.dtype.kind != "f" or kind not in "iu":
        return converted(operand, dtype)
    whole = term("floor", operand)
    if kind == "i":
        whole = term("add", combine("maximum", whole, 0), combine("minimum", term("ceil", operand), 0))
    return saturated(whole, dtype)


def for_each_channel(values: Sequence[Planned], pixels: ImageTracer, dtype: Any) -> Tensor:
    """A tensor that broadcasts to the pixels, from one number or from one a channel."""
    shape = (len(values),) if pixels.interleaved else (len(values), 1, 1)
    return tensor_of(stack(*values), dtype, shape)
