"""Element-wise expressions. Types are explicit: the front ends do any type promotion."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._core.enums import DType
from stoker._ir.columns import Computed, Condition, Planned, calculate, equal, is_known, is_same, require, stack, where
from stoker._ir.primitives import Expression, Table, Tensor, Term, make
from stoker._ir.tensors import tensor_of, values_of

Operand = Term | Tensor

_COMPARISONS = ("equal", "not_equal", "less", "less_equal")
# Expressions with at most this many elements for each sample are computed by planning, if their operands are too.
_MAX_PLANNED_SIZE = 16


def term(operation: str, *operands: Operand) -> Term:
    """Applies one of `_native.OPERATIONS` to one or two operands of the same type, which must not be float16.

    Integer arithmetic wraps, and its division and remainder are C's. Dividing an integer by zero fails the sample.
    """
    assert operation in _native.OPERATIONS and all(operand.dtype == operands[0].dtype for operand in operands)
    return Term(operation, np.dtype(bool) if operation in _COMPARISONS else operands[0].dtype, operands)


def saturate_cast(operand: Operand, dtype: Any) -> Operand:
    """Converts, rounding half away from zero and clamping to the type's range."""
    return operand if operand.dtype == dtype else Term("saturate", np.dtype(dtype), (operand,))


def wrapping_cast(operand: Operand, dtype: Any) -> Operand:
    """Like `saturate_cast`, but one integer type wraps into another."""
    return operand if operand.dtype == dtype else Term("convert", np.dtype(dtype), (operand,))


def saturate_array(values: Array, dtype: DType) -> Array:
    """What `saturate_cast` does, in NumPy."""
    if values.dtype == dtype or values.dtype.kind == "b" or dtype.kind == "b":
        return values.astype(dtype, copy=False)
    if dtype == np.float16:
        with np.errstate(over="ignore"):
            return values.astype(np.float32).astype(dtype)
    if dtype.kind == "f":
        return values.astype(dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    if values.dtype.kind != "f":
        own = np.iinfo(values.dtype)
        return np.asarray(np.minimum(np.maximum(values, max(low, own.min)), min(high, own.max)), dtype)
    wide = values.astype(np.float64)
    whole = np.trunc(wide + np.copysign(np.nextafter(0.5, 0), wide))
    # As a float, the largest 64-bit integer is out of range.
    inside = np.where(whole < high, np.maximum(whole, low), 0).astype(dtype)
    return np.where(whole >= high, dtype.type(high), inside)


def _convert_array(values: Array, dtype: DType) -> Array:
    return values.astype(dtype) if values.dtype.kind in "iu" and dtype.kind in "iu" else saturate_array(values, dtype)


def _divide_arrays(left: Array, right: Array) -> Array:
    quotient: Array = left / right if left.dtype.kind == "f" else (left - np.fmod(left, right)) // right
    return quotient


# The operations for which NumPy gives the same numbers as the kernels.
_IN_NUMPY: dict[str, Callable[..., Any]] = {
    "convert": _convert_array,
    "saturate": saturate_array,
    "divide": _divide_arrays,
    "remainder": np.fmod,
    "minimum": lambda left, right: np.where(right < left, right, left),
    "maximum": lambda left, right: np.where(left < right, right, left),
    "bit_and": np.bitwise_and,
    "bit_or": np.bitwise_or,
    "bit_xor": np.bitwise_xor,
    "negate": np.negative,
    **{name: getattr(np, name) for name in ("add", "subtract", "multiply", "absolute", "sqrt", "floor", "ceil")},
    **{name: getattr(np, name) for name in _COMPARISONS},
}


def _can_be_planned(root: Term, shape: Sequence[Planned]) -> bool:
    if not all(isinstance(size, int) for size in shape) or not 0 < math.prod(shape) <= _MAX_PLANNED_SIZE:
        return False
    return all(
        part.operation in _IN_NUMPY
        if isinstance(part, Term)
        else isinstance(part.primitive, Table) and part.fixed_size is not None
        for part in root.in_order()
    )


def _add_leading_axes(values: Array, ndim: int) -> Array:
    return values.reshape(len(values), *(1,) * (ndim + 1 - values.ndim), *values.shape[1:])


def _holds_no_zero(values: Array) -> Array:
    return np.asarray(values.reshape(len(values), -1).all(axis=1))


def _plan_expression(root: Term, ndim: int) -> Computed:
    """The expression as a planned value, which can feed an argument or a condition without ending a segment."""
    values: dict[Operand, Computed] = {}
    for part in root.in_order():
        if isinstance(part, Tensor):
            values[part] = (
                values_of(part) if part.ndim == ndim else calculate(_add_leading_axes, values_of(part), ndim=ndim)
            )
            continue
        operands = [values[operand] for operand in part.operands]
        if part.operation in ("divide", "remainder") and part.dtype.kind != "f":
            require(calculate(_holds_no_zero, operands[1]), "an integer was divided by zero")
        options = {"dtype": part.dtype} if part.operation in ("convert", "saturate") else {}
        values[part] = calculate(_IN_NUMPY[part.operation], *operands, **options)
    return values[root]


def _broadcast(first: Sequence[Planned], second: Sequence[Planned]) -> list[Planned]:
    ndim = max(len(first), len(second))
    shape: list[Planned] = []
    fits: Condition = True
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


def evaluate_term(root: Operand, layout: str | None = None) -> Tensor:
    """Turns an expression into a tensor. The default layout is that of the first operand with the result's rank."""
    if isinstance(root, Tensor):
        return root
    leaves = root.leaves()
    shape: Sequence[Planned] = ()
    for leaf in leaves:
        shape = _broadcast(shape, leaf.shape)
    if layout is None:
        layout = next((leaf.layout for leaf in leaves if leaf.layout and leaf.ndim == len(shape)), "")
    if _can_be_planned(root, shape):
        return tensor_of(_plan_expression(root, len(shape)), root.dtype, shape, layout)
    return make(Expression(root), root.dtype, shape, layout)
