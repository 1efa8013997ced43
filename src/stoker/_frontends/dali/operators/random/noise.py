"""Random changes to single elements or pixels."""

from typing import Annotated

import numpy as np

from stoker._core.enums import DType
from stoker._ir.columns import Planned, calculate, equal, require
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import get_random_stream, tensor_of
from stoker._ir.terms import saturate_array
from stoker._ops.arguments import FINITE, SampleFloat, SampleFloats
from stoker._ops.declaration import default, operator
from stoker._ops.random import noise
from stoker._ops.random.noise import Probability
from stoker._ops.tensor.elementwise import align_with_axis


def _check_numbers(input: Tensor) -> None:
    if input.dtype.kind == "b":
        raise TypeError("the input must hold numbers, not bools: convert it with fn.cast")


def _channel_axis_of(input: Tensor) -> int | None:
    if input.layout:
        return input.layout.index("C") if "C" in input.layout else None
    return input.ndim - 1 if input.ndim else None


def _choose_shared_axis(input: Tensor, per_channel: bool) -> int | None:
    return None if per_channel else _channel_axis_of(input)


@operator("noise.gaussian", random=True)
def gaussian(
    input: Tensor, /, *, mean: Annotated[SampleFloat, FINITE] = 0.0, stddev: Annotated[SampleFloat, FINITE] = 1.0
) -> Tensor:
    """Adds a normally distributed number to each element. Integers are then rounded and clamped.

    Args:
        mean: The mean of the noise.
        stddev: Its standard deviation, in the input's units.
    """
    _check_numbers(input)
    return noise.add_gaussian_noise(input, get_random_stream(), None, mean, stddev)


@operator("noise.shot", random=True)
def shot(input: Tensor, /, *, factor: Annotated[SampleFloat, FINITE] = 20.0) -> Tensor:
    """Imitates a sensor that counts photons: each element becomes `poisson(max(0, input / factor)) * factor`.

    Args:
        factor: What one photon adds to an element, so that a larger factor gives more noise. 0 gives none.
    """
    _check_numbers(input)
    return noise.add_shot_noise(input, get_random_stream(), factor)


def _make_level(value: Planned | None, fallback: float, dtype: DType) -> Tensor:
    return tensor_of(np.array([fallback], dtype), dtype) if value is None else noise.to_level(value, dtype)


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
    _check_numbers(input)
    low, high = (-1, 1) if input.dtype.kind == "f" else (np.iinfo(input.dtype).min, np.iinfo(input.dtype).max)
    salt, pepper = _make_level(salt_val, high, input.dtype), _make_level(pepper_val, low, input.dtype)
    shared_axis = _choose_shared_axis(input, per_channel)
    return noise.add_salt_and_pepper(input, get_random_stream(), shared_axis, prob, salt_vs_pepper, salt, pepper)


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
    axis, length = _channel_axis_of(input), fill_value.length
    channels = 1 if axis is None else input.shape[axis]
    message = "fill_value must have one number, or one for each of the {} channels, not {}"
    require(equal(length, 1) | equal(length, channels), message, channels, length)
    _check_numbers(input)
    dtype, values = input.dtype, calculate(saturate_array, fill_value.values, dtype=input.dtype)
    fill = tensor_of(values, dtype) if axis is None else align_with_axis(values, dtype, length, input, axis)
    return noise.drop_out(input, get_random_stream(), _choose_shared_axis(input, per_channel), prob, fill)


@operator("noise.invert", random=True)
def invert(input: Tensor, /, *, prob: Probability = 0.05, per_channel: bool = False) -> Tensor:
    """Inverts random pixels, as `fn.invert` inverts all of them. DALI has no such operator.

    Args:
        prob: The chance that a pixel is inverted.
        per_channel: Whether each channel of a pixel has a draw of its own. Without a layout, channels come last.
    """
    _check_numbers(input)
    return noise.invert_at_random(input, get_random_stream(), _choose_shared_axis(input, per_channel), prob)
