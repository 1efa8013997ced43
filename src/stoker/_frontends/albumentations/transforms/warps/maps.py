"""The maps of distortions, as lazy arrays of float32: for each pixel, the x or the y at which it reads."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.noise_maps import make_stream
from stoker._ir.columns import Column
from stoker._ir.primitives import Border, Stride, Tensor
from stoker._ir.tensors import slice_view, tensor_of
from stoker._ir.terms import evaluate_term, saturate_cast, term
from stoker._lazy.arrays.array import LazyArray
from stoker._ops.geometry.fields import Cells, draw_blurred_noise, make_coordinates
from stoker._ops.tensor.elementwise import combine

Maps = dict[str, LazyArray]

_FLOAT = np.dtype(np.float32)
_AXES = {"map_x": 1, "map_y": 0}
# A Gaussian that is this many cells wide gives the same field from the cells' noise as from that of their pixels.
_CELLS_PER_SIGMA = 4


def _repeat_line(line: Column, height: Column, width: Column, *, axis: int) -> Tensor:
    strides = [Stride(0 if at == axis else None) for at in range(3)]
    return slice_view(tensor_of(line, _FLOAT, [(height, width)[axis]]), (0,), strides, (height, width, 1), "HWC")


def make_separable_maps(xs: Array, ys: Array) -> Maps:
    """Each column reads at one x, and each row at one y. The maps take no memory."""
    size = len(ys), len(xs)
    return {
        key: LazyArray.generate(_repeat_line, (ys, xs)[axis].astype(_FLOAT), *size, shape=size, dtype=_FLOAT, axis=axis)
        for key, axis in _AXES.items()
    }


def _lens_map(*values: Column, axis: int) -> Tensor:
    height, width, ys, xs, line, second, fourth, center = values
    down, across = tensor_of(ys, np.float64, (height, 1, 1)), tensor_of(xs, np.float64, (1, width, 1))
    squares = term("add", down, across)
    factor = combine("add", term("multiply", combine("add", combine("multiply", squares, fourth), second), squares), 1)
    positions = combine(
        "add", term("multiply", factor, tensor_of(line, np.float64, (down, across)[axis].shape)), center
    )
    return evaluate_term(saturate_cast(positions, _FLOAT), "HWC")


def make_lens_maps(shape: Shape, axis_at: Sequence[float], radii: Sequence[float], *coefficients: float) -> Maps:
    """A pixel at `d` from the optical axis reads at `d * (1 + k1 * r^2 + k2 * r^4)` from the image's middle.

    Args:
        axis_at: The axis's y and x in the result.
        radii: The distances along y and x at which `r` is 1.
        coefficients: k1 and k2.
    """
    size = shape[0], shape[1]
    lines = [np.arange(side, dtype=np.float64) - at for side, at in zip(size, axis_at, strict=True)]
    values = *size, *[np.square(line / radius) for line, radius in zip(lines, radii, strict=True)]
    return {
        key: LazyArray.generate(
            _lens_map, *values, lines[axis], *coefficients, size[axis] / 2, shape=size, dtype=_FLOAT, axis=axis
        )
        for key, axis in _AXES.items()
    }


def _divide_into_cells(size: int, before: int, after: int, spacing: float, border: Border) -> Cells:
    """Where the edge repeats, the first and the last pixel stand for all beyond them, and so are cells of their own."""
    edge = int(border == Border.CLAMP and before + size + after > 2)
    length = before + size + after - 2 * edge
    count = math.ceil(length / spacing)
    return Cells(size, count + 2 * edge, length / count, edge + (before - edge) * count / length, edge)


def _elastic_map(seed: Column, amplitude: Column, *values: Any, axis: int, **options: Any) -> Tensor:
    down, across, (sigma, radius) = Cells(*values[:5]), Cells(*values[5:10]), values[10:]
    noise = draw_blurred_noise(make_stream(seed), down, across, sigma, radius, **options)
    return evaluate_term(term("add", combine("multiply", noise, amplitude), make_coordinates(noise, axis)), "HWC")


def make_elastic_maps(
    seeds: Sequence[int],
    shape: Shape,
    amplitude: float,
    sigma: float,
    radius: int,
    is_normal: bool,
    border: Border = Border.CLAMP,
) -> Maps:
    """Each pixel reads at its own place plus blurred noise, which is standard normal, or uniform from -1 to 1.

    Args:
        seeds: Those of x and y. If they differ and edges repeat, the fields are blurred as one, with x's above y's.
        radius: That of the Gaussian's window.
    """
    size, is_coarse = (shape[0], shape[1]), sigma >= 2 * _CELLS_PER_SIGMA and radius >= 3 * sigma
    spacing = sigma / _CELLS_PER_SIGMA if is_coarse else 1
    beyond = min(radius, size[0]) if seeds[0] != seeds[1] and border == Border.CLAMP else 0
    across, maps = _divide_into_cells(size[1], 0, 0, spacing, border), {}
    options: dict[str, Any] = {"is_normal": is_normal, "is_coarse": is_coarse, "border": border}
    for seed, (key, axis) in zip(seeds, _AXES.items(), strict=True):
        down = _divide_into_cells(size[0], beyond * (1 - axis), beyond * axis, spacing, border)
        values = seed, float(amplitude), *down, *across, float(sigma), radius
        maps[key] = LazyArray.generate(_elastic_map, *values, shape=size, dtype=_FLOAT, axis=axis, **options)
    return maps


def _mix_maps(xs: Tensor, ys: Tensor, of_x: Column, of_y: Column, shift: Column) -> Tensor:
    mixed = term("add", combine("multiply", xs, of_x), combine("multiply", ys, of_y))
    return evaluate_term(combine("add", mixed, shift), "HWC")


def move_maps(maps: Maps, matrix: Sequence[Sequence[float]]) -> Maps:
    """Applies a 2 x 3 matrix to the positions."""
    rows = zip(_AXES, matrix, strict=False)
    return {key: maps["map_x"].then(_mix_maps, *map(float, row), using=[maps["map_y"]]) for key, row in rows}
