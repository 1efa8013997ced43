"""Operators that replace each level by another, or each channel."""

from typing import Annotated

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DALIDataType, DType
from stoker._frontends.dali.operators.tensor.shaping import reshaped
from stoker._ir.columns import Computed, Planned, calculate, equal, require
from stoker._ir.primitives import Lookup, Random, Tensor, make
from stoker._ir.primitives.channels import Take
from stoker._ir.primitives.statistics import LEVELS
from stoker._ir.tensors import random_stream, tensor_of, values_of
from stoker._ir.terms import Operand, evaluated, saturate_array, saturated, term
from stoker._ops.arguments import FINITE, DataType, Floats, Ints, SampleFloat, SampleInt, SampleInts, within
from stoker._ops.declaration import default, operator

# Planning draws this many numbers a sample when only the data tells how many channels there are.
_MOST_SHUFFLED = 32


def _require_integers(input: Tensor) -> None:
    if input.dtype.kind not in "iu":
        raise TypeError(f"the input must hold integers, not {input.dtype}")


def _channel_axis(images: Tensor) -> int:
    if "C" in images.layout:
        return images.layout.index("C")
    if images.layout or images.ndim < 3:
        found = f"the layout {images.layout}" if images.layout else f"{images.ndim} axes and no layout"
        raise ValueError(f"the input must have an axis of channels, but has {found}")
    return images.ndim - 1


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
    _require_integers(input)
    if len(keys) != len(values):
        raise ValueError(f"keys and values must be equally long, but have {len(keys)} and {len(values)} numbers")
    # The entry after the largest key serves everything outside the table.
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
    if images.dtype not in (np.uint8, np.uint16):
        raise TypeError(f"the images must be uint8 or uint16, not {images.dtype}")
    if table.ndim not in (1, 2):
        raise ValueError(f"the table must have one axis, or two to give each channel its own, but has {table.ndim}")
    levels, size = np.iinfo(images.dtype).max + 1, table.shape[-1]
    require(equal(size, levels), f"a table for {images.dtype} must have {levels} entries, but has {{}}", size)
    if table.ndim == 2:
        axis, count = _channel_axis(images), table.shape[0]
        fits = equal(count, images.shape[axis]) | equal(count, 1)
        require(fits, "there are {} tables for {} channels", count, images.shape[axis])
        table = reshaped(table, (*(count if other == axis else 1 for other in range(images.ndim)), size), "")
    return make(Lookup(images, table), table.dtype, images.shape, images.layout)


def _levels(images: Tensor) -> Operand:
    """The images in a type that has arithmetic."""
    if images.dtype == bool:
        raise TypeError("the images must hold integers or floats, not bool")
    return saturated(images, np.float32 if images.dtype == np.float16 else images.dtype)


def _white(dtype: DType) -> Tensor:
    return tensor_of(dtype.type(np.iinfo(dtype).max if dtype.kind in "iu" else 1), dtype)


@operator("invert")
def invert(images: Tensor, /) -> Tensor:
    """Gives the negative: each level is subtracted from its type's largest value, or from 1 for floats."""
    levels = _levels(images)
    return evaluated(saturated(term("subtract", _white(levels.dtype), levels), images.dtype), images.layout)


@operator("solarize")
def solarize(images: Tensor, /, *, threshold: Annotated[SampleFloat, FINITE]) -> Tensor:
    """Inverts the levels from a threshold upwards, as `invert` does.

    Args:
        threshold: The lowest level to invert, in the images' own range: 128 is the middle for uint8, 0.5 for floats.
    """
    levels = _levels(images)
    dtype, compared = levels.dtype, np.result_type(levels.dtype, np.float32)
    above = saturated(term("less_equal", tensor_of(threshold, compared), saturated(levels, compared)), dtype)
    # above * white + (1 - 2 * above) * level, which rounds floats exactly as a choice between the two would.
    sign = term("subtract", tensor_of(1, dtype), term("add", above, above))
    result = term("add", term("multiply", above, _white(dtype)), term("multiply", sign, levels))
    return evaluated(saturated(result, images.dtype), images.layout)


def _high_bits(bits: Array, width: int) -> Array:
    return np.left_shift(~np.uint64(0), (width - bits).astype(np.uint64))


@operator("posterize")
def posterize(images: Tensor, /, *, bits: SampleInt) -> Tensor:
    """Leaves `2 ** bits` evenly spaced levels, by rounding down. Floats are taken to run from 0 to 1.

    Args:
        bits: How many of the highest bits to keep: from 0 to 8 for uint8. A sign bit is kept and not counted.
    """
    levels = _levels(images)
    dtype = levels.dtype
    width = int(np.finfo(images.dtype).nmant + 1 if dtype.kind == "f" else np.iinfo(dtype).max.bit_length())
    require((bits >= 0) & (bits <= width), f"bits must be between 0 and {width} for {images.dtype}, not {{}}", bits)
    if dtype.kind != "f":
        mask = tensor_of(calculate(_high_bits, bits, width=width), dtype)
        return evaluated(term("bit_and", levels, mask), images.layout)
    count = np.exp2(bits)
    step = term("floor", term("multiply", levels, tensor_of(count, dtype)))
    step = term("minimum", term("maximum", step, tensor_of(0, dtype)), tensor_of(count - 1, dtype))
    return evaluated(saturated(term("multiply", step, tensor_of(1 / count, dtype)), images.dtype), images.layout)


def _ranks(keys: Array, channels: Array) -> Array:
    return np.where(np.arange(keys.shape[1]) < channels[:, None], keys, np.inf).argsort(axis=1, kind="stable")


def _random_order(channels: Planned) -> Computed:
    count = channels if isinstance(channels, int) else _MOST_SHUFFLED
    require(channels <= count, f"without an order, there can be at most {count} channels, not {{}}", channels)
    return calculate(_ranks, values_of(make(Random(random_stream(), False), np.float64, (count,))), channels)


def _all_below(order: Array, channels: Array) -> Array:
    return np.asarray(((order >= 0) & (order < channels[:, None])).all(axis=1))


@operator("permute_channels", random=True)
def permute_channels(images: Tensor, /, *, order: SampleInts | None = None) -> Tensor:
    """Reorders the channels: the axis C of the layout, or the last axis if there is no layout.

    Args:
        order: For each channel of the result, the input's channel to take. Channels may be repeated or left out.
            By default, each sample gets a random permutation.
    """
    axis = _channel_axis(images)
    channels = images.shape[axis]
    if order is None:
        indices, count = _random_order(channels), channels
    else:
        indices, count = order.values, order.length
        inside = calculate(_all_below, indices, channels)
        require(inside, "order must name channels from 0 to {}, but is {}", channels - 1, indices)
    shape = (*images.shape[:axis], count, *images.shape[axis + 1 :])
    return make(Take(images, axis, indices), images.dtype, shape, images.layout)
