"""Maps from each level to another. Black is 0, and white is an integer type's largest value, or else 1."""

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DType
from stoker._ir.columns import Planned, calculate, equal, require
from stoker._ir.primitives import Copy, Lookup, Tensor, Term, make
from stoker._ir.tensors import tensor_of
from stoker._ir.terms import Operand, evaluate_term, saturate_cast, term
from stoker._ops.color.channels import find_channel_axis
from stoker._ops.tensor.elementwise import clamp, combine, promote_to_float, round_to_even, truncate
from stoker._ops.tensor.shaping import reshape_to


def white_of(dtype: DType) -> int:
    return int(np.iinfo(dtype).max) if dtype.kind in "iu" else 1


def mid_grey_of(dtype: DType) -> float:
    """Half the positive range: 128 for uint8, and 0.5 for floats."""
    return (white_of(dtype) + 1) / 2 if dtype.kind in "iu" else 0.5


def floor_to_levels(values: Operand, like: Tensor) -> Tensor:
    """Clamps floats between black and white, in the type and layout of `like`. An integer type rounds them down."""
    if like.dtype.kind == "u":
        values = saturate_cast(combine("subtract", values, 0.5), like.dtype)
    else:
        values = truncate(clamp(values, 0, white_of(like.dtype)), like.dtype)
    return evaluate_term(values, like.layout)


def scale_and_shift(
    images: Tensor,
    factor: Tensor | None,
    shift: Tensor | None,
    *,
    center: float = 0,
    working: DType,
    dtype: DType,
    layout: str,
) -> Tensor:
    """Computes `(images - center) * factor + shift + center`, and rounds it once, to `dtype`.

    The arithmetic is in the float type `working`, which `factor` and `shift` must have.
    """
    values = saturate_cast(images, working)
    values = combine("subtract", values, center) if center else values
    for operation, amounts in (("multiply", factor), ("add", shift)):
        values = values if amounts is None else term(operation, values, amounts)
    values = combine("add", values, center) if center else values
    return evaluate_term(saturate_cast(values, dtype), layout)


def rescale(images: Tensor, scale: Planned, bias: Planned | None = None) -> Tensor:
    """Computes `images * scale + bias` in float32. With `bias`, both have a number for each channel."""
    axis, bias = (None, 0.0) if bias is None else (find_channel_axis(images), bias)
    copy = Copy(images, (0,) * images.ndim, channel_axis=axis, affine=(scale, bias))
    return make(copy, np.float32, images.shape, images.layout)


def quantize(images: Tensor, white: Planned, dtype: DType) -> Tensor:
    """Multiplies by `white`, and rounds to the nearest level of an unsigned type, with halves to the even one."""
    values = combine("multiply", saturate_cast(images, promote_to_float(images.dtype)), white)
    wide = saturate_cast(values, np.promote_types(values.dtype, promote_to_float(dtype)))
    return evaluate_term(saturate_cast(round_to_even(wide), dtype), images.layout)


def _to_working(amount: Operand | Planned, working: DType, images: Tensor) -> Operand:
    if isinstance(amount, Tensor | Term):
        return evaluate_term(saturate_cast(amount, working))
    # An expression of bytes becomes a table, which converts a number sooner than planning would.
    is_tabulated = images.dtype == np.uint8
    return saturate_cast(tensor_of(amount, np.float64 if is_tabulated else working), working)


def map_linearly(images: Tensor, gain: Operand | Planned, offset: Operand | Planned | None = None) -> Tensor:
    """Computes `images * gain + offset` between black and white. Integers are rounded down."""
    working = np.dtype(np.float32 if images.dtype in (np.uint8, np.float16, np.float32) else np.float64)
    values = term("multiply", saturate_cast(images, working), _to_working(gain, working, images))
    return floor_to_levels(
        values if offset is None else term("add", values, _to_working(offset, working, images)), images
    )


