"""Primitives whose every output depends on one element, or one pixel, of each input."""

import operator
from collections.abc import Callable, Sequence

import numpy as np

from stoker._backends.triton.kernels.code import (
    BOOL,
    F32,
    I32,
    U64,
    Number,
    Value,
    Variable,
    clamp,
    minimum,
    round_to_even,
    saturate,
    where,
)
from stoker._backends.triton.kernels.emitters import Access, Cost, emits
from stoker._backends.triton.kernels.kernel import Index, Kernel
from stoker._core.batch import Array
from stoker._ir.columns import Column, expect_int, is_known, is_same
from stoker._ir.primitives import ColorMatrix, Expression, Lookup, Table, Tensor, Term

_MAX_UNROLLED = 16

_OPERATIONS: dict[str, Callable[..., Value]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "minimum": lambda left, right: where(right < left, right, left),
    "maximum": lambda left, right: where(left < right, right, left),
    "bit_and": operator.and_,
    "bit_or": operator.or_,
    "bit_xor": operator.xor,
    "equal": Value.equals,
    "not_equal": Value.differs,
    "less": operator.lt,
    "less_equal": operator.le,
    "negate": operator.neg,
    "absolute": abs,
}
_FLOAT_OPERATIONS: dict[str, Callable[..., Value]] = {
    "divide": operator.truediv,
    "sqrt": Value.sqrt,
    "floor": Value.floor,
    "ceil": lambda value: value.call("tl.ceil"),
}
_LIBRARY_NAMES = {"remainder": "fmod", "power": "pow", "quick_power": "pow"}


def broadcast_index(kernel: Kernel, operand: Tensor, tensor: Tensor, index: Index, own_axes: int = 0) -> list[Number]:
    """The index at which a broadcast operand is read, without its last `own_axes` axes."""
    axes = operand.ndim - own_axes
    moved: list[Number] = []
    for axis in range(-axes, 0):
        if axis < -tensor.ndim or is_known(size := operand.shape[axis - own_axes], 1):
            moved.append(0)
        elif isinstance(size, Column) and not is_same(size, tensor.shape[axis]):
            moved.append(minimum(index[axis], kernel.shape(operand)[axis - own_axes] - 1))
        else:
            moved.append(index[axis])
    return moved


def _may_divide_by_zero(term: Term | Tensor) -> bool:
    """Whether it may divide an integer by zero."""
    if not isinstance(term, Term) or term.operation not in ("divide", "remainder") or term.dtype.kind == "f":
        return False
    divisor = term.operands[1]
    while isinstance(divisor, Term) and divisor.operation in ("convert", "saturate"):
        if not np.can_cast(divisor.operands[0].dtype, divisor.dtype):
            return True
        divisor = divisor.operands[0]
    table = divisor.primitive if isinstance(divisor, Tensor) else None
    return not isinstance(table, Table) or isinstance(table.values, Column) or not np.all(table.values)


def _power(kernel: Kernel, base: Value, exponent: Value) -> Number:
    one = kernel.constant(1, base.dtype)
    result, square, left = (kernel.variable(value, base.dtype) for value in (one, base, exponent))
    with kernel.loop(8 * base.dtype.itemsize):
        result.value = result.value * where((left.value & 1).differs(0), square.value, one)
        square.value, left.value = square.value * square.value, left.value >> 1
    if base.dtype.kind == "u":
        return result.value
    power: Value = where((exponent < 0) & base.differs(1) & base.differs(-1), 0, result.value)
    return power


