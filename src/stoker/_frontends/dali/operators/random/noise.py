"""Random changes to single elements or pixels."""

from typing import Annotated

import numpy as np

from stoker._core.enums import DType
from stoker._frontends.dali.operators.color import tables
from stoker._ir.columns import Planned, calculate, equal, is_known, require, where
from stoker._ir.primitives import Expression, Random, Reshape, Select, Tensor, Term, make
from stoker._ir.primitives.distributions import RandomPoisson
from stoker._ir.tensors import random_stream, tensor_of
from stoker._ir.terms import Operand, converted, evaluated, saturate_array, saturated, term
from stoker._ops.arguments import FINITE, SampleFloat, SampleFloats, within
from stoker._ops.declaration import default, operator

Probability = Annotated[SampleFloat, within(0, 1)]


def _check_numbers(input: Tensor) -> None:
    if input.dtype.kind == "b":
        raise TypeError("the input must hold numbers, not bools: convert it with fn.cast")


def working_type(input: Tensor) -> DType:
    """A float that holds each of the input's values, as far as one can."""
    _check_numbers(input)
    return np.promote_types(input.dtype, np.float32)


def _channel_axis(input: Tensor) -> int | None:
    if input.layout:
        return input.layout.index("C") if "C" in input.layout else None
    return input.ndim - 1 if input.ndim else None


def _draws(input: Tensor, per_channel: bool, *, normal: bool = False) -> Tensor:
    """A random number for each element, or for each pixel."""
    _check_numbers(input)
    shared = None if per_channel else _channel_axis(input)
    shape = [1 if axis == shared else size for axis, size in enumerate(input.shape)]
    return make(Random(random_stream(), normal), np.float32, shape)


def _below(draws: Tensor, probability: Planned) -> Tensor:
    return evaluated(term("less", draws, tensor_of(probability, np.float32)))


def _replaced(input: Tensor, *changes: tuple[Tensor, Operand]) -> Tensor:
    """Each change is a mask and the values to take where it is true. Later ones win."""
    # Arithmetic on the bits, unlike that on floats, leaves infinities and not-a-number as they are.
    bits = np.dtype(f"u{input.dtype.itemsize}") if input.dtype.kind == "f" else input.dtype

    def as_bits(values: Operand) -> Operand:
        if values.dtype == bits:
            return values
        tensor = evaluated(values)
        return make(Reshape(tensor), bits, tensor.shape)

    result = as_bits(input)
    for mask, values in changes:
        difference = term("bit_xor", result, as_bits(values))
        result = term("bit_xor", result, term("bit_and", difference, term("negate", converted(mask, bits))))
    # Masks and values broadcast to the input, whose extents may be better known than the general rule can tell.
    assert isinstance(result, Term)
    changed = make(Expression(result), bits, input.shape, input.layout)
    return changed if bits == input.dtype else make(Reshape(changed), input.dtype, input.shape, input.layout)


@operator("noise.gaussian", random=True)
def gaussian(
    input: Tensor, /, *, mean: Annotated[SampleFloat, FINITE] = 0.0, stddev: Annotated[SampleFloat, FINITE] = 1.0
) -> Tensor:
    """Adds a normally distributed number to each element. Integers are then rounded and clamped.

    Args:
        mean: The mean of the noise.
        stddev: Its standard deviation, in the input's units.
    """
    return with_gaussian_noise(input, mean, stddev, per_channel=True)


def with_gaussian_noise(input: Tensor, mean: Planned, stddev: Planned, *, per_channel: bool) -> Tensor:
    working = working_type(input)
    noise = term("multiply", _draws(input, per_channel, normal=True), tensor_of(stddev, np.float32))
    if not is_known(mean, 0):
        noise = term("add", noise, tensor_of(mean, np.float32))
    noisy = term("add", saturated(input, working), saturated(noise, working))
    return evaluated(saturated(noisy, input.dtype), input.layout)