def shift_levels(images: Tensor, shifts: Tensor) -> Tensor:
    """Adds `shifts`, and clamps between black and white. They are float64, or for uint8 images int16."""
    if images.dtype == np.uint8:
        return evaluate_term(saturate_cast(term("add", saturate_cast(images, np.int16), shifts), np.uint8))
    working = promote_to_float(images.dtype)
    return floor_to_levels(term("add", saturate_cast(images, working), _to_working(shifts, working, images)), images)


def apply_table(images: Tensor, table: Tensor) -> Tensor:
    """Looks uint8 or uint16 levels up in a table with an entry for every level, or with such a row for each channel."""
    if images.dtype not in (np.uint8, np.uint16):
        raise TypeError(f"the images must be uint8 or uint16, not {images.dtype}")
    if table.ndim not in (1, 2):
        raise ValueError(f"the table must have one axis, or two to give each channel its own, but has {table.ndim}")
    levels, size = np.iinfo(images.dtype).max + 1, table.shape[-1]
    require(equal(size, levels), f"a table for {images.dtype} must have {levels} entries, but has {{}}", size)
    if table.ndim == 2:
        axis, count = find_channel_axis(images), table.shape[0]
        fits = equal(count, images.shape[axis]) | equal(count, 1)
        require(fits, "there are {} tables for {} channels", count, images.shape[axis])
        table = reshape_to(table, (*(count if other == axis else 1 for other in range(images.ndim)), size), "")
    return make(Lookup(images, table), table.dtype, images.shape, images.layout)


def _to_numbers(images: Tensor) -> Operand:
    """Widens float16, which has no arithmetic, and refuses bools."""
    if images.dtype == bool:
        raise TypeError("the images must hold integers or floats, not bool")
    return saturate_cast(images, np.float32 if images.dtype == np.float16 else images.dtype)


def _make_white(dtype: DType) -> Tensor:
    return tensor_of(dtype.type(white_of(dtype)), dtype)


def invert(images: Tensor) -> Tensor:
    """Subtracts each level from white."""
    levels = _to_numbers(images)
    return evaluate_term(
        saturate_cast(term("subtract", _make_white(levels.dtype), levels), images.dtype), images.layout
    )


def solarize(images: Tensor, threshold: Planned) -> Tensor:
    """Inverts the levels from `threshold` upwards."""
    levels = _to_numbers(images)
    dtype, compared = levels.dtype, np.result_type(levels.dtype, np.float32)
    above = saturate_cast(term("less_equal", tensor_of(threshold, compared), saturate_cast(levels, compared)), dtype)
    # above * white + (1 - 2 * above) * level, which rounds floats exactly as a choice between the two would.
    sign = term("subtract", tensor_of(1, dtype), term("add", above, above))
    result = term("add", term("multiply", above, _make_white(dtype)), term("multiply", sign, levels))
    return evaluate_term(saturate_cast(result, images.dtype), images.layout)


def _compute_high_bit_masks(bits: Array, width: int) -> Array:
    return np.left_shift(~np.uint64(0), (width - bits).astype(np.uint64))


def posterize(images: Tensor, bits: Planned) -> Tensor:
    """Rounds down to one of `2 ** bits` evenly spaced levels. A sign bit is kept and not counted."""
    levels = _to_numbers(images)
    dtype = levels.dtype
    width = int(np.finfo(images.dtype).nmant + 1 if dtype.kind == "f" else np.iinfo(dtype).max.bit_length())
    require((bits >= 0) & (bits <= width), f"bits must be between 0 and {width} for {images.dtype}, not {{}}", bits)
    if dtype.kind != "f":
        mask = tensor_of(calculate(_compute_high_bit_masks, bits, width=width), dtype)
        return evaluate_term(term("bit_and", levels, mask), images.layout)
    count = np.exp2(bits)
    step = clamp(term("floor", combine("multiply", levels, count)), 0, count - 1)
    return evaluate_term(saturate_cast(combine("multiply", step, 1 / count), images.dtype), images.layout)
