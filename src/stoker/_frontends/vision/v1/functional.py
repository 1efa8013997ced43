"""The functions of `stoker.transforms.functional`, which call those of v2 on one image."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import PIL.Image
import torch

from stoker._frontends.vision.functional import color, conversion, degrading, geometry, levels, warping
from stoker._frontends.vision.functional.conversion import to_scaled_tensor
from stoker._frontends.vision.functional.geometry import Interpolation
from stoker._frontends.vision.geometry.arguments import Fill
from stoker._frontends.vision.interpolation import BY_PILLOW_CONSTANT, InterpolationMode, to_interpolation_mode
from stoker._frontends.vision.queries import dimensions_of
from stoker._frontends.vision.tracing.binding import SEQUENCES, are_numbers
from stoker._frontends.vision.tracing.draws import as_public
from stoker._frontends.vision.tracing.eager import find_need_among
from stoker._frontends.vision.tracing.fallback import make_scriptable
from stoker._frontends.vision.tracing.functionals import functional
from stoker._frontends.vision.tracing.limits import TINY, suits_torch
from stoker._frontends.vision.v1.inputs import to_plain_image, to_plain_tensor
from stoker._ir.terms import evaluate_term, saturate_cast
from stoker._lazy.kinds import Kind
from stoker._lazy.tracers import GraphBreak, Tracer, class_of, kind_of, require_usable

pil_modes_mapping = {InterpolationMode(name): constant for constant, name in enumerate(BY_PILLOW_CONSTANT)}
pil_modes_mapping[InterpolationMode.NEAREST_EXACT] = pil_modes_mapping[InterpolationMode.NEAREST]


def get_dimensions(img: Any) -> list[int]:
    """Channels, height and width."""
    return list(as_public(dimensions_of(to_plain_image(img))))


def get_image_size(img: Any) -> list[int]:
    """Width and height."""
    return get_dimensions(img)[:0:-1]


def get_image_num_channels(img: Any) -> int:
    """The number of channels."""
    return get_dimensions(img)[0]


def to_tensor(pic: Any) -> Any:
    """A PIL image or an HWC array as a CHW tensor, with bytes scaled to floats from 0 to 1."""
    if not isinstance(pic, PIL.Image.Image) and kind_of(pic) not in Kind.PIL | Kind.ARRAY:
        raise TypeError(f"the image must be a PIL image or a NumPy array, not {class_of(pic).__name__}")
    return to_scaled_tensor(pic)


def pil_to_tensor(pic: Any) -> Any:
    """A PIL image as a CHW tensor of the same element type."""
    return conversion.pil_to_tensor(pic)


def to_pil_image(pic: Any, mode: str | None = None) -> Any:
    """A CHW tensor, on any device, or an HWC array as a PIL image."""
    if isinstance(pic, Tracer) and pic.refusal:
        raise GraphBreak("the tensor must first be detached or moved")
    return conversion.to_pil_image(to_plain_tensor(pic).detach().cpu() if isinstance(pic, torch.Tensor) else pic, mode)


def convert_image_dtype(image: Any, dtype: torch.dtype = torch.float) -> Any:
    """Converts a tensor's elements, so that white stays white: 255 becomes 1.0."""
    return conversion.to_dtype(to_plain_tensor(image), dtype, True)


def _normalize_by_torch(tensor: Any, mean: Any, std: Any, inplace: bool) -> Any:
    if isinstance(tensor, Tracer):
        raise GraphBreak("torch must apply its mean and its standard deviation")
    if not tensor.is_floating_point():
        raise TypeError(f"normalize: it takes floats, not {tensor.dtype}")
    given = (torch.as_tensor(values, dtype=tensor.dtype, device=tensor.device) for values in (mean, std))
    mean, std = (values[:, None, None] if values.ndim == 1 else values for values in given)
    return (tensor if inplace else tensor.clone()).sub_(mean).div_(std)


