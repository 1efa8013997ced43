"""Primitives that move elements: views, selection, concatenation, padding and gathering."""

import enum
from dataclasses import dataclass
from typing import NamedTuple

from stoker._ir.columns import Condition, Planned
from stoker._ir.primitives.base import Primitive, Tensor


class Stride(NamedTuple):
    axis: int | None  # the source's axis, or None to broadcast along a new one
    step: Planned = 1


@dataclass(frozen=True, eq=False)
class Slice(Primitive):
    """A view inside the source: a crop, a flip, a transposition, an index or all of them."""

    source: Tensor
    starts: tuple[Planned, ...]  # for each axis of the source
    strides: tuple[Stride, ...]  # for each axis of the result


@dataclass(frozen=True, eq=False)
class Reshape(Primitive):
    """The same bytes in another shape."""

    source: Tensor


@dataclass(frozen=True, eq=False)
class Select(Primitive):
    """Chooses one of two tensors for each sample. Only the chosen one has to be computed."""

    condition: Condition
    if_true: Tensor
    if_false: Tensor


@dataclass(frozen=True, eq=False)
class Concatenate(Primitive):
    parts: tuple[Tensor, ...]
    axis: int


class Border(enum.IntEnum):
    """A padding mode, shown for a tensor that holds a b c d."""

    CONSTANT = 0
    CLAMP = 1  # a a | a b c d | d d
    REFLECT_1001 = 2  # b a | a b c d | d c
    REFLECT_101 = 3  # c b | a b c d | c b
    WRAP = 4  # c d | a b c d | a b


@dataclass(frozen=True, eq=False)
class Copy(Primitive):
    """`result[i] = source[origin + i]`, where that may be outside the source.

    With `affine`, a (scale, bias) pair, elements become `source * scale + bias` in float32 and are saturated to the
    result's type. Without it the type stays. `fill` is stored as it is. Those three have one number, or one for each
    index of `channel_axis`: of the result for `fill`, of the source for the others.
    """

    source: Tensor
    origin: tuple[Planned, ...]
    border: Border = Border.CONSTANT
    fill: Planned = 0
    channel_axis: int | None = None
    affine: tuple[Planned, Planned] | None = None


@dataclass(frozen=True, eq=False)
class Take(Primitive):
    """`numpy.take`, for indices inside the axis. Those beyond the result's extent are not read."""

    source: Tensor
    axis: int
    indices: Planned
