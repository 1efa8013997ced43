"""Overwrites boxes or a grid of squares."""

from typing import Annotated

import numpy as np

from stoker._ir.columns import Computed, Planned, stack
from stoker._ir.primitives import Figure, Paint, Tensor, make
from stoker._ir.tensors import tensor_of
from stoker._ops.arguments import SampleFloat, SampleInt, at_least, within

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
