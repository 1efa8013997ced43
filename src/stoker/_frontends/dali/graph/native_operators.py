"""Operators that users write in C, C++ or Numba."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

from stoker._core.callers import PACKAGE_FOLDER
from stoker._frontends.dali.graph import calls
from stoker._frontends.dali.graph.building import annotate_errors
from stoker._frontends.dali.graph.data_node import DataNode
from stoker._frontends.dali.operators.arguments import DataType
from stoker._frontends.dali.operators.user_code.custom import NativeFunction, address_of, is_numba_function
from stoker._ops.arguments import at_least, kind_of

_RESERVED = ("device", "name", "seed", "preserve", "bytes_per_sample_hint", "given")


def get_include() -> str:
    """The folder of `stoker.h`, for a compiler's `-I`."""
    return str(PACKAGE_FOLDER / "include")


def native_operator(
    function: Any,
    *,
    shape: Callable[..., Sequence[int]] | None = None,
    dtype: Any = None,
    ndim: int | None = None,
    layout: str | None = None,
    num_inputs: int = 1,
    parameters: Mapping[str, float | None] | None = None,
    name: str | None = None,
) -> Callable[..., DataNode]:
    """Makes an operator of a compiled function. It runs inside each sample's program, without the GIL.

    Args:
        function: A `stoker_function` of `stoker.h`, as a ctypes function or a Numba cfunc. Or a `numba.njit` function
            that takes the output array, the input arrays and the parameters, and fills the output.
        shape: The shape rule. It takes each input's shape, and the parameters by name, and returns the output's
            shape. A ValueError makes the sample a bad one. By default the output has the first input's shape.
        dtype: The output's type. By default the first input's.
        ndim: The output's number of axes. By default the first input's.
        layout: The output's layout. By default the first input's, if they have as many axes.
        num_inputs: How many inputs the operator takes.
        parameters: The names of its numeric arguments, with their defaults, or None for those that are required.
            Each may be given as a number or a node, and reaches the function as a double.
        name: For errors and `Pipeline.explain`. By default the function's.

    Returns:
        A function like those of `stoker.fn`, with one output.
    """
    with annotate_errors("native_operator"):
        if not is_numba_function(function) and not address_of(function):
            raise TypeError(
                "function must be a ctypes function, such as ctypes.CDLL(path).name, or be compiled by Numba, but is "
                f"{function!r}. For Python code, use fn.python_function"
            )
        if shape is not None and not callable(shape):
            raise TypeError(f"shape must be a function of the inputs' shapes, but shape={shape!r}")
        if reserved := [keyword for keyword in parameters or () if keyword in _RESERVED]:
            raise ValueError(f"a parameter cannot be called {reserved[0]!r}, which every operator takes")
        native = NativeFunction(
            function,
            shape,
            kind_of(DataType).check_optional("dtype", dtype),
            kind_of(Annotated[int, at_least(0)]).check_optional("ndim", ndim),
            kind_of(str).check_optional("layout", layout),
            kind_of(Annotated[int, at_least(1)]).check("num_inputs", num_inputs),
            {keyword: kind_of(float).check_optional(keyword, value) for keyword, value in (parameters or {}).items()},
        )
        operator: Callable[..., DataNode] = calls.make_function(
            native.declare(name or getattr(function, "__name__", "native"))
        )
        return operator
