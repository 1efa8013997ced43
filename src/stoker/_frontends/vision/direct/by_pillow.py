"""Pillow's forms of the geometric functionals and the conversions. Each gets all of its functional's arguments."""

from typing import Any

import numpy as np
import PIL.Image
import torch

from stoker._frontends.vision.direct.arguments import (
    halve,
    locate_five_crops,
    read_margins,
    read_method,
    read_new_size,
    read_pair,
)
from stoker._frontends.vision.interpolation import BY_PILLOW_CONSTANT
from stoker._frontends.vision.tracing.binding import SEQUENCES, are_numbers
from stoker._frontends.vision.tracing.limits import SMALL, TINY, is_tiny, suits_pillow
from stoker._ops.geometry.pillow_matrices import make_one_inverse_affine

Image = PIL.Image.Image

_CHANNELS = {"L": 1, "RGB": 3}
_FILTERS = {name: PIL.Image.Resampling(constant) for constant, name in enumerate(BY_PILLOW_CONSTANT)}
_NEAREST, _AFFINE = PIL.Image.Resampling.NEAREST, PIL.Image.Transform.AFFINE
_LEFT_RIGHT, _TOP_BOTTOM = PIL.Image.Transpose.FLIP_LEFT_RIGHT, PIL.Image.Transpose.FLIP_TOP_BOTTOM
_SCALED_LEVELS = np.arange(256, dtype=np.float32) / 255


def horizontal_flip(image: Image) -> Image:
    return image.transpose(_LEFT_RIGHT)


def vertical_flip(image: Image) -> Image:
    return image.transpose(_TOP_BOTTOM)


def _cut(image: Image, top: int, left: int, bottom: int, right: int) -> Image:
    # Pillow refuses, or warns of, a window that is beyond its limit for files.
    if (bottom - top) * (right - left) > (PIL.Image.MAX_IMAGE_PIXELS or np.inf):
        raise ValueError
    return image.crop((left, top, right, bottom))


def crop(image: Image, top: Any, left: Any, height: Any, width: Any) -> Image | None:
    if not type(top) is type(left) is type(height) is type(width) is int:
        return None
    return _cut(image, top, left, top + height, left + width)


def center_crop(image: Image, size: Any) -> Image | None:
    (rows, columns), (width, height) = read_pair(size), image.size
    top, left = halve(height - rows), halve(width - columns)
    return _cut(image, top, left, top + rows, left + columns) if rows <= height and columns <= width else None


def five_crop(image: Image, size: Any) -> tuple[Image, ...]:
    return tuple([_cut(image, *box) for box in locate_five_crops(image.height, image.width, size)])


def ten_crop(image: Image, size: Any, vertically: bool) -> tuple[Image, ...]:
    return five_crop(image, size) + five_crop(image.transpose(_TOP_BOTTOM if vertically else _LEFT_RIGHT), size)


def _read_color(image: Image, fill: Any) -> tuple[int, ...]:
    """Raises for modes other than L and RGB."""
    channels = _CHANNELS[image.mode]
    if not fill and type(fill) not in SEQUENCES:
        return (0,) * channels
    levels = fill if type(fill) in SEQUENCES else [fill]
    if len(levels) not in (1, channels) or not are_numbers(levels) or not 0 <= min(levels) <= max(levels) <= 255:
        raise ValueError
    return (*map(int, levels),) * (channels // len(levels))


def pad(image: Image, padding: Any, fill: Any, padding_mode: str) -> Image | None:
    if padding_mode != "constant":
        return None
    (left, top, right, bottom), (width, height) = read_margins(padding), image.size
    result = PIL.Image.new(image.mode, (left + width + right, top + height + bottom), _read_color(image, fill))
    result.paste(image, (left, top))
    result.info = image.info.copy()
    return result


def resize(image: Image, size: Any, interpolation: Any, max_size: Any, antialias: Any) -> Image | None:
    method = _FILTERS[read_method(interpolation)]
    if antialias is False or image.mode not in _CHANNELS or not (method is _NEAREST or is_tiny(image)):
        return None
    height, width = read_new_size(image.height, image.width, size, max_size)
    return image.resize((width, height), method) if method is _NEAREST or 3 * height * width <= TINY else None


def resized_crop(
    image: Image, top: Any, left: Any, height: Any, width: Any, size: Any, interpolation: Any, antialias: Any
) -> Image | None:
    if not is_tiny(image) or 3 * max(read_pair(size)) ** 2 > TINY:
        return None
    window = crop(image, top, left, height, width)
    return window and resize(window, size, interpolation, None, antialias)


def _choose_warp_filter(image: Image, interpolation: Any) -> PIL.Image.Resampling:
    """Raises where a program is faster."""
    method = _FILTERS[read_method(interpolation)]
    if method is not _NEAREST and not is_tiny(image):
        raise ValueError
    return method


def rotate(image: Image, angle: Any, interpolation: Any, expand: bool, center: Any, fill: Any) -> Image | None:
    if type(angle) not in (int, float) or center is not None or angle - angle:
        return None
    return image.rotate(angle, _choose_warp_filter(image, interpolation), expand, fillcolor=_read_color(image, fill))


def affine(
    image: Image, angle: Any, translate: Any, scale: Any, shear: Any, interpolation: Any, fill: Any, center: Any
) -> Image | None:
    method, (shear_x, shear_y) = (
        _choose_warp_filter(image, interpolation),
        (shear if type(shear) in SEQUENCES else (shear, 0.0)),
    )
    (center_x, center_y), (right, down) = (image.width / 2, image.height / 2) if center is None else center, translate
    numbers = angle, scale, shear_x, shear_y, center_x, center_y, right, down
    if not are_numbers(numbers) or scale <= 0:
        return None
    across, downwards, _ = make_one_inverse_affine(*numbers)
    return image.transform(image.size, _AFFINE, across + downwards, method, fillcolor=_read_color(image, fill))


def apply_perspective(image: Image, coefficients: Any, method: str, fill: Any) -> Image | None:
    if not (is_tiny(image) and are_numbers(coefficients)):
        return None
    warp, color = PIL.Image.Transform.PERSPECTIVE, _read_color(image, fill)
    return image.transform(image.size, warp, coefficients, _FILTERS[method], fillcolor=color)


def erase(image: Image, top: Any, left: Any, height: Any, width: Any, values: Any, inplace: bool) -> Image | None:
    """Only with one colour."""
    if type(values) is not torch.Tensor or values.shape[1:] != (1, 1) or (top | left | height | width) < 0:
        return None
    color, result = _read_color(image, values.flatten().tolist()), image.copy()
    result.paste(color, (left, top, left + width, top + height))
    return result


def _read_levels(image: Image) -> Any:
    width, height = image.size
    return np.ndarray((height, width, _CHANNELS[image.mode]), np.uint8, image.tobytes())


def pil_to_tensor(image: Image) -> torch.Tensor | None:
    return torch.from_numpy(_read_levels(image).copy().transpose(2, 0, 1)) if suits_pillow(image, SMALL) else None


def to_scaled_tensor(image: Image) -> torch.Tensor | None:
    if not is_tiny(image) or torch.get_default_dtype() is not torch.float32:
        return None
    return torch.from_numpy(_SCALED_LEVELS.take(_read_levels(image).transpose(2, 0, 1)))
