"""Triton source, written with Python's operators."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from stoker._core.enums import DType

BOOL, U8, I32, U32, I64, U64, F32, F64 = map(np.dtype, ("?", "u1", "i4", "u4", "i8", "u8", "f4", "f8"))

# A `Value`, or a Python number, which takes the type of the value that it meets.
Number: TypeAlias = Any


def to_triton_type(dtype: DType) -> str:
    return "tl.int1" if dtype == BOOL else f"tl.{dtype.name}"


def _make_operators(symbol: str, neutral: object = None, dtype: DType | None = None) -> tuple[Any, Any]:
    def forward(self: "Value", other: Number) -> "Value":
        if isinstance(other, int) and other == neutral and self.dtype.kind != "f":
            return self
        return self.code.line(f"{{}} {symbol} {{}}", dtype or self.dtype, self, self.like(other))

    def reflected(self: "Value", other: Number) -> "Value":
        return forward(self, other) if symbol in ("+", "*", "&", "|", "^") else forward(self.like(other), self)

    return forward, reflected


@dataclass(frozen=True, eq=False)
class Value:
    """A scalar or a block in a kernel. Both sides of an operator have one type, and integers divide as in C.

    Attributes:
        depth: How many loops enclose its definition.
    """

    code: "Code"
    name: str
    dtype: DType
    depth: int = 0

    __add__, __radd__ = _make_operators("+", 0)
    __sub__, __rsub__ = _make_operators("-", 0)
    __mul__, __rmul__ = _make_operators("*", 1)
    __floordiv__, __rfloordiv__ = _make_operators("//", 1)
    __mod__, __rmod__ = _make_operators("%")
    __and__, __rand__ = _make_operators("&")
    __or__, __ror__ = _make_operators("|", 0)
    __xor__, __rxor__ = _make_operators("^", 0)
    __lshift__, __rlshift__ = _make_operators("<<", 0)
    __rshift__, __rrshift__ = _make_operators(">>", 0)
    __lt__, __gt__ = _make_operators("<", dtype=BOOL)[0], _make_operators(">", dtype=BOOL)[0]
    __le__, __ge__ = _make_operators("<=", dtype=BOOL)[0], _make_operators(">=", dtype=BOOL)[0]
    equals, differs = _make_operators("==", dtype=BOOL)[0], _make_operators("!=", dtype=BOOL)[0]

    def __truediv__(self, other: Number) -> "Value":
        # Triton's own operator is approximate for float32.
        template = "tl.div_rn({}, {})" if self.dtype == F32 else "{} / {}"
        return self.code.line(template, self.dtype, self, self.like(other))

    def __rtruediv__(self, other: Number) -> "Value":
        return self.like(other) / self

    def __neg__(self) -> "Value":
        negated: Value = self * -1.0 if self.dtype.kind == "f" else 0 - self
        return negated

    def __abs__(self) -> "Value":
        return self if self.dtype.kind == "u" else self.call("tl.abs")

    def __invert__(self) -> "Value":
        inverted: Value = self ^ True
        return inverted

    def __bool__(self) -> bool:
        raise AssertionError("a kernel's value is not known while its source is written: use where()")

    def like(self, number: Number) -> "Value":
        value = self.code.constant(number, self.dtype)
        assert value.dtype == self.dtype, f"{value.dtype} meets {self.dtype}"
        return value

    def call(self, function: str, *others: Number) -> "Value":
        operands = [self, *map(self.like, others)]
        return self.code.line(f"{function}({', '.join(['{}'] * len(operands))})", self.dtype, *operands)

    def to(self, dtype: DType) -> "Value":
        """Converts to `dtype`, as a cast does in C."""
        if dtype == F32 and self in self.code.truncated_from:
            return self.code.truncated_from[self].floor()
        if (self.dtype, dtype) == (U8, F32):
            # Beside 2^23 a float's last place is 1. A GPU converts at a fraction of the rate at which it adds.
            level: Value = (self.to(I32) | 0x4B000000).bits_as(F32) - 2.0**23
            return level
        return self if dtype == self.dtype else self.code.line(f"{{}}.to({to_triton_type(dtype)})", dtype, self)

    def bits_as(self, dtype: DType) -> "Value":
        if BOOL in (dtype, self.dtype) or dtype == self.dtype:
            return self.to(dtype)
        return self.code.line(f"{{}}.to({to_triton_type(dtype)}, bitcast=True)", dtype, self)

    def floor(self) -> "Value":
        return self.call("tl.floor")

    def sqrt(self) -> "Value":
        return self.call("tl.sqrt_rn" if self.dtype == F32 else "tl.sqrt")

    def reciprocal(self) -> "Value":
        """`1 / self` to within 2 ULP, in a quarter of the instructions."""
        return self.code.line("{} / {}", self.dtype, self.like(1), self)

    def fma(self, factor: Number, addend: Number) -> "Value":
        return self.call("tl.fma", factor, addend)


class Variable:
    """A value that a loop updates. A new value must be computed from the old one, so that it keeps its shape."""

    def __init__(self, initial: Value) -> None:
        self._code, self._dtype = initial.code, initial.dtype
        self._name = self._code.make_name(initial.name, initial.dtype).name

    @property
    def value(self) -> Value:
        return self._code.make_name(self._name, self._dtype)

    @value.setter
    def value(self, value: Value) -> None:
        assert value.dtype == self._dtype
        self._code.statement(f"{self._name} = {value.name}")


class WeightedSum:
    """Adds up elements of one type times float32 weights of ordinary size, in a loop.

    A byte is not converted: its bits are the subnormal float that is 2^149 times smaller, and the weight and `unit`
    make up for that. Scaling by a power of two changes no rounding.

    Attributes:
        unit: What `scaled` must be multiplied by.
    """

    def __init__(self, code: "Code", dtype: DType) -> None:
        self._total, self._of_bytes = code.variable(0, F32), dtype == U8
        self.unit = 2.0**69 if self._of_bytes else 1.0

    def add(self, element: Value, weight: Value) -> None:
        if self._of_bytes:
            element, weight = element.to(I32).bits_as(F32), weight * 2.0**80
        self._total.value = element.to(F32).fma(weight, self._total.value)

    @property
    def scaled(self) -> Value:
        return self._total.value


class Code:
    """Builds a kernel's source. Equal lines are written once, and hoisted out of loops that they do not depend on.

    Attributes:
        truncated_from: For unsigned integers that were made from a float32 in their range, that float.
    """

    def __init__(self) -> None:
        self._blocks: list[list[str]] = [[]]
        self._written: dict[str, Value] = {}
        self._count = 0
        self.truncated_from: dict[Value, Value] = {}
        self.block_shape = "(BY, BX)"

    @property
    def lines(self) -> list[str]:
        return self._blocks[0]

    def _make_value(self, dtype: DType, depth: int) -> Value:
        self._count += 1
        return Value(self, f"v{self._count}", dtype, depth)

    def line(self, template: str, dtype: DType, *operands: Value) -> Value:
        text = template.format(*(operand.name for operand in operands))
        if text not in self._written:
            value = self._written[text] = self._make_value(
                dtype, max((operand.depth for operand in operands), default=0)
            )
            self._blocks[value.depth].append(f"{value.name} = {text}")
        return self._written[text]

    def make_name(self, text: str, dtype: DType) -> Value:
        """Writes an assignment that is neither shared nor hoisted."""
        value = self._make_value(dtype, len(self._blocks) - 1)
        self.statement(f"{value.name} = {text}")
        return value

    def statement(self, text: str) -> None:
        self._blocks[-1].append(text)

    def constant(self, number: Number, dtype: DType) -> Value:
        """Turns a Python number into a value. A `Value` is returned unchanged."""
        if isinstance(number, Value):
            return number
        number = float(number) if dtype.kind == "f" else int(number)
        literal = repr(number) if math.isfinite(number) else f'float("{number}")'
        return self.line(f"tl.full((), {literal}, {to_triton_type(dtype)})", dtype)

    def variable(self, initial: Number, dtype: DType) -> Variable:
        """Makes a variable with an element for each element of the tile."""
        return Variable(self.line(f"tl.broadcast_to({{}}, {self.block_shape})", dtype, self.constant(initial, dtype)))

    @contextmanager
    def loop(self, count: Number) -> Iterator[Value]:
        counter = self._make_value(I32, len(self._blocks))
        head = f"for {counter.name} in range({count.name if isinstance(count, Value) else count}):"
        self._blocks.append([])
        # In the interpreter, the counter itself is a Python number.
        yield self.constant(0, I32) + counter
        body = self._blocks.pop()
        self._blocks[-1] += [head, *(f"    {line}" for line in body)]


def where(condition: Number, if_true: Number, if_false: Number) -> Number:
    """`tl.where`. If both sides are Python numbers, the result is int32."""
    if not isinstance(condition, Value):
        return if_true if condition else if_false
    if if_true is if_false:
        return if_true
    typed = next((side for side in (if_true, if_false) if isinstance(side, Value)), None)
    typed = condition.code.constant(if_true, I32) if typed is None else typed
    return typed.code.line("tl.where({}, {}, {})", typed.dtype, condition, typed.like(if_true), typed.like(if_false))


def _make_extreme(name: str, of_numbers: Callable[[Any, Any], Any]) -> Callable[[Number, Number], Number]:
    def extreme(first: Number, second: Number) -> Number:
        if isinstance(first, Value):
            return first.call(name, second)
        return second.call(name, first) if isinstance(second, Value) else of_numbers(first, second)

    return extreme


minimum, maximum = _make_extreme("tl.minimum", min), _make_extreme("tl.maximum", max)


def clamp(value: Number, low: Number, high: Number) -> Number:
    return minimum(maximum(value, low), high)


def equal(first: Number, second: Number) -> Number:
    if isinstance(first, Value):
        return first.equals(second)
    return second.equals(first) if isinstance(second, Value) else first == second


def logical_and(first: Number, second: Number) -> Number:
    if not isinstance(first, Value):
        return second if first else False
    return first & second if isinstance(second, Value) else logical_and(second, first)


def multiply(first: Number, second: Number) -> Number:
    """Multiplies integers, and folds a multiplication by the constant 0."""
    return 0 if any(isinstance(side, int) and side == 0 for side in (first, second)) else first * second


def floor_divide(dividend: Value, divisor: Number) -> Value:
    rest = dividend % divisor
    inexact = rest.differs(0) & ((rest ^ divisor) < 0)
    quotient: Value = dividend // divisor - inexact.to(dividend.dtype)
    return quotient


def pick(choices: list[Value], index: Number) -> Value:
    """`choices[index]`, with the index clamped to the list."""
    if not isinstance(index, Value):
        return choices[min(max(int(index), 0), len(choices) - 1)]
    chosen = choices[0]
    for number, choice in enumerate(choices[1:], 1):
        chosen = where(index >= number, choice, chosen)
    return chosen


def round_to_even(value: Value) -> Value:
    """Rounds a float32 below 2^22, by adding 1.5 * 2^23, beside which a float's last place is 1."""
    whole: Value = (value + 12582912.0) - 12582912.0
    return whole