def normalize(tensor: Any, mean: Any, std: Any, inplace: bool = False) -> Any:
    """Subtracts a mean from a float tensor, and divides by a standard deviation: by channel, or for each element."""
    tensor = to_plain_tensor(tensor)
    if type(mean) in SEQUENCES and type(std) in SEQUENCES and are_numbers(mean) and are_numbers(std):
        return conversion.normalize(tensor, [*map(float, mean)], [*map(float, std)], inplace)
    if torch.compiler.is_dynamo_compiling() or find_need_among((mean, std)):
        return _normalize_by_torch(tensor, mean, std, inplace)
    arrays = [np.asarray(given.tolist() if isinstance(given, torch.Tensor) else given, float) for given in (mean, std)]
    if all(array.ndim < 2 or array.shape[1:] == (1, 1) for array in arrays):
        return conversion.normalize(tensor, arrays[0].ravel().tolist(), arrays[1].ravel().tolist(), inplace)
    if not arrays[1].all():
        raise ValueError("normalize: std must not be 0")
    return _normalize_by_torch(tensor, arrays[0], arrays[1], inplace)


def _resize_as_floats_by_torch(img: torch.Tensor, *settings: Any) -> Any:
    if not suits_torch(img, TINY):
        return None
    return geometry.resize(img.float(), *settings).round_().clamp_(0, 255).byte()


@functional(Kind.TENSOR, varying=("size", "max_size"), by_torch=_resize_as_floats_by_torch, by_peer=None)
def _resize_as_floats(img: Any, size: Any, interpolation: Interpolation, max_size: Any, antialias: bool | None) -> Any:
    resized = geometry.resize(conversion.to_dtype(img, torch.float32), size, interpolation, max_size, antialias)
    return resized.with_tensor(evaluate_term(saturate_cast(resized.tensor, np.uint8)))


def resize(
    img: Any,
    size: int | Sequence[int],
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
) -> Any:
    """Resizes to a height and a width, or in proportion, so that the shorter side is `size`."""
    if isinstance(img, PIL.Image.Image):
        return geometry.resize(img, size, interpolation, max_size, antialias)
    img = require_usable(to_plain_image(img))
    # v2 clamps bytes between its two passes and v1 does not. That matters only where a cubic filter overshoots.
    overshoots = to_interpolation_mode(interpolation) is InterpolationMode.BICUBIC
    if overshoots and kind_of(img) is Kind.TENSOR and img.dtype is torch.uint8:
        return _resize_as_floats(img, size, interpolation, max_size, antialias)
    return geometry.resize(img, size, interpolation, max_size, antialias)


def resized_crop(
    img: Any,
    top: int,
    left: int,
    height: int,
    width: int,
    size: int | Sequence[int],
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    antialias: bool | None = True,
) -> Any:
    """`crop`, and then `resize`."""
    if kind_of(img) is not Kind.PIL and to_interpolation_mode(interpolation) is InterpolationMode.BICUBIC:
        return resize(crop(img, top, left, height, width), size, interpolation, antialias=antialias)
    return geometry.resized_crop(to_plain_image(img), top, left, height, width, size, interpolation, antialias)


def to_grayscale(img: Any, num_output_channels: int = 1) -> Any:
    """As `rgb_to_grayscale`, for PIL images only."""
    if kind_of(img) is not Kind.PIL:
        raise TypeError(f"to_grayscale: it takes PIL images, not {class_of(img).__name__}. Use rgb_to_grayscale")
    return color.rgb_to_grayscale(img, num_output_channels)


