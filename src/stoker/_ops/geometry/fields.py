"""Maps of offsets for `warp`: by a formula, or from noise. A pair has the map for x first."""

from collections.abc import Sequence

import numpy as np

from stoker._core.batch import Array
from stoker._ir.columns import Planned, calculate, mask_inactive, maximum
from stoker._ir.primitives import Concatenate, Convolve, Tensor, make
from stoker._ir.tensors import crop_view, tensor_of
from stoker._ir.terms import evaluate_term, term


def _make_indices(length: Array) -> Array:
    return np.arange(length.max(), dtype=np.float32)[None]


def _compute_wave(length: Array, amplitude: float, frequency: float, phase: float, cosine: bool) -> Array:
    wave: Array = amplitude * (np.cos if cosine else np.sin)(_make_indices(length) * frequency + phase)
    return wave


def make_waves(
    height: Planned, width: Planned, amplitudes: Sequence[float], frequencies: Sequence[float], phases: Sequence[float]
) -> tuple[Tensor, Tensor]:
    """Shifts each row by a sine of its y, and each column by a cosine of its x."""
    across, down = (
        calculate(_compute_wave, mask_inactive(length, 0), amplitude=a, frequency=f, phase=p, cosine=cosine)
        for length, a, f, p, cosine in zip((height, width), amplitudes, frequencies, phases, (False, True), strict=True)
    )
    return tensor_of(across, np.float32, (height, 1)), tensor_of(down, np.float32, (1, width))


def _measure_from_middle(length: Array) -> Array:
    distances: Array = _make_indices(length) - (length[:, None] - 1) / 2
    return distances


def make_bulge(height: Planned, width: Planned) -> tuple[Tensor, Tensor]:
    """Positions from the middle: a pixel at distance `r` reads from `r * r / R`, with `R` half the longer side."""
    x = tensor_of(calculate(_measure_from_middle, mask_inactive(width, 0)), np.float32, (1, width))
    y = tensor_of(calculate(_measure_from_middle, mask_inactive(height, 0)), np.float32, (height, 1))
    radius = tensor_of(maximum(maximum(height, width) // 2, 1), np.float32)
    squares = term("add", evaluate_term(term("multiply", x, x)), evaluate_term(term("multiply", y, y)))
    factor = evaluate_term(term("divide", term("sqrt", squares), radius))
    return evaluate_term(term("multiply", factor, x)), evaluate_term(term("multiply", factor, y))


def _blur(plane: Tensor, sigmas: Sequence[float], radius: int | None) -> Tensor:
    if radius is None:
        return plane
    across, down = (np.exp(-0.5 * (np.arange(-radius, radius + 1) / max(sigma, 1e-9)) ** 2) for sigma in sigmas)
    windows = (down / down.sum())[None].astype(np.float32), (across / across.sum())[None].astype(np.float32)
    return make(Convolve(plane, 1, windows), np.float32, plane.shape, plane.layout)


def smooth_field(noise: Tensor, sigmas: Sequence[float], radii: Sequence[int | None]) -> Tensor:
    """Blurs a 2 x H x W field of float32 with a Gaussian whose `sigmas` are for x and y.

    Each of the two maps has one radius for both axes. A map whose radius is None stays as it is.
    """
    maps = tuple(_blur(crop_view(noise, {0: (index, 1)}), sigmas, radii[index]) for index in (0, 1))
    return make(Concatenate(maps, 0), np.float32, noise.shape, noise.layout)
