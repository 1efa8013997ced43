"""Transforms that overwrite rectangles."""

import math
import random
from typing import Any

import numpy as np

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.arguments import (
    Fill,
    to_bool,
    to_choice,
    to_fill,
    to_float,
    to_int_range,
    to_range,
)
from stoker._frontends.albumentations.base import Data, DualTransform, Params
from stoker._frontends.albumentations.randomness import draw_int
from stoker._frontends.albumentations.targets.geometry import denormalize_bboxes, normalize_bboxes
from stoker._frontends.albumentations.transforms.dropout.fills import NAMED_FILLS, fill_holes
from stoker._lazy.arrays.array import LazyArray


def make_params(rng: random.Random, holes: Any) -> Params:
    """`holes` holds x_min, y_min, x_max and y_max for each. The seed is for random fills."""
    return {"holes": np.asarray(holes, np.int64).reshape(-1, 4), "seed": rng.getrandbits(32)}


def _find_visible_part(box: list[int], holes: list[list[int]]) -> tuple[int, list[int]]:
    """The number of the box's pixels that no hole covers, and the smallest box around those."""
    x, y = box[:2]
    visible = np.ones((box[3] - y, box[2] - x), bool)
    for left, top, right, bottom in holes:
        visible[max(top - y, 0) : bottom - y, max(left - x, 0) : right - x] = False
    if not (area := np.count_nonzero(visible)):
        return 0, box
    columns, rows = np.nonzero(visible.any(0))[0], np.nonzero(visible.any(1))[0]
    return int(area), [x + columns[0], y + rows[0], x + columns[-1] + 1, y + rows[-1] + 1]


class BaseDropout(DualTransform):
    """Fills the holes that `_draw` gives.

    A box is cut to whole pixels and shrinks to what stays visible, and key points in holes are invisible.
    """

    def __init__(self, fill: Fill | str, fill_mask: Fill | None, p: float) -> None:
        super().__init__(p)
        self.fill = to_choice("fill", fill, NAMED_FILLS) if isinstance(fill, str) else to_fill("fill", fill)
        self.fill_mask = None if fill_mask is None else to_fill("fill_mask", fill_mask)

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        return fill_holes(image, params["holes"], "fill", self.fill, params.get("seed", 0))

    def _apply_to_mask(self, mask: LazyArray, params: Params) -> LazyArray:
        return mask if self.fill_mask is None else fill_holes(mask, params["holes"], "fill_mask", self.fill_mask)

    def _apply_to_bboxes(self, bboxes: Array, params: Params) -> Array:
        holes, processor = np.asarray(params["holes"]), self.get_processor("bboxes")
        if processor is None or not len(holes):
            return bboxes
        height, width = size = params["shape"][:2]
        result = denormalize_bboxes(bboxes, size)
        corners = np.minimum(np.maximum(result[:, :4], 0), (width, height, width, height)).astype(np.int64)
        overlaps: Any = ((corners[:, None, :2] < holes[:, 2:]) & (corners[:, None, 2:] > holes[:, :2])).all(2)
        kept, limits = [], processor.params
        for index, (box, is_touched) in enumerate(zip(corners.tolist(), overlaps.any(1).tolist(), strict=True)):
            area = whole = max(box[2] - box[0], 0) * max(box[3] - box[1], 0)
            if is_touched and whole:
                area, corners[index] = _find_visible_part(box, holes[overlaps[index]].tolist())
            kept.append(area > 0 and area >= limits.min_area and area / whole >= limits.min_visibility)
        result[:, :4] = corners
        return normalize_bboxes(result[kept], size)

    def _apply_to_keypoints(self, keypoints: Array, params: Params) -> Array:
        holes, processor = np.asarray(params["holes"]), self.get_processor("keypoints")
        if processor is None or not processor.params.remove_invisible or not len(holes):
            return keypoints
        points = keypoints[:, None, :2]
        is_inside: Any = (points >= holes[:, :2]) & (points < holes[:, 2:])
        visible: Array = keypoints[~is_inside.all(2).any(1)]
        return visible


def _to_side_range(name: str, value: Any) -> tuple[float, float]:
    pair = to_range(name, value, 0, 2**62)
    return (value[0], value[1]) if type(value[0]) is type(value[1]) is int else pair


class CoarseDropout(BaseDropout):
    """Overwrites some rectangles at random places.

    Args:
        num_holes_range: The least and the most rectangles.
        hole_height_range: In pixels if its upper end is at least 1, else as shares of the image's height.
        hole_width_range: In the same unit as the heights.
        fill: A level, or one for each channel; "random" for noise; "random_uniform" for a random colour in each
            rectangle; or "inpaint_telea" or "inpaint_ns", which need OpenCV.
        fill_mask: What masks get. With None, they stay as they are.
    """

    def __init__(
        self,
        num_holes_range: tuple[int, int] = (1, 2),
        hole_height_range: tuple[float, float] = (0.1, 0.2),
        hole_width_range: tuple[float, float] = (0.1, 0.2),
        fill: Fill | str = 0,
        fill_mask: Fill | None = None,
        p: float = 0.5,
    ) -> None:
        super().__init__(fill, fill_mask, p)
        self.num_holes_range = to_int_range("num_holes_range", num_holes_range, 1)
        self.hole_height_range = _to_side_range("hole_height_range", hole_height_range)
        self.hole_width_range = _to_side_range("hole_width_range", hole_width_range)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        holes: list[int] = []
        rows, columns, draw = shape[0], shape[1], rng.random
        (lowest, highest), (narrowest, widest) = self.hole_height_range, self.hole_width_range
        # Each side is a uniform number that loses its fraction.
        if highest >= 1:
            lowest, highest = int(lowest), int(min(highest, rows)) + 1
            narrowest, widest = int(narrowest), int(min(widest, columns)) + 1
        else:
            lowest, highest, narrowest, widest = lowest * rows, highest * rows, narrowest * columns, widest * columns
        for _ in range(draw_int(rng, *self.num_holes_range)):
            height, width = int(lowest + draw() * (highest - lowest)), int(narrowest + draw() * (widest - narrowest))
            if height > rows or width > columns:
                ranges = f"hole_height_range={self.hole_height_range} and hole_width_range={self.hole_width_range}"
                raise ValueError(f"holes must fit into the image of {rows} by {columns}, but {ranges}")
            top, left = int(draw() * (rows - height + 1)), int(draw() * (columns - width + 1))
            holes += left, top, left + width, top + height
        return make_params(rng, holes)


