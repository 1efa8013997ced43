"""Random values beyond the uniform and the normal distribution: beta numbers, choices and crop windows."""

from typing import Annotated

import numpy as np

from stoker._core.batch import Array
from stoker._frontends.dali.operators.geometry.random_crop import RandomCrop
from stoker._frontends.dali.operators.random.distributions import Draws
from stoker._ir.columns import Planned, calculate, equal, expect_rows, mask_inactive, require, stack
from stoker._ir.primitives import Lookup, RandomIndex, Tensor, make
from stoker._ir.tensors import get_random_stream, tensor_of, values_of, volume
from stoker._ir.terms import Operand, evaluate_term, saturate_cast, term
from stoker._ops.arguments import SampleFloat, SampleFloats, SampleInts, Vector, at_least, kind_of, within
from stoker._ops.declaration import operator
from stoker._ops.random.distributions import draw_beta, draw_unit_uniform
from stoker._ops.tensor.shaping import reshape_to

# Positive, and within the range of float32.
BetaParameter = Annotated[SampleFloat, within(1e-45, 3.4e38)]


@operator("random.beta", random=True)
def beta(
    shape_like: Tensor | None = None, /, *, alpha: BetaParameter = 1.0, beta: BetaParameter = 1.0, draws: Draws
) -> Tensor:
    """Draws numbers from 0 to 1 from a beta distribution, as float32 or float64.

    The optional input only lends its shape to the result.

    Args:
        alpha: The first parameter, which is positive. A larger one moves the draws towards 1.
        beta: The second parameter, which is positive. A larger one moves the draws towards 0.
    """
    dtype = draws.resolve_dtype()
    if dtype not in (np.float32, np.float64):
        raise TypeError(f"dtype must be FLOAT or FLOAT64, but is {dtype}")
    numbers = draw_beta(get_random_stream(), draws.resolve_shape(shape_like), alpha, beta)
    return evaluate_term(saturate_cast(numbers, dtype))


def _draw_indices(count: Planned, p: Vector | None, draws: Draws, shape_like: Tensor | None) -> Operand:
    require(count > 0, "there must be something to choose from, but there are {} choices", count)
    if p is None:
        numbers = draw_unit_uniform(get_random_stream(), draws.resolve_shape(shape_like), np.float64)
        position = term("multiply", numbers, tensor_of(count, np.float64))
        return saturate_cast(term("floor", position), np.int64)
    require(equal(p.length, count), "p must have a number for each of the {} choices, not {}", count, p.length)
    if p.source is None:
        total = expect_rows(p.values).sum()
        require(abs(total - 1) < 1e-4, "p must add up to 1, not {}", total)
    chances = tensor_of(p.values, np.float64, (p.length,)) if p.source is None else p.source
    return make(RandomIndex(chances, get_random_stream()), np.int64, draws.resolve_shape(shape_like))


def _make_offsets(sizes: Array) -> Array:
    return np.arange(max(1, sizes.max()))[None]


@operator("random.choice", random=True)
def choice(
    a: Tensor,
    shape_like: Tensor | None = None,
    /,
    *,
    p: SampleFloats | None = None,
    shape: Annotated[SampleInts, at_least(0)] | None = None,
) -> Tensor:
    """Draws entries of the first input, with replacement. An integer scalar `n` stands for 0 to `n - 1`.

    The result has that input's type. If the input has several axes, its entries are those of the first axis. The
    optional second input only lends its shape to the result.

    Args:
        p: The chance of each entry. They add up to 1, and are equal by default.
        shape: The shape of the draws. Without it and without a second input, there is one draw.
    """
    if a.ndim == 0:
        if a.dtype.kind not in "iu":
            raise TypeError(f"a scalar input is the number of choices, so it must be an integer, not {a.dtype}")
        return evaluate_term(saturate_cast(_draw_indices(values_of(a), p, Draws(shape), shape_like), a.dtype))
    indices = evaluate_term(_draw_indices(a.shape[0], p, Draws(shape), shape_like))
    inner, layout = a.shape[1:], "" if indices.ndim else a.layout[1:]
    shape_of_result = (*indices.shape, *inner)
    if inner:
        size = volume(inner)
        offsets = tensor_of(calculate(_make_offsets, mask_inactive(size, 0)), np.int64, (size,))
        starts = term("multiply", reshape_to(indices, [volume(indices.shape), 1], ""), tensor_of(size, np.int64))
        indices = reshape_to(evaluate_term(term("add", starts, offsets)), shape_of_result, "")
    return make(Lookup(indices, reshape_to(a, [volume(a.shape)], "")), a.dtype, shape_of_result, layout)


@operator("random_crop_generator", outputs=2, random=True)
def random_crop_generator(input: Tensor, /, *, crop: RandomCrop) -> tuple[Tensor, Tensor]:
    """Draws a window for an image whose shape, HW or HWC, is the input.

    The outputs are the window's top and left, and its height and width, as int32. `slice` and `decoders.image_slice`
    take them with `axes=[0, 1]`.
    """
    if input.ndim != 1:
        raise ValueError(f"the input must be an image's shape, which has one axis, but it has {input.ndim}")
    extents: Vector = kind_of(Annotated[SampleInts, within(1, 2**31 - 1)]).plan("the input shape", input)
    length = extents.length
    require((length >= 2) & (length <= 3), "the input must be a shape of 2 or 3 numbers, HW or HWC, not {}", length)
    height, width = Vector(extents.name, calculate(_take_first_two, extents.values), 2).entries(2)
    (top, rows), (left, columns) = crop.compute_spans(height, width)
    return tensor_of(stack(top, left), np.int32, (2,)), tensor_of(stack(rows, columns), np.int32, (2,))


def _take_first_two(values: Array) -> Array:
    return values[:, :2] if values.shape[1] >= 2 else np.ones((len(values), 2), values.dtype)
