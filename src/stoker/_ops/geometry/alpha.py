"""Premultiplied alpha, for interpolating uint8 images whose last channel is alpha. The rounding is Pillow's."""

import numpy as np

from stoker._ir.columns import expect_int, stack
from stoker._ir.primitives import Tensor, Term
from stoker._ir.tensors import crop_view, tensor_of
from stoker._ir.terms import Operand, evaluate_term, saturate_cast, term


def _make_weights(image: Tensor, channel_axis: int) -> Term:
    """A pixel's alpha in its color channels, and 255 in its alpha channel."""
    channels = expect_int(image.shape[channel_axis])
    alpha = crop_view(image, {channel_axis: (channels - 1, 1)})
    shape = (channels, *(1,) * (image.ndim - 1 - channel_axis))
    least = tensor_of(stack(*[0] * (channels - 1), 255), np.float32, shape)
    return term("maximum", saturate_cast(alpha, np.float32), least)


def _times_255(values: Operand) -> Term:
    return term("multiply", saturate_cast(values, np.float32), tensor_of(255, np.float32))


def premultiply(image: Tensor, channel_axis: int) -> Tensor:
    """Multiplies the colors by alpha, so that a transparent pixel's color does not bleed into its neighbours."""
    product = term("multiply", saturate_cast(image, np.float32), _make_weights(image, channel_axis))
    return evaluate_term(saturate_cast(term("divide", product, tensor_of(255, np.float32)), np.uint8))


def unpremultiply(image: Tensor, channel_axis: int) -> Tensor:
    """Divides the colors by alpha, except where that is 0."""
    weights = _make_weights(image, channel_axis)
    divisors = term("add", weights, _times_255(term("equal", weights, tensor_of(0, np.float32))))
    return evaluate_term(saturate_cast(term("floor", term("divide", _times_255(image), divisors)), np.uint8))
