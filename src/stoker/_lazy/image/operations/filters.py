"""The filters of `ImageFilter`."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import ImageFilter

from stoker._ir.columns import Column
from stoker._ir.primitives import Border, BoxBlur, Order, Tensor, make
from stoker._lazy.image.recipes import Operation, Recipe, Step
from stoker._ops.filters.blur import GAUSSIAN_PASSES, compute_box_radius, sharpen_by_difference
from stoker._ops.filters.linear import correlate_inside
from stoker._ops.filters.rank import rank_filter

# The engine's time grows with a box's radius, and Pillow's does not.
_MAX_BOX_RADIUS = 32
_MAX_RANK_SIZE = 255
_MAX_PERCENT = 2**20


def _lower_blur(pixels: Tensor, down: Column, across: Column, passes: Column) -> Tensor:
    return make(BoxBlur(pixels, (down, across), passes), np.uint8, pixels.shape, "HWC")


def _lower_kernel(pixels: Tensor, weights: Column, size: Column, offset: Column | None = None) -> Tensor:
    return correlate_inside(pixels, weights, size, offset)


def _lower_rank(pixels: Tensor, size: Column, anchor: Column, order: Order) -> Tensor:
    return rank_filter(pixels, 0, order, (size, size), (anchor, anchor), Border.CLAMP)


_BLUR, _KERNEL = Step("blur", _lower_blur), Step("kernel filter", _lower_kernel)
_UNSHARP_MASK = Step("unsharp mask", sharpen_by_difference)
_RANKS = {order: Step("rank filter", _lower_rank, (order,)) for order in Order}


def _blur(image: Recipe, radius: Any, is_gaussian: bool) -> Recipe | None:
    across, down = radius if isinstance(radius, tuple | list) else (radius, radius)
    if not all(isinstance(value, int | float) and 0 <= value <= _MAX_BOX_RADIUS for value in (across, down)):
        return None
    if across == down == 0:
        return image
    if not is_gaussian:
        return image.then(_BLUR, float(down), float(across), 1)
    box = compute_box_radius(down)
    return image.then(_BLUR, box, box if across == down else compute_box_radius(across), GAUSSIAN_PASSES)


def _mask_unsharply(image: Recipe, filter: Any) -> Recipe | None:
    percent, threshold = operator.index(filter.percent), operator.index(filter.threshold)
    if not isinstance(filter.radius, int | float) or max(abs(percent), abs(threshold)) > _MAX_PERCENT:
        return None
    if (blurred := _blur(image, filter.radius, True)) is None:
        return None
    return Recipe(Operation(_UNSHARP_MASK, (image, blurred), (percent, threshold)), image.mode, image.size)


def _apply_kernel(image: Recipe, filter: Any) -> Recipe | None:
    (width, height), scale, offset, entries = filter.filterargs
    if width != height or operator.index(width) not in (3, 5) or min(image.size) < width:
        return None
    if not scale or not all(map(math.isfinite, (scale, offset, *entries))):
        return None
    # Pillow's first row weighs the pixels below.
    weights = np.array(entries, np.float32).reshape(width, width)[::-1] / np.float32(scale)
    return image.then(_KERNEL, weights.reshape(1, -1), int(width), *([float(offset)] if offset else []))


def _pick_rank(image: Recipe, filter: Any) -> Recipe | None:
    size = operator.index(filter.size)
    if size % 2 == 0 or not 3 <= size <= _MAX_RANK_SIZE:
        return None
    order = {0: Order.MINIMUM, size * size // 2: Order.MEDIAN, size * size - 1: Order.MAXIMUM}[filter.rank]
    return image.then(_RANKS[order], size, size // 2)


# By the method that does the work, so that a subclass which overrides it is left to Pillow.
_PLANS: dict[Any, Callable[[Recipe, Any], Recipe | None]] = {
    ImageFilter.GaussianBlur.filter: lambda image, filter: _blur(image, filter.radius, True),
    ImageFilter.BoxBlur.filter: lambda image, filter: _blur(image, filter.radius, False),
    ImageFilter.UnsharpMask.filter: _mask_unsharply,
    ImageFilter.BuiltinFilter.filter: _apply_kernel,
    ImageFilter.RankFilter.filter: _pick_rank,
}


def filter(image: Recipe, filter: Any) -> Recipe | None:
    if isinstance(filter, type) and filter.__module__ == ImageFilter.__name__:
        filter = filter()
    if image.mode == "P" or callable(filter):
        return None
    method = getattr(getattr(filter, "filter", None), "__func__", None)
    return _PLANS[method](image, filter)
