"""Reading each output pixel at a position of its own."""

import functools
from collections.abc import Sequence

import numpy as np

from stoker._backends.triton.kernels.code import (
    F32,
    F64,
    I32,
    Number,
    Value,
    clamp,
    logical_and,
    minimum,
    round_to_even,
    saturate,
    where,
)
from stoker._backends.triton.kernels.emitters import Access, Cost, emits, get_two_axes, make_access_rule
from stoker._backends.triton.kernels.kernel import MAX_OFFSET, Index, Kernel, replace_pair
from stoker._backends.triton.kernels.movement import apply_border, load_fill
from stoker._core.batch import Array
from stoker._ir.columns import Column, is_known
from stoker._ir.primitives import Border, Interpolation, Precision, Projection, Rim, Tensor, Warp
from stoker._ops.geometry.matrices import move_origin_to_center

# The CPU computes positions in float32 from the start of each run of this many pixels.
_RUN = 256
_ON_EDGE = 1e-9


def _get_matrix_entry(matrix: Array, at: int, from_corner: bool) -> Array:
    flat = matrix.reshape(len(matrix), -1)
    if from_corner:
        flat = move_origin_to_center(flat.reshape(len(flat), -1, 3).astype(np.float64)).reshape(flat.shape)
    return flat[:, at] if at < flat.shape[1] else np.array([float(at == 8)])


def _round_to_grid(position: Value, grid: int) -> Value:
    """Halves go to the even point."""
    scaled = position * grid
    nearest = (scaled + 0.5).floor()
    is_odd = nearest * 0.5 > (nearest * 0.5).floor()
    rounded: Value = where((nearest - scaled >= 0.5) & is_odd, nearest - 1, nearest) * (1 / grid)
    return rounded


def _project(m: Sequence[Value], x: Value, y: Value, width: Number, precision: Precision) -> Number:
    """One row of the matrix, by `Projection`'s definitions."""
    a, b, c = m
    if precision.projection == Projection.RUNS:
        along = x & (_RUN - 1)
        return (a * (x - along).to(F64) + b * y.to(F64) + c).to(F32) + a.to(F32) * along.to(F32)
    if precision.projection == Projection.FLOAT32:
        # Products of two float32 are exact in float64, and nothing can fuse with the rounding that follows.
        across, down = a.to(F32).to(F64) * x.to(F64), (b.to(F32).to(F64) * y.to(F64)).to(F32).to(F64)
        body = (across + (down + c.to(F32).to(F64)).to(F32).to(F64)).to(F32)
        return where((x | 15) < width, body, (across + down).to(F32) + c.to(F32))
    across, down = a * x.to(F64), b * y.to(F64) + c
    if precision.projection == Projection.FIXED:
        across, down = _round_to_grid(across, 1024), _round_to_grid(down, 1024)
    return across + down


def _compute_positions(kernel: Kernel, tensor: Tensor, warp: Warp, index: Index) -> list[Value]:
    """The x and the y at which a pixel is read."""
    y, x = (kernel.constant(position, I32) for position in index[warp.axis : warp.axis + 2])
    entries = [functools.partial(_get_matrix_entry, at=at, from_corner=warp.rim == Rim.HARD) for at in range(9)]
    m = kernel.memoize(
        ("matrix", tensor), lambda: [kernel.scalar(F64, warp.matrix, function=entry) for entry in entries]
    )
    precision, width = warp.precision, kernel.shape(tensor)[warp.axis + 1]
    positions = [_project(m[at : at + 3], x, y, width, precision) for at in (0, 3)]
    if isinstance(warp.matrix, Column) or np.size(warp.matrix) == 9:
        positions = [position / _project(m[6:], x, y, width, precision) for position in positions]
    if precision.projection in (Projection.SUMMED, Projection.FIXED):
        rounded = [(position * precision.grid + 0.5).floor() * (1 / precision.grid) for position in positions]
        if precision.projection == Projection.SUMMED:
            sizes = [kernel.constant(kernel.shape(warp.source)[warp.axis + at], I32).to(F64) for at in (1, 0)]
            rounded = [
                where(abs(exact + 0.5 - size * 0.5) <= size * 0.5 + _ON_EDGE, clamp(whole, 0, size - 1), whole)
                for exact, whole, size in zip(positions, rounded, sizes, strict=True)
            ]
        positions = rounded
    elif precision.projection == Projection.FLOAT64:
        positions = [_round_to_grid(position, precision.grid) for position in positions]
    positions = [position.to(F32) for position in positions]
    for side, offsets in enumerate(warp.offsets):
        at = [minimum(position, size - 1) for position, size in zip(index, kernel.shape(offsets), strict=False)]
        positions[side] = positions[side] + kernel.element(offsets, at).to(F32)
    if precision.grid:
        positions = [_round_to_grid(position, precision.grid) for position in positions]
    # Not-a-number counts as far to the left.
    return [where(position > -MAX_OFFSET, minimum(position, MAX_OFFSET), -MAX_OFFSET) for position in positions]


