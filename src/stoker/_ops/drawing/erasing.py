"""Overwrites boxes or a grid of squares."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from stoker._core.enums import DType
from stoker._ir.columns import Computed, Planned, stack
from stoker._ir.primitives import Figure, Paint, Stream, Tensor, make
from stoker._ir.tensors import tensor_of
from stoker._ir.terms import evaluate_term, saturate_cast, term
from stoker._ops.arguments import SampleFloat, SampleInt, at_least, within
from stoker._ops.color.levels import white_of
from stoker._ops.random.distributions import draw_unit_uniform
from stoker._ops.tensor.elementwise import combine

GridTile = Annotated[SampleInt, at_least(1)]
# A grid is computed in float32.
GridNumber = Annotated[SampleFloat, within(-1e38, 1e38)]


def fill_boxes(
    source: Tensor, axes: Computed, starts: Tensor, lengths: Tensor, fill: Tensor, channel_axis: int | None
) -> Tensor:
    """Overwrites boxes with `fill`, which has the source's type and holds one number or one for each channel.

    `starts` and `lengths` are float32, with a row for each box and a column for each entry of the vector `axes`.
    """
    paint = Paint(source, fill, (starts, lengths), Figure.BOX, axes, channel_axis)
    return make(paint, source.dtype, source.shape, source.layout)


def _paint_rectangles(image: Tensor, corners: Tensor, colors: Tensor, figure: Figure) -> Tensor:
    return make(Paint(image, colors, (corners,), figure, stack(0, 1), 2), image.dtype, image.shape, image.layout)


def fill_rectangles(image: Tensor, corners: Tensor, colors: Tensor) -> Tensor:
    """Overwrites parts of an HWC image. `corners` is rectangles by two corners by (x, y).

    `colors` has the image's type, and holds one number, one for each channel, or that for each rectangle.
    """
    return _paint_rectangles(image, corners, colors, Figure.RECTANGLE)


def paste_patches(image: Tensor, corners: Tensor, patches: Tensor) -> Tensor:
    """Like `fill_rectangles`, with an HWC image for each rectangle that is at least as large."""
    return _paint_rectangles(image, corners, patches, Figure.PATCH)


def draw_levels(stream: Stream, shape: Sequence[Planned], dtype: DType) -> Tensor:
    """Uniform from black to white."""
    shares = draw_unit_uniform(stream, shape, np.float32)
    levels = shares if dtype.kind == "f" else term("floor", combine("multiply", shares, white_of(dtype) + 1.0))
    return evaluate_term(saturate_cast(levels, dtype))


def mask_grid(
    images: Tensor, axes: Computed, tile: Planned, ratio: Planned, angle: Planned, shift: tuple[Planned, Planned]
) -> Tensor:
    """Blacks out squares that are `tile` pixels apart, with a side of `ratio * tile`.

    `axes` is a vector of the H and W axes. The grid is turned by `angle` radians about the top left corner, and then
    moved along its own x and y by `shift`.
    """
    grid = tensor_of(stack(tile, ratio, angle, *shift), np.float32, (5,))
    paint = Paint(images, tensor_of(0, images.dtype), (grid,), Figure.GRID, axes, None)
    return make(paint, images.dtype, images.shape, images.layout)
