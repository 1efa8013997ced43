"""torch's forms of the functionals that change colours. Each gets all of its functional's checked arguments."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from stoker._frontends.vision.tracing.limits import MEDIUM, SMALL, TINY, suits_torch
from stoker._frontends.vision.tracing.recording import find_need_for_torch

LUMA = (0.2989, 0.587, 0.114)

_WHITES = {torch.uint8: 255, torch.float32: 1, torch.float64: 1}


def _find_white(image: Tensor, amount: Any = 0) -> int:
    """Raises unless the direct form suits a grey or an RGB image, and an amount. Programs are quicker with bytes."""
    white = _WHITES[image.dtype]
    if not suits_torch(image, MEDIUM if white == 1 else TINY) or image.shape[-3] not in (1, 3):
        raise ValueError
    if type(amount) not in (int, float):
        raise TypeError
    return white


def _compute_luma(image: Tensor) -> Tensor:
    """In floats, with one channel."""
    red, green, blue = image.chunk(3, -3)
    return red.mul(LUMA[0]).add_(green, alpha=LUMA[1]).add_(blue, alpha=LUMA[2])


def _blend_with_luma(image: Tensor, factor: float, averaged: bool) -> Tensor:
    white = _find_white(image, factor)
    values = image if white == 1 else image.float()
    luma = values if image.shape[-3] == 1 else _compute_luma(values)
    luma = luma if white == 1 else luma.floor_()
    other = luma.mean((-3, -2, -1), keepdim=True) if averaged else luma
    result = values.mul(factor).add_(other, alpha=1 - factor).clamp_(0, white)
    return result if white == 1 else result.byte()


def rgb_to_grayscale(image: Tensor, count: int) -> Tensor | None:
    _find_white(image)
    grey = image.clone() if image.shape[-3] == 1 else _compute_luma(image).to(image.dtype)
    return grey if count == 1 else torch.cat([grey] * 3, -3) if count == 3 else None


def grayscale_to_rgb(image: Tensor) -> Tensor | None:
    channels = image.shape[-3]
    return (
        image if channels >= 3 else torch.cat([image] * 3, -3) if channels == 1 and suits_torch(image, MEDIUM) else None
    )


def adjust_brightness(image: Tensor, factor: float) -> Tensor:
    white = _find_white(image, factor)
    result = image.mul(float(factor)).clamp_(0, white)
    return result if white == 1 else result.byte()


def adjust_saturation(image: Tensor, factor: float) -> Tensor:
    return image if image.shape[-3] == 1 else _blend_with_luma(image, factor, averaged=False)


def adjust_contrast(image: Tensor, factor: float) -> Tensor:
    return _blend_with_luma(image, factor, averaged=True)


def autocontrast(image: Tensor) -> Tensor | None:
    if _find_white(image) != 1:
        return None
    darkest = image.amin((-2, -1), keepdim=True)
    span = image.amax((-2, -1), keepdim=True) - darkest
    if not find_need_for_torch(image) and span.all():
        return image.sub(darkest).div_(span)
    is_flat = span == 0
    return ((image - darkest.masked_fill(is_flat, 0)) / span.masked_fill(is_flat, 1)).clamp(0, 1)


def permute_channels(image: Tensor, permutation: Any) -> Tensor | None:
    if image.ndim < 3 or not suits_torch(image, SMALL):
        return None
    if type(permutation) is not Tensor:
        count = image.shape[-3]
        permutation = torch.from_numpy(np.array([at % count for at in permutation]))
    return image.index_select(-3, permutation.to(image.device))


def _invert(image: Tensor) -> Tensor:
    return image.bitwise_not() if image.dtype is torch.uint8 else torch.rsub(image, _WHITES[image.dtype])


def invert(image: Tensor) -> Tensor | None:
    return _invert(image) if image.ndim > 1 and suits_torch(image, MEDIUM) else None


def solarize(image: Tensor, threshold: float) -> Tensor | None:
    if image.ndim < 2 or not suits_torch(image, TINY) or threshold < 0:
        return None
    return torch.where(image.ge(threshold), _invert(image), image)


def posterize(image: Tensor, bits: int) -> Tensor | None:
    if image.ndim < 2 or not suits_torch(image, MEDIUM):
        return None
    if _WHITES[image.dtype] == 255:
        return image.bitwise_and(255 - (255 >> bits))
    levels = 2**bits
    return image.mul(levels).floor_().clamp_(0, levels - 1).mul_(1 / levels)


def adjust_gamma(image: Tensor, gamma: float, gain: float) -> Tensor | None:
    is_float = image.is_floating_point() and image.is_cpu and image.ndim > 1
    if not is_float and _find_white(image, gamma) != 255:
        return None
    powers = image.pow(gamma) if is_float else image.float().mul_(1 / 255).pow_(gamma)
    powers = powers if gain == 1 else powers.mul(gain).clamp_(0, 1)
    return powers if is_float else powers.mul_(255.999).byte()
