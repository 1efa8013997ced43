"""Transforms of colours and levels. They change images and videos, and pass everything else on."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from stoker._core.batch import Array
from stoker._frontends.vision.functional import color as F
from stoker._frontends.vision.functional import levels
from stoker._frontends.vision.queries import query_chw
from stoker._frontends.vision.tracing.draws import chance, permutation, uniform
from stoker._frontends.vision.tracing.limits import one_call
from stoker._frontends.vision.v2.transform import Transform, _RandomApplyTransform
from stoker._ir.columns import Column, Condition, Planned, calculate, entry, equal, expect_rows
from stoker._lazy.branches import apply_if
from stoker._lazy.trace import current_trace

Range = tuple[float, float]

_ADJUSTMENTS: dict[str, Callable[..., Any]] = {
    "brightness": F.adjust_brightness,
    "contrast": F.adjust_contrast,
    "saturation": F.adjust_saturation,
    "hue": F.adjust_hue,
}


@one_call()
class Grayscale(Transform):
    """Makes images grey, with 1 channel or with 3 equal ones."""

    def __init__(self, num_output_channels: int = 1) -> None:
        super().__init__()
        self.num_output_channels = num_output_channels

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_kernel(F.rgb_to_grayscale, inpt, num_output_channels=self.num_output_channels)


@one_call()
class RandomGrayscale(_RandomApplyTransform):
    """Makes images grey with probability `p`. They keep their number of channels."""

    def __init__(self, p: float = 0.1) -> None:
        super().__init__(p)

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        return {"num_input_channels": query_chw(flat_inputs)[0]}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_kernel(F.rgb_to_grayscale, inpt, num_output_channels=params["num_input_channels"])


@one_call()
class RGB(Transform):
    """Gives grey tensors 3 channels, and converts PIL images of any mode to RGB."""

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_kernel(F.grayscale_to_rgb, inpt)


def _check_range(name: str, ends: Sequence[float]) -> Range:
    low, high = map(float, ends)
    least, most = (-0.5, 0.5) if name == "hue" else (0, math.inf)
    if not least <= low <= high <= most:
        raise ValueError(f"{name} must run upwards between {least} and {most}, but is {(low, high)}")
    return low, high


def _to_jitter_range(name: str, given: Any) -> Range | None:
    """Checks a range of `ColorJitter`. Returns None if it would change nothing."""
    if given is None:
        return None
    neutral = 0 if name == "hue" else 1
    if isinstance(given, int | float):
        if given < 0:
            raise ValueError(f"{name} must not be negative, but is {given}")
        given = (-given, given) if name == "hue" else (max(1 - given, 0), 1 + given)
    elif not isinstance(given, Sequence) or len(given) != 2:
        raise TypeError(f"{name} must be a number or a pair of them, not {given!r}")
    ends = _check_range(name, given)
    return None if ends == (neutral, neutral) else ends


def _draw_factor(name: str, ends: Sequence[float] | None) -> Planned | None:
    return None if ends is None else uniform(*_check_range(name, sorted(ends)))


def _draw_order(count: int) -> Any:
    """Draws a permutation, which is a tensor unless it is traced."""
    order = permutation(count)
    return order if current_trace() and count > 1 else torch.from_numpy(expect_rows(order)[0])


@one_call()
class ColorJitter(Transform):
    """Changes brightness, contrast, saturation and hue by random amounts, in a random order.

    Args:
        brightness: The least and the greatest factor. A number `x` stands for `(max(0, 1 - x), 1 + x)`.
        contrast: As `brightness`.
        saturation: As `brightness`.
        hue: The least and the greatest turn, from -0.5 to 0.5. A number `x` stands for `(-x, x)`.
    """

    def __init__(
        self,
        brightness: float | Sequence[float] | None = None,
        contrast: float | Sequence[float] | None = None,
        saturation: float | Sequence[float] | None = None,
        hue: float | Sequence[float] | None = None,
    ) -> None:
        super().__init__()
        self.brightness = _to_jitter_range("brightness", brightness)
        self.contrast = _to_jitter_range("contrast", contrast)
        self.saturation = _to_jitter_range("saturation", saturation)
        self.hue = _to_jitter_range("hue", hue)

    @property
    def _parameter_draws(self) -> int:
        return len(_ADJUSTMENTS) + sum(getattr(self, name) is not None for name in _ADJUSTMENTS)

    @property
    def _direct_size(self) -> float:
        return math.inf if self._parameter_draws <= len(_ADJUSTMENTS) + 1 else 0

    @staticmethod
    def get_params(
        brightness: Range | None, contrast: Range | None, saturation: Range | None, hue: Range | None
    ) -> tuple[Any, ...]:
        """Draws the order of the four, and a factor from each range."""
        return _draw_order(len(_ADJUSTMENTS)), *map(_draw_factor, _ADJUSTMENTS, (brightness, contrast, saturation, hue))

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        order, *factors = ColorJitter.get_params(self.brightness, self.contrast, self.saturation, self.hue)
        return {"fn_idx": order} | {f"{name}_factor": drawn for name, drawn in zip(_ADJUSTMENTS, factors, strict=True)}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        call: Callable[..., Any] = self._call_kernel
        steps = {
            number: partial(call, adjust, **{key: params[key]})
            for number, (name, adjust) in enumerate(_ADJUSTMENTS.items())
            if params[key := f"{name}_factor"] is not None
        }
        order = params["fn_idx"]
        if not isinstance(order, Column):
            for number in filter(
                steps.__contains__, map(int, order.tolist() if isinstance(order, torch.Tensor) else order)
            ):
                inpt = steps[number](inpt)
            return inpt
        if len(steps) < len(_ADJUSTMENTS):
            order = calculate(_keep_wanted, order, np.array([list(steps)], np.int64))
        for place in range(len(steps)):
            for number, step in steps.items():
                inpt = apply_if(len(steps) == 1 or equal(entry(order, place), number), step, inpt)
        return inpt


def _keep_wanted(order: Array, wanted: Array) -> Array:
    """Filters each row's permutation down to the wanted numbers."""
    places = order.argsort(axis=1)[:, wanted[0]]
    return np.asarray(wanted[0][places.argsort(axis=1)])


