"""Linear filters other than the Gaussian."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from stoker._frontends.dali.operators.arguments import DataType
from stoker._frontends.dali.operators.filters.blur import find_filtered_axes
from stoker._ir.columns import (
    Condition,
    Planned,
    is_known,
    require,
    stack,
    where,
)
from stoker._ir.primitives import Border, Correlate, Tensor, make
from stoker._ir.tensors import scalar_of
from stoker._ir.terms import evaluate_term, saturate_cast
from stoker._ops.arguments import FINITE, SampleFloat, SampleFloats, SampleInts, within
from stoker._ops.declaration import default, operator
from stoker._ops.filters import blur, linear
from stoker._ops.filters.blur import BoxSizes
from stoker._ops.filters.linear import MAX_SOBEL_SIZE, ODD

_BORDERS = {
    "reflect_101": Border.REFLECT_101,
    "reflect_1001": Border.REFLECT_1001,
    "wrap": Border.WRAP,
    "clamp": Border.CLAMP,
    "constant": Border.CONSTANT,
}
_OTHER_SPELLINGS = {
    "reflect": "reflect_101",
    "reflect101": "reflect_101",
    "reflect1001": "reflect_1001",
    "const": "constant",
    "pad": "constant",
}


def find_row_axis(image: Tensor) -> int:
    """Returns the first of the two axes other than F and C. Three axes without a layout are HWC."""
    axes = range(2) if not image.layout and image.ndim == 3 else find_filtered_axes(image)
    if len(axes) == 3:
        raise NotImplementedError(f"volumes are not supported, and the input's layout is {image.layout}")
    if len(axes) != 2:
        raise ValueError(f"the input must have 2 axes other than F and C, but has {len(axes)}")
    return axes.start


def resolve_anchors(anchors: Sequence[Planned], sizes: Sequence[Planned]) -> list[Planned]:
    """Checks the anchors of a window, and replaces -1 with its middle."""
    inside: Condition = True
    for anchor, size in zip(anchors, sizes, strict=True):
        if not is_known(anchor, -1):
            inside = inside & (anchor >= -1) & (anchor < size)
    require(inside, "anchor must be -1 or lie inside the window of {}, but is {}", stack(*sizes), stack(*anchors))
    return [where(anchor < 0, size // 2, anchor) for anchor, size in zip(anchors, sizes, strict=True)]


@operator("filter", framewise_from=1)
def filter_(
    data: Tensor,
    filter: Tensor,
    fill_value: Tensor | None = None,
    /,
    *,
    anchor: SampleInts = default((-1,)),
    border: str = "reflect_101",
    dtype: DataType | None = None,
    mode: str = "same",
) -> Tensor:
    """Slides a matrix of weights over each channel, without flipping it, and sums the products in float32.

    `filter` is that matrix, and may have another shape in each sample. `fill_value` is the number that a constant
    border holds, by default 0.

    Args:
        anchor: The row and column of the weight that lies on the pixel being computed. -1 is half the size, rounded
            down. It has no part in the mode "valid".
        border: What lies beyond `a b c d`: "reflect_101" (`c b a`), "reflect_1001" (`d c b`), "wrap" (`a b c`), "clamp"
            (`d d d`) or "constant".
        dtype: The result's type, by default the input's.
        mode: "same" keeps the input's size. "valid" keeps only the pixels whose whole window is inside the input.
    """
    outside = _BORDERS.get(_OTHER_SPELLINGS.get(border.lower(), border.lower()))
    if outside is None:
        raise ValueError(f"border must be one of {', '.join(map(repr, _BORDERS))}, but border={border!r}")
    if mode.lower() not in ("same", "valid"):
        raise ValueError(f"mode must be 'same' or 'valid', but mode={mode!r}")
    if not data.layout and data.ndim == filter.ndim == 3:
        raise NotImplementedError("volumes are not supported, and both the input and the filter have 3 axes")
    axis = find_row_axis(data)
    if filter.ndim != 2:
        raise ValueError(f"the filter must have 2 axes, but has {filter.ndim}")
    rows, columns = filter.shape
    require((rows > 0) & (columns > 0), "the filter must not be empty, but is {} by {}", rows, columns)
    shape = list(data.shape)
    if mode.lower() == "valid":
        height, width = shape[axis : axis + 2]
        problem = "in the mode 'valid' the filter must fit in the input, but it is {} by {} and the input {} by {}"
        require((rows <= height) & (columns <= width), problem, rows, columns, height, width)
        shape[axis : axis + 2] = height - rows + 1, width - columns + 1
        anchors: Sequence[Planned] = 0, 0
    else:
        anchors = resolve_anchors(anchor.entries(2, repeat_single=True), filter.shape)
    fill = 0 if fill_value is None else scalar_of(evaluate_term(saturate_cast(fill_value, np.float32)), "fill_value")
    primitive = Correlate(data, filter, axis, (anchors[0], anchors[1]), outside, fill)
    return make(primitive, data.dtype if dtype is None else dtype, shape, data.layout)


@operator("laplacian")
def laplacian(
    input: Tensor,
    /,
    *,
    window_size: Annotated[SampleInts, within(3, MAX_SOBEL_SIZE), ODD] = default((3,)),
    smoothing_size: Annotated[SampleInts, within(1, MAX_SOBEL_SIZE), ODD] | None = None,
    scale: SampleFloats = default((1.0,)),
    normalized_kernel: bool = False,
    dtype: DataType | None = None,
    given: frozenset[str],
) -> Tensor:
    """Adds up the second derivatives along each axis other than F and C. There may be one to three of them.

    Each derivative is a Sobel filter: it differentiates along its own axis and smooths along the others. Beyond an edge
    the input is mirrored, without repeating the edge itself. The sizes and `scale` each take one number, or one for
    each axis from the outermost on.

    Args:
        window_size: The odd number of taps that differentiate an axis, from 3 to 23.
        smoothing_size: The odd number of taps that smooth an axis, from 1 to 23. By default, a derivative is smoothed
            with as many as its own `window_size`.
        scale: A factor for each derivative.
        normalized_kernel: Whether to choose `scale` so that the result does not grow with the windows.
        dtype: The result's type, by default the input's. An unsigned type turns negative results into 0.
    """
    if normalized_kernel and "scale" in given:
        raise ValueError("scale cannot be given with normalized_kernel=True, which chooses it")
    axes = find_filtered_axes(input)
    count, dtype = len(axes), input.dtype if dtype is None else dtype
    own = window_size.entries(count, repeat_single=True)
    others = None if smoothing_size is None else smoothing_size.entries(count, repeat_single=True)
    # Indexed by derivative, and then by axis.
    sizes = [[own[d] if a == d or others is None else others[a] for a in range(count)] for d in range(count)]
    scales = scale.entries(count, repeat_single=True)
    if normalized_kernel:
        scales = tuple(np.exp2(count + 2 - sum(row)) for row in sizes)
    return linear.laplacian(input, axes.start, sizes, scales, dtype)


@operator("box_blur")
def box_blur(input: Tensor, /, *, window_size: BoxSizes = default((3,))) -> Tensor:
    """Replaces each element with the mean of a box around it, along each axis other than F and C.

    There may be one to three such axes; without a layout, every axis is blurred. Beyond an edge the input is mirrored,
    without repeating the edge itself. DALI has no such operator.

    Args:
        window_size: The box's odd size: one number, or one for each blurred axis from the outermost on.
    """
    axes = find_filtered_axes(input)
    return blur.box_blur(input, axes.start, window_size.entries(len(axes), repeat_single=True))


@operator("sharpen")
def sharpen(input: Tensor, /, *, factor: Annotated[SampleFloat, FINITE] = 2.0) -> Tensor:
    """Moves each channel away from a slightly smoothed copy of itself, as Pillow's `ImageEnhance.Sharpness` does.

    The outermost rows and columns stay as they are. DALI has no such operator.

    Args:
        factor: 0 gives the smoothed copy, 1 the input, and more than 1 a sharper image.
    """
    return linear.sharpen(input, find_row_axis(input), factor)
