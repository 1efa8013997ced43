"""The colour adjustments of Pillow and torchvision that no matrix or expression describes."""

from collections.abc import Sequence

import numpy as np

from stoker._backends.triton.kernels.code import (
    F32,
    F64,
    I32,
    U8,
    Number,
    Value,
    clamp,
    maximum,
    minimum,
    pick,
    round_to_even,
    saturate,
    where,
)
from stoker._backends.triton.kernels.emitters import Access, Cost, emits
from stoker._backends.triton.kernels.kernel import Index, Kernel, replace_item
from stoker._backends.triton.kernels.statistics import load_tile_counts, store_levels
from stoker._core.batch import Array
from stoker._ir.primitives import HSV_BLOCK, LEVELS, HueScale, ShiftHue, SteppedTable, Tensor

_PHASES = (5, 3, 1)


def _compute_depth(place: Value, sixth: int) -> Number:
    """How far below the greatest channel one lies, from 0 to `sixth`. Its place is from 0 to 12 sixths."""
    k = where(place >= 6 * sixth, place - 6 * sixth, place)
    return clamp(minimum(k, 4 * sixth - k), 0, sixth)


def _to_hue_value_chroma(rgb: Sequence[Value]) -> tuple[Value, Value, Value]:
    r, g, b = rgb
    upper, lower = maximum(r, g), minimum(r, g)
    value, low = maximum(upper, b), minimum(lower, b)
    chroma = value - low
    f = (value - maximum(lower, minimum(upper, b))) / where(chroma > 0, chroma, 1)
    in_red, in_green = where(b.equals(low), 1 - f, f - 1), where(b.equals(low), 1 + f, 3 - f)
    in_blue = where(r.equals(low), 3 + f, 5 - f)
    return where(r.equals(value), in_red, where(g.equals(value), in_green, in_blue)), value, chroma


def _to_sixths(turn: Array) -> Array:
    return np.asarray(6 * (turn.astype(np.float64) % 1))


def _to_steps(turn: Array) -> Array:
    return np.asarray(255 * turn.astype(np.float64))


def _to_double_degrees(turn: Array) -> Array:
    return np.asarray(np.rint(180 * turn.astype(np.float64)) % 180)


def _limit_shift(levels: Array) -> Array:
    return np.asarray(np.clip(levels, -255, 255))


def _divide_in_fixed_point(dividend: Value, scale: int, divisor: Value) -> Value:
    reciprocal = round_to_even(scale * 4096 / maximum(divisor, 1))
    quotient: Value = (dividend * reciprocal * 2.0**-12 + 0.5).floor()
    return quotient


def _shift_hsv(kernel: Kernel, tensor: Tensor, shift: ShiftHue, rgb: Sequence[Value], index: Index) -> Number:
    turn, more_saturation, more_value = kernel.memoize(
        ("shifts", tensor),
        lambda: (
            kernel.scalar(F32, shift.turn, function=_to_double_degrees),
            *(kernel.scalar(F32, levels, function=_limit_shift) for levels in (shift.saturation, shift.value)),
        ),
    )
    r, g, b = rgb
    value = maximum(maximum(r, g), b)
    chroma = value - minimum(minimum(r, g), b)
    angle = where(r.equals(value), g - b, where(g.equals(value), b - r + chroma * 2, r - g + chroma * 4))
    hue = _divide_in_fixed_point(angle, 30, chroma) + turn
    sixths = where(hue < 0, hue + 180, where(hue >= 180, hue - 180, hue)) * (6 / 180)
    saturation = clamp(_divide_in_fixed_point(chroma, 255, value) + more_saturation, 0, 255)
    saturation = where(chroma > 0, saturation, 0) * (1 / 255)
    sector = sixths.floor()
    place = sector + pick([kernel.constant(phase, F32) for phase in _PHASES], index[-1])
    place, part = where(place >= 6, place - 6, place), sixths - sector
    depth = where(place.equals(0), part, where(place.equals(3), 1 - part, (place < 3).to(F32)))
    width = kernel.shape(tensor)[-2]
    is_left_over = kernel.constant(index[-2], I32) >= width - width % HSV_BLOCK
    level = clamp(value + more_value, 0, 255) * (1 / 255) * (-saturation).fma(depth, 1) * 255
    return where(is_left_over, round_to_even(level), level).to(I32).to(U8)


@emits(ShiftHue, Cost.POINT, Access.SAME)
def _emit_shift_hue(kernel: Kernel, tensor: Tensor, shift: ShiftHue, index: Index) -> Number:
    axis = tensor.ndim - (1 if tensor.dtype == U8 else 3)
    rgb = [kernel.element(shift.source, replace_item(index, axis, c)).to(F32) for c in range(3)]
    if shift.scale == HueScale.DOUBLE_DEGREES:
        return _shift_hsv(kernel, tensor, shift, rgb, index)
    hue, value, chroma = _to_hue_value_chroma(rgb)
    phase = pick([kernel.constant(phase, F32) for phase in _PHASES], index[axis])
    dtype, function = (I32, _to_steps) if shift.scale == HueScale.BYTE else (F32, _to_sixths)
    turn = kernel.memoize(("turn", tensor), lambda: kernel.scalar(dtype, shift.turn, function=function))
    if shift.scale == HueScale.BYTE:
        share = hue / 6
        level = ((where(share < 0, share + 1, share).to(F64) * 255).to(I32) + turn) & 255
        depth = _compute_depth(level.to(F32) * 2 + phase * 85, 85)
        return saturate(value - (chroma * 255 / maximum(value, 1)).floor() * value * depth * (1 / (255 * 85)), U8)
    hue = hue + turn
    depth = _compute_depth(where(hue < 0, hue + 6, where(hue >= 6, hue - 6, hue)) + phase, 1)
    level = value - chroma * depth
    if tensor.dtype == U8:
        return saturate(level * (255.999 / 255) - 0.5, U8)
    return where(depth > 0, clamp(level, 0, 1), level)


@emits(SteppedTable, Cost.WHOLE, Access.MEMORY)
def _emit_stepped_table(kernel: Kernel, tensor: Tensor, table: SteppedTable) -> None:
    level, counts = load_tile_counts(kernel, tensor, table.counts)
    brightest = where(counts > 0, level, 0).call("folds.max")
    step = where(level < brightest, counts, 0).call("folds.sum") // (LEVELS - 1)
    below = kernel.line("folds.cumsum({}, 0)", I32, counts) + step // 2
    below = below if table.inclusive else below - counts
    store_levels(kernel, tensor, where(step.equals(0), level, minimum(below // maximum(step, 1), LEVELS - 1)))