@operator("noise.shot", random=True)
def shot(input: Tensor, /, *, factor: Annotated[SampleFloat, FINITE] = 20.0) -> Tensor:
    """Imitates a sensor that counts photons: each element becomes `poisson(max(0, input / factor)) * factor`.

    Args:
        factor: What one photon adds to an element, so that a larger factor gives more noise. 0 gives none.
    """
    _check_numbers(input)
    if is_known(factor, 0):
        return input
    is_off = equal(factor, 0)
    step = tensor_of(where(is_off, 1.0, factor), np.float32)
    rates = evaluated(term("divide", saturated(input, np.float32), step))
    counts = make(RandomPoisson(rates, random_stream()), np.float32, input.shape)
    noisy = evaluated(saturated(term("multiply", counts, step), input.dtype), input.layout)
    if is_known(is_off, False):
        return noisy
    return make(Select(is_off, input, noisy), input.dtype, input.shape, input.layout)


def _level(value: Planned | None, fallback: float, dtype: DType) -> Tensor:
    if value is None:
        return tensor_of(np.array([fallback], dtype), dtype)
    return tensor_of(calculate(saturate_array, value if dtype.kind == "f" else np.trunc(value), dtype=dtype), dtype)


@operator("noise.salt_and_pepper", random=True)
def salt_and_pepper(
    input: Tensor,
    /,
    *,
    prob: Probability = 0.05,
    salt_vs_pepper: Probability = 0.5,
    salt_val: SampleFloat | None = None,
    pepper_val: SampleFloat | None = None,
    per_channel: bool = False,
) -> Tensor:
    """Sets random pixels to a bright value (salt) or a dark one (pepper).

    Args:
        prob: The chance that a pixel is changed.
        salt_vs_pepper: The chance that a changed pixel is salt.
        salt_val: By default an integer type's largest value, or 1. For integers it loses its fraction and is clamped.
        pepper_val: By default an integer type's smallest value, or -1. It is converted like `salt_val`.
        per_channel: Whether each channel of a pixel has a draw of its own. Without a layout, channels come last.
    """
    draws = _draws(input, per_channel)
    low, high = (-1, 1) if input.dtype.kind == "f" else (np.iinfo(input.dtype).min, np.iinfo(input.dtype).max)
    return _replaced(
        input,
        (_below(draws, prob), _level(pepper_val, low, input.dtype)),
        (_below(draws, prob * salt_vs_pepper), _level(salt_val, high, input.dtype)),
    )


@operator("noise.dropout", random=True)
def dropout(
    input: Tensor, /, *, prob: Probability = 0.05, fill_value: SampleFloats = default(0.0), per_channel: bool = False
) -> Tensor:
    """Sets random pixels to a fill value. DALI has no such operator.

    Args:
        prob: The chance that a pixel is set.
        fill_value: One number, or one for each channel. For integers it is rounded and clamped.
        per_channel: Whether each channel of a pixel has a draw of its own. Without a layout, channels come last.
    """
    axis, length = _channel_axis(input), fill_value.length
    channels = 1 if axis is None else input.shape[axis]
    message = "fill_value must have one number, or one for each of the {} channels, not {}"
    require(equal(length, 1) | equal(length, channels), message, channels, length)
    shape = () if axis is None else (length, *(1,) * (input.ndim - 1 - axis))
    fill = tensor_of(calculate(saturate_array, fill_value.values, dtype=input.dtype), input.dtype, shape)
    return _replaced(input, (_below(_draws(input, per_channel), prob), fill))


@operator("noise.invert", random=True)
def invert(input: Tensor, /, *, prob: Probability = 0.05, per_channel: bool = False) -> Tensor:
    """Inverts random pixels, as `fn.invert` inverts all of them. DALI has no such operator.

    Args:
        prob: The chance that a pixel is inverted.
        per_channel: Whether each channel of a pixel has a draw of its own. Without a layout, channels come last.
    """
    mask = _below(_draws(input, per_channel), prob)
    return _replaced(input, (mask, tables.invert.body(input)))
