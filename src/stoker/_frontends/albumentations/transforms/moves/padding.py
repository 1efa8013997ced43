"""What padding does to each target, for the transforms that pad and the crops that do if they have to."""

import random
from functools import lru_cache

import numpy as np

from stoker._core.batch import Array
from stoker._core.enums import DType
from stoker._frontends.albumentations.arguments import Fill, is_sequence
from stoker._frontends.albumentations.opencv import BORDER_CONSTANT, BORDER_REFLECT, BORDER_REFLECT_101
from stoker._frontends.albumentations.randomness import draw_int
from stoker._frontends.albumentations.targets.geometry import (
    Size,
    crop_keypoints,
    denormalize_bboxes,
    move_into_window,
    reflect_bboxes,
    reflect_keypoints,
)
from stoker._frontends.albumentations.targets.keypoints import drop_invisible

Padding = tuple[int, int, int, int]  # top, bottom, left and right

# Where the image goes, as the halves of the padding that come above it and to its left.
_HALVES = {"center": (1, 1), "top_left": (0, 0), "top_right": (0, 2), "bottom_left": (2, 0), "bottom_right": (2, 2)}
POSITIONS = (*_HALVES, "random")
MAX_SIDE = 2**24  # far beyond any image, and no count of bytes overflows
_MIRRORS = (BORDER_REFLECT, BORDER_REFLECT_101)


def draw_padding(rng: random.Random, rows: int, columns: int, position: str) -> Padding:
    """Shares out the rows and columns that are to be added."""
    if position == "random":
        top, left = draw_int(rng, 0, rows), draw_int(rng, 0, columns)
    else:
        above, before = _HALVES[position]
        top, left = rows * above // 2, columns * before // 2
    return top, rows - top, left, columns - left


def write_padding(padding: Padding) -> dict[str, int]:
    return {"pad_top": padding[0], "pad_bottom": padding[1], "pad_left": padding[2], "pad_right": padding[3]}


def read_padding(params: dict[str, int]) -> Padding:
    return int(params["pad_top"]), int(params["pad_bottom"]), int(params["pad_left"]), int(params["pad_right"])


def grow_size(size: Size, padding: Padding) -> tuple[int, int]:
    return size[0] + padding[0] + padding[1], size[1] + padding[2] + padding[3]


def to_window(size: Size, padding: Padding) -> tuple[int, int, int, int]:
    """The padded image, in the coordinates of the original."""
    top, bottom, left, right = padding
    return -left, -top, size[1] + right, size[0] + bottom


@lru_cache(maxsize=256)
def _spread_fill(fill: Fill, channels: int, dtype: DType) -> Array:
    if not isinstance(fill, tuple):
        values = np.full(channels, fill, np.float64)
    elif len(fill) == channels:
        values = np.array(fill, np.float64)
    elif len(fill) <= 4:
        # OpenCV adds zeros up to four numbers. It gets four channels at a time, and a last two one by one.
        values = np.resize(np.array((*fill, 0, 0, 0, 0)[:4], np.float64), channels)
        if channels > 4 and channels % 4 == 2:
            values[-1] = values[-2]
    else:
        raise ValueError(f"a fill must be a number, or one for each of the {channels} channels, not {fill}")
    return values if dtype.kind == "f" else np.nan_to_num(np.rint(values))


def spread_fill(fill: Fill, border_mode: int, channels: int, dtype: DType) -> Array:
    """One number for each channel. The result is shared, and must not be changed."""
    if border_mode != BORDER_CONSTANT:
        fill = 0.0
    elif type(fill) is not float and type(fill) is not tuple and is_sequence(fill):
        fill = tuple(fill)  # type: ignore[arg-type]
    return _spread_fill(fill, channels, dtype)


def pad_bboxes(bboxes: Array, size: Size, padding: Padding, border_mode: int) -> Array:
    """A mirroring border adds the copies that it shows."""
    pixels, window = denormalize_bboxes(bboxes, size), to_window(size, padding)
    if border_mode in _MIRRORS:
        pixels = reflect_bboxes(pixels, size, padding)
        pixels = pixels.compress(((pixels[:, 2:4] > window[:2]) & (pixels[:, :2] < window[2:])).all(1), 0)
    return move_into_window(pixels, window)


def pad_keypoints(keypoints: Array, size: Size, padding: Padding, border_mode: int) -> Array:
    """A mirroring border adds the copies that it shows."""
    window = to_window(size, padding)
    if border_mode not in _MIRRORS:
        return crop_keypoints(keypoints, window)
    copies = crop_keypoints(reflect_keypoints(keypoints, size, padding), window)
    return drop_invisible(copies, grow_size(size, padding))
