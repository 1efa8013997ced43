"""Linear filters other than the Gaussian."""

import functools
import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DType
from stoker._frontends.dali.operators.filters.blur import convolved, spatial_axes
from stoker._ir.columns import (
    Column,
    Computed,
    Condition,
    Planned,
    calculate,
    expect_int,
    expect_rows,
    is_known,
    require,
    stack,
    usable,
    where,
)
from stoker._ir.primitives import Border, Tensor, make
from stoker._ir.primitives.neighborhoods import Correlate
from stoker._ir.tensors import number_in, tensor_of
from stoker._ir.terms import Operand, evaluated, saturated, term
from stoker._ops.arguments import FINITE, DataType, Rule, SampleFloat, SampleFloats, SampleInts, within
from stoker._ops.declaration import default, operator

ODD = Rule(lambda sizes: sizes % 2 == 1, "odd")

_FLOAT = np.dtype(np.float32)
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
_LARGEST_BOX = 12001
_LARGEST_DERIVATIVE = 23
# Up to this size, one pass with a matrix takes less than a separable pass for each derivative.
_LARGEST_MATRIX = 7
_SMOOTHING = np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]]) / 13


def row_axis(image: Tensor) -> int:
    """The first of the two axes other than F and C. Three axes without a layout are HWC."""
    axes = range(2) if not image.layout and image.ndim == 3 else spatial_axes(image)
    if len(axes) == 3:
        raise NotImplementedError(f"volumes are not supported, and the input's layout is {image.layout}")
    if len(axes) != 2:
        raise ValueError(f"the input must have 2 axes other than F and C, but has {len(axes)}")
    return axes.start


def anchors_within(anchors: Sequence[Planned], sizes: Sequence[Planned]) -> list[Planned]:
    """Checks the anchors of a window, where -1 stands for its middle."""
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
    axis = row_axis(data)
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
        anchors = anchors_within(anchor.entries(2, repeat_single=True), filter.shape)
    fill = 0 if fill_value is None else number_in(evaluated(saturated(fill_value, _FLOAT)), "fill_value")
    primitive = Correlate(data, filter, axis, (anchors[0], anchors[1]), outside, fill)
    return make(primitive, data.dtype if dtype is None else dtype, shape, data.layout)


@functools.cache
def _binomial_windows(derivative: bool) -> Array:
    """Row `r` is the window of radius `r`, centred among zeros."""
    table = np.zeros((_LARGEST_DERIVATIVE // 2 + 1, _LARGEST_DERIVATIVE))
    for radius in range(derivative, len(table)):
        order = 2 * (radius - derivative)
        window = np.convolve([math.comb(order, k) for k in range(order + 1)], [1, -2, 1] if derivative else [1])
        table[radius] = np.pad(window, len(table) - 1 - radius)
    return table


def _sobel_windows(size: Array, derivative: bool) -> Array:
    middle = _LARGEST_DERIVATIVE // 2
    radius = np.clip(size // 2, 0, middle)
    return _binomial_windows(derivative)[radius, middle - radius.max() : middle + radius.max() + 1]


def _summed_matrix(windows: Sequence[Sequence[Computed]], scales: Sequence[Computed]) -> Array:
    """The windows and the scales are constants."""
    parts = [
        np.outer(*map(expect_rows, pair)) * expect_rows(scale) for pair, scale in zip(windows, scales, strict=True)
    ]
    shape = np.maximum(parts[0].shape, parts[1].shape)
    first, second = (np.pad(part, [(margin, margin) for margin in (shape - part.shape) // 2]) for part in parts)
    return np.asarray(first + second)


def _correlated(source: Tensor, axis: int, matrix: Array, border: Border | None, dtype: DType) -> Tensor:
    weights = tensor_of(matrix[None], _FLOAT, matrix.shape)
    anchor = matrix.shape[0] // 2, matrix.shape[1] // 2
    return make(Correlate(source, weights, axis, anchor, border), dtype, source.shape, source.layout)


@operator("laplacian")
def laplacian(
    input: Tensor,
    /,
    *,
    window_size: Annotated[SampleInts, within(3, _LARGEST_DERIVATIVE), ODD] = default((3,)),
    smoothing_size: Annotated[SampleInts, within(1, _LARGEST_DERIVATIVE), ODD] | None = None,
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
    axes = spatial_axes(input)
    count, dtype = len(axes), input.dtype if dtype is None else dtype
    own = window_size.entries(count, repeat_single=True)
    others = None if smoothing_size is None else smoothing_size.entries(count, repeat_single=True)
    # By derivative, and then by axis.
    sizes = [[own[d] if a == d or others is None else others[a] for a in range(count)] for d in range(count)]
    windows = [
        [calculate(_sobel_windows, size, derivative=a == d) for a, size in enumerate(row)]
        for d, row in enumerate(sizes)
    ]
    scales = scale.entries(count, repeat_single=True)
    if normalized_kernel:
        scales = tuple(np.exp2(count + 2 - sum(row)) for row in sizes)

    numbers = [*scales, *(size for row in sizes for size in row)]
    is_fixed = not any(isinstance(number, Column) for number in numbers)
    if count == 2 and is_fixed and max(expect_int(size) for row in sizes for size in row) <= _LARGEST_MATRIX:
        return _correlated(input, axes.start, _summed_matrix(windows, scales), Border.REFLECT_101, dtype)
    derivatives: list[Operand] = [
        term("multiply", convolved(input, axes.start, row, _FLOAT), tensor_of(factor, _FLOAT))
        for row, factor in zip(windows, scales, strict=True)
    ]
    return evaluated(saturated(functools.reduce(functools.partial(term, "add"), derivatives), dtype), input.layout)


def _box_windows(size: Array) -> Array:
    radius = np.where((size > 0) & (size <= _LARGEST_BOX), size // 2, 0)[:, None]
    distance = np.abs(np.arange(-radius.max(), radius.max() + 1))
    return np.asarray((distance <= radius) / (2 * radius + 1))


@operator("box_blur")
def box_blur(
    input: Tensor,
    /,
    *,
    window_size: Annotated[SampleInts, within(1, _LARGEST_BOX), ODD] = default((3,)),
) -> Tensor:
    """Replaces each element with the mean of a box around it, along each axis other than F and C.

    There may be one to three such axes; without a layout, every axis is blurred. Beyond an edge the input is mirrored,
    without repeating the edge itself. DALI has no such operator.

    Args:
        window_size: The box's odd size: one number, or one for each blurred axis from the outermost on.
    """
    axes = spatial_axes(input)
    sizes = window_size.entries(len(axes), repeat_single=True)
    return convolved(input, axes.start, [calculate(_box_windows, usable(size, 1)) for size in sizes], input.dtype)


@operator("sharpen")
def sharpen(input: Tensor, /, *, factor: Annotated[SampleFloat, FINITE] = 2.0) -> Tensor:
    """Moves each channel away from a slightly smoothed copy of itself, as Pillow's `ImageEnhance.Sharpness` does.

    The outermost rows and columns stay as they are. DALI has no such operator.

    Args:
        factor: 0 gives the smoothed copy, 1 the input, and more than 1 a sharper image.
    """
    smooth = saturated(_correlated(input, row_axis(input), _SMOOTHING, None, input.dtype), _FLOAT)
    detail = term("subtract", saturated(input, _FLOAT), smooth)
    blend = term("add", smooth, term("multiply", detail, tensor_of(factor, _FLOAT)))
    # Pillow rounds down.
    return evaluated(saturated(blend if input.dtype.kind == "f" else term("floor", blend), input.dtype), input.layout)
