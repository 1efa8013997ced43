"""Gaussian and box blurs, as separable convolutions or as Pillow's repeated boxes."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from stoker._core.batch import Array
from stoker._ir.columns import Computed, Planned, calculate, mask_inactive
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import tensor_of
from stoker._ir.terms import evaluate_term, saturate_cast, term
from stoker._ops.arguments import SampleInts, within
from stoker._ops.filters.linear import ODD, convolve
from stoker._ops.tensor.elementwise import combine

# Every sample of a batch gets a window as long as the longest, so these bound the memory that planning takes.
MAX_SIGMA = 2000
MAX_WINDOW = 6 * MAX_SIGMA + 1
GAUSSIAN_PASSES = 3

BoxSizes = Annotated[SampleInts, within(1, MAX_WINDOW), ODD]


def _compute_gaussian_windows(sigma: Array, size: Array) -> Array:
    # In float32, so that a constant and a node of the same value give the same radius.
    radius = np.where(size > 0, size // 2, np.ceil(3 * sigma.astype(np.float32)))
    # An invalid constant in a branch gets this far, since it is no error until a sample takes the branch.
    radius = np.where((radius >= 0) & (radius <= MAX_WINDOW // 2), radius, 0)
    sigma = np.where(sigma > 0, sigma, (radius - 1) * 0.3 + 0.8)
    distance = np.arange(int(radius.max()) + 1)
    half = np.exp(-0.5 * np.square(distance / sigma[:, None])) * (distance <= radius[:, None])
    # Unlike `sum`, a running sum rounds the same however many zeros the batch's longest window adds.
    half /= 2 * half.cumsum(axis=1)[:, -1:] - 1
    return np.concatenate([half[:, :0:-1], half], axis=1)


def plan_gaussian_window(sigma: Planned, size: Planned) -> Computed:
    """Returns a window for `convolve`. A size of 0 reaches three sigmas, and a sigma of 0 follows from the size."""
    return calculate(_compute_gaussian_windows, sigma, size)


def _compute_box_windows(size: Array) -> Array:
    radius = np.where((size > 0) & (size <= MAX_WINDOW), size // 2, 0)[:, None]
    distance = np.abs(np.arange(-radius.max(), radius.max() + 1))
    return np.asarray((distance <= radius) / (2 * radius + 1))


def box_blur(source: Tensor, axis: int, sizes: Sequence[Planned]) -> Tensor:
    """Takes the mean of a box around each element, with an odd size for `axis` and for each of up to two after it."""
    return convolve(
        source, axis, [calculate(_compute_box_windows, mask_inactive(size, 1)) for size in sizes], source.dtype
    )


def compute_box_radius(sigma: float) -> float:
    """The fractional radius at which `GAUSSIAN_PASSES` of a `BoxBlur` have this deviation. Pillow uses float32."""
    variance = np.float32(sigma) * np.float32(sigma) / GAUSSIAN_PASSES
    whole = math.floor((float(np.float32(math.sqrt(12 * float(variance) + 1))) - 1) / 2)
    missing = (2 * whole + 1) * (whole * (whole + 1) - 3 * variance)
    return max(float(whole + missing / (6 * (variance - (whole + 1) ** 2))), 0.0)


def sharpen_by_difference(images: Tensor, blurred: Tensor, percent: Planned, threshold: Planned) -> Tensor:
    """An unsharp mask of bytes: adds `percent` of each difference beyond `threshold`, rounded towards zero."""
    levels = saturate_cast(images, np.int32)
    difference = term("subtract", levels, saturate_cast(blurred, np.int32))
    counts = saturate_cast(term("less", tensor_of(threshold, np.int32), term("absolute", difference)), np.int32)
    change = combine("divide", combine("multiply", term("multiply", difference, counts), percent), 100)
    return evaluate_term(saturate_cast(term("add", levels, change), np.uint8), images.layout)
