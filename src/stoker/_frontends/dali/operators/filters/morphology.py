"""Filters that pick one element of a rectangle: the least, the middle or the greatest."""

from dataclasses import dataclass
from typing import Annotated, Literal

from stoker._frontends.dali.operators.filters.linear import find_row_axis, resolve_anchors
from stoker._ir.columns import require
from stoker._ir.primitives import Border, Order, Tensor
from stoker._ops.arguments import SampleInts, within
from stoker._ops.declaration import default, operator
from stoker._ops.filters import rank
from stoker._ops.filters.rank import MedianSizes

_MAX_MASK = 4096
_BORDERS = {
    "constant": Border.CLAMP,  # the edge is in the window already, so repeating it changes no minimum or maximum
    "replicate": Border.CLAMP,
    "reflect": Border.REFLECT_1001,
    "reflect_101": Border.REFLECT_101,
    "wrap": Border.WRAP,
}


@operator("experimental.median_blur")
def median_blur(input: Tensor, /, *, window_size: MedianSizes = default((3, 3))) -> Tensor:
    """Replaces each element with the median of a rectangle around it, in its own channel.

    Beyond an edge, the edge's pixels repeat.

    Args:
        window_size: The rectangle's width and height, or one number for both. They are odd, and at most 255.
    """
    width, height = window_size.entries(2, repeat_single=True)
    return rank.median_blur(input, find_row_axis(input), height, width)


@dataclass(frozen=True)
class Mask:
    """The rectangle that `erode` and `dilate` look through.

    Args:
        mask_size: The rectangle's width and height, or one number for both.
        anchor: The column and row of the rectangle that lie on the pixel being computed. -1 is half the size, rounded
            down.
        iterations: How many times over to apply the rectangle, which is done in one pass with a larger one.
        border_mode: What lies beyond `a b c d`: "replicate" (`d d d`), "reflect" (`d c b`), "reflect_101" (`c b a`) or
            "wrap" (`a b c`). With "constant", only pixels inside the image count.
    """

    mask_size: Annotated[SampleInts, within(1, _MAX_MASK)] = default((3, 3))
    anchor: SampleInts = default((-1, -1))
    iterations: Annotated[int, within(0, _MAX_MASK)] = 1
    border_mode: Literal["constant", "replicate", "reflect", "reflect_101", "wrap"] = "constant"

    def apply(self, image: Tensor, order: Order) -> Tensor:
        sizes = self.mask_size.entries(2, repeat_single=True)
        left, top = (at * self.iterations for at in resolve_anchors(self.anchor.entries(2, repeat_single=True), sizes))
        width, height = sizes if self.iterations == 1 else ((size - 1) * self.iterations + 1 for size in sizes)
        if self.iterations > 1:
            problem = f"mask_size and iterations must span at most {_MAX_MASK} pixels, but span {{}} by {{}}"
            require((width <= _MAX_MASK) & (height <= _MAX_MASK), problem, width, height)
        return rank.rank_filter(
            image, find_row_axis(image), order, (height, width), (top, left), _BORDERS[self.border_mode]
        )


@operator("experimental.erode")
def erode(input: Tensor, /, *, mask: Mask) -> Tensor:
    """Replaces each element with the least of a rectangle around it, in its own channel. Bright areas shrink."""
    return mask.apply(input, Order.MINIMUM)


@operator("experimental.dilate")
def dilate(input: Tensor, /, *, mask: Mask) -> Tensor:
    """Replaces each element with the greatest of a rectangle around it, in its own channel. Bright areas grow."""
    return mask.apply(input, Order.MAXIMUM)
