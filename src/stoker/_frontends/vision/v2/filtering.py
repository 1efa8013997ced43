"""Filters and GridMask, which torchvision lacks. A range (low, high) gives each sample a number of its own."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

from stoker._frontends.vision.functional import extras as F
from stoker._frontends.vision.tracing.draws import uniform
from stoker._frontends.vision.v2.extra_transform import Amount, ExtraTransform, check_amount, draw_amount, draw_count
from stoker._ops.color.histograms import MAX_TILES

_MAX_KERNEL_SIZE = 255


def _check_count(name: str, given: Any, most: int, *, odd: bool = False) -> Any:
    checked = check_amount(name, given, 1, most)
    for end in checked if isinstance(checked, tuple) else [checked]:
        if not isinstance(end, numbers.Integral) or (odd and int(end) % 2 == 0):
            raise ValueError(f"{name} must be an {'odd ' * odd}integer, or a range between two, not {given!r}")
    return checked


class _Window(ExtraTransform):
    def __init__(self, kernel_size: int | Sequence[int]) -> None:
        super().__init__()
        self.kernel_size = _check_count("kernel_size", kernel_size, _MAX_KERNEL_SIZE, odd=True)

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        return {"window_size": draw_count(self.kernel_size, step=2)}


class BoxBlur(_Window):
    """Takes the mean of a square around each pixel. `kernel_size` is its odd side, or a range of them."""

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return F.box_blur(inpt, **params)


class MedianBlur(_Window):
    """Takes the median of a square around each pixel. `kernel_size` is its odd side, or a range of them."""

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return F.median_blur(inpt, **params)


class Sharpen(ExtraTransform):
    """Sharpens by `factor`, a number or a range, as Pillow does: 1 changes nothing, and less than 1 smooths."""

    def __init__(self, factor: Amount = 2.0) -> None:
        super().__init__()
        self.factor = check_amount("factor", factor, 0)

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        return {"factor": draw_amount(self.factor)}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return F.sharpen(inpt, **params)


class CLAHE(ExtraTransform):
    """Equalizes the lightness in each tile of a grey or RGB image of bytes, with a limit on the contrast.

    Args:
        clip_limit: The most that a level counts, as a multiple of the mean count. 0 sets no limit.
        tiles: How many there are down and across.
    """

    def __init__(self, clip_limit: float = 4.0, tiles: Sequence[int] = (8, 8)) -> None:
        super().__init__()
        if not isinstance(tiles, tuple | list) or len(tiles) != 2:
            raise TypeError(f"tiles must be two integers, not {tiles!r}")
        self.clip_limit = check_amount("clip_limit", float(clip_limit), 0)
        self.tiles = tuple(_check_count("tiles", count, MAX_TILES) for count in tiles)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return F.clahe(inpt, self.clip_limit, self.tiles)


class GridMask(ExtraTransform):
    """Blacks out a grid of squares, at a random offset. Each argument is a number or a range.

    Args:
        tile: The distance in pixels from one square to the next.
        ratio: A square's side, as a share of `tile`.
        degrees: Turns the grid.
    """

    def __init__(self, tile: int | Sequence[int], ratio: Amount = 0.5, degrees: Amount = 0.0) -> None:
        super().__init__()
        self.tile = _check_count("tile", tile, 2**24)
        self.ratio = check_amount("ratio", ratio, 0, 1)
        self.degrees = check_amount("degrees", degrees)

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        tile, angle = draw_count(self.tile), draw_amount(self.degrees) * (math.pi / 180)
        shifts = {"shift_x": uniform(0, tile), "shift_y": uniform(0, tile)}
        return {"tile": tile, "ratio": draw_amount(self.ratio), "angle": angle, **shifts}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return F.grid_mask(inpt, **params)