def _apply_to_integers(kernel: Kernel, operation: str, left: Value, right: Value) -> Number:
    if operation == "power":
        return _power(kernel, left, right)
    signed, bits = left.dtype.kind == "i", 8 * left.dtype.itemsize
    if operation in ("shift_left", "shift_right"):
        fits = (right >= 0) & (right < bits)
        count = where(fits, right, bits - 1)
        shifted = left << count if operation == "shift_left" else left >> count
        return shifted if signed and operation == "shift_right" else where(fits, shifted, 0)
    # Dividing by zero, or the most negative number by -1, is undefined.
    by_minus_one = right.equals(-1) if signed else False
    divisor = where(right.equals(0) | by_minus_one, 1, right)
    return where(by_minus_one, -left, left // divisor) if operation == "divide" else left % divisor


def _apply_term(kernel: Kernel, term: Term, operands: Sequence[Value]) -> Value:
    operation, dtype = term.operation, operands[0].dtype
    if operation in ("convert", "saturate"):
        wraps = operation == "convert" and dtype.kind in "iu" and term.dtype.kind in "iu"
        return operands[0].to(term.dtype) if wraps else saturate(operands[0], term.dtype)
    if operation in _OPERATIONS:
        wide = [operand.to(I32) if dtype == BOOL else operand for operand in operands]
        return _OPERATIONS[operation](*wide).to(term.dtype)
    if dtype.kind != "f":
        result: Value = _apply_to_integers(kernel, operation, *operands)
        return result
    if operation in _FLOAT_OPERATIONS:
        return _FLOAT_OPERATIONS[operation](*operands)
    return operands[0].call(f"library.{_LIBRARY_NAMES.get(operation, operation)}", *operands[1:])


# Only a kernel's own result knows which lanes hold real elements, and so whether a zero divisor is real.
@emits(
    Expression,
    Cost.POINT,
    Access.SAME,
    stands_alone=lambda tensor: any(map(_may_divide_by_zero, tensor.primitive.root.in_order())),
)
def _emit_expression(kernel: Kernel, tensor: Tensor, expression: Expression, index: Index) -> Value:
    values: dict[Term | Tensor, Value] = {}
    for part in expression.root.in_order():
        if isinstance(part, Tensor):
            values[part] = kernel.element(part, broadcast_index(kernel, part, tensor, index))
            continue
        operands = [values[operand] for operand in part.operands]
        if _may_divide_by_zero(part):
            kernel.fault(tensor, operands[1].equals(0) & kernel.inside, "an integer was divided by zero")
        values[part] = _apply_term(kernel, part, operands)
    return values[expression.root]


@emits(Lookup, Cost.POINT, lambda tensor: [Access.SAME, Access.MANY])
def _emit_lookup(kernel: Kernel, tensor: Tensor, lookup: Lookup, index: Index) -> Value:
    position = kernel.element(lookup.indices, broadcast_index(kernel, lookup.indices, tensor, index))
    last = kernel.constant(kernel.shape(lookup.table)[-1] - 1, I32)
    if position.dtype.kind != "i" and position.dtype.itemsize < 4:
        position = minimum(position.to(I32), last)
    else:
        position = where(position < 0, last, minimum(position.to(U64), last.to(U64)).to(I32))
    return kernel.element(lookup.table, [*broadcast_index(kernel, lookup.table, tensor, index, 1), position])


def _is_unrolled(tensor: Tensor) -> bool:
    inputs = tensor.primitive.inputs()[0].shape[-1]
    return isinstance(inputs, int) and inputs <= _MAX_UNROLLED


def _to_complement(share: Array) -> Array:
    return 1 - share


def _blend_with_source(kernel: Kernel, tensor: Tensor, mix: ColorMatrix, index: Index, grey: Value) -> Value:
    given = mix.source_share
    assert given is not None
    share, grey_share = kernel.memoize(
        ("shares", tensor), lambda: (kernel.scalar(F32, given), kernel.scalar(F32, given, function=_to_complement))
    )
    blend = kernel.element(mix.source, index).to(F32).fma(share, grey.to(F32) * grey_share)
    return saturate(round_to_even(clamp(blend, 0, 255)), tensor.dtype)


@emits(ColorMatrix, Cost.POINT, lambda tensor: [Access.SAME if _is_unrolled(tensor) else Access.MANY])
def _emit_color_matrix(kernel: Kernel, tensor: Tensor, mix: ColorMatrix, index: Index) -> Value:
    matrix = kernel.vector(tensor, mix.matrix, F32)
    inputs = mix.source.shape[-1] if _is_unrolled(tensor) else kernel.shape(mix.source)[-1]
    start = index[-1] * (inputs + 1) if mix.source_share is None else 0

    def accumulate(total: Value, channel: Number) -> Value:
        level = kernel.element(mix.source, (*index[:-1], channel)).to(F32)
        return level.fma(kernel.entry(matrix, start + channel), total)

    total = kernel.entry(matrix, start + inputs)
    if _is_unrolled(tensor):
        for channel in range(expect_int(mix.source.shape[-1])):
            total = accumulate(total, channel)
        level = saturate(total, tensor.dtype)
        return level if mix.source_share is None else _blend_with_source(kernel, tensor, mix, index, level)
    running: Variable = kernel.variable(total, F32)
    with kernel.loop(kernel.steps(tensor, inputs)) as position:
        running.value = accumulate(running.value, position)
    return saturate(running.value, tensor.dtype)
