"""Grey, and the adjustments that move an image towards or away from a duller copy of itself."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import PIL.Image
import torch
from PIL import ImageEnhance

from stoker._frontends.dali.operators.filters.linear import sharpen
from stoker._frontends.dali.operators.tensor.reductions import divided, reduced
from stoker._frontends.vision.functional.adjustments import (
    P,
    T,
    adjustment,
    for_images_and_videos,
    for_tensors,
    require_channels,
)
from stoker._frontends.vision.functional.conversion import pil_to_tensor, to_dtype, to_pil_image
from stoker._frontends.vision.queries import dimensions_of
from stoker._frontends.vision.tracing.arithmetic import clamp, combine, truncate, white
from stoker._ir.columns import Column, Planned, stack
from stoker._ir.primitives import ColorMatrix, Stride, Tensor, make
from stoker._ir.primitives.channels import Take
from stoker._ir.primitives.statistics import Reduction
from stoker._ir.primitives.tones import ShiftHue
from stoker._ir.tensors import cropped, sliced
from stoker._ir.terms import Operand, evaluated, saturated, term
from stoker._lazy.kinds import PICTURES, Kind
from stoker._lazy.tracers import ImageTracer, kind_of

# torchvision passes videos through its conversions to and from grey.
_STILLS = PICTURES & ~Kind.VIDEO
_LUMA = (0.2989, 0.587, 0.114)
# Weights and an offset. Pillow's sums are exact in float32, and it rounds them. torch rounds its own down.
_PILLOW_GREY = (19595 / 2**16, 38470 / 2**16, 7471 / 2**16, 0)
_TORCH_GREY = (*_LUMA, -0.49999)


def as_floats(values: Operand) -> Operand:
    """In the type that torch computes with."""
    return values if values.dtype.kind == "f" else saturated(values, np.float32)


def stored_in(pixels: ImageTracer, values: Operand) -> ImageTracer:
    """Clamps floats between black and white, and rounds them down if the pixels are integers."""
    dtype = pixels.tensor.dtype
    if dtype.kind == "u":
        values = saturated(combine("subtract", values, 0.5), dtype)
    else:
        values = truncate(clamp(values, 0, white(pixels.dtype)), dtype)
    return pixels.with_tensor(evaluated(values, pixels.tensor.layout))


def _blended(pixels: ImageTracer, dull: Operand, factor: Planned) -> ImageTracer:
    values = as_floats(pixels.tensor)
    dull = saturated(dull, values.dtype)
    return stored_in(pixels, term("add", dull, combine("multiply", term("subtract", values, dull), factor)))


def repeated(pixels: ImageTracer, plane: Tensor, count: int) -> Tensor:
    axis = pixels.channel_axis
    strides = [Stride(None if other == axis else other) for other in range(plane.ndim)]
    shape = (*plane.shape[:axis], count, *plane.shape[axis + 1 :])
    return sliced(plane, (0,) * plane.ndim, strides, shape, pixels.tensor.layout)


def _grey(pixels: ImageTracer, count: int) -> Tensor:
    """With `count` equal channels."""
    source, axis = pixels.tensor, pixels.channel_axis
    if pixels.channels == 3 and pixels.interleaved and source.dtype in (np.uint8, np.float32):
        row = _PILLOW_GREY if pixels.mode else _TORCH_GREY if source.dtype == np.uint8 else (*_LUMA, 0)
        matrix = ColorMatrix(source, np.array([row * count], np.float32))
        return make(matrix, source.dtype, (*source.shape[:-1], count), source.layout)
    if pixels.channels == 3:
        red, green, blue = (
            combine("multiply", as_floats(cropped(source, {axis: (channel, 1)})), weight)
            for channel, weight in enumerate(_LUMA)
        )
        source = evaluated(truncate(term("add", term("add", red, green), blue), source.dtype))
    return source if count == 1 else repeated(pixels, source, count)


def _for_luma(pixels: ImageTracer, error: type[Exception] = TypeError) -> ImageTracer:
    require_channels(pixels, error)
    # Pillow's results need interleaved pixels.
    return pixels.with_layout(pixels.interleaved or pixels.kind is Kind.PIL)


def _as_grey(pixels: ImageTracer, count: int) -> ImageTracer:
    pixels = _for_luma(pixels, ValueError)
    mode = pixels.mode and ("L" if count == 1 else "RGB")
    return pixels.with_tensor(_grey(pixels, count), mode=mode, flat=pixels.flat and count == 1)


def _check_count(count: int) -> None:
    if count not in (1, 3):
        raise ValueError(f"num_output_channels must be 1 or 3, not {count!r}")


def _grey_in_pillow(image: PIL.Image.Image, count: int) -> PIL.Image.Image:
    _check_count(count)
    return image.convert("L") if count == 1 else image.convert("L").convert("RGB")


@adjustment(_STILLS, in_pillow=_grey_in_pillow)
def rgb_to_grayscale(inpt: Any, num_output_channels: int = 1) -> Any:
    """The luma of an RGB or a grey image, in 1 channel or in 3 equal ones."""
    _check_count(num_output_channels)
    return _as_grey(inpt, num_output_channels)


@adjustment(_STILLS, in_pillow=lambda image: image.convert("RGB"))
def grayscale_to_rgb(inpt: Any) -> Any:
    """Repeats a single channel 3 times. A tensor that has 3 or more stays as it is."""
    return inpt if inpt.channels >= 3 else _as_grey(inpt, 3)


def check_factor(inpt: Any, factor: float) -> None:
    # Pillow extrapolates.
    if factor < 0 and kind_of(inpt) is not Kind.PIL:
        raise ValueError(f"the factor must not be negative, but is {factor}")


def _enhancement(name: str, enhancer: Any) -> Callable[[Callable[P, T]], Callable[P, T]]:
    def in_pillow(image: PIL.Image.Image, factor: float) -> Any:
        return enhancer(image).enhance(factor)

    return adjustment(varying=(f"{name}_factor",), check=check_factor, in_pillow=in_pillow)


@_enhancement("brightness", ImageEnhance.Brightness)
def adjust_brightness(inpt: Any, brightness_factor: float) -> Any:
    """Multiplies every level: 0 gives black, and 1 the input."""
    require_channels(inpt)
    return stored_in(inpt, combine("multiply", as_floats(inpt.tensor), brightness_factor))


@_enhancement("contrast", ImageEnhance.Contrast)
def adjust_contrast(inpt: Any, contrast_factor: float) -> Any:
    """Scales the distance from the mean luma of the image, or of the frame: 0 gives flat grey, and 1 the input."""
    pixels = _for_luma(inpt)
    total = reduced(_grey(pixels, 1), Reduction.SUM, (*pixels.leading, 1, 1, 1))
    mean = divided(total, pixels.size[0] * pixels.size[1])
    mean = saturated(mean, np.int32) if pixels.mode else mean
    return _blended(pixels, evaluated(saturated(mean, as_floats(pixels.tensor).dtype)), contrast_factor)


@_enhancement("saturation", ImageEnhance.Color)
def adjust_saturation(inpt: Any, saturation_factor: float) -> Any:
    """Scales each pixel's distance from its own luma: 0 gives grey, and 1 the input."""
    pixels = _for_luma(inpt)
    if pixels.channels == 1:
        return inpt
    return _blended(pixels, _grey(pixels, 3 if pixels.interleaved else 1), saturation_factor)