@one_call(draws=None)
class RandomChannelPermutation(Transform):
    """Puts the channels of images and videos in a random order."""

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        return {"permutation": _draw_order(query_chw(flat_inputs)[0])}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_kernel(F.permute_channels, inpt, params["permutation"])


class _Sometimes(NamedTuple):
    """A parameter that is None for the samples in which `applies` is false."""

    applies: Condition
    value: Any


def _draw_sometimes(probability: float, value: Any) -> Any:
    applies = chance(probability)
    return _Sometimes(applies, value) if isinstance(applies, Column) else value if applies else None


class RandomPhotometricDistort(Transform):
    """The colour changes of SSD (arXiv:1512.02325), each with probability `p`.

    They are brightness, saturation and hue, with contrast before or after the last two, and then a permutation of the
    channels. The other arguments give the least and the greatest factor of each.
    """

    def __init__(
        self,
        brightness: Range = (0.875, 1.125),
        contrast: Range = (0.5, 1.5),
        saturation: Range = (0.5, 1.5),
        hue: Range = (-0.05, 0.05),
        p: float = 0.5,
    ) -> None:
        super().__init__()
        self.brightness, self.contrast, self.hue, self.saturation, self.p = brightness, contrast, hue, saturation, p

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        order = _draw_order(query_chw(flat_inputs)[0])
        factors = {
            f"{name}_factor": _draw_sometimes(self.p, _draw_factor(name, getattr(self, name))) for name in _ADJUSTMENTS
        }
        return factors | {"contrast_before": chance(0.5), "channel_permutation": _draw_sometimes(self.p, order)}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        early = params["contrast_before"]
        for functional, key, allowed in (
            (F.adjust_brightness, "brightness_factor", True),
            (F.adjust_contrast, "contrast_factor", early),
            (F.adjust_saturation, "saturation_factor", True),
            (F.adjust_hue, "hue_factor", True),
            (F.adjust_contrast, "contrast_factor", np.logical_not(early)),
            (F.permute_channels, "channel_permutation", True),
        ):
            given = params[key]
            applies, value = given if isinstance(given, _Sometimes) else (given is not None, given)
            if applies is not False:
                named = {key.removeprefix("channel_"): value}
                inpt = apply_if(applies & allowed, partial(self._call_kernel, functional, **named), inpt)
        return inpt


@one_call()
class RandomEqualize(_RandomApplyTransform):
    """With probability `p`, spreads each channel's levels so that they become about equally frequent."""

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_kernel(levels.equalize, inpt)


@one_call()
class RandomInvert(_RandomApplyTransform):
    """Gives the negative with probability `p`."""

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_kernel(levels.invert, inpt)


@one_call()
class RandomAutocontrast(_RandomApplyTransform):
    """With probability `p`, stretches each channel from black to white."""

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_kernel(levels.autocontrast, inpt)


@one_call()
class RandomPosterize(_RandomApplyTransform):
    """With probability `p`, keeps only the highest `bits` of each level."""

    def __init__(self, bits: int, p: float = 0.5) -> None:
        super().__init__(p)
        self.bits = bits

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_kernel(levels.posterize, inpt, bits=self.bits)


@one_call()
class RandomSolarize(_RandomApplyTransform):
    """With probability `p`, inverts the levels from `threshold` upwards, which is in the image's own range."""

    def __init__(self, threshold: float, p: float = 0.5) -> None:
        super().__init__(p)
        self.threshold = threshold

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_kernel(levels.solarize, inpt, threshold=self.threshold)


@one_call()
class RandomAdjustSharpness(_RandomApplyTransform):
    """Changes the sharpness with probability `p`. A factor of 0 blurs a little, and one above 1 sharpens."""

    def __init__(self, sharpness_factor: float, p: float = 0.5) -> None:
        super().__init__(p)
        self.sharpness_factor = sharpness_factor

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._call_kernel(F.adjust_sharpness, inpt, sharpness_factor=self.sharpness_factor)
