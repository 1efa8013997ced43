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
    saturate,
    where,
)
from stoker._backends.triton.kernels.emitters import Access, Cost, emits
from stoker._backends.triton.kernels.kernel import Index, Kernel, replace_item
from stoker._backends.triton.kernels.statistics import load_tile_counts, store_levels
from stoker._core.batch import Array
from stoker._ir.primitives import LEVELS, ShiftHue, SteppedTable, Tensor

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


@emits(ShiftHue, Cost.POINT, Access.SAME)
def _emit_shift_hue(kernel: Kernel, tensor: Tensor, shift: ShiftHue, index: Index) -> Number:
    axis = tensor.ndim - (1 if tensor.dtype == U8 else 3)
    hue, value, chroma = _to_hue_value_chroma(
        [kernel.element(shift.source, replace_item(index, axis, c)).to(F32) for c in range(3)]
    )
    phase = pick([kernel.constant(phase, F32) for phase in _PHASES], index[axis])
    dtype, function = (I32, _to_steps) if shift.quantized else (F32, _to_sixths)
    turn = kernel.memoize(("turn", tensor), lambda: kernel.scalar(dtype, shift.turn, function=function))
    if shift.quantized:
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
    below = kernel.line("folds.cumsum({}, 0)", I32, counts) - counts + step // 2
    store_levels(kernel, tensor, where(step.equals(0), level, minimum(below // maximum(step, 1), LEVELS - 1)))