def erase(img: Any, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> Any:
    """Overwrites `h` rows from row `i` and `w` columns from column `j` of a tensor with `v`."""
    return degrading.erase(to_plain_tensor(img), i, j, h, w, v, inplace)


def pad(img: Any, padding: int | Sequence[int], fill: Fill = 0, padding_mode: str = "constant") -> Any:
    """Adds margins, or cuts off negative ones."""
    return geometry.pad(to_plain_image(img), padding, fill, padding_mode)


def crop(img: Any, top: int, left: int, height: int, width: int) -> Any:
    """Cuts out a window. Any part of it outside the image is 0."""
    return geometry.crop(to_plain_image(img), top, left, height, width)


def center_crop(img: Any, output_size: int | Sequence[int]) -> Any:
    """Cuts out the middle."""
    return geometry.center_crop(to_plain_image(img), output_size)


def five_crop(img: Any, size: int | Sequence[int]) -> Any:
    """The four corners, and the middle."""
    return geometry.five_crop(to_plain_image(img), size)


def ten_crop(img: Any, size: int | Sequence[int], vertical_flip: bool = False) -> Any:
    """The crops of `five_crop`, and then those of the flipped image."""
    return geometry.ten_crop(to_plain_image(img), size, vertical_flip)


def hflip(img: Any) -> Any:
    """Swaps left and right."""
    return geometry.hflip(to_plain_image(img))


def vflip(img: Any) -> Any:
    """Swaps top and bottom."""
    return geometry.vflip(to_plain_image(img))


def rotate(
    img: Any,
    angle: float,
    interpolation: Interpolation = InterpolationMode.NEAREST,
    expand: bool = False,
    center: Sequence[float] | None = None,
    fill: Fill = None,
) -> Any:
    """Turns counter-clockwise by `angle` degrees."""
    return warping.rotate(to_plain_image(img), angle, interpolation, expand, center, fill)


def affine(
    img: Any,
    angle: float,
    translate: Sequence[float],
    scale: float,
    shear: float | Sequence[float],
    interpolation: Interpolation = InterpolationMode.NEAREST,
    fill: Fill = None,
    center: Sequence[float] | None = None,
) -> Any:
    """Shears, turns clockwise and scales around `center`, and then moves by `translate`."""
    return warping.affine(to_plain_image(img), angle, translate, scale, shear, interpolation, fill, center)


def perspective(
    img: Any,
    startpoints: Sequence[Sequence[float]],
    endpoints: Sequence[Sequence[float]],
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    fill: Fill = None,
) -> Any:
    """Moves four (x, y) points to four others, and keeps straight lines straight."""
    return warping.perspective(to_plain_image(img), startpoints, endpoints, interpolation, fill)


def elastic_transform(
    img: Any, displacement: Any, interpolation: Interpolation = InterpolationMode.BILINEAR, fill: Fill = None
) -> Any:
    """Reads each pixel from a position that `displacement` shifts."""
    return warping.elastic_transform(to_plain_image(img), displacement, interpolation, fill)


def adjust_brightness(img: Any, brightness_factor: float) -> Any:
    """Multiplies every level."""
    return color.adjust_brightness(to_plain_image(img), brightness_factor)


def adjust_contrast(img: Any, contrast_factor: float) -> Any:
    """Scales the distance from the mean luma."""
    return color.adjust_contrast(to_plain_image(img), contrast_factor)


def adjust_saturation(img: Any, saturation_factor: float) -> Any:
    """Scales each pixel's distance from its own luma."""
    return color.adjust_saturation(to_plain_image(img), saturation_factor)


def adjust_hue(img: Any, hue_factor: float) -> Any:
    """Turns the hue by a share of the colour circle, from -0.5 to 0.5."""
    return color.adjust_hue(to_plain_image(img), hue_factor)


def adjust_gamma(img: Any, gamma: float, gain: float = 1) -> Any:
    """Gives `gain * level ** gamma`, where white is 1."""
    return levels.adjust_gamma(to_plain_image(img), gamma, gain)


def adjust_sharpness(img: Any, sharpness_factor: float) -> Any:
    """Scales the distance from a slightly blurred copy."""
    return color.adjust_sharpness(to_plain_image(img), sharpness_factor)


def rgb_to_grayscale(img: Any, num_output_channels: int = 1) -> Any:
    """The luma, in 1 channel or in 3 equal ones."""
    return color.rgb_to_grayscale(to_plain_image(img), num_output_channels)


def gaussian_blur(img: Any, kernel_size: int | Sequence[int], sigma: float | Sequence[float] | None = None) -> Any:
    """Blurs with a Gaussian."""
    return degrading.gaussian_blur(to_plain_image(img), kernel_size, sigma)


def invert(img: Any) -> Any:
    """Returns the negative of the image."""
    return levels.invert(to_plain_image(img))


def posterize(img: Any, bits: int) -> Any:
    """Keeps the highest `bits` of each level."""
    return levels.posterize(to_plain_image(img), bits)


def solarize(img: Any, threshold: float) -> Any:
    """Inverts the levels from `threshold` upwards."""
    return levels.solarize(to_plain_image(img), threshold)


def autocontrast(img: Any) -> Any:
    """Stretches each channel from black to white."""
    return levels.autocontrast(to_plain_image(img))


def equalize(img: Any) -> Any:
    """Spreads each channel's levels, so that they become about equally frequent."""
    return levels.equalize(to_plain_image(img))


for _function in [value for value in globals().values() if getattr(value, "__module__", None) == __name__]:
    make_scriptable(_function, "transforms.functional")
