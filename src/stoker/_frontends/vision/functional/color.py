"""Grey, and the adjustments that move an image towards or away from a duller copy of itself."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import PIL.Image
import torch
from PIL import ImageEnhance

from stoker._frontends.vision.direct import colors
from stoker._frontends.vision.functional.adjustments import (
    P,
    T,
    adjustment,
    make_image_and_video_variants,
    make_tensor_variant,
    require_channels,
)
from stoker._frontends.vision.functional.conversion import pil_to_tensor, to_dtype, to_pil_image
from stoker._frontends.vision.queries import dimensions_of
from stoker._frontends.vision.tracing.arithmetic import white
from stoker._frontends.vision.tracing.functionals import DirectForm
from stoker._frontends.vision.tracing.limits import is_tiny
from stoker._ir.columns import Column, stack
from stoker._ir.primitives import Tensor
from stoker._ir.terms import evaluate_term
from stoker._lazy.kinds import PICTURES, Kind
from stoker._lazy.tracers import ImageTracer, kind_of
from stoker._ops.color import enhancing
from stoker._ops.color.channels import PILLOW_LUMA, take_channels, to_grey
from stoker._ops.filters.linear import sharpen
from stoker._ops.tensor.elementwise import clamp

# torchvision leaves videos unchanged in its conversions to and from grey.
_STILLS = PICTURES & ~Kind.VIDEO


def _compute_luma(pixels: ImageTracer, count: int) -> Tensor:
    """Returns `count` equal channels of luma. Pillow rounds it to the nearest level, and torch rounds it down."""
    weights = PILLOW_LUMA if pixels.mode else colors.LUMA
    return to_grey(pixels.tensor, pixels.channel_axis, count, weights, round_down=not pixels.mode)


def _prepare_for_luma(pixels: ImageTracer, error: type[Exception] = TypeError) -> ImageTracer:
    require_channels(pixels, error)
    # Only the kernels for interleaved pixels round as Pillow does.
    return pixels.with_layout(pixels.interleaved or pixels.kind is Kind.PIL)


def _to_grey_image(pixels: ImageTracer, count: int) -> ImageTracer:
    pixels = _prepare_for_luma(pixels, ValueError)
    mode = pixels.mode and ("L" if count == 1 else "RGB")
    return pixels.with_tensor(_compute_luma(pixels, count), mode=mode, flat=pixels.flat and count == 1)


def _check_count(count: int) -> None:
    if count not in (1, 3):
        raise ValueError(f"num_output_channels must be 1 or 3, not {count!r}")


def _to_grey_in_pillow(image: PIL.Image.Image, count: int) -> PIL.Image.Image:
    _check_count(count)
    return image.convert("L") if count == 1 else image.convert("L").convert("RGB")


@adjustment(_STILLS, in_pillow=_to_grey_in_pillow, prefers_pillow=lambda image: True, by_torch=colors.rgb_to_grayscale)
def rgb_to_grayscale(inpt: Any, num_output_channels: int = 1) -> Any:
    """The luma of an RGB or a grey image, in 1 channel or in 3 equal ones."""
    _check_count(num_output_channels)
    return _to_grey_image(inpt, num_output_channels)


@adjustment(
    _STILLS,
    in_pillow=lambda image: image.convert("RGB"),
    prefers_pillow=lambda image: True,
    by_torch=colors.grayscale_to_rgb,
)
def grayscale_to_rgb(inpt: Any) -> Any:
    """Repeats a single channel 3 times. A tensor that has 3 or more stays as it is."""
    return inpt if inpt.channels >= 3 else _to_grey_image(inpt, 3)


def check_factor(inpt: Any, factor: float) -> None:
    # Pillow accepts a negative factor, and extrapolates.
    if factor < 0 and kind_of(inpt) is not Kind.PIL:
        raise ValueError(f"the factor must not be negative, but is {factor}")


def _enhancement(
    name: str, enhancer: Any, by_torch: DirectForm | None = None
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    def in_pillow(image: PIL.Image.Image, factor: float) -> Any:
        return enhancer(image).enhance(factor)

    return adjustment(
        varying=(f"{name}_factor",), check=check_factor, in_pillow=in_pillow, prefers_pillow=is_tiny, by_torch=by_torch
    )


@_enhancement("brightness", ImageEnhance.Brightness, colors.adjust_brightness)
def adjust_brightness(inpt: Any, brightness_factor: float) -> Any:
    """Multiplies every level: 0 gives black, and 1 the input."""
    require_channels(inpt)
    return inpt.with_tensor(enhancing.scale_brightness(inpt.tensor, brightness_factor))


@_enhancement("contrast", ImageEnhance.Contrast, colors.adjust_contrast)
def adjust_contrast(inpt: Any, contrast_factor: float) -> Any:
    """Scales the distance from the mean luma of the image, or of the frame: 0 gives flat grey, and 1 the input."""
    pixels = _prepare_for_luma(inpt)
    grey, round_mean = _compute_luma(pixels, 1), bool(pixels.mode)
    result = enhancing.scale_contrast(pixels.tensor, grey, pixels.axis, contrast_factor, round_mean=round_mean)
    return pixels.with_tensor(result)


@_enhancement("saturation", ImageEnhance.Color, colors.adjust_saturation)
def adjust_saturation(inpt: Any, saturation_factor: float) -> Any:
    """Scales each pixel's distance from its own luma: 0 gives grey, and 1 the input."""
    pixels = _prepare_for_luma(inpt)
    if pixels.channels == 1:
        return inpt
    grey = _compute_luma(pixels, 3 if pixels.interleaved else 1)
    return pixels.with_tensor(enhancing.blend(pixels.tensor, grey, saturation_factor))


