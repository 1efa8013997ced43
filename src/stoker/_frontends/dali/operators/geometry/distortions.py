"""Operators that displace pixels by a formula or at random."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DALIInterpType
from stoker._frontends.dali.operators.geometry.warping import extent_of, interpolation_of, warped
from stoker._ir.columns import Computed, calculate, cast, is_known, maximum, stack, usable
from stoker._ir.primitives import Random, Select, Stride, Tensor, make
from stoker._ir.tensors import random_stream, sliced, tensor_of
from stoker._ir.terms import evaluated, term
from stoker._ops.arguments import FINITE, SampleInt, within
from stoker._ops.declaration import operator

Finite = Annotated[float, FINITE]

# Signatures show it to six places, as DALI's do.
_EXACT_DEFAULT_FREQUENCY = 2 * np.pi / 128


@dataclass(frozen=True)
class Displacement:
    """What the distortions share.

    Args:
        mask: A sample for which it is 0 stays as it is.
        interp_type: `types.INTERP_NN` or `types.INTERP_LINEAR`.
        fill_value: What lies beyond the input's edges.
    """

    mask: SampleInt = 1
    interp_type: DALIInterpType = DALIInterpType.INTERP_NN
    fill_value: float = 0.0

    def applied(self, image: Tensor, matrix: Computed, across: Tensor, down: Tensor) -> Tensor:
        result = warped(image, matrix, interpolation_of(self.interp_type), fill=self.fill_value, offsets=(across, down))
        if is_known(self.mask, 1):
            return result
        return make(Select(cast(self.mask, bool), result, image), image.dtype, image.shape, result.layout)


def _shift(distance: float) -> Array:
    return np.array([[1, 0, distance, 0, 1, distance]])


def _indices(length: Array) -> Array:
    return np.arange(length.max(), dtype=np.float32)[None]


def _waves(length: Array, amplitude: float, frequency: float, phase: float, cosine: bool) -> Array:
    wave: Array = amplitude * (np.cos if cosine else np.sin)(_indices(length) * frequency + phase)
    return wave


@operator("water")
def water(
    input: Tensor,
    /,
    *,
    ampl_x: Finite = 10.0,
    ampl_y: Finite = 10.0,
    freq_x: Finite = 0.049087,
    freq_y: Finite = 0.049087,
    phase_x: Finite = 0.0,
    phase_y: Finite = 0.0,
    displacement: Displacement,
    given: frozenset[str],
) -> Tensor:
    """Ripples an image.

    The result at (x, y) is the input at `x + ampl_x * sin(freq_x * y + phase_x)` and
    `y + ampl_y * cos(freq_y * x + phase_y)`, measured from the first pixel's outer corner.

    Args:
        ampl_x: How far rows move sideways, in pixels.
        ampl_y: How far columns move up and down.
        freq_x: Of the rows' wave, in radians a pixel. By default a wave is 128 pixels long.
        freq_y: Of the columns' wave.
        phase_x: Of the rows' wave, in radians.
        phase_y: Of the columns' wave.
    """
    height, width = extent_of(input)
    freq_x = freq_x if "freq_x" in given else _EXACT_DEFAULT_FREQUENCY
    freq_y = freq_y if "freq_y" in given else _EXACT_DEFAULT_FREQUENCY
    across = calculate(_waves, usable(height, 0), amplitude=ampl_x, frequency=freq_x, phase=phase_x, cosine=False)
    down = calculate(_waves, usable(width, 0), amplitude=ampl_y, frequency=freq_y, phase=phase_y, cosine=True)
    maps = tensor_of(across, np.float32, (height, 1)), tensor_of(down, np.float32, (1, width))
    return displacement.applied(input, _shift(-0.5), *maps)


def _from_middle(length: Array) -> Array:
    distances: Array = _indices(length) - (length[:, None] - 1) / 2
    return distances


@operator("sphere")
def sphere(input: Tensor, /, *, displacement: Displacement) -> Tensor:
    """Bulges an image: a pixel at distance `r` from the middle comes from distance `r * r / R`.

    `R` is half the longer side, rounded down.
    """
    height, width = extent_of(input)
    x = tensor_of(calculate(_from_middle, usable(width, 0)), np.float32, (1, width))
    y = tensor_of(calculate(_from_middle, usable(height, 0)), np.float32, (height, 1))
    middle_x, middle_y = (width - 1) / 2, (height - 1) / 2
    radius = tensor_of(maximum(maximum(height, width) // 2, 1), np.float32)
    squares = term("add", evaluated(term("multiply", x, x)), evaluated(term("multiply", y, y)))
    factor = evaluated(term("divide", term("sqrt", squares), radius))
    maps = (evaluated(term("multiply", factor, along)) for along in (x, y))
    return displacement.applied(input, stack(0, 0, middle_x, 0, 0, middle_y), *maps)


@operator("jitter", random=True)
def jitter(
    input: Tensor,
    /,
    *,
    nDegree: Annotated[int, within(0, 2**24)] = 2,
    displacement: Displacement,
) -> Tensor:
    """Takes each pixel from a random place near it.

    Args:
        nDegree: The width of the square, centred on the pixel, from which that place is drawn uniformly.
    """
    extent = extent_of(input)
    draws = make(Random(random_stream(), normal=False), np.float32, (2, *extent))
    offsets = evaluated(term("multiply", draws, tensor_of(nDegree, np.float32)))
    maps = (sliced(offsets, (index, 0, 0), [Stride(1), Stride(2)], extent, "") for index in range(2))
    return displacement.applied(input, _shift(-nDegree / 2), *maps)
