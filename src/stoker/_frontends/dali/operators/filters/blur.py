"""Blurring, as a separable convolution."""

import re
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DType
from stoker._ir.columns import Computed, Planned, calculate, is_known, require, usable
from stoker._ir.primitives import Convolve, Stride, Tensor, make
from stoker._ir.tensors import sliced
from stoker._ops.arguments import DataType, Rule, SampleFloats, SampleInts, within
from stoker._ops.declaration import default, operator

# Every row of a batch gets a window as long as the longest, so these bound the memory that planning takes.
LARGEST_SIGMA = 2000
LARGEST_WINDOW = 6 * LARGEST_SIGMA + 1

_ODD_OR_ZERO = Rule(lambda sizes: (sizes % 2 == 1) | (sizes == 0), "odd, or 0")
_UNCHANGED = np.ones((1, 1))


def spatial_axes(tensor: Tensor) -> range:
    if not tensor.layout:
        axes = range(tensor.ndim)
    elif parts := re.fullmatch("[FC]*([^FC]*)C?", tensor.layout):
        axes = range(*parts.span(1))
    else:
        raise ValueError(f"the layout must have F before its spatial axes and C before or after, not {tensor.layout}")
    if not 1 <= len(axes) <= 3:
        raise ValueError(f"the input must have 1 to 3 axes other than F and C, but has {len(axes)}")
    return axes


def gaussian_windows(sigma: Array, size: Array) -> Array:
    # In float32, so that a constant and a node of the same value give one radius.
    radius = np.where(size > 0, size // 2, np.ceil(3 * sigma.astype(np.float32)))
    # A wrong constant in a branch gets this far, since it is no error until a sample takes the branch.
    radius = np.where((radius >= 0) & (radius <= LARGEST_WINDOW // 2), radius, 0)
    sigma = np.where(sigma > 0, sigma, (radius - 1) * 0.3 + 0.8)
    distance = np.arange(int(radius.max()) + 1)
    half = np.exp(-0.5 * np.square(distance / sigma[:, None])) * (distance <= radius[:, None])
    # A running sum is the same however many zeros the batch's longest window adds.
    half /= 2 * half.cumsum(axis=1)[:, -1:] - 1
    return np.concatenate([half[:, :0:-1], half], axis=1)


def _window(sigma: Planned, size: Planned) -> Computed:
    require((sigma > 0) | (size > 0), "sigma or window_size must be positive for every axis, but both are 0")
    return calculate(gaussian_windows, usable(sigma, 0), usable(size, 0))


def convolved(source: Tensor, axis: int, windows: Sequence[Computed], dtype: DType) -> Tensor:
    """Filters `axis` and the ones after it, with a window each."""
    if len(windows) == 3:
        source = convolved(source, axis + 1, windows[1:], np.dtype(np.float32))
        windows = windows[:1]
    if len(windows) == 2:
        pair = windows[0], windows[1]
    elif axis + 1 < source.ndim:
        pair = windows[0], _UNCHANGED
    elif axis > 0:
        axis, pair = axis - 1, (_UNCHANGED, windows[0])
    else:
        row = sliced(source, (0,), [Stride(None), Stride(0)], (1, *source.shape), "")
        return sliced(convolved(row, 1, windows, dtype), (0, 0), [Stride(1)], source.shape, source.layout)
    return make(Convolve(source, axis, pair), dtype, source.shape, source.layout)


@operator("gaussian_blur")
def gaussian_blur(
    input: Tensor,
    /,
    *,
    sigma: Annotated[SampleFloats, within(0, LARGEST_SIGMA)] = default((0.0,)),
    window_size: Annotated[SampleInts, within(0, LARGEST_WINDOW), _ODD_OR_ZERO] = default((0,)),
    dtype: DataType | None = None,
) -> Tensor:
    """Blurs along each axis other than F and C. There may be one to three of them.

    Without a layout every axis is blurred. Beyond an edge the input is mirrored, without repeating the edge itself.
    `sigma` and `window_size` each take one number, or one for each blurred axis from the outermost on.

    Args:
        sigma: The Gaussian's standard deviation, at most 2000. Where it is 0, it is `0.3 * (window_size // 2) + 0.5`.
        window_size: The odd number of taps. Where it is 0, the window reaches three sigmas to either side.
        dtype: The result's type, by default the input's.
    """
    axes = spatial_axes(input)
    distinct = 1 if is_known(sigma.length, 1) and is_known(window_size.length, 1) else len(axes)
    sigmas, sizes = (vector.entries(distinct, repeat_single=True) for vector in (sigma, window_size))
    windows = [_window(*pair) for pair in zip(sigmas, sizes, strict=True)] * (len(axes) // distinct)
    return convolved(input, axes.start, windows, input.dtype if dtype is None else dtype)