@_enhancement("sharpness", ImageEnhance.Sharpness)
def adjust_sharpness(inpt: Any, sharpness_factor: float) -> Any:
    """Scales the distance from a slightly blurred copy: 0 gives that, and 1 the input. The outermost pixels stay."""
    require_channels(inpt)
    result = sharpen.body(inpt.tensor, factor=sharpness_factor)
    return inpt.with_tensor(result if result.dtype.kind == "u" else evaluated(clamp(result, 0, white(inpt.dtype))))


def check_hue(inpt: Any, factor: float) -> None:
    if not -0.5 <= factor <= 0.5:
        raise ValueError(f"the hue factor must be from -0.5 to 0.5, not {factor}")


def _hue_in_pillow(image: PIL.Image.Image, factor: float) -> PIL.Image.Image:
    if image.mode in ("1", "I", "F"):
        return image
    levels = np.arange(256)
    table = np.concatenate([(levels + int(factor * 255)) % 256, levels, levels])
    return image.convert("HSV").point(table.tolist()).convert(image.mode)


@adjustment(varying=("hue_factor",), check=check_hue, in_pillow=_hue_in_pillow)
def adjust_hue(inpt: Any, hue_factor: float) -> Any:
    """Turns the hue of HSV by a share of the colour circle, from -0.5 to 0.5."""
    pixels = _for_luma(inpt)
    if pixels.channels == 1:
        return inpt
    if pixels.dtype is not torch.uint8 or not pixels.interleaved:
        pixels = to_dtype(pixels.with_layout(False), torch.float32, scale=True)
    source = pixels.tensor
    shifted = make(ShiftHue(source, hue_factor, pixels.kind is Kind.PIL), source.dtype, source.shape, source.layout)
    pixels = pixels.with_tensor(shifted)
    return pixels if pixels.dtype is inpt.dtype else to_dtype(pixels, inpt.dtype, scale=True)


def _check_permutation(inpt: Any, permutation: Sequence[int]) -> None:
    channels = dimensions_of(inpt)[0]
    if len(permutation) != channels:
        raise ValueError(f"permutation has {len(permutation)} entries for {channels} channels")
    if not all(-channels <= index < channels for index in permutation):
        raise IndexError(f"permute_channels: there are {channels} channels, but permutation is {permutation}")


def _permuted_in_pillow(image: PIL.Image.Image, permutation: list[int]) -> Any:
    return to_pil_image(permute_channels(pil_to_tensor(image), permutation))


@adjustment(varying=("permutation",), check=_check_permutation, in_pillow=_permuted_in_pillow)
def permute_channels(inpt: Any, permutation: list[int]) -> Any:
    """Channel `i` of the result is channel `permutation[i]` of the input."""
    given: Any = permutation
    indices = given if isinstance(given, Column) else stack(*given) % inpt.channels
    source = inpt.tensor
    return inpt.with_tensor(make(Take(source, inpt.channel_axis, indices), source.dtype, source.shape, source.layout))


to_grayscale = rgb_to_grayscale
rgb_to_grayscale_image = for_tensors(rgb_to_grayscale)
grayscale_to_rgb_image = for_tensors(grayscale_to_rgb)
adjust_brightness_image, adjust_brightness_video = for_images_and_videos(adjust_brightness)
adjust_contrast_image, adjust_contrast_video = for_images_and_videos(adjust_contrast)
adjust_saturation_image, adjust_saturation_video = for_images_and_videos(adjust_saturation)
adjust_sharpness_image, adjust_sharpness_video = for_images_and_videos(adjust_sharpness)
adjust_hue_image, adjust_hue_video = for_images_and_videos(adjust_hue)
permute_channels_image, permute_channels_video = for_images_and_videos(permute_channels)
