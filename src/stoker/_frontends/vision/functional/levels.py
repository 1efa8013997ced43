"""Functionals that replace each level by another. Bytes get a table from a rewrite, or from a histogram."""

from typing import Any

import numpy as np
import PIL.Image
import torch
from PIL import ImageOps

from stoker._core.batch import Array
from stoker._frontends.dali.operators.color import tables
from stoker._frontends.dali.operators.tensor.reductions import reduced
from stoker._frontends.vision.functional.adjustments import adjustment, for_images_and_videos, require_channels
from stoker._frontends.vision.functional.color import as_floats, stored_in
from stoker._frontends.vision.functional.conversion import to_dtype
from stoker._frontends.vision.tracing.arithmetic import clamp, combine, white
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._ir.columns import Planned, calculate
from stoker._ir.primitives import Lookup, Tensor, make
from stoker._ir.primitives.statistics import LEVELS, Histogram, Reduction
from stoker._ir.primitives.tones import SteppedTable
from stoker._ir.tensors import tensor_of
from stoker._ir.terms import Operand, evaluated, saturated, term
from stoker._lazy.kinds import Kind
from stoker._lazy.tracers import ImageTracer, Tracer, kind_of

# Each byte gets an equal share of 0 to 1, and 1 still falls short of the next.
_BYTE_SCALE = 255.999


def white_of(inpt: Any) -> int:
    """Of a real or a traced picture."""
    if kind_of(inpt) is Kind.PIL:
        return 255
    return white(inpt.dtype if isinstance(inpt, Tracer) else as_plain_tensor(inpt).dtype)  # type: ignore[attr-defined]


def _as_type(pixels: ImageTracer, dtype: torch.dtype) -> Any:
    return pixels if pixels.dtype is dtype else to_dtype(pixels, dtype, scale=True)


@adjustment(in_pillow=ImageOps.invert)
def invert(inpt: Any) -> Any:
    """The negative: each level is subtracted from white."""
    return inpt.with_tensor(tables.invert.body(inpt.tensor))


def _check_threshold(inpt: Any, threshold: float) -> None:
    if kind_of(inpt) is not Kind.PIL and threshold > white_of(inpt):
        raise TypeError(f"threshold is {threshold}, but white is {white_of(inpt)} in this image")


@adjustment(varying=("threshold",), check=_check_threshold, in_pillow=ImageOps.solarize)
def solarize(inpt: Any, threshold: float) -> Any:
    """Inverts the levels from `threshold` upwards. It is in the image's own range: 128 or 0.5 is the middle."""
    # Pillow compares in float64.
    return inpt.with_tensor(tables.solarize.body(inpt.tensor, threshold=np.ceil(threshold) if inpt.mode else threshold))


def _check_bits(inpt: Any, bits: int) -> None:
    fewest, error = (1, ValueError) if kind_of(inpt) is Kind.PIL else (0, TypeError)
    if not isinstance(bits, int | np.integer):
        raise TypeError(f"bits must be an integer, not {bits!r}")
    if not fewest <= bits <= 8:
        raise error(f"bits must be from {fewest} to 8, not {bits}")


def _entries(index: Array, table: Array) -> Array:
    rows: Array = table[0].take(index, mode="clip")
    return rows


@adjustment(varying=("bits",), check=_check_bits, in_pillow=ImageOps.posterize)
def posterize(inpt: Any, bits: int) -> Any:
    """Leaves `2 ** bits` evenly spaced levels, by rounding down. `bits` is at most 8."""
    if inpt.tensor.dtype.kind not in "iu":
        return inpt.with_tensor(tables.posterize.body(inpt.tensor, bits=bits))
    top = white(inpt.dtype)
    masks = np.array([[top - (top >> kept) for kept in range(9)]], inpt.tensor.dtype)
    return inpt.with_tensor(evaluated(combine("bit_and", inpt.tensor, calculate(_entries, bits, masks))))


def _check_gamma(inpt: Any, gamma: float, gain: float) -> None:
    if gamma < 0:
        raise ValueError(f"gamma must not be negative, but is {gamma}")


