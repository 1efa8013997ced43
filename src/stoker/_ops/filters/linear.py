"""Linear filters. `axis` is the first filtered axis, and the others follow it."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DType
from stoker._ir.columns import Column, Computed, Planned, calculate, expect_int, expect_rows
from stoker._ir.primitives import Border, Convolve, Copy, Correlate, Stride, Table, Tensor, make
from stoker._ir.tensors import slice_view, tensor_of
from stoker._ir.terms import Operand, evaluate_term, saturate_cast, term
from stoker._ops.arguments import Rule

ODD = Rule(lambda sizes: sizes % 2 == 1, "odd")
MAX_SOBEL_SIZE = 23

_FLOAT = np.dtype(np.float32)
_IDENTITY_WINDOW = np.ones((1, 1))
# Up to this size, one pass with a matrix is faster than a separable pass for each derivative.
_MAX_MATRIX_SIZE = 7
_SMOOTHING = np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]]) / 13


def convolve(source: Tensor, axis: int, windows: Sequence[Computed], dtype: DType) -> Tensor:
    """Applies a separable filter, with a window for each of one to three axes.

    Beyond an edge the source is mirrored, without repeating the edge itself.
    """
    if len(windows) == 3:
        source = convolve(source, axis + 1, windows[1:], _FLOAT)
        windows = windows[:1]
    if len(windows) == 2:
        pair = windows[0], windows[1]
    elif axis + 1 < source.ndim:
        pair = windows[0], _IDENTITY_WINDOW
    elif axis > 0:
        axis, pair = axis - 1, (_IDENTITY_WINDOW, windows[0])
    else:
        row = slice_view(source, (0,), [Stride(None), Stride(0)], (1, *source.shape), "")
        return slice_view(convolve(row, 1, windows, dtype), (0, 0), [Stride(1)], source.shape, source.layout)
    return make(Convolve(source, axis, pair), dtype, source.shape, source.layout)


def convolve_both_ways(image: Tensor, half: Computed, dtype: DType, *, is_box: bool = False) -> Tensor:
    """Filters the rows and the columns of an HWC image with one window, which is given from its middle outwards."""
    return make(Convolve(image, 0, (half, half), from_middle=True, is_box=is_box), dtype, image.shape, image.layout)


def correlate_mirrored(
    image: Tensor, weights: Computed, size: tuple[Planned, Planned], anchor: tuple[Planned, Planned]
) -> Tensor:
    """Slides a planned matrix, whose float32 rows are joined in `weights`, over a mirrored HWC image."""
    primitive = Correlate(image, make(Table(weights), _FLOAT, size), 0, anchor, Border.REFLECT_101, may_regroup=True)
    return make(primitive, image.dtype, image.shape, image.layout)


def correlate(source: Tensor, axis: int, matrix: Array, border: Border | None, dtype: DType) -> Tensor:
    """Slides a constant, centred matrix over two axes. Without a border, pixels that it does not fit around stay."""
    weights = tensor_of(matrix[None], _FLOAT, matrix.shape)
    anchor = matrix.shape[0] // 2, matrix.shape[1] // 2
    return make(Correlate(source, weights, axis, anchor, border), dtype, source.shape, source.layout)


def correlate_inside(image: Tensor, weights: Computed, size: Planned, offset: Planned | None) -> Tensor:
    """Slides a planned square over an HWC image that is no smaller, and adds `offset`. The pixels of the rim stay."""
    matrix, reach = tensor_of(weights, _FLOAT, (size, size)), size // 2
    source = image if offset is None else evaluate_term(saturate_cast(image, _FLOAT))
    sums = make(Correlate(source, matrix, 0, (reach, reach), None), source.dtype, image.shape, image.layout)
    if offset is None:
        return sums
    inner = image.shape[0] - 2 * reach, image.shape[1] - 2 * reach, image.shape[2]
    offsets = slice_view(tensor_of(offset, _FLOAT, (1,)), (0,), [Stride(None)] * 3, inner, "")
    framed = make(Copy(offsets, (-reach, -reach, 0)), _FLOAT, image.shape)
    return evaluate_term(saturate_cast(term("add", sums, framed), image.dtype), image.layout)


def sharpen(images: Tensor, axis: int, factor: Planned) -> Tensor:
    """Scales the distance from a slightly smoothed copy, as Pillow does. The outermost rows and columns stay."""
    smooth = saturate_cast(correlate(images, axis, _SMOOTHING, None, images.dtype), _FLOAT)
    detail = term("subtract", saturate_cast(images, _FLOAT), smooth)
    blend = term("add", smooth, term("multiply", detail, tensor_of(factor, _FLOAT)))
    # Pillow rounds down.
    rounded = blend if images.dtype.kind == "f" else term("floor", blend)
    return evaluate_term(saturate_cast(rounded, images.dtype), images.layout)


@functools.cache
def _make_binomial_windows(derivative: bool) -> Array:
    """Row `r` is the window of radius `r`, centred among zeros."""
    table = np.zeros((MAX_SOBEL_SIZE // 2 + 1, MAX_SOBEL_SIZE))
    for radius in range(derivative, len(table)):
        order = 2 * (radius - derivative)
        window = np.convolve([math.comb(order, k) for k in range(order + 1)], [1, -2, 1] if derivative else [1])
        table[radius] = np.pad(window, len(table) - 1 - radius)
    return table


def _compute_sobel_windows(size: Array, derivative: bool) -> Array:
    middle = MAX_SOBEL_SIZE // 2
    radius = np.clip(size // 2, 0, middle)
    return _make_binomial_windows(derivative)[radius, middle - radius.max() : middle + radius.max() + 1]


def _sum_to_matrix(windows: Sequence[Sequence[Computed]], scales: Sequence[Computed]) -> Array:
    """Adds two separable filters, whose windows and scales are constants, into one matrix."""
    parts = [
        np.outer(*map(expect_rows, pair)) * expect_rows(scale) for pair, scale in zip(windows, scales, strict=True)
    ]
    shape = np.maximum(parts[0].shape, parts[1].shape)
    first, second = (np.pad(part, [(margin, margin) for margin in (shape - part.shape) // 2]) for part in parts)
    return np.asarray(first + second)


def laplacian(
    source: Tensor, axis: int, sizes: Sequence[Sequence[Computed]], scales: Sequence[Computed], dtype: DType
) -> Tensor:
    """Adds up the scaled second derivatives along one to three axes, each of which is a Sobel filter.

    `sizes[d][a]` is the odd number of taps that derivative `d` has along axis `a`. It smooths where `a != d`.
    """
    windows = [
        [calculate(_compute_sobel_windows, size, derivative=a == d) for a, size in enumerate(row)]
        for d, row in enumerate(sizes)
    ]
    numbers = [*scales, *(size for row in sizes for size in row)]
    is_fixed = not any(isinstance(number, Column) for number in numbers)
    if len(sizes) == 2 and is_fixed and max(expect_int(size) for row in sizes for size in row) <= _MAX_MATRIX_SIZE:
        return correlate(source, axis, _sum_to_matrix(windows, scales), Border.REFLECT_101, dtype)
    derivatives: list[Operand] = [
        term("multiply", convolve(source, axis, row, _FLOAT), tensor_of(factor, _FLOAT))
        for row, factor in zip(windows, scales, strict=True)
    ]
    return evaluate_term(
        saturate_cast(functools.reduce(functools.partial(term, "add"), derivatives), dtype), source.layout
    )
