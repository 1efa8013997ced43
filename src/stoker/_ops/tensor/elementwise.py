"""Element-wise arithmetic on tensors and planned numbers."""

from typing import Any

import numpy as np

from stoker._core.enums import DType
from stoker._ir.columns import Planned
from stoker._ir.primitives import Tensor, Term
from stoker._ir.tensors import tensor_of
from stoker._ir.terms import Operand, saturate_cast, term, wrapping_cast


def combine(operation: str, left: Operand, right: Operand | Planned) -> Term:
    """Like `term`, but `right` may be a planned number, which takes the type of `left`."""
    return term(operation, left, right if isinstance(right, Tensor | Term) else tensor_of(right, left.dtype))


def clamp(operand: Operand, low: Planned, high: Planned) -> Term:
    return combine("minimum", combine("maximum", operand, low), high)


def truncate(operand: Operand, dtype: Any) -> Operand:
    """Converts as a C cast does: floats are rounded towards zero, and integers wrap. Floats out of range saturate."""
    kind = np.dtype(dtype).kind
    if operand.dtype.kind != "f" or kind not in "iu":
        return wrapping_cast(operand, dtype)
    whole = term("floor", operand)
    if kind == "i":
        whole = term("add", combine("maximum", whole, 0), combine("minimum", term("ceil", operand), 0))
    return saturate_cast(whole, dtype)


def round_to_even(values: Operand) -> Term:
    """Rounds floats from 0 to 2^23, or to 2^52 in float64. Negative ones stay at or below 0."""
    limit = 2.0 ** np.finfo(values.dtype).nmant  # from here on floats are whole numbers, so the addition rounds
    return combine("subtract", combine("add", values, limit), limit)


def to_float(values: Operand) -> Operand:
    """Converts integers and bools to float32. Floats keep their type."""
    return values if values.dtype.kind == "f" else saturate_cast(values, np.float32)


def promote_to_float(dtype: DType) -> DType:
    """Returns float32 if that holds every value of `dtype` exactly, and float64 otherwise."""
    return np.promote_types(dtype, np.float32)


def align_with_axis(values: Planned, dtype: Any, length: Planned, like: Tensor, axis: int) -> Tensor:
    """Turns a planned vector into a tensor that lies along one axis of `like`, and broadcasts over the others."""
    return tensor_of(values, dtype, (length, *(1,) * (like.ndim - 1 - axis)))
