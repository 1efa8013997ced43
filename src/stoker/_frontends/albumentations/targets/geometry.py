"""What transforms of several families do to boxes and key points. No function changes its input.

A size starts with height and width. A window is (x_min, y_min, x_max, y_max), and padding (top, bottom, left, right).
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from stoker._core.batch import Array

Size = Sequence[int]
Window = Sequence[int]
Padding = Sequence[float]


def to_size(shape: Size | Mapping[str, int]) -> Size:
    return (shape["height"], shape["width"]) if isinstance(shape, Mapping) else shape


@lru_cache(maxsize=1024)
def make_factors(height: int, width: int, columns: int) -> Array:
    """A row that scales a box's corners to pixels and leaves its other columns."""
    factors = np.array([width, height, width, height, *[1] * (columns - 4)], np.float64)
    factors.flags.writeable = False
    return factors


def normalize_bboxes(bboxes: Array, shape: Size | Mapping[str, int]) -> Array:
    """Turns corners in pixels into shares of the image's sides, as float64."""
    if not len(bboxes):
        return bboxes
    size = shape if type(shape) is tuple else to_size(shape)
    return bboxes / make_factors(size[0], size[1], bboxes.shape[1])


def denormalize_bboxes(bboxes: Array, shape: Size | Mapping[str, int]) -> Array:
    """Turns corners that are shares of the image's sides into pixels, as float64."""
    if not len(bboxes):
        return bboxes
    size = shape if type(shape) is tuple else to_size(shape)
    return bboxes * make_factors(size[0], size[1], bboxes.shape[1])


def move_into_window(bboxes: Array, window: Window) -> Array:
    """From pixels of the image to shares of a window, which may reach outside it."""
    left, top, right, bottom = window
    moved = bboxes - np.array((left, top, left, top) + (0,) * (bboxes.shape[1] - 4), np.float64)
    return normalize_bboxes(moved, (bottom - top, right - left))


def crop_bboxes(bboxes: Array, window: Window, size: Size) -> Array:
    """From shares of an image of this size to shares of the window. Nothing is clipped."""
    # Albumentations rounds here, which decides whether a box that ends on the window's edge is left.
    return move_into_window(denormalize_bboxes(bboxes.astype(np.float32), size), window)


def crop_keypoints(keypoints: Array, window: Window) -> Array:
    moved = keypoints.copy()
    moved[:, :2] -= np.array(window[:2], moved.dtype)
    return moved


def scale_keypoints(keypoints: Array, scale_x: float, scale_y: float) -> Array:
    """A key point's own scale grows by the larger factor."""
    factors = (scale_x, scale_y, 1, 1, max(scale_x, scale_y)) + (1,) * (keypoints.shape[1] - 5)
    scaled: Array = keypoints * np.array(factors, np.promote_types(keypoints.dtype, np.float32))
    return scaled


def _list_tiles(size: Size, padding: Padding) -> tuple[Array, Array]:
    """The copies of the image that cover it and its padding, row by row.

    Returns:
        The signs and the offsets, each (tiles, 1, 2), that take x and y to their place in a tile.
    """
    (height, width), (top, bottom, left, right) = size[:2], padding
    tiles = [
        ((1 - column % 2 * 2, 1 - row % 2 * 2), ((column + column % 2) * width, (row + row % 2) * height))
        for row in range(-math.ceil(top / height), math.ceil(bottom / height) + 1)
        for column in range(-math.ceil(left / width), math.ceil(right / width) + 1)
    ]
    table = np.array(tiles, np.float64)
    return table[:, :1], table[:, 1:]


def reflect_bboxes(bboxes: Array, size: Size, padding: Padding) -> Array:
    """Boxes in pixels, with their copies in each mirror image that the padding touches. The origin stays."""
    signs, offsets = _list_tiles(size, padding)
    first, second = bboxes[:, :2] * signs + offsets, bboxes[:, 2:4] * signs + offsets
    copies = bboxes[None].repeat(len(signs), 0)
    copies[..., :2], copies[..., 2:4] = np.minimum(first, second), np.maximum(first, second)
    return copies.reshape(-1, bboxes.shape[1])


def reflect_keypoints(keypoints: Array, size: Size, padding: Padding) -> Array:
    """Key points, with their copies in each mirror image that the padding touches. The origin stays."""
    signs, offsets = _list_tiles(size, padding)
    copies = keypoints[None].repeat(len(signs), 0)
    copies[..., :2] = keypoints[:, :2] * signs + offsets
    copies[..., 3] = keypoints[:, 3] * (signs[..., 0] * signs[..., 1])
    return copies.reshape(-1, keypoints.shape[1])
