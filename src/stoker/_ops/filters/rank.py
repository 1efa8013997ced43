"""Rank filters, which pick the least, the middle or the greatest element of a rectangle.

`axis` is that of the height, and the width's is the next. Sizes and anchors are in that order too.
"""

from typing import Annotated

import numpy as np

from stoker._ir.columns import Planned
from stoker._ir.primitives import Border, Order, Rank, Tensor, make
from stoker._ops.arguments import SampleInts, within
from stoker._ops.filters.linear import ODD

MAX_MEDIAN_SIZE = 255
MedianSizes = Annotated[SampleInts, within(1, MAX_MEDIAN_SIZE), ODD]


def rank_filter(
    images: Tensor,
    axis: int,
    order: Order,
    size: tuple[Planned, Planned],
    anchor: tuple[Planned, Planned],
    border: Border,
) -> Tensor:
    """`anchor` is the place in the rectangle that lies on the pixel being computed."""
    if images.dtype not in (np.uint8, np.uint16, np.int16, np.float32):
        raise TypeError(f"the input must be uint8, uint16, int16 or float32, not {images.dtype}")
    return make(Rank(images, axis, order, size, anchor, border), images.dtype, images.shape, images.layout)


def median_blur(images: Tensor, axis: int, height: Planned, width: Planned) -> Tensor:
    """Takes the median of a centred rectangle. Beyond an edge, the edge's pixels repeat."""
    return rank_filter(images, axis, Order.MEDIAN, (height, width), (height // 2, width // 2), Border.CLAMP)
