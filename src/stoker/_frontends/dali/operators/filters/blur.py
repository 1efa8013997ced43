"""Blurring, as a separable convolution."""

import re
from typing import Annotated

from stoker._frontends.dali.operators.arguments import DataType
from stoker._ir.columns import Computed, Planned, is_known, mask_inactive, require
from stoker._ir.primitives import Tensor
from stoker._ops.arguments import Rule, SampleFloats, SampleInts, within
from stoker._ops.declaration import default, operator
from stoker._ops.filters.blur import MAX_SIGMA, MAX_WINDOW, plan_gaussian_window
from stoker._ops.filters.linear import convolve

_ODD_OR_ZERO = Rule(lambda sizes: (sizes % 2 == 1) | (sizes == 0), "odd, or 0")


def find_filtered_axes(tensor: Tensor) -> range:
    """Returns the axes other than F and C, or all of them if there is no layout."""
    if not tensor.layout:
        axes = range(tensor.ndim)
    elif parts := re.fullmatch("[FC]*([^FC]*)C?", tensor.layout):
        axes = range(*parts.span(1))
    else:
        raise ValueError(f"the layout must have F before its spatial axes and C before or after, not {tensor.layout}")
    if not 1 <= len(axes) <= 3:
        raise ValueError(f"the input must have 1 to 3 axes other than F and C, but has {len(axes)}")
    return axes


def _plan_window(sigma: Planned, size: Planned) -> Computed:
    require((sigma > 0) | (size > 0), "sigma or window_size must be positive for every axis, but both are 0")
    return plan_gaussian_window(mask_inactive(sigma, 0), mask_inactive(size, 0))


@operator("gaussian_blur")
def gaussian_blur(
    input: Tensor,
    /,
    *,
    sigma: Annotated[SampleFloats, within(0, MAX_SIGMA)] = default((0.0,)),
    window_size: Annotated[SampleInts, within(0, MAX_WINDOW), _ODD_OR_ZERO] = default((0,)),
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
    axes = find_filtered_axes(input)
    distinct = 1 if is_known(sigma.length, 1) and is_known(window_size.length, 1) else len(axes)
    sigmas, sizes = (vector.entries(distinct, repeat_single=True) for vector in (sigma, window_size))
    windows = [_plan_window(*pair) for pair in zip(sigmas, sizes, strict=True)] * (len(axes) // distinct)
    return convolve(input, axes.start, windows, input.dtype if dtype is None else dtype)