def _compute_taps(position: Value, interpolation: Interpolation) -> list[tuple[Value, Number]]:
    if interpolation == Interpolation.NEAREST:
        return [((position + 0.5).floor().to(I32), 1)]
    if interpolation == Interpolation.NEAREST_EVEN:
        return [(where(abs(position) < 2**22, round_to_even(position), position).to(I32), 1)]
    t = position - position.floor()
    u, a = 1 - t, -0.75 if interpolation == Interpolation.CUBIC else -1.0
    weights = [u, t]
    if interpolation != Interpolation.LINEAR:
        weights = [a * t * u * u, *(((a + 2) * s - (a + 3)) * s * s + 1 for s in (t, u)), a * u * t * t]
    return [(position.floor().to(I32) + (k + 1 - len(weights) // 2), weight) for k, weight in enumerate(weights)]


def _interpolate(kernel: Kernel, tensor: Tensor, warp: Warp, index: Index, interpolation: Interpolation) -> Value:
    source, axis = warp.source, warp.axis
    positions = _compute_positions(kernel, tensor, warp, index)
    columns, rows = (_compute_taps(position, interpolation) for position in positions)
    rim = warp.rim if warp.border == Border.CONSTANT and len(rows) > 1 else Rim.BLENDED
    border = Border.CLAMP if rim == Rim.HARD else warp.border
    height, width = kernel.shape(source)[axis : axis + 2]
    held = tensor.dtype if len(rows) == 1 else source.dtype
    fill = load_fill(kernel, tensor, warp.fill, held, axis, index)

    def read(row: Value, column: Value) -> Value:
        y, has_row = apply_border(kernel, row, height, border)
        x, has_column = apply_border(kernel, column, width, border)
        value = saturate(kernel.element(source, replace_pair(index, axis, y, x)), held)
        found: Value = where(logical_and(has_row, has_column), value, fill)
        return found

    if len(rows) == 1:
        return read(rows[0][0], columns[0][0])
    total = kernel.constant(0, F32)
    for row, row_weight in rows:
        total = total + row_weight * sum(read(row, column).to(F32) * weight for column, weight in columns)
    for position, size in zip(positions, (width, height), strict=True) if rim == Rim.HARD else ():
        total = where((position >= -0.5) & (position < kernel.constant(size, I32).to(F32) - 0.5), total, fill.to(F32))
    if rim == Rim.DIMMED:
        across, down = (
            sum(where((at >= 0) & (at < size), weight, 0) for at, weight in taps)
            for taps, size in ((columns, width), (rows, height))
        )
        filled = (1 - across * down) * fill.to(F32)
        total = (total - filled) * (across * down) + filled
    return saturate(total, tensor.dtype)


def _has_few_taps(tensor: Tensor) -> bool:
    """Taps are unrolled, and Lanczos has 64."""
    assert isinstance(tensor.primitive, Warp)
    return not is_known(tensor.primitive.interpolation, Interpolation.LANCZOS4)


@emits(Warp, Cost.HIGH, make_access_rule(Access.MANY, Access.MOVED), axes=get_two_axes, takes=_has_few_taps)
def _emit_warp(kernel: Kernel, tensor: Tensor, warp: Warp, pixel: Sequence[Index]) -> list[Value]:
    if not isinstance(warp.interpolation, Column):
        return [_interpolate(kernel, tensor, warp, index, Interpolation(int(warp.interpolation))) for index in pixel]
    chosen, values = kernel.scalar(I32, warp.interpolation), [kernel.variable(0, tensor.dtype) for _ in pixel]
    for interpolation in list(Interpolation)[: Interpolation.LANCZOS4]:
        is_chosen = chosen.equals(interpolation.value)
        for value, index in zip(values, pixel, strict=True):
            value.value = where(is_chosen, _interpolate(kernel, tensor, warp, index, interpolation), value.value)
    return [value.value for value in values]
