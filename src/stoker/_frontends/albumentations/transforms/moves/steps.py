"""The steps that crop and pad. A crop is a view, which costs no pass of its own."""

from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._frontends.albumentations.arguments import Fill
from stoker._frontends.albumentations.opencv import BORDER_CONSTANT, BORDERS
from stoker._frontends.albumentations.targets.geometry import Size, Window
from stoker._frontends.albumentations.transforms.moves.padding import Padding, grow_size, spread_fill
from stoker._ir.columns import Column
from stoker._ir.primitives import Border, Tensor
from stoker._ir.tensors import crop_view
from stoker._lazy.arrays.array import LazyArray
from stoker._lazy.arrays.copying import pad_array
from stoker._lazy.arrays.steps import direct_form
from stoker._ops.geometry.windows import copy_window


def _crop_array(image: Array, top: int, left: int, height: int, width: int) -> Array:
    """Whole rows stay a view, as in Albumentations."""
    return np.ascontiguousarray(image[top : top + height, left : left + width])


@direct_form(_crop_array)
def _crop(image: Tensor, top: Column, left: Column, height: Column, width: Column) -> Tensor:
    return crop_view(image, {0: (top, height), 1: (left, width)})


@direct_form(pad_array)
def _pad(
    image: Tensor, top: Column, left: Column, height: Column, width: Column, fill: Column, *, border: Border
) -> Tensor:
    return copy_window(image, {0: (top, height), 1: (left, width)}, border, fill, 2)


@direct_form(pad_array)
def _pad_with_color(image: Tensor, *values: Column) -> Tensor:
    """The commonest border has a step without an option, which is quicker to note and to run alone."""
    return _pad(image, *values, border=Border.CONSTANT)


def _crop_and_pad_array(
    image: Array, top: int, left: int, height: int, width: int, *rest: Any, border: Border
) -> Array:
    window = image[top : top + height, left : left + width]
    return (
        np.ascontiguousarray(window) if rest[:4] == (0, 0, height, width) else pad_array(window, *rest, border=border)
    )


@direct_form(_crop_and_pad_array)
def _crop_and_pad(image: Tensor, *values: Column, border: Border) -> Tensor:
    return _pad(_crop(image, *values[:4]), *values[4:], border=border)


def _check_window(window: Window, size: Size) -> tuple[int, int, int, int]:
    """Returns its top, left, height and width."""
    left, top, right, bottom = int(window[0]), int(window[1]), int(window[2]), int(window[3])
    if not (0 <= left < right <= size[1] and 0 <= top < bottom <= size[0]):
        raise ValueError(
            f"a crop must have pixels and lie inside the image, which is {size[1]} wide and {size[0]} high, "
            f"but (x_min, y_min, x_max, y_max) is {(left, top, right, bottom)}"
        )
    return top, left, bottom - top, right - left


def crop(image: LazyArray, window: Window) -> LazyArray:
    """Notes a crop to (x_min, y_min, x_max, y_max), which must have pixels and lie inside the image."""
    (left, top, right, bottom), shape = window, image.shape
    height, width = bottom - top, right - left
    if not (type(height + width) is int and 0 <= left < right <= shape[1] and 0 <= top < bottom <= shape[0]):
        top, left, height, width = _check_window(window, shape)
    return image.then(_crop, top, left, height, width, shape=(height, width) + shape[2:])  # noqa: RUF005 (quicker)


def pad(image: LazyArray, padding: Padding, border_mode: int, fill: Fill) -> LazyArray:
    if not any(padding):
        return image
    if min(padding) < 0:
        raise ValueError(f"padding must not be negative, but (top, bottom, left, right) is {padding}")
    height, width = size = grow_size(image.shape, padding)
    filling, shape = spread_fill(fill, border_mode, image.channels, image.dtype), size + image.shape[2:]
    if border_mode == BORDER_CONSTANT:
        return image.then(_pad_with_color, -padding[0], -padding[2], height, width, filling, shape=shape)
    return image.then(_pad, -padding[0], -padding[2], height, width, filling, shape=shape, border=BORDERS[border_mode])


def _split_span(start: int, length: int, side: int) -> tuple[int, int, int]:
    """The start and length of what a span reads from an axis, and where the span starts in that."""
    return (start, length, 0) if 0 <= start <= side - length else (0, side, start)


def crop_padded(image: LazyArray, padding: Padding, window: Window, border_mode: int, fill: Fill) -> LazyArray:
    """Notes a crop of the padded image. Only the window is written, and a decoder can skip what it does not show."""
    top, left, height, width = _check_window(window, grow_size(shape := image.shape, padding))
    first_row, rows, top = _split_span(top - padding[0], height, shape[0])
    first_column, columns, left = _split_span(left - padding[2], width, shape[1])
    filling = spread_fill(fill, border_mode, image.channels, image.dtype)
    values = first_row, first_column, rows, columns, top, left, height, width, filling
    return image.then(_crop_and_pad, *values, shape=(height, width, *shape[2:]), border=BORDERS[border_mode])