def saturate(value: Value, dtype: DType) -> Value:
    """Rounds half away from zero and clamps to the type's range. Not-a-number becomes the integer 0."""
    if value.dtype == dtype or BOOL in (value.dtype, dtype):
        return value.to(dtype)
    if np.float16 in (value.dtype, dtype) and F32 not in (value.dtype, dtype):
        return saturate(value.to(F32), dtype)
    if dtype.kind == "f":
        return value.to(dtype)
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    if value.dtype.kind != "f":
        own = np.iinfo(value.dtype)
        value = value.like(maximum(value, low)) if own.min < low else value
        value = value.like(minimum(value, high)) if own.max > high else value
        return value.to(dtype)
    narrow = value.dtype == F32 and dtype.itemsize <= 2
    value = value if narrow else value.to(F64)
    half = float(np.nextafter(value.dtype.type(0.5), value.dtype.type(0)))
    if low == 0:
        value = where(value > 0, value, 0) + half
    else:
        value = maximum(where(value.equals(value), value, 0), low)
        value = value + where(value < 0, value.like(-half), half)
    if narrow:
        limited: Value = minimum(value, high)
        level = limited.to(I32).to(dtype)
        if low == 0:
            value.code.truncated_from[level] = limited
        return level
    # As a float, the largest 64-bit integer is out of range.
    whole: Value = where(value >= high, high, where(value < high, value, 0).to(dtype))
    return whole