def _gamma_in_pillow(image: PIL.Image.Image, gamma: float, gain: float) -> Any:
    return adjust_gamma(image.convert("RGB"), gamma, gain).convert(image.mode)


@adjustment(varying=("gamma", "gain"), check=_check_gamma, in_pillow=_gamma_in_pillow)
def adjust_gamma(inpt: Any, gamma: float, gain: float = 1) -> Any:
    """Gives `gain * level ** gamma`, where white is 1. A gain other than 1 clamps the result from black to white."""
    if inpt.mode:
        powers = combine("power", combine("divide", saturated(inpt.tensor, np.float64), 255), gamma)
        return stored_in(inpt, combine("multiply", powers, _BYTE_SCALE * gain))
    pixels = inpt if inpt.dtype.is_floating_point else _as_type(inpt, torch.float32)
    powers = combine("multiply", combine("power", pixels.tensor, gamma), gain)
    bounds = calculate(_gamma_bounds, gain, side=0), calculate(_gamma_bounds, gain, side=1)
    return _as_type(pixels.with_tensor(evaluated(clamp(powers, *bounds))), inpt.dtype)


def _gamma_bounds(gain: Array, side: int) -> Array:
    return np.where(gain == 1, np.inf if side else -np.inf, side)


def _for_each_plane(pixels: ImageTracer) -> tuple[Planned, ...]:
    """The shape of one number for each channel of each frame."""
    return (*pixels.leading, *((1, 1, pixels.channels) if pixels.interleaved else (pixels.channels, 1, 1)))


def _extreme(pixels: ImageTracer, reduction: Reduction, dtype: Any) -> Operand:
    return saturated(reduced(pixels.tensor, reduction, _for_each_plane(pixels)), dtype)


@adjustment(in_pillow=ImageOps.autocontrast)
def autocontrast(inpt: Any) -> Any:
    """Stretches each channel, so that its darkest level is black and its brightest white."""
    require_channels(inpt)
    values = saturated(inpt.tensor, np.float64) if inpt.mode else as_floats(inpt.tensor)
    low, high = (_extreme(inpt, which, values.dtype) for which in (Reduction.MINIMUM, Reduction.MAXIMUM))
    # A channel of one level stays as it is: it is taken to run from black to white.
    is_flat, top = saturated(term("equal", low, high), values.dtype), white(inpt.dtype)
    span = term("add", term("subtract", high, low), combine("multiply", is_flat, top))
    start: Tensor = evaluated(term("subtract", low, term("multiply", low, is_flat)))
    # The order of operations decides whether a whole number comes out just below itself.
    if inpt.mode:
        gain = evaluated(term("divide", tensor_of(top, values.dtype), span))
        return stored_in(inpt, term("subtract", term("multiply", values, gain), term("multiply", start, gain)))
    step = evaluated(combine("multiply", span, 1 / top))
    return stored_in(inpt, term("divide", term("subtract", values, start), step))


@adjustment(in_pillow=ImageOps.equalize)
def equalize(inpt: Any) -> Any:
    """Spreads each channel's levels, so that they become about equally frequent. Any type is reduced to 256 levels."""
    pixels = _as_type(inpt, torch.uint8)
    source, shape = pixels.tensor, (*_for_each_plane(pixels), LEVELS)
    table = make(SteppedTable(make(Histogram(source), np.uint32, shape)), np.uint8, shape)
    return _as_type(pixels.with_tensor(make(Lookup(source, table), np.uint8, source.shape, source.layout)), inpt.dtype)


invert_image, invert_video = for_images_and_videos(invert)
solarize_image, solarize_video = for_images_and_videos(solarize)
posterize_image, posterize_video = for_images_and_videos(posterize)
adjust_gamma_image, adjust_gamma_video = for_images_and_videos(adjust_gamma)
autocontrast_image, autocontrast_video = for_images_and_videos(autocontrast)
equalize_image, equalize_video = for_images_and_videos(equalize)
