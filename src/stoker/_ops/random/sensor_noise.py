"""Noise in the hue and the lightness of HSL, like that of a camera in dim light."""

import numpy as np

from stoker._ir.columns import Planned
from stoker._ir.primitives import RandomPoisson, Stream, Stride, Tensor, make
from stoker._ir.tensors import crop_view, slice_view, tensor_of
from stoker._ir.terms import Operand, evaluate_term, saturate_cast, term
from stoker._ops.random.distributions import draw_quick_normal
from stoker._ops.tensor.elementwise import clamp, combine
from stoker._ops.tensor.reductions import measure_spread

_FLOAT = np.dtype(np.float32)
# The hues of red, green and blue, in sixths of the circle.
_PRIMARIES = np.array([[0, 2, 4]], _FLOAT)
_TINY = 1e-7


def _subtract_from(number: float, operand: Operand) -> Operand:
    return term("subtract", tensor_of(number, _FLOAT), operand)


def _compute_half_range(lightness: Operand) -> Operand:
    """Half the chroma of a fully saturated colour."""
    return term("minimum", lightness, _subtract_from(1, lightness))


def _compute_hue(red: Tensor, green: Tensor, blue: Tensor, least: Operand, chroma: Operand) -> Operand:
    """In sixths of the circle, from -3 to 3."""
    excess = term("subtract", term("subtract", term("add", green, blue), red), least)
    distance = combine("add", term("divide", excess, combine("maximum", chroma, _TINY)), 1)
    sign = combine("add", combine("multiply", saturate_cast(term("less", green, blue), _FLOAT), -2), 1)
    return term("multiply", distance, sign)


def _mix_planes(hue: Tensor, chroma: Tensor, lightness: Tensor) -> Operand:
    """A channel is highest within one sixth of its primary, and lowest from two sixths on."""
    offset = term("subtract", hue, tensor_of(_PRIMARIES, _FLOAT, (3, 1, 1)))
    turns = term("floor", combine("add", combine("multiply", offset, 1 / 6), 0.5))
    distance = term("absolute", term("add", combine("multiply", turns, -6), offset))
    return term("add", term("multiply", clamp(_subtract_from(1.5, distance), -0.5, 0.5), chroma), lightness)


def add_sensor_noise(
    planes: Tensor, streams: tuple[Stream, Stream], hue_stddev: Planned, rate: Planned, step: Planned
) -> Operand:
    """Changes float32 RGB as CHW, from 0 to 1, and keeps each pixel's saturation.

    The hue gets normal noise, in shares of the circle. The lightness goes `step` of the way to white for each event
    of a Poisson process, whose mean is `rate` times the deviation of the image's lightness.
    """
    red, green, blue = (crop_view(planes, {0: (channel, 1)}) for channel in range(3))
    greatest, least = (term(extreme, term(extreme, red, green), blue) for extreme in ("maximum", "minimum"))
    lightness = evaluate_term(combine("multiply", term("add", greatest, least), 0.5))
    chroma, shape = term("subtract", greatest, least), lightness.shape

    mean = evaluate_term(saturate_cast(combine("multiply", measure_spread(lightness, (0, 1, 2))[1], rate), _FLOAT))
    events = make(RandomPoisson(slice_view(mean, (0, 0, 0), [Stride(None)] * 3, shape, ""), streams[0]), _FLOAT, shape)
    gain = term("multiply", combine("multiply", events, step), _subtract_from(1, lightness))
    lighter = evaluate_term(clamp(term("add", gain, lightness), 0, 1))

    turn = draw_quick_normal(streams[1], shape, 0.0, 6 * hue_stddev)
    hue = term("add", _compute_hue(red, green, blue, least, chroma), turn)
    scale = term("divide", _compute_half_range(lighter), combine("maximum", _compute_half_range(lightness), _TINY))
    return clamp(_mix_planes(evaluate_term(hue), evaluate_term(term("multiply", chroma, scale)), lighter), 0, 1)
