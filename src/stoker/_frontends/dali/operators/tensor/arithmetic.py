"""Python's operators on nodes and the functions of `stoker.math`, with DALI's rules for types and layouts."""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from stoker._core.enums import DType
from stoker._ir.primitives import Table, Tensor
from stoker._ir.tensors import tensor_of
from stoker._ir.terms import Operand, evaluate_term, term, wrapping_cast
from stoker._ops.declaration import Operator

_FLOAT_FUNCTIONS = (
    *("sqrt", "cbrt", "exp", "log", "log2", "log10", "floor", "ceil", "atan2"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)


def _promote_types(first: DType, second: DType) -> DType:
    """Returns the common type. Unlike in NumPy, an integer never widens a float, and two integers never give one."""
    if (first.kind == "f") != (second.kind == "f"):
        return first if first.kind == "f" else second
    common = np.promote_types(first, second)
    return np.dtype(np.int64) if common.kind == "f" and first.kind != "f" else common


def _convert_operand(operand: Tensor, dtype: DType) -> Operand:
    # A single number is converted once, and not again for each element that it meets.
    once = isinstance(operand.primitive, Table) and operand.fixed_size == 1
    return evaluate_term(wrapping_cast(operand, dtype)) if once else wrapping_cast(operand, dtype)


def _to_common_type(*operands: Tensor, floating: bool = False, bools: bool = False) -> list[Operand]:
    dtype = reduce(_promote_types, (operand.dtype for operand in operands))
    if dtype.kind == "b" and not bools:
        raise TypeError("it is not defined for bools alone: use &, |, ^ and ~, or convert an operand with fn.cast")
    if floating and dtype.kind != "f":
        dtype = np.dtype(np.float32)
    return [_convert_operand(operand, dtype) for operand in operands]


def _make_scalar(value: int, dtype: DType) -> Tensor:
    return tensor_of(np.array([value]), dtype)


def _apply_arithmetic(operation: str, *operands: Tensor, floating: bool = False, bools: bool = False) -> Operand:
    return term(operation, *_to_common_type(*operands, floating=floating, bools=bools))


def _remainder(left: Tensor, right: Tensor) -> Operand:
    dtype = _promote_types(left.dtype, right.dtype)
    if dtype.kind == "f" and not all(np.can_cast(operand.dtype, dtype) for operand in (left, right)):
        # Rounding a large integer first would give quite another remainder.
        return wrapping_cast(
            term("remainder", *(_convert_operand(o, np.dtype(np.float64)) for o in (left, right))), dtype
        )
    return _apply_arithmetic("remainder", left, right)


def _apply_bitwise(operation: str, *operands: Tensor) -> Operand:
    if any(operand.dtype.kind == "f" for operand in operands):
        raise TypeError(f"it takes integers and bools, not {' and '.join(str(o.dtype) for o in operands)}")
    if operation.startswith("shift") and all(operand.dtype.kind == "b" for operand in operands):
        return wrapping_cast(term(operation, *(wrapping_cast(operand, np.uint8) for operand in operands)), bool)
    return _apply_arithmetic(operation, *operands, bools=True)


def _invert(operand: Tensor) -> Operand:
    if operand.dtype.kind == "f":
        raise TypeError(f"it takes integers and bools, not {operand.dtype}")
    return term("bit_xor", operand, _make_scalar(-1, operand.dtype))


def _compare(operation: str, left: Tensor, right: Tensor) -> Operand:
    if {left.dtype.kind, right.dtype.kind} != {"i", "u"} or np.uint64 not in (left.dtype, right.dtype):
        return _apply_arithmetic(operation, left, right, bools=True)
    # No type holds both, so the sign decides first.
    signed = left if left.dtype.kind == "i" else right
    zero = _make_scalar(0, signed.dtype)
    unsigned = term(operation, wrapping_cast(left, np.uint64), wrapping_cast(right, np.uint64))
    if operation == "not_equal" or (operation != "equal" and signed is left):
        return term("bit_or", term("less", signed, zero), unsigned)
    return term("bit_and", term("less_equal", zero, signed), unsigned)


def _rsqrt(operand: Tensor) -> Operand:
    root = _apply_arithmetic("sqrt", operand, floating=True)
    return term("divide", _make_scalar(1, root.dtype), root)


def _clamp(*operands: Tensor) -> Operand:
    value, low, high = _to_common_type(*operands)
    return term("minimum", term("maximum", value, low), high)


def _broadcast_layouts(operands: tuple[Tensor, ...]) -> str:
    longest = max((operand.layout for operand in operands), key=len)
    for operand in operands:
        if not longest.endswith(operand.layout):
            raise ValueError(f"the layouts {longest} and {operand.layout} do not match: one must end with the other")
    return longest if len(longest) == max(operand.ndim for operand in operands) else ""


def _declare(name: str, expression: Callable[..., Operand]) -> Operator:
    def lower(*operands: Tensor) -> Tensor:
        if any(operand.dtype == np.float16 for operand in operands):
            raise TypeError("there is no arithmetic on float16: convert it with fn.cast")
        return evaluate_term(expression(*operands), _broadcast_layouts(operands))

    return Operator(name, lower)


_EXPRESSIONS: dict[str, Callable[..., Operand]] = {
    "add": partial(_apply_arithmetic, "add"),
    "subtract": partial(_apply_arithmetic, "subtract"),
    "multiply": partial(_apply_arithmetic, "multiply", bools=True),
    "true_divide": partial(_apply_arithmetic, "divide", floating=True),
    "divide": partial(_apply_arithmetic, "divide"),
    "remainder": _remainder,
    "negate": partial(_apply_arithmetic, "negate"),
    "abs": partial(_apply_arithmetic, "absolute"),
    "fabs": partial(_apply_arithmetic, "absolute", floating=True),
    "pow": partial(_apply_arithmetic, "power"),
    "fpow": partial(_apply_arithmetic, "power", floating=True),
    # Where one is NaN, DALI gives the right operand, but a term gives its first, so they are swapped.
    "min": lambda left, right: _apply_arithmetic("minimum", right, left),
    "max": lambda left, right: _apply_arithmetic("maximum", right, left),
    "clamp": _clamp,
    "rsqrt": _rsqrt,
    "invert": _invert,
    "greater": lambda left, right: _compare("less", right, left),
    "greater_equal": lambda left, right: _compare("less_equal", right, left),
    **{name: partial(_compare, name) for name in ("equal", "not_equal", "less", "less_equal")},
    **{name: partial(_apply_bitwise, name) for name in ("bit_and", "bit_or", "bit_xor", "shift_left", "shift_right")},
    **{name: partial(_apply_arithmetic, name, floating=True) for name in _FLOAT_FUNCTIONS},
}
OPERATORS = {name: _declare(name, expression) for name, expression in _EXPRESSIONS.items()}
