"""Arithmetic and noise on single elements. torchvision has none of these; the meanings are imgaug's.

Amounts are in the input's own units. A range (low, high) gives each sample a number of its own. Integers are rounded
and clamped after each transform, and floats are not.
"""

from typing import Any

import numpy as np

from stoker._frontends.vision.functional import extras as F
from stoker._frontends.vision.queries import dimensions_of
from stoker._frontends.vision.tracing.arguments import Constant
from stoker._frontends.vision.tracing.draws import chance
from stoker._frontends.vision.v2.extra_transform import Amount, ExtraTransform, check_amount, draw_amount
from stoker._ir.columns import Condition, Planned, expect_int, is_known, where
from stoker._lazy.branches import cond


class _ByChannel(ExtraTransform):
    def __init__(self, per_channel: bool | float) -> None:
        super().__init__()
        if isinstance(check_amount("per_channel", per_channel, 0, 1), tuple):
            raise TypeError(f"per_channel must be True, False or a probability, not {per_channel!r}")
        self.per_channel = per_channel

    def _draw_per_channel(self) -> Condition:
        return chance(self.per_channel) if 0 < self.per_channel < 1 else bool(self.per_channel)


class _Arithmetic(_ByChannel):
    def _draw_amounts(self, given: Amount, flat_inputs: list[Any]) -> list[Planned]:
        first, separately = draw_amount(given), self._draw_per_channel()
        channels = 1 if is_known(separately, False) else max([1, *(dimensions_of(value)[0] for value in flat_inputs)])
        return [first, *(where(separately, draw_amount(given), first) for _ in range(expect_int(channels) - 1))]

    def _scale_and_shift(self, inpt: Any, params: dict[str, Any], center: float | None) -> Any:
        channels = dimensions_of(inpt)[0]
        return F.scale_and_shift(inpt, **{name: amounts[:channels] for name, amounts in params.items()}, center=center)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._scale_and_shift(inpt, params, 0)


class Add(_Arithmetic):
    """Adds a number to every element.

    Args:
        value: A number or a range, in the input's own units.
        per_channel: Whether each channel has a draw of its own, or the chance that it has.
    """

    def __init__(self, value: Amount, per_channel: bool | float = False) -> None:
        super().__init__(per_channel)
        self.value = check_amount("value", value)

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        return {"shift": self._draw_amounts(self.value, flat_inputs)}


class Multiply(_Arithmetic):
    """Multiplies every element by `mul`, a number or a range. `per_channel` is as for `Add`."""

    def __init__(self, mul: Amount, per_channel: bool | float = False) -> None:
        super().__init__(per_channel)
        self.mul = check_amount("mul", mul)

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        return {"factor": self._draw_amounts(self.mul, flat_inputs)}


class ContrastNormalization(_Arithmetic):
    """Multiplies every element's distance from a fixed grey.

    Args:
        alpha: The factor: a number or a range.
        per_channel: As for `Add`.
        center: The grey. By default it is 0.5 for floats, and half the positive range for integers: 128 for bytes.
    """

    def __init__(self, alpha: Amount, per_channel: bool | float = False, *, center: float | None = None) -> None:
        super().__init__(per_channel)
        self.alpha = check_amount("alpha", alpha)
        self.center = None if center is None else check_amount("center", float(center))

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        return {"factor": self._draw_amounts(self.alpha, flat_inputs)}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._scale_and_shift(inpt, params, self.center)


class _Noise(_ByChannel):
    def _draw_noise_params(self) -> dict[str, Any]:
        raise NotImplementedError

    def _add_noise(self, inpt: Any, per_channel: bool, drawn: dict[str, Any]) -> Any:
        raise NotImplementedError

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        return {**self._draw_noise_params(), "per_channel": self._draw_per_channel()}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        drawn = dict(params)
        return cond(
            drawn.pop("per_channel"),
            lambda: self._add_noise(inpt, True, drawn),
            lambda: self._add_noise(inpt, False, drawn),
        )


class AdditiveGaussianNoise(_Noise):
    """Adds a normally distributed number to each pixel.

    Args:
        loc: Its mean: a number or a range, in the input's own units.
        scale: Its standard deviation, likewise.
        per_channel: Whether each channel of a pixel has a number of its own, or the chance that it has.
    """

    def __init__(self, *, loc: Amount = 0.0, scale: Amount, per_channel: bool | float = False) -> None:
        super().__init__(per_channel)
        self.loc = check_amount("loc", loc)
        self.scale = check_amount("scale", scale, 0)

    def _draw_noise_params(self) -> dict[str, Any]:
        return {"loc": draw_amount(self.loc), "scale": draw_amount(self.scale)}

    def _add_noise(self, inpt: Any, per_channel: bool, drawn: dict[str, Any]) -> Any:
        return F.add_gaussian_noise(inpt, per_channel, **drawn)


class _Speckles(_Noise):
    def __init__(self, p: Amount, per_channel: bool | float = False) -> None:
        super().__init__(per_channel)
        self.p = check_amount("p", p, 0, 1)

    def _draw_noise_params(self) -> dict[str, Any]:
        return {"prob": draw_amount(self.p)}


class Dropout(_Speckles):
    """Sets each pixel to 0 with the chance `p`, a number or a range. With `per_channel`, each channel of a pixel."""

    def _add_noise(self, inpt: Any, per_channel: bool, drawn: dict[str, Any]) -> Any:
        return F.drop_out(inpt, per_channel, **drawn)


class InvertPixels(_Speckles):
    """Inverts random pixels. The arguments are `Dropout`'s, and floats are taken to run from 0 to 1."""

    def _add_noise(self, inpt: Any, per_channel: bool, drawn: dict[str, Any]) -> Any:
        return F.invert_pixels(inpt, per_channel, **drawn)


class SaltAndPepper(_Speckles):
    """Makes random pixels black or white. The arguments are `Dropout`'s, and floats are taken to run from 0 to 1."""

    def _add_noise(self, inpt: Any, per_channel: bool, drawn: dict[str, Any]) -> Any:
        return F.add_salt_and_pepper(inpt, per_channel, **drawn)


class LookupTable(ExtraTransform):
    """Replaces each level of uint8 or uint16 images by its entry in a table.

    Args:
        table: 256 or 65536 numbers, or a row of them for each channel. They are rounded and clamped.
    """

    def __init__(self, table: Any) -> None:
        super().__init__()
        entries = np.asarray(table).astype(np.float64)
        if entries.ndim not in (1, 2) or entries.shape[-1] not in (2**8, 2**16) or np.isnan(entries).any():
            raise ValueError(f"table must have rows of 256 or 65536 numbers, but has the shape {entries.shape}")
        self._table = Constant(entries)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return F.apply_table(inpt, self._table)
