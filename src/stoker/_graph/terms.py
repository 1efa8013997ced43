"""Element-wise expressions. Types are explicit: promotion is the front ends' business."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker import _native
from stoker._graph.columns import Planned, equal, is_known, is_same, require, stack, where
from stoker._graph.primitives import Expression, Tensor, Term, make

Operand = Term | Tensor

_COMPARISONS = ("equal", "not_equal", "less", "less_equal")


def term(operation: str, *operands: Operand) -> Term:
    """One of `_native.OPERATIONS` on one or two operands of one type, which is not float16.

    Integer arithmetic wraps, and its division and remainder are C's. Dividing an integer by zero fails the sample.
    """
    assert operation in _native.OPERATIONS and all(operand.dtype == operands[0].dtype for operand in operands)
    return Term(operation, np.dtype(bool) if operation in _COMPARISONS else operands[0].dtype, operands)


def saturated(operand: Operand, dtype: Any) -> Operand:
    """Converts, rounding half away from zero and clamping to the type's range."""
    return operand if operand.dtype == dtype else Term("saturate", np.dtype(dtype), (operand,))


def converted(operand: Operand, dtype: Any) -> Operand:
    """Like `saturated`, but one integer type wraps into another."""
    return operand if operand.dtype == dtype else Term("convert", np.dtype(dtype), (operand,))


def _broadcast(first: Sequence[Planned], second: Sequence[Planned]) -> list[Planned]:
    ndim = max(len(first), len(second))
    shape: list[Planned] = []
    fits: Planned = True
    for a, b in zip(*([1] * (ndim - len(side)) + list(side) for side in (first, second)), strict=True):
        if is_same(a, b) or is_known(b, 1):
            shape.append(a)
        elif is_known(a, 1):
            shape.append(b)
        else:
            fits = fits & (equal(a, b) | equal(a, 1) | equal(b, 1))
            shape.append(b if isinstance(b, int) else where(equal(a, 1), b, a))
    require(fits, "the shapes {} and {} cannot be broadcast together", stack(*first), stack(*second))
    return shape


def evaluated(root: Operand, layout: str | None = None) -> Tensor:
    """The tensor that an expression gives. Without a layout, it takes that of an operand with as many axes."""
    if isinstance(root, Tensor):
        return root
    leaves = root.leaves()
    shape: Sequence[Planned] = ()
    for leaf in leaves:
        shape = _broadcast(shape, leaf.shape)
    if layout is None:
        layout = next((leaf.layout for leaf in leaves if leaf.layout and leaf.ndim == len(shape)), "")
    return make(Expression(root), root.dtype, shape, layout)
