"""Arithmetic and noise on single elements. torchvision has none of these; the meanings are imgaug's.

Amounts are in the input's own units. A range (low, high) gives each sample a number of its own. Integers are rounded
and clamped after each transform, and floats are not.
"""

from typing import Any

import numpy as np

from stoker._frontends.dali.operators.color import tables
from stoker._frontends.dali.operators.random import noise
from stoker._frontends.vision.queries import dimensions_of
from stoker._frontends.vision.tracing.arithmetic import combine
from stoker._frontends.vision.tracing.draws import chance
from stoker._frontends.vision.tracing.operators import Constant
from stoker._frontends.vision.v2.operating import Amount, Operating, amount_from, checked_amount
from stoker._ir.columns import Condition, Planned, expect_int, is_known, where
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import tensor_of
from stoker._ir.terms import Operand, evaluated, saturated, term
from stoker._lazy.branches import cond
from stoker._ops.arguments import SampleFloat, SampleFloats, Vector
from stoker._ops.declaration import operator


def _by_channel(amounts: Vector, input: Tensor, dtype: Any) -> Tensor:
    shape = (amounts.length,) if input.layout.endswith("C") else (amounts.length, 1, 1)
    return tensor_of(amounts.values, dtype, shape)


@operator("scale_and_shift")
def _scale_and_shift(
    input: Tensor,
    /,
    *,
    factor: SampleFloats | None = None,
    shift: SampleFloats | None = None,
    about: float = 0,
    about_grey: bool = False,
) -> Tensor:
    working = noise.working_type(input)
    if about_grey:
        about = 0.5 if input.dtype.kind == "f" else np.iinfo(input.dtype).max // 2 + 1
    values: Operand = saturated(input, working)
    values = combine("subtract", values, about) if about else values
    for operation, amounts in (("multiply", factor), ("add", shift)):
        values = values if amounts is None else term(operation, values, _by_channel(amounts, input, working))
    values = combine("add", values, about) if about else values
    return evaluated(saturated(values, input.dtype), input.layout)


@operator("gaussian_noise", random=True)
def _gaussian_noise(input: Tensor, /, *, loc: SampleFloat, scale: SampleFloat, per_channel: bool) -> Tensor:
    return noise.with_gaussian_noise(input, loc, scale, per_channel=per_channel)


@operator("look_up")
def _look_up(input: Tensor, table: Tensor, /) -> Tensor:
    result: Tensor = tables.apply_table.body(input, evaluated(saturated(table, input.dtype)))
    return result


class _ByChannel(Operating):
    def __init__(self, per_channel: bool | float) -> None:
        super().__init__()
        if isinstance(checked_amount("per_channel", per_channel, 0, 1), tuple):
            raise TypeError(f"per_channel must be True, False or a probability, not {per_channel!r}")
        self.per_channel = per_channel

    def _separately(self) -> Condition:
        return chance(self.per_channel) if 0 < self.per_channel < 1 else bool(self.per_channel)


class _Arithmetic(_ByChannel):
    _operator = _scale_and_shift

    def _amounts(self, given: Amount, flat_inputs: list[Any]) -> list[Planned]:
        first, separately = amount_from(given), self._separately()
        channels = 1 if is_known(separately, False) else max([1, *(dimensions_of(value)[0] for value in flat_inputs)])
        return [first, *(where(separately, amount_from(given), first) for _ in range(expect_int(channels) - 1))]

    def _operated(self, inpt: Any, drawn: dict[str, Any], **fixed: Any) -> Any:
        channels = dimensions_of(inpt)[0]
        return super()._operated(inpt, {name: amounts[:channels] for name, amounts in drawn.items()}, **fixed)


class Add(_Arithmetic):
    """Adds a number to every element.

    Args:
        value: A number or a range, in the input's own units.
        per_channel: Whether each channel has a draw of its own, or the chance that it has.
    """

    def __init__(self, value: Amount, per_channel: bool | float = False) -> None:
        super().__init__(per_channel)
        self.value = checked_amount("value", value)

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        return {"shift": self._amounts(self.value, flat_inputs)}


