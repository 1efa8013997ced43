"""1.3.1's constructors of the transforms that overwrite holes, pixels or channels."""

import numbers
import random
from typing import Any

import numpy as np

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.arguments import to_int, to_int_range, to_range
from stoker._frontends.albumentations.base import Data, Params
from stoker._frontends.albumentations.construction import Reading
from stoker._frontends.albumentations.legacy.declaration import declare
from stoker._frontends.albumentations.randomness import draw_int
from stoker._frontends.albumentations.transforms.dropout.holes import make_params

_FILLS = {"fill_value": "fill", "mask_fill_value": "fill_mask"}

declare("ChannelDropout", {"channel_drop_range": (1, 1), "fill_value": 0}, {"fill_value": "fill"})
declare("PixelDropout", {"dropout_prob": 0.01, "per_channel": False, "drop_value": 0, "mask_drop_value": None})
declare("Cutout", {"num_holes": 8, "max_h_size": 8, "max_w_size": 8, "fill_value": 0})

_RANGES = {"holes": "num_holes_range", "height": "hole_height_range", "width": "hole_width_range"}


def _read_coarse_dropout(**old: Any) -> Reading:
    """A missing minimum is the maximum. Integers are pixels, and floats are shares of the sides."""
    ranges: dict[str, tuple[float, float]] = {}
    for word, successor in _RANGES.items():
        least, most, name = old.pop(f"min_{word}"), old.pop(f"max_{word}"), f"(min_{word}, max_{word})"
        pair = most if least is None else least, most
        if word == "holes" or all(isinstance(end, numbers.Integral) for end in pair):
            ranges[successor] = to_int_range(name, pair, 1)
        else:
            ranges[successor] = low, high = to_range(name, pair)
            if not 0 < low <= high < 1:
                raise ValueError(f"{name} must be integers, or floats above 0 and below 1, not {pair}")
    if type(ranges["hole_height_range"][1]) is not type(ranges["hole_width_range"][1]):
        raise ValueError("max_height and max_width must both be integers, for pixels, or both floats, for shares")
    return Reading(ranges | old)


declare(
    "CoarseDropout",
    {f"max_{word}": 8 for word in _RANGES}
    | {f"min_{word}": None for word in _RANGES}
    | {"fill_value": 0, "mask_fill_value": None},
    {f"{end}_{word}": successor for word, successor in _RANGES.items() for end in ("min", "max")} | _FILLS,
    read=_read_coarse_dropout,
)

_GRID = {
    "unit_size_min": "unit_size_range",
    "unit_size_max": "unit_size_range",
    "holes_number_x": "holes_number_xy",
    "holes_number_y": "holes_number_xy",
    "shift_x": "shift_xy",
    "shift_y": "shift_xy",
}


def _read_grid_dropout(**old: Any) -> Reading:
    own = {name: None if (value := old.pop(name)) is None else to_int(name, value) for name in _GRID}
    least, most, columns, rows, *shifts = own.values()
    if least and most:
        old["unit_size_range"] = to_int_range("(unit_size_min, unit_size_max)", (least, most), 2)
    elif columns is not None and rows is not None:
        old["holes_number_xy"] = to_int_range("(holes_number_y, holes_number_x)", (rows, columns), 1, ordered=False)
    return Reading(old | {"shift_xy": [max(shift or 0, 0) for shift in shifts]}, own=own)


def _find_cell(rng: random.Random, height: int, width: int, own: dict[str, Any]) -> tuple[int, int]:
    if own["unit_size_min"] and (most := own["unit_size_max"]):
        if most > min(height, width):
            raise ValueError(f"GridDropout: unit_size_max={most} must not exceed the sides, {height} and {width}")
        return (draw_int(rng, own["unit_size_min"], most + 1),) * 2
    for name, side in ("holes_number_x", width), ("holes_number_y", height):
        if own[name] is not None and not 1 <= own[name] <= side // 2:
            raise ValueError(f"GridDropout: {name} must be from 1 to half of the side of {side}, not {own[name]}")
    across = width // own["holes_number_x"] if own["holes_number_x"] else max(width // 10, 2)
    return height // own["holes_number_y"] if own["holes_number_y"] else max(min(across, height), 2), across


def _place_holes(transform: Any, rng: random.Random, length: int, cell: int, shift: int | None) -> Array:
    """A start and an end for each cell along one side."""
    side = min(max(int(cell * transform.ratio), 1), cell - 1)
    shift = draw_int(rng, 0, cell - side) if transform.random_offset else min(max(shift or 0, 0), cell - side)
    ends: Array = np.minimum(np.arange(shift, shift + length + 1, cell)[:, None] + (0, side), length)
    return ends


def _draw_grid_dropout(transform: Any, rng: random.Random, shape: Shape, data: Data, **own: Any) -> Params:
    """The cells are equal, the last ones are cut off, and all holes have the same offset."""
    cell = _find_cell(rng, shape[0], shape[1], own)
    across = _place_holes(transform, rng, shape[1], cell[1], own["shift_x"])
    down = _place_holes(transform, rng, shape[0], cell[0], own["shift_y"])
    holes = np.empty((len(across), len(down), 4), np.int64)
    holes[..., 0::2], holes[..., 1::2] = across[:, None], down
    return make_params(rng, holes)


declare(
    "GridDropout",
    {"ratio": 0.5}
    | {name: 0 if name.startswith("shift") else None for name in _GRID}
    | {"random_offset": False, "fill_value": 0, "mask_fill_value": None},
    _GRID | _FILLS,
    read=_read_grid_dropout,
    draw=_draw_grid_dropout,
    unread=["unit_size_range", "holes_number_xy", "shift_xy"],
)
