"""Random numbers: one value for each sample, or a tensor of them."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from stoker._core.enums import DType
from stoker._frontends.dali.operators.arguments import DataType
from stoker._ir.columns import Planned, calculate, cast, require
from stoker._ir.primitives import Lookup, Tensor, make
from stoker._ir.tensors import get_random_stream, tensor_of
from stoker._ir.terms import evaluate_term, saturate_cast, term
from stoker._ops.arguments import FINITE, SampleFloat, SampleFloats, SampleInts, Vector, at_least
from stoker._ops.declaration import default, operator
from stoker._ops.random.distributions import draw_bernoulli, draw_normal, draw_uniform, draw_unit_uniform
from stoker._ops.tensor.shaping import reshape_to


@dataclass(frozen=True)
class Draws:
    """How many numbers a sample gets, and of which type.

    Args:
        shape: The shape of each sample. Without it and without an input, a sample is a single number.
        dtype: The type of the result, to which the numbers are rounded and clamped.
    """

    shape: Annotated[SampleInts, at_least(0)] | None = None
    dtype: DataType | None = None

    def resolve_dtype(self) -> DType:
        if self.dtype == np.bool:
            raise TypeError("dtype cannot be BOOL: fn.random.coin_flip draws booleans")
        return np.dtype(np.float32) if self.dtype is None else self.dtype

    def resolve_shape(self, shape_like: Tensor | None) -> tuple[Planned, ...]:
        if self.shape is None:
            return () if shape_like is None else shape_like.shape
        if shape_like is not None:
            raise ValueError("shape cannot be given together with an input, whose shape the result takes")
        return self.shape.entries(self.shape.fixed_length())


def _choose_working_type(result: DType) -> DType:
    """Returns float32, unless it has too few bits to reach each value of the result's type."""
    return np.dtype(np.float64 if result.itemsize >= 4 and result != np.float32 else np.float32)


@operator("random.coin_flip", random=True)
def coin_flip(
    shape_like: Tensor | None = None, /, *, probability: Annotated[SampleFloat, FINITE] = 0.5, draws: Draws
) -> Tensor:
    """Draws 1 with a given probability and 0 otherwise, as int32 by default.

    The optional input only lends its shape to the result.

    Args:
        probability: The chance of a 1. Below 0 it counts as 0, and above 1 as 1.
    """
    heads = draw_bernoulli(get_random_stream(), draws.resolve_shape(shape_like), probability)
    return evaluate_term(saturate_cast(heads, np.int32 if draws.dtype is None else draws.dtype))


def _pick_values(numbers: Tensor, values: Vector, dtype: DType) -> Tensor:
    require(values.length > 0, "values must hold at least one number")
    position = term("floor", term("multiply", numbers, tensor_of(values.length, numbers.dtype)))
    if values.source is None:
        listed = tensor_of(values.values, np.float64, (values.length,))
    else:
        listed = reshape_to(values.source, [values.length], "")
    return make(
        Lookup(evaluate_term(saturate_cast(position, np.int64)), evaluate_term(saturate_cast(listed, dtype))),
        dtype,
        numbers.shape,
    )


@operator("random.uniform", random=True)
def uniform(
    shape_like: Tensor | None = None,
    /,
    *,
    range: Annotated[SampleFloats, FINITE] = default((-1.0, 1.0)),
    values: SampleFloats | None = None,
    draws: Draws,
    given: frozenset[str],
) -> Tensor:
    """Draws evenly from a range or from a list, as float32 by default.

    The optional input only lends its shape to the result.

    Args:
        range: The low end, which may be drawn, and the high end, which is not. With an integer `dtype` the ends
            lose their fractions and draws are rounded, so both ends occur, half as often as the integers between.
        values: The numbers to choose from, instead of a range.
    """
    dtype = draws.resolve_dtype()
    if values is not None:
        if "range" in given:
            raise ValueError("range and values cannot both be given")
        return _pick_values(
            draw_unit_uniform(get_random_stream(), draws.resolve_shape(shape_like), np.float64), values, dtype
        )
    working = _choose_working_type(dtype)
    low, high = (cast(end, dtype if dtype.kind == "f" else working) for end in range.entries(2))
    require(low < high, "range must be a low end and then a higher one, not [{}, {}]", low, high)
    if dtype.kind != "f":
        low, high = np.trunc(low), np.trunc(high)
    last = cast(calculate(np.nextafter, high, low), working)
    require(np.isfinite(last - low) & np.isfinite(high), f"range is too wide for {dtype}: [{{}}, {{}}]", low, high)
    numbers = draw_uniform(get_random_stream(), draws.resolve_shape(shape_like), working, low, last)
    return evaluate_term(saturate_cast(numbers, dtype))


@operator("random.normal", random=True)
def normal(
    shape_like: Tensor | None = None,
    /,
    *,
    mean: Annotated[SampleFloat, FINITE] = 0.0,
    stddev: Annotated[SampleFloat, FINITE] = 1.0,
    draws: Draws,
) -> Tensor:
    """Draws from a normal distribution, as float32 by default.

    The optional input only lends its shape to the result.

    Args:
        mean: The distribution's mean.
        stddev: Its standard deviation.
    """
    dtype = draws.resolve_dtype()
    numbers = draw_normal(
        get_random_stream(), draws.resolve_shape(shape_like), _choose_working_type(dtype), mean, stddev
    )
    return evaluate_term(saturate_cast(numbers, dtype))