class Multiply(_Arithmetic):
    """Multiplies every element by `mul`, a number or a range. `per_channel` is as for `Add`."""

    def __init__(self, mul: Amount, per_channel: bool | float = False) -> None:
        super().__init__(per_channel)
        self.mul = checked_amount("mul", mul)

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        return {"factor": self._amounts(self.mul, flat_inputs)}


class ContrastNormalization(_Arithmetic):
    """Multiplies every element's distance from a fixed grey.

    Args:
        alpha: The factor: a number or a range.
        per_channel: As for `Add`.
        center: The grey. By default it is 0.5 for floats, and half the positive range for integers: 128 for bytes.
    """

    def __init__(self, alpha: Amount, per_channel: bool | float = False, *, center: float | None = None) -> None:
        super().__init__(per_channel)
        self.alpha = checked_amount("alpha", alpha)
        self.center = None if center is None else checked_amount("center", float(center))

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        return {"factor": self._amounts(self.alpha, flat_inputs)}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self._operated(inpt, params, **({"about_grey": True} if self.center is None else {"about": self.center}))


class _Noise(_ByChannel):
    def _noise_params(self) -> dict[str, Any]:
        raise NotImplementedError

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        return {**self._noise_params(), "per_channel": self._separately()}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        drawn = dict(params)
        return cond(
            drawn.pop("per_channel"),
            lambda: self._operated(inpt, drawn, per_channel=True),
            lambda: self._operated(inpt, drawn, per_channel=False),
        )


class AdditiveGaussianNoise(_Noise):
    """Adds a normally distributed number to each pixel.

    Args:
        loc: Its mean: a number or a range, in the input's own units.
        scale: Its standard deviation, likewise.
        per_channel: Whether each channel of a pixel has a number of its own, or the chance that it has.
    """

    _operator = _gaussian_noise

    def __init__(self, *, loc: Amount = 0.0, scale: Amount, per_channel: bool | float = False) -> None:
        super().__init__(per_channel)
        self.loc = checked_amount("loc", loc)
        self.scale = checked_amount("scale", scale, 0)

    def _noise_params(self) -> dict[str, Any]:
        return {"loc": amount_from(self.loc), "scale": amount_from(self.scale)}


class _Speckles(_Noise):
    def __init__(self, p: Amount, per_channel: bool | float = False) -> None:
        super().__init__(per_channel)
        self.p = checked_amount("p", p, 0, 1)

    def _noise_params(self) -> dict[str, Any]:
        return {"prob": amount_from(self.p)}


class Dropout(_Speckles):
    """Sets each pixel to 0 with the chance `p`, a number or a range. With `per_channel`, each channel of a pixel."""

    _operator = noise.dropout


class InvertPixels(_Speckles):
    """Inverts random pixels. The arguments are `Dropout`'s, and floats are taken to run from 0 to 1."""

    _operator = noise.invert


class SaltAndPepper(_Speckles):
    """Makes random pixels black or white. The arguments are `Dropout`'s, and floats are taken to run from 0 to 1."""

    _operator = noise.salt_and_pepper

    def _fixed(self) -> dict[str, Any]:
        return {"pepper_val": 0}


class LookupTable(Operating):
    """Replaces each level of uint8 or uint16 images by its entry in a table.

    Args:
        table: 256 or 65536 numbers, or a row of them for each channel. They are rounded and clamped.
    """

    _operator = _look_up

    def __init__(self, table: Any) -> None:
        super().__init__()
        entries = np.asarray(table).astype(np.float64)
        if entries.ndim not in (1, 2) or entries.shape[-1] not in (2**8, 2**16) or np.isnan(entries).any():
            raise ValueError(f"table must have rows of 256 or 65536 numbers, but has the shape {entries.shape}")
        self._table = Constant(entries)

    def _operands(self) -> tuple[Constant, ...]:
        return (self._table,)