@_enhancement("sharpness", ImageEnhance.Sharpness)
def adjust_sharpness(inpt: Any, sharpness_factor: float) -> Any:
    """Scales the distance from a slightly blurred copy: 0 gives that, and 1 the input. The outermost pixels stay."""
    require_channels(inpt)
    result = sharpen(inpt.tensor, inpt.axis, sharpness_factor)
    return inpt.with_tensor(result if result.dtype.kind == "u" else evaluate_term(clamp(result, 0, white(inpt.dtype))))


def check_hue(inpt: Any, factor: float) -> None:
    if not -0.5 <= factor <= 0.5:
        raise ValueError(f"the hue factor must be from -0.5 to 0.5, not {factor}")


def _adjust_hue_in_pillow(image: PIL.Image.Image, factor: float) -> PIL.Image.Image:
    if image.mode in ("1", "I", "F"):
        return image
    levels = np.arange(256)
    table = np.concatenate([(levels + int(factor * 255)) % 256, levels, levels])
    return image.convert("HSV").point(table.tolist()).convert(image.mode)


@adjustment(varying=("hue_factor",), check=check_hue, in_pillow=_adjust_hue_in_pillow)
def adjust_hue(inpt: Any, hue_factor: float) -> Any:
    """Turns the hue of HSV by a share of the colour circle, from -0.5 to 0.5."""
    pixels = _prepare_for_luma(inpt)
    if pixels.channels == 1:
        return inpt
    if pixels.dtype is not torch.uint8 or not pixels.interleaved:
        pixels = to_dtype(pixels.with_layout(False), torch.float32, scale=True)
    pixels = pixels.with_tensor(enhancing.shift_hue(pixels.tensor, hue_factor, quantized=pixels.kind is Kind.PIL))
    return pixels if pixels.dtype is inpt.dtype else to_dtype(pixels, inpt.dtype, scale=True)


def _check_permutation(inpt: Any, permutation: Sequence[int]) -> None:
    channels = dimensions_of(inpt)[0]
    permutation = permutation.tolist() if isinstance(permutation, torch.Tensor) else permutation
    if len(permutation) != channels:
        raise ValueError(f"permutation has {len(permutation)} entries for {channels} channels")
    if not all(-channels <= index < channels for index in permutation):
        raise IndexError(f"permute_channels: there are {channels} channels, but permutation is {permutation}")


def _permute_in_pillow(image: PIL.Image.Image, permutation: list[int]) -> Any:
    if image.mode == "RGB":
        bands = image.split()
        result = PIL.Image.merge("RGB", [bands[at] for at in np.asarray(permutation)])
        result.info = image.info.copy()
        return result
    return to_pil_image(permute_channels(pil_to_tensor(image), permutation))


@adjustment(
    varying=("permutation",),
    check=_check_permutation,
    in_pillow=_permute_in_pillow,
    prefers_pillow=is_tiny,
    by_torch=colors.permute_channels,
)
def permute_channels(inpt: Any, permutation: list[int]) -> Any:
    """Channel `i` of the result is channel `permutation[i]` of the input."""
    given: Any = permutation
    indices = given if isinstance(given, Column) else stack(*given) % inpt.channels
    return inpt.with_tensor(take_channels(inpt.tensor, inpt.channel_axis, indices, inpt.channels))


to_grayscale = rgb_to_grayscale
rgb_to_grayscale_image = make_tensor_variant(rgb_to_grayscale)
grayscale_to_rgb_image = make_tensor_variant(grayscale_to_rgb)
adjust_brightness_image, adjust_brightness_video = make_image_and_video_variants(adjust_brightness)
adjust_contrast_image, adjust_contrast_video = make_image_and_video_variants(adjust_contrast)
adjust_saturation_image, adjust_saturation_video = make_image_and_video_variants(adjust_saturation)
adjust_sharpness_image, adjust_sharpness_video = make_image_and_video_variants(adjust_sharpness)
adjust_hue_image, adjust_hue_video = make_image_and_video_variants(adjust_hue)
permute_channels_image, permute_channels_video = make_image_and_video_variants(permute_channels)
