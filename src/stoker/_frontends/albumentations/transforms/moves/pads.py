"""Transforms that pad."""

import random
from typing import Any

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.arguments import Fill, is_sequence, to_choice, to_fill, to_int
from stoker._frontends.albumentations.base import Data, DualTransform, Params
from stoker._frontends.albumentations.opencv import BORDER_CONSTANT, BORDERS
from stoker._frontends.albumentations.transforms.moves.padding import (
    MAX_SIDE,
    POSITIONS,
    draw_padding,
    pad_bboxes,
    pad_keypoints,
    read_padding,
    write_padding,
)
from stoker._frontends.albumentations.transforms.moves.steps import pad
from stoker._lazy.arrays.array import LazyArray


def _to_padding(value: Any) -> int | tuple[int, ...]:
    if not is_sequence(value):
        return to_int("padding", value, 0, MAX_SIDE)
    if len(value) not in (2, 4):
        raise ValueError(f"padding must be one, two or four numbers, not {value!r}")
    return tuple(to_int("padding", side, 0, MAX_SIDE) for side in value)


class Pad(DualTransform):
    """Adds a border. One that mirrors the image also adds the boxes and key points that it shows.

    Args:
        padding: Pixels on all sides, or (left and right, top and bottom), or (left, top, right, bottom).
        fill: The colour of a constant border: one number, or one for each channel.
        fill_mask: The same for masks.
        border_mode: One of OpenCV's `BORDER_` constants.
    """

    def __init__(
        self,
        padding: int | tuple[int, int] | tuple[int, int, int, int] = 0,
        fill: Fill = 0,
        fill_mask: Fill = 0,
        border_mode: int = BORDER_CONSTANT,
        p: float = 1.0,
    ) -> None:
        super().__init__(p)
        self.padding = _to_padding(padding)
        self.fill, self.fill_mask = to_fill("fill", fill), to_fill("fill_mask", fill_mask)
        self.border_mode = to_choice("border_mode", border_mode, BORDERS)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        sides = self.padding
        left, top, right, bottom = (*sides, *sides)[:4] if isinstance(sides, tuple | list) else (sides,) * 4
        return write_padding((top, bottom, left, right))

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        return pad(image, read_padding(params), self.border_mode, self.fill)

    def _apply_to_mask(self, mask: LazyArray, params: Params) -> LazyArray:
        return pad(mask, read_padding(params), self.border_mode, self.fill_mask)

    def _get_border_of_rows(self) -> int:
        """Albumentations 1.3.1 mirrors only the pixels."""
        return self.border_mode if self._legacy is None else BORDER_CONSTANT

    def _apply_to_bboxes(self, bboxes: Array, params: Params) -> Array:
        return pad_bboxes(bboxes, params["shape"], read_padding(params), self._get_border_of_rows())

    def _apply_to_keypoints(self, keypoints: Array, params: Params) -> Array:
        return pad_keypoints(keypoints, params["shape"], read_padding(params), self._get_border_of_rows())


def _to_goal(side: str, least: int | None, divisor: int | None) -> tuple[int | None, int | None]:
    names = f"min_{side}", f"pad_{side}_divisor"
    if (least is None) == (divisor is None):
        raise ValueError(f"exactly one of {names[0]} and {names[1]} must be None, but they are {least} and {divisor}")
    goal = to_int(names[least is None], divisor if least is None else least, 1, MAX_SIDE)
    return (None, goal) if least is None else (goal, None)


def _count_missing(side: int, least: int | None, divisor: int | None) -> int:
    return -side % (divisor or 1) if least is None else max(least - side, 0)


class PadIfNeeded(Pad):
    """Pads each side up to a minimum, or to a multiple. `Pad` explains the border.

    Args:
        min_height: The least height. It must be None to use `pad_height_divisor`.
        min_width: Likewise.
        pad_height_divisor: What the height becomes a multiple of.
        pad_width_divisor: Likewise.
        position: Where the image goes: "center", "top_left", "top_right", "bottom_left", "bottom_right" or "random".
    """

    def __init__(
        self,
        min_height: int | None = 1024,
        min_width: int | None = 1024,
        pad_height_divisor: int | None = None,
        pad_width_divisor: int | None = None,
        position: str = "center",
        border_mode: int = BORDER_CONSTANT,
        fill: Fill = 0,
        fill_mask: Fill = 0,
        p: float = 1.0,
    ) -> None:
        super().__init__(0, fill, fill_mask, border_mode, p)
        self.min_height, self.pad_height_divisor = _to_goal("height", min_height, pad_height_divisor)
        self.min_width, self.pad_width_divisor = _to_goal("width", min_width, pad_width_divisor)
        self.position = to_choice("position", position, POSITIONS)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        rows = _count_missing(shape[0], self.min_height, self.pad_height_divisor)
        columns = _count_missing(shape[1], self.min_width, self.pad_width_divisor)
        return write_padding(draw_padding(rng, rows, columns, self.position))
