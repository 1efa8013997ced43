"""Operators that displace pixels by a formula or at random."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DALIInterpType
from stoker._frontends.dali.operators.geometry.warping import extent_of, to_interpolation, warp_image
from stoker._ir.columns import Computed, cast, is_known, stack
from stoker._ir.primitives import Random, Select, Tensor, make
from stoker._ir.tensors import get_random_stream, tensor_of
from stoker._ir.terms import evaluate_term, term
from stoker._ops.arguments import FINITE, SampleInt, within
from stoker._ops.declaration import operator
from stoker._ops.geometry.fields import make_bulge, make_waves
from stoker._ops.geometry.warping import split_field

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

    def apply(self, image: Tensor, matrix: Computed, across: Tensor, down: Tensor) -> Tensor:
        result = warp_image(
            image, matrix, to_interpolation(self.interp_type), fill=self.fill_value, offsets=(across, down)
        )
        if is_known(self.mask, 1):
            return result
        return make(Select(cast(self.mask, bool), result, image), image.dtype, image.shape, result.layout)


def _make_shift(distance: float) -> Array:
    return np.array([[1, 0, distance, 0, 1, distance]])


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
    maps = make_waves(height, width, (ampl_x, ampl_y), (freq_x, freq_y), (phase_x, phase_y))
    return displacement.apply(input, _make_shift(-0.5), *maps)


@operator("sphere")
def sphere(input: Tensor, /, *, displacement: Displacement) -> Tensor:
    """Bulges an image: a pixel at distance `r` from the middle comes from distance `r * r / R`.

    `R` is half the longer side, rounded down.
    """
    height, width = extent_of(input)
    maps = make_bulge(height, width)
    middle_x, middle_y = (width - 1) / 2, (height - 1) / 2
    return displacement.apply(input, stack(0, 0, middle_x, 0, 0, middle_y), *maps)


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
    draws = make(Random(get_random_stream(), normal=False), np.float32, (2, *extent))
    offsets = evaluate_term(term("multiply", draws, tensor_of(nDegree, np.float32)))
    return displacement.apply(input, _make_shift(-nDegree / 2), *split_field(offsets))
