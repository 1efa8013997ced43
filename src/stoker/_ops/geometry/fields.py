"""Maps of offsets for `warp`: by a formula, or from noise. A pair has the map for x first."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stoker._core.batch import Array
from stoker._ir.columns import Planned, calculate, cast, mask_inactive, maximum
from stoker._ir.primitives import Border, Concatenate, Convolve, Filter, Sampling, Stream, Tensor, make
from stoker._ir.tensors import crop_view, tensor_of
from stoker._ir.terms import evaluate_term, term
from stoker._ops.geometry.resampling import resample
from stoker._ops.random.distributions import draw_standard_normal, draw_uniform
from stoker._ops.tensor.elementwise import align_with_axis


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


def make_coordinates(like: Tensor, axis: int) -> Tensor:
    """The float32 indices along one axis of a tensor, which broadcast over its others."""
    length = like.shape[axis]
    return align_with_axis(calculate(_make_indices, mask_inactive(length, 0)), np.float32, length, like, axis)


class Cells(NamedTuple):
    """Divides an axis of `size` pixels into a `number` of cells, each `spacing` pixels long.

    Attributes:
        origin: Where the first pixel starts, in cells.
        edge: 1 if the first and the last cell hold a single pixel's noise, else 0.
    """

    size: Planned
    number: Planned
    spacing: Planned
    origin: Planned
    edge: Planned


def _compute_cell_gains(count: Array, spacing: Array, edge: Array) -> Array:
    """The deviation of the mean of each cell's noise."""
    indices, edge = _make_indices(count), edge[:, None]
    return np.where((indices < edge) | (indices >= count[:, None] - edge), 1, spacing[:, None] ** -0.5)


def _make_gaussians(sigma: Array, radius: Array) -> Array:
    distances = np.abs(np.arange(-int(radius.max()), int(radius.max()) + 1))
    weights = np.exp(-0.5 * np.square(distances / sigma[:, None])) * (distances <= radius[:, None])
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)  # type: ignore[no-any-return]


def draw_blurred_noise(
    stream: Stream,
    down: Cells,
    across: Cells,
    sigma: Planned,
    radius: Planned,
    *,
    is_normal: bool,
    is_coarse: bool,
    border: Border,
) -> Tensor:
    """An HW1 field of float32: noise, standard normal or from -1 to 1, under a Gaussian that is cut off at `radius`.

    A wide Gaussian sees only the mean of the noise in each cell. So a coarse field is drawn and blurred by cells, and
    then enlarged. The cells of any other must be pixels.
    """
    axes, shape = (down, across), (down.number, across.number, 1)
    noise = (
        draw_standard_normal(stream, shape, np.float32) if is_normal else draw_uniform(stream, shape, np.float32, -1, 1)
    )
    for axis, cells in enumerate(axes if is_coarse else ()):
        gains = calculate(_compute_cell_gains, mask_inactive(cells.number, 0), cells.spacing, cells.edge)
        noise = term("multiply", noise, tensor_of(gains, np.float32, shape[axis : axis + 1] + (1,) * (2 - axis)))
    first, second = (
        calculate(_make_gaussians, sigma / cells.spacing, mask_inactive(radius / cells.spacing, 0)) for cells in axes
    )
    blurred = make(Convolve(evaluate_term(noise, "HWC"), 0, (first, second), border), np.float32, shape, "HWC")
    if not is_coarse:
        return crop_view(blurred, {axis: (cast(cells.origin), cells.size) for axis, cells in enumerate(axes)})
    samplings = [Sampling(Filter.TRIANGLE, cells.origin, 1 / cells.spacing, 1.0) for cells in axes]
    return resample(blurred, 0, (down.size, across.size), samplings, np.dtype(np.float32), "HWC")
