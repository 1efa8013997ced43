"""Random changes to single elements or pixels of integer or float tensors.

All elements along `shared_axis` get the same draw: pass the axis of channels to change whole pixels, or None to change
each element by itself.
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from stoker._core.enums import DType
from stoker._ir.columns import Planned, calculate, equal, is_known, where
from stoker._ir.primitives import Expression, RandomPoisson, Reshape, Select, Stream, Tensor, Term, make
from stoker._ir.tensors import tensor_of
from stoker._ir.terms import Operand, evaluate_term, saturate_array, saturate_cast, term, wrapping_cast
from stoker._ops.arguments import SampleFloat, within
from stoker._ops.color.levels import invert
from stoker._ops.random.distributions import draw_bernoulli, draw_standard_normal, draw_unit_uniform
from stoker._ops.tensor.elementwise import combine, promote_to_float
from stoker._ops.tensor.reductions import collapse_axes

Probability = Annotated[SampleFloat, within(0, 1)]


def _shape_of_draws(source: Tensor, shared_axis: int | None) -> Sequence[Planned]:
    return source.shape if shared_axis is None else collapse_axes(source, shared_axis)


def replace_masked(source: Tensor, *changes: tuple[Tensor, Operand]) -> Tensor:
    """Each change is a mask and the values to take where it is true. Later ones win."""
    # Arithmetic on the bits, unlike that on floats, leaves infinities and NaN as they are.
    bits = np.dtype(f"u{source.dtype.itemsize}") if source.dtype.kind in "fb" else source.dtype

    def to_bits(values: Operand) -> Operand:
        if values.dtype == bits:
            return values
        tensor = evaluate_term(values)
        return make(Reshape(tensor), bits, tensor.shape)

    result = to_bits(source)
    for mask, values in changes:
        difference = term("bit_xor", result, to_bits(values))
        result = term("bit_xor", result, term("bit_and", difference, term("negate", wrapping_cast(mask, bits))))
    # The result has the source's shape, which `evaluate_term` could not always infer from broadcasting.
    assert isinstance(result, Term)
    changed = make(Expression(result), bits, source.shape, source.layout)
    return changed if bits == source.dtype else make(Reshape(changed), source.dtype, source.shape, source.layout)


def add_gaussian_noise(
    source: Tensor, stream: Stream, shared_axis: int | None, mean: Planned, stddev: Planned
) -> Tensor:
    """Adds normally distributed numbers. Integers are then rounded and clamped."""
    working = promote_to_float(source.dtype)
    noise = combine("multiply", draw_standard_normal(stream, _shape_of_draws(source, shared_axis), np.float32), stddev)
    if not is_known(mean, 0):
        noise = combine("add", noise, mean)
    noisy = term("add", saturate_cast(source, working), saturate_cast(noise, working))
    return evaluate_term(saturate_cast(noisy, source.dtype), source.layout)


def add_shot_noise(source: Tensor, stream: Stream, factor: Planned) -> Tensor:
    """Replaces each element with `poisson(max(0, element / factor)) * factor`. A factor of 0 changes nothing."""
    if is_known(factor, 0):
        return source
    is_off = equal(factor, 0)
    step = tensor_of(where(is_off, 1.0, factor), np.float32)
    rates = evaluate_term(term("divide", saturate_cast(source, np.float32), step))
    counts = make(RandomPoisson(rates, stream), np.float32, source.shape)
    noisy = evaluate_term(saturate_cast(term("multiply", counts, step), source.dtype), source.layout)
    if is_known(is_off, False):
        return noisy
    return make(Select(is_off, source, noisy), source.dtype, source.shape, source.layout)


def to_level(value: Planned, dtype: DType) -> Tensor:
    """Makes a scalar tensor. For an integer type, the value loses its fraction and is clamped."""
    return tensor_of(calculate(saturate_array, value if dtype.kind == "f" else np.trunc(value), dtype=dtype), dtype)


def add_salt_and_pepper(
    source: Tensor,
    stream: Stream,
    shared_axis: int | None,
    probability: Planned,
    salt_share: Planned,
    salt: Tensor,
    pepper: Tensor,
) -> Tensor:
    """Replaces elements with the given probability: a share of those with `salt`, and the others with `pepper`."""
    draws = draw_unit_uniform(stream, _shape_of_draws(source, shared_axis), np.float32)
    is_changed = evaluate_term(combine("less", draws, probability))
    is_salt = evaluate_term(combine("less", draws, probability * salt_share))
    return replace_masked(source, (is_changed, pepper), (is_salt, salt))


def drop_out(source: Tensor, stream: Stream, shared_axis: int | None, probability: Planned, fill: Tensor) -> Tensor:
    """Replaces elements with `fill`, which has the source's type and broadcasts to it, with the given probability."""
    mask = evaluate_term(draw_bernoulli(stream, _shape_of_draws(source, shared_axis), probability))
    return replace_masked(source, (mask, fill))


def invert_at_random(source: Tensor, stream: Stream, shared_axis: int | None, probability: Planned) -> Tensor:
    """Subtracts elements from white with the given probability."""
    mask = evaluate_term(draw_bernoulli(stream, _shape_of_draws(source, shared_axis), probability))
    return replace_masked(source, (mask, invert(source)))
