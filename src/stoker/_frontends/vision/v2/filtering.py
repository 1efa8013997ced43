"""Filters and GridMask, which torchvision lacks. A range (low, high) gives each sample a number of its own."""

import math
import numbers
from collections.abc import Sequence
from typing import Any, ClassVar

from stoker._frontends.dali.operators.color import histograms
from stoker._frontends.dali.operators.drawing import erasing
from stoker._frontends.dali.operators.filters import linear as filters
from stoker._frontends.dali.operators.filters import morphology
from stoker._frontends.vision.tracing.draws import uniform
from stoker._frontends.vision.v2.operating import Amount, Operating, amount_from, checked_amount, count_from


def _checked_count(name: str, given: Any, most: int, *, odd: bool = False) -> Any:
    checked = checked_amount(name, given, 1, most)
    for end in checked if isinstance(checked, tuple) else [checked]:
        if not isinstance(end, numbers.Integral) or (odd and int(end) % 2 == 0):
            raise ValueError(f"{name} must be an {'odd ' * odd}integer, or a range between two, not {given!r}")
    return checked


class _Window(Operating):
    _LARGEST: ClassVar[int] = 255

    def __init__(self, kernel_size: int | Sequence[int]) -> None:
        super().__init__()
        self.kernel_size = _checked_count("kernel_size", kernel_size, self._LARGEST, odd=True)

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        return {"window_size": count_from(self.kernel_size, step=2)}


class BoxBlur(_Window):
    """Takes the mean of a square around each pixel. `kernel_size` is its odd side, or a range of them."""

    _operator = filters.box_blur


class MedianBlur(_Window):
    """Takes the median of a square around each pixel. `kernel_size` is its odd side, or a range of them."""

    _operator = morphology.median_blur


class Sharpen(Operating):
    """Sharpens by `factor`, a number or a range, as Pillow does: 1 changes nothing, and less than 1 smooths."""

    _operator = filters.sharpen

    def __init__(self, factor: Amount = 2.0) -> None:
        super().__init__()
        self.factor = checked_amount("factor", factor, 0)

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        return {"factor": amount_from(self.factor)}


class CLAHE(Operating):
    """Equalizes the lightness in each tile of a grey or RGB image of bytes, with a limit on the contrast.

    Args:
        clip_limit: The most that a level counts, as a multiple of the mean count. 0 sets no limit.
        tiles: How many there are down and across.
    """

    _operator, _interleave = histograms.clahe, True

    def __init__(self, clip_limit: float = 4.0, tiles: Sequence[int] = (8, 8)) -> None:
        super().__init__()
        if not isinstance(tiles, tuple | list) or len(tiles) != 2:
            raise TypeError(f"tiles must be two integers, not {tiles!r}")
        self.clip_limit = checked_amount("clip_limit", float(clip_limit), 0)
        self.tiles = tuple(_checked_count("tiles", count, 256) for count in tiles)

    def _fixed(self) -> dict[str, Any]:
        return {"clip_limit": self.clip_limit, "tiles_y": self.tiles[0], "tiles_x": self.tiles[1]}


class GridMask(Operating):
    """Blacks out a grid of squares, at a random offset. Each argument is a number or a range.

    Args:
        tile: The distance in pixels from one square to the next.
        ratio: A square's side, as a share of `tile`.
        degrees: Turns the grid.
    """

    _operator = erasing.grid_mask

    def __init__(self, tile: int | Sequence[int], ratio: Amount = 0.5, degrees: Amount = 0.0) -> None:
        super().__init__()
        self.tile = _checked_count("tile", tile, 2**24)
        self.ratio = checked_amount("ratio", ratio, 0, 1)
        self.degrees = checked_amount("degrees", degrees)

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        tile, angle = count_from(self.tile), amount_from(self.degrees) * (math.pi / 180)
        shifts = {"shift_x": uniform(0, tile), "shift_y": uniform(0, tile)}
        return {"tile": tile, "ratio": amount_from(self.ratio), "angle": angle, **shifts}
