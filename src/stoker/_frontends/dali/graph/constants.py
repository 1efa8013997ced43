"""Turns a user's number, list or array into a constant in the graph."""

import builtins
import reprlib
from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DALI_TYPES, NUMPY_TYPES, DALIDataType, DType
from stoker._core.foreign import as_array
from stoker._frontends.dali.graph.building import add_node
from stoker._frontends.dali.operators.arguments import DataType
from stoker._frontends.dali.operators.tensor.control import constant
from stoker._ir.nodes import Port
from stoker._ir.terms import saturate_array
from stoker._ops.arguments import kind_of

_NARROWER: dict[DType, DType] = {np.dtype(f"{kind}8"): np.dtype(f"{kind}4") for kind in "iuf"}


def check_dtype(dtype: Any) -> DType:
    checked: DType = kind_of(DataType).check("dtype", dtype)
    return checked


def _is_torch_tensor(value: Any) -> bool:
    return hasattr(value, "detach")


def _to_numbers(value: Any) -> Array:
    try:
        array = np.asarray(value.detach().cpu() if _is_torch_tensor(value) else value)
    except ValueError:
        raise ValueError(f"the lists in a constant must have equal lengths, but got {reprlib.repr(value)}") from None
    array = array.astype(array.dtype.newbyteorder("="), order="C")  # a copy, which the user cannot change later
    if array.dtype not in DALI_TYPES:
        raise TypeError(
            f"expected a node, a number or an array of numbers up to 64 bits, but got {reprlib.repr(value)}"
        )
    return as_array(array)


def _cast_losslessly(array: Array, dtype: DType) -> Array:
    with np.errstate(over="ignore"):
        fitted = array.astype(dtype)
    lost = np.isfinite(array) & np.isinf(fitted) if dtype.kind == "f" else fitted != array
    if lost.any():
        raise ValueError(f"the constant {array[lost][0]} does not fit in {dtype}: give types.Constant a wider dtype")
    return fitted


class ScalarConstant:
    """A number with a type, which decides the type of the expressions that it is in. `Constant` makes these.

    Attributes:
        value: A Python bool, int or float.
        dtype: A `DALIDataType`. By default a NumPy number's own, and else BOOL, INT32 or FLOAT.
    """

    def __init__(self, value: Any, dtype: Any = None) -> None:
        array = _to_numbers(value)
        if array.ndim:
            raise TypeError(f"expected a single number, but got {reprlib.repr(value)}")
        own = array.dtype if hasattr(value, "dtype") else _NARROWER.get(array.dtype, array.dtype)
        chosen = own if dtype is None else check_dtype(dtype)
        if chosen.kind in "iu" and not np.isfinite(array):
            raise ValueError(f"the constant {value} does not fit in {chosen}")
        self.value: builtins.bool | int | float = {"b": bool, "f": float}.get(chosen.kind, int)(array.item())
        self.dtype: DALIDataType = DALI_TYPES[chosen]

    def bool(self) -> "ScalarConstant":
        return ScalarConstant(self.value, np.bool)

    def int8(self) -> "ScalarConstant":
        return ScalarConstant(self.value, np.int8)

    def int16(self) -> "ScalarConstant":
        return ScalarConstant(self.value, np.int16)

    def int32(self) -> "ScalarConstant":
        return ScalarConstant(self.value, np.int32)

    def int64(self) -> "ScalarConstant":
        return ScalarConstant(self.value, np.int64)

    def uint8(self) -> "ScalarConstant":
        return ScalarConstant(self.value, np.uint8)

    def uint16(self) -> "ScalarConstant":
        return ScalarConstant(self.value, np.uint16)

    def uint32(self) -> "ScalarConstant":
        return ScalarConstant(self.value, np.uint32)

    def uint64(self) -> "ScalarConstant":
        return ScalarConstant(self.value, np.uint64)

    def float16(self) -> "ScalarConstant":
        return ScalarConstant(self.value, np.float16)

    def float32(self) -> "ScalarConstant":
        return ScalarConstant(self.value, np.float32)

    def float64(self) -> "ScalarConstant":
        return ScalarConstant(self.value, np.float64)

    def __array__(self, dtype: Any = None, copy: object = None) -> Array:
        array = _cast_losslessly(np.array(self.value), NUMPY_TYPES[self.dtype])
        return array if dtype is None else array.astype(dtype)

    def __bool__(self) -> builtins.bool:
        return bool(self.value)

    def __int__(self) -> int:
        return int(self.value)

    def __float__(self) -> float:
        return float(self.value)

    def __eq__(self, other: object) -> builtins.bool:
        if not isinstance(other, ScalarConstant):
            return NotImplemented
        return (self.value, self.dtype) == (other.value, other.dtype)

    def __hash__(self) -> int:
        return hash((self.value, self.dtype))

    def __str__(self) -> str:
        return f"{self.value}:{self.dtype!s}"

    def __repr__(self) -> str:
        return str(self.value)


def to_constant_array(value: Any, dtype: Any = None) -> Array:
    """Rounds and clamps the numbers to `dtype`. Without one, 64-bit numbers become 32-bit where they do in DALI."""
    typed = isinstance(value, ScalarConstant)
    array = np.asarray(value) if typed else _to_numbers(value)
    if dtype is not None:
        with np.errstate(all="ignore"):
            return saturate_array(array, check_dtype(dtype))
    keeps_type = typed or (_is_torch_tensor(value) and array.dtype.kind != "f")
    return array if keeps_type else _cast_losslessly(array, _NARROWER.get(array.dtype, array.dtype))


def add_array(array: Array, layout: str = "", **options: Any) -> Port:
    return Port(add_node(constant, (), {"value": array, "layout": layout}, **options))


def add_constant(value: Any, layout: str = "") -> Port:
    return add_array(to_constant_array(value), layout)
