"""The declaration of an operator that the user wrote in C, C++ or Numba."""

import ctypes
import inspect
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._core.context import BatchContext, Failure
from stoker._core.enums import DType
from stoker._ir.columns import CONTEXT, Column, Planned, calculate, entry
from stoker._ir.nodes import Node
from stoker._ir.primitives import Custom, Tensor, make
from stoker._ir.scope import current_scope
from stoker._ir.tensors import get_random_stream
from stoker._ops.arguments import SampleFloat
from stoker._ops.declaration import REQUIRED, Operator


def is_numba_function(function: object) -> bool:
    return hasattr(function, "py_func") and hasattr(function, "signatures")


def address_of(function: Any) -> int | None:
    """Returns the address of a ctypes function or a Numba cfunc, and None for anything else."""
    pointer = getattr(function, "ctypes", function)
    return ctypes.cast(pointer, ctypes.c_void_p).value if hasattr(pointer, "errcheck") else None


@dataclass(frozen=True, eq=False)
class NativeFunction:
    function: Any
    shape_rule: Callable[..., Any] | None
    dtype: DType | None
    ndim: int | None
    layout: str | None
    num_inputs: int
    parameters: Mapping[str, float | None]

    def _compute_shape(self, ranks: tuple[int, ...], ndim: int, numbers: tuple[Any, ...]) -> list[int]:
        assert self.shape_rule is not None
        values = iter(numbers)
        shapes = [tuple(int(next(values)) for _ in range(rank)) for rank in ranks]
        result = self.shape_rule(*shapes, **dict(zip(self.parameters, map(float, values), strict=True)))
        try:
            shape = [operator.index(size) for size in result]
        except TypeError:
            raise TypeError(f"the shape rule must return a tuple of integers, not {result!r}") from None
        if len(shape) != ndim or min(shape, default=0) < 0:
            raise ValueError(f"the shape rule must return ndim={ndim} sizes, none negative, not {result!r}")
        return shape

    def _compute_shapes(
        self, context: BatchContext, guard: Array, *columns: Array, ranks: Any, ndim: int, origin: Node
    ) -> Array:
        """Calls the shape rule once for each distinct row of numbers, since it is the user's Python code and slow."""
        shapes = np.zeros((context.rows, ndim), np.int64)
        known: dict[tuple[Any, ...], list[int]] = {}
        rows = list(zip(*(np.broadcast_to(column, context.rows).tolist() for column in columns), strict=True))
        for row in np.flatnonzero(context.active & guard).tolist():
            try:
                if rows[row] not in known:
                    known[rows[row]] = self._compute_shape(ranks, ndim, rows[row])
                shapes[row] = known[rows[row]]
            except ValueError as error:
                context.fail(row, Failure(origin, origin.describe(error)))
            except Exception as error:
                error.add_note(origin.describe("raised by the shape rule"))
                raise
        return shapes

    def lower(self, *inputs: Tensor, **parameters: Planned) -> Tensor:
        first, scope = inputs[0], current_scope()
        ndim = first.ndim if self.ndim is None else self.ndim
        shape: tuple[Planned, ...] = first.shape
        if self.shape_rule is not None:
            ranks = tuple(tensor.ndim for tensor in inputs)
            numbers = (*(size for tensor in inputs for size in tensor.shape), *parameters.values())
            if any(isinstance(number, Column) for number in numbers):
                shapes = calculate(
                    self._compute_shapes, CONTEXT, scope.guard, *numbers, ranks=ranks, ndim=ndim, origin=scope.origin
                )
                shape = tuple(entry(shapes, axis) for axis in range(ndim))
            else:
                shape = tuple(self._compute_shape(ranks, ndim, numbers))
        layout = (first.layout if ndim == first.ndim else "") if self.layout is None else self.layout
        if len(shape) != ndim or len(layout) not in (0, ndim):
            raise ValueError(f"the output has {len(shape)} axes, but ndim={ndim} and layout={layout!r}")

        dtype, function = self.dtype or first.dtype, self.function
        if is_numba_function(function):
            from stoker._runtime.user_code.numba_bridge import compile_cfunc

            function = compile_cfunc(function, (dtype, ndim), tuple((t.dtype, t.ndim) for t in inputs), len(parameters))
        call = Custom(inputs, address_of(function) or 0, function, get_random_stream(), tuple(parameters.values()))
        return make(call, dtype, shape, layout)

    def declare(self, name: str) -> Operator:
        def body(*inputs: Tensor, **parameters: Planned) -> Tensor:
            return self.lower(*inputs, **parameters)

        kind = inspect.Parameter
        inputs = [kind(f"input_{index}", kind.POSITIONAL_ONLY) for index in range(self.num_inputs)]
        keywords = [
            kind(keyword, kind.KEYWORD_ONLY, default=REQUIRED if value is None else value, annotation=SampleFloat)
            for keyword, value in self.parameters.items()
        ]
        vars(body)["__signature__"] = inspect.Signature([*inputs, *keywords])
        body.__doc__ = f"Runs the native function {name} on each sample."
        return Operator(name, body, random=True, devices=("cpu",))