class Erasing(BaseDropout):
    """Overwrites one rectangle, if one of the given shapes fits.

    Args:
        scale: The range of its area, as a share of the image's.
        ratio: The range of its width over its height.
        fill: As in `CoarseDropout`, and so is `fill_mask`.
    """

    def __init__(
        self,
        scale: tuple[float, float] = (0.02, 0.33),
        ratio: tuple[float, float] = (0.3, 3.3),
        fill: Fill | str = 0,
        fill_mask: Fill | None = None,
        p: float = 0.5,
    ) -> None:
        super().__init__(fill, fill_mask, p)
        self.scale = to_range("scale", scale, 0)
        self.ratio = to_range("ratio", ratio, 0)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        rows, columns = shape[:2]
        (least, most), (slimmest, flattest) = self.scale, self.ratio
        # The area is limited to what fits with every ratio.
        fitting = min(slimmest * rows * rows, columns * columns / flattest) if slimmest else 0
        least, most = least * rows * columns, min(most * rows * columns, fitting)
        if most < least or not most:
            return make_params(rng, ())
        area, ratio = rng.uniform(least, most), rng.uniform(slimmest, flattest)
        height, width = round(math.sqrt(area / ratio)), round(math.sqrt(area * ratio))
        top, left = draw_int(rng, 0, rows - height), draw_int(rng, 0, columns - width)
        return make_params(rng, (left, top, left + width, top + height))


class GridDropout(BaseDropout):
    """Divides the image into cells, and overwrites a rectangle in each.

    Args:
        ratio: A rectangle's side as a share of its cell's.
        random_offset: Whether each rectangle lies anywhere in its cell, instead of at `shift_xy`.
        unit_size_range: The range of the cells' side in pixels, without its upper end.
        holes_number_xy: The number of rows and of columns, in that order. It wins over `unit_size_range`. Without
            either, there are about 10 by 10 cells.
        fill: As in `CoarseDropout`, and so is `fill_mask`.
    """

    def __init__(
        self,
        ratio: float = 0.5,
        random_offset: bool = True,
        unit_size_range: tuple[int, int] | None = None,
        holes_number_xy: tuple[int, int] | None = None,
        shift_xy: tuple[int, int] = (0, 0),
        fill: Fill | str = 0,
        fill_mask: Fill | None = None,
        p: float = 0.5,
    ) -> None:
        super().__init__(fill, fill_mask, p)
        self.ratio = to_float("ratio", ratio, 0, 1)
        if not self.ratio:
            raise ValueError("ratio must be above 0")
        self.random_offset = to_bool("random_offset", random_offset)
        self.unit_size_range = None if unit_size_range is None else to_int_range("unit_size_range", unit_size_range, 2)
        self.holes_number_xy = (
            None if holes_number_xy is None else to_int_range("holes_number_xy", holes_number_xy, 1, ordered=False)
        )
        self.shift_xy = to_int_range("shift_xy", shift_xy, 0, ordered=False)

    def _count_cells(self, rng: random.Random, height: int, width: int) -> tuple[int, int]:
        if self.holes_number_xy:
            return self.holes_number_xy
        if self.unit_size_range is None:
            return max(height // max(height // 10, 2), 1), max(width // max(width // 10, 2), 1)
        low, high = self.unit_size_range
        if high > min(height, width):
            raise ValueError(f"unit_size_range={(low, high)} must not exceed the image's sides, {height} and {width}")
        side = draw_int(rng, low, high - 1)
        return height // side, width // side

    def _divide_side(self, rng: random.Random, length: int, count: int, shift: int) -> Array:
        """Three rows with an entry for each cell: its hole's first start, its number of starts, and its length."""
        short, rest = divmod(length, count)
        cells = [short + 1] * rest + [short] * (count - rest)
        if rest:
            cells.sort(key=lambda _: rng.random())
        sides = {cell: max(min(max(int(cell * self.ratio), 1), cell - 1), 0) for cell in (short, short + 1)}
        entries: list[int] = []
        at = 0
        for cell in cells:
            side = sides[cell]
            entries += (at, cell - side + 1, side) if self.random_offset else (min(at + shift, length - side), 1, side)
            at += cell
        return np.array(entries).reshape(-1, 3).T

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        rows, columns = self._count_cells(rng, shape[0], shape[1])
        across = self._divide_side(rng, shape[1], columns, self.shift_xy[0])
        down = self._divide_side(rng, shape[0], rows, self.shift_xy[1])[..., None]
        draws = np.frombuffer(rng.randbytes(8 * rows * columns), np.uint32).reshape(2, rows, columns)
        holes = np.empty((rows, columns, 4), np.int64)
        for axis, (first, choices, side) in enumerate((across, down)):
            holes[..., axis] = starts = first + (draws[axis] * choices >> 32)
            holes[..., axis + 2] = starts + side
        return make_params(rng, holes)
