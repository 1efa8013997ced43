"""Gives a Numba function of arrays the C signature of include/stoker.h."""

import functools
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from stoker._core.enums import DType

ArrayType = tuple[DType, int]  # and the number of axes

# Both structures consist of 64-bit words. These are the offsets of their fields.
_INPUTS, _OUTPUT, _PARAMETERS = 0, 2, 3
_SHAPE, _TENSOR_WORDS = 3, 11


def _cast_to_pointer(context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(numba.types.voidptr))

    return numba.types.voidptr(numba.types.int64), generate


def _write_array_expression(words: str, first: int, kind: ArrayType) -> str:
    shape = "".join(f"{words}[{first + _SHAPE + axis}], " for axis in range(kind[1])) or "1,"
    return f"carray(pointer({words}[{first}]), ({shape}), np.{'bool_' if kind[0].kind == 'b' else kind[0].name})"


@functools.lru_cache(maxsize=64)
def compile_cfunc(function: Any, output: ArrayType, inputs: tuple[ArrayType, ...], parameters: int) -> Any:
    """Compiles a cfunc that calls `function(output, *inputs, *parameters)`, from source generated for the counts."""
    arguments = [
        _write_array_expression("output", 0, output),
        *(_write_array_expression("inputs", _TENSOR_WORDS * index, kind) for index, kind in enumerate(inputs)),
        *(f"parameters[{index}]" for index in range(parameters)),
    ]
    source = f"""
def entry(call):
    inputs = carray(pointer(call[{_INPUTS}]), {_TENSOR_WORDS * len(inputs)}, np.int64)
    output = carray(pointer(call[{_OUTPUT}]), {_TENSOR_WORDS}, np.int64)
    parameters = carray(pointer(call[{_PARAMETERS}]), {parameters}, np.float64)
    try:
        function({", ".join(arguments)})
    except Exception:
        return 1
    return 0
"""
    names = {"function": function, "carray": numba.carray, "pointer": intrinsic(_cast_to_pointer), "np": np}
    exec(source, names)
    try:
        return numba.cfunc(numba.types.int32(numba.types.CPointer(numba.types.int64)))(names["entry"])
    except numba.core.errors.NumbaError as error:
        raise TypeError(f"Numba cannot compile the function for these inputs: {error}") from None
