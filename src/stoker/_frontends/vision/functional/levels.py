"""Functionals that replace each level by another. For bytes, a compiler pass turns the arithmetic into a table."""

from typing import Any

import numpy as np
import PIL.Image
import torch
from PIL import ImageOps

from stoker._core.batch import Array
from stoker._frontends.vision.direct import colors
from stoker._frontends.vision.functional.adjustments import adjustment, make_image_and_video_variants, require_channels
from stoker._frontends.vision.functional.conversion import to_dtype
from stoker._frontends.vision.tracing.arithmetic import white
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._frontends.vision.tracing.limits import is_huge
from stoker._ir.columns import calculate
from stoker._ir.terms import evaluate_term, saturate_cast
from stoker._lazy.kinds import Kind
from stoker._lazy.tracers import ImageTracer, Tracer, kind_of
from stoker._ops.color import histograms, levels
from stoker._ops.tensor.elementwise import clamp, combine

# Gives each byte an equal share of the range from 0 to 1, and still rounds 1 down to 255.
_BYTE_SCALE = 255.999


def white_of(inpt: Any) -> int:
    """The level of white in a real or a traced image or video."""
    if kind_of(inpt) is Kind.PIL:
        return 255
    return white(inpt.dtype if isinstance(inpt, Tracer) else as_plain_tensor(inpt).dtype)  # type: ignore[attr-defined]


def _scale_to_dtype(pixels: ImageTracer, dtype: torch.dtype) -> Any:
    return pixels if pixels.dtype is dtype else to_dtype(pixels, dtype, scale=True)


@adjustment(in_pillow=ImageOps.invert, prefers_pillow=is_huge, by_torch=colors.invert)
def invert(inpt: Any) -> Any:
    """The negative: each level is subtracted from white."""
    return inpt.with_tensor(levels.invert(inpt.tensor))


def _check_threshold(inpt: Any, threshold: float) -> None:
    if kind_of(inpt) is not Kind.PIL and threshold > white_of(inpt):
        raise TypeError(f"threshold is {threshold}, but white is {white_of(inpt)} in this image")


@adjustment(
    varying=("threshold",),
    check=_check_threshold,
    in_pillow=ImageOps.solarize,
    prefers_pillow=is_huge,
    by_torch=colors.solarize,
)
def solarize(inpt: Any, threshold: float) -> Any:
    """Inverts the levels from `threshold` upwards. It is in the image's own range: 128 or 0.5 is the middle."""
    # Pillow compares in float64.
    return inpt.with_tensor(levels.solarize(inpt.tensor, np.ceil(threshold) if inpt.mode else threshold))


def _check_bits(inpt: Any, bits: int) -> None:
    fewest, error = (1, ValueError) if kind_of(inpt) is Kind.PIL else (0, TypeError)
    if not isinstance(bits, int | np.integer):
        raise TypeError(f"bits must be an integer, not {bits!r}")
    if not fewest <= bits <= 8:
        raise error(f"bits must be from {fewest} to 8, not {bits}")


def _look_up(index: Array, table: Array) -> Array:
    rows: Array = table[0].take(index, mode="clip")
    return rows


@adjustment(
    varying=("bits",),
    check=_check_bits,
    in_pillow=ImageOps.posterize,
    prefers_pillow=is_huge,
    by_torch=colors.posterize,
)
def posterize(inpt: Any, bits: int) -> Any:
    """Leaves `2 ** bits` evenly spaced levels, by rounding down. `bits` is at most 8."""
    if inpt.tensor.dtype.kind not in "iu":
        return inpt.with_tensor(levels.posterize(inpt.tensor, bits))
    top = white(inpt.dtype)
    masks = np.array([[top - (top >> kept) for kept in range(9)]], inpt.tensor.dtype)
    return inpt.with_tensor(evaluate_term(combine("bit_and", inpt.tensor, calculate(_look_up, bits, masks))))


def _check_gamma(inpt: Any, gamma: float, gain: float) -> None:
    if gamma < 0:
        raise ValueError(f"gamma must not be negative, but is {gamma}")


def _adjust_gamma_in_pillow(image: PIL.Image.Image, gamma: float, gain: float) -> Any:
    return adjust_gamma(image.convert("RGB"), gamma, gain).convert(image.mode)


@adjustment(
    varying=("gamma", "gain"), check=_check_gamma, in_pillow=_adjust_gamma_in_pillow, by_torch=colors.adjust_gamma
)
def adjust_gamma(inpt: Any, gamma: float, gain: float = 1) -> Any:
    """Gives `gain * level ** gamma`, where white is 1. A gain other than 1 clamps the result from black to white."""
    if inpt.mode:
        powers = combine("power", combine("divide", saturate_cast(inpt.tensor, np.float64), 255), gamma)
        return inpt.with_tensor(levels.floor_to_levels(combine("multiply", powers, _BYTE_SCALE * gain), inpt.tensor))
    pixels = inpt if inpt.dtype.is_floating_point else _scale_to_dtype(inpt, torch.float32)
    powers = combine("multiply", combine("power", pixels.tensor, gamma), gain)
    bounds = calculate(_compute_gamma_bounds, gain, side=0), calculate(_compute_gamma_bounds, gain, side=1)
    return _scale_to_dtype(pixels.with_tensor(evaluate_term(clamp(powers, *bounds))), inpt.dtype)


def _compute_gamma_bounds(gain: Array, side: int) -> Array:
    return np.where(gain == 1, np.inf if side else -np.inf, side)


@adjustment(in_pillow=ImageOps.autocontrast, prefers_pillow=is_huge, by_torch=colors.autocontrast)
def autocontrast(inpt: Any) -> Any:
    """Stretches each channel, so that its darkest level is black and its brightest white."""
    require_channels(inpt)
    return inpt.with_tensor(histograms.stretch_levels(inpt.tensor, inpt.axis, like_pillow=bool(inpt.mode)))


@adjustment(in_pillow=ImageOps.equalize, prefers_pillow=is_huge)
def equalize(inpt: Any) -> Any:
    """Spreads each channel's levels, so that they become about equally frequent. Any type is reduced to 256 levels."""
    pixels = _scale_to_dtype(inpt, torch.uint8)
    result = histograms.equalize(pixels.tensor, pixels.axis, pixels.tensor.layout, like_pillow=True)
    return _scale_to_dtype(pixels.with_tensor(result), inpt.dtype)


invert_image, invert_video = make_image_and_video_variants(invert)
solarize_image, solarize_video = make_image_and_video_variants(solarize)
posterize_image, posterize_video = make_image_and_video_variants(posterize)
adjust_gamma_image, adjust_gamma_video = make_image_and_video_variants(adjust_gamma)
autocontrast_image, autocontrast_video = make_image_and_video_variants(autocontrast)
equalize_image, equalize_video = make_image_and_video_variants(equalize)
