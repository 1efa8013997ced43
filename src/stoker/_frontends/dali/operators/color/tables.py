"""Operators that replace each level by another, or each channel."""

from typing import Annotated

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DALIDataType
from stoker._frontends.dali.operators.arguments import DataType
from stoker._ir.columns import Computed, Planned, calculate, require
from stoker._ir.primitives import LEVELS, Lookup, Tensor, make
from stoker._ir.tensors import get_random_stream, tensor_of, values_of
from stoker._ir.terms import saturate_array
from stoker._ops.arguments import FINITE, Floats, Ints, SampleFloat, SampleInt, SampleInts, within
from stoker._ops.color import levels
from stoker._ops.color.channels import find_channel_axis, take_channels
from stoker._ops.declaration import default, operator
from stoker._ops.random.distributions import draw_unit_uniform

# Planning draws this many numbers for each sample if the number of channels is not known at compile time.
_MAX_SHUFFLED_CHANNELS = 32


@operator("lookup_table", renamed={"output_dtype": "dtype"})
def lookup_table(
    input: Tensor,
    /,
    *,
    keys: Annotated[Ints, within(0, 65535)] = default([]),
    values: Floats = default([]),
    default_value: float = 0.0,
    dtype: DataType = default(DALIDataType.FLOAT),
) -> Tensor:
    """Replaces each integer by the value that is listed for it. For a table that varies, see `apply_table`.

    Args:
        keys: The integers to replace, from 0 to 65535. Of equal keys, the last counts.
        values: What each key becomes.
        default_value: What all other integers become.
        dtype: The result's type, to which the values are rounded and clamped.
    """
    if input.dtype.kind not in "iu":
        raise TypeError(f"the input must hold integers, not {input.dtype}")
    if len(keys) != len(values):
        raise ValueError(f"keys and values must be equally long, but have {len(keys)} and {len(values)} numbers")
    # The entry after the largest key is used for every integer outside the table.
    table = np.full(max(max(keys, default=0) + 2, LEVELS), default_value, np.float32)
    for key, value in zip(keys, values, strict=True):
        table[key] = value
    table = saturate_array(table[:LEVELS] if input.dtype == np.uint8 else table, dtype)
    return make(Lookup(input, tensor_of(table[None], dtype, table.shape)), dtype, input.shape, input.layout)


@operator("apply_table", framewise_from=1)
def apply_table(images: Tensor, table: Tensor, /) -> Tensor:
    """Replaces each level of uint8 or uint16 images by its entry in the sample's own table.

    The table has an entry for every level: its shape is (256,) or (65536,), or (C, 256) or (C, 65536) to give each
    channel its own. The result has the table's type.
    """
    return levels.apply_table(images, table)


@operator("invert")
def invert(images: Tensor, /) -> Tensor:
    """Gives the negative: each level is subtracted from its type's largest value, or from 1 for floats."""
    return levels.invert(images)


@operator("solarize")
def solarize(images: Tensor, /, *, threshold: Annotated[SampleFloat, FINITE]) -> Tensor:
    """Inverts the levels from a threshold upwards, as `invert` does.

    Args:
        threshold: The lowest level to invert, in the images' own range: 128 is the middle for uint8, 0.5 for floats.
    """
    return levels.solarize(images, threshold)


@operator("posterize")
def posterize(images: Tensor, /, *, bits: SampleInt) -> Tensor:
    """Leaves `2 ** bits` evenly spaced levels, by rounding down. Floats are taken to run from 0 to 1.

    Args:
        bits: How many of the highest bits to keep: from 0 to 8 for uint8. A sign bit is kept and not counted.
    """
    return levels.posterize(images, bits)


def _argsort_channels(keys: Array, channels: Array) -> Array:
    return np.where(np.arange(keys.shape[1]) < channels[:, None], keys, np.inf).argsort(axis=1, kind="stable")


def _draw_order(channels: Planned) -> Computed:
    count = channels if isinstance(channels, int) else _MAX_SHUFFLED_CHANNELS
    require(channels <= count, f"without an order, there can be at most {count} channels, not {{}}", channels)
    return calculate(
        _argsort_channels, values_of(draw_unit_uniform(get_random_stream(), (count,), np.float64)), channels
    )


def _are_valid_channels(order: Array, channels: Array) -> Array:
    return np.asarray(((order >= 0) & (order < channels[:, None])).all(axis=1))


@operator("permute_channels", random=True)
def permute_channels(images: Tensor, /, *, order: SampleInts | None = None) -> Tensor:
    """Reorders the channels: the axis C of the layout, or the last axis if there is no layout.

    Args:
        order: For each channel of the result, the input's channel to take. Channels may be repeated or left out.
            By default, each sample gets a random permutation.
    """
    axis = find_channel_axis(images)
    channels = images.shape[axis]
    if order is None:
        indices, count = _draw_order(channels), channels
    else:
        indices, count = order.values, order.length
        inside = calculate(_are_valid_channels, indices, channels)
        require(inside, "order must name channels from 0 to {}, but is {}", channels - 1, indices)
    return take_channels(images, axis, indices, count)
