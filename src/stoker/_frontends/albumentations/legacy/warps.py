"""1.3.1's constructors of the warps."""

import math
import random
from typing import Any

import numpy as np

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.arguments import to_float, to_range
from stoker._frontends.albumentations.base import Data, Params
from stoker._frontends.albumentations.construction import Reading
from stoker._frontends.albumentations.legacy.declaration import declare, keep_draw
from stoker._frontends.albumentations.legacy.moves import BORDER, FILLS, LINEAR, read_border, read_fills
from stoker._frontends.albumentations.opencv import BORDER_CONSTANT, INTER_NEAREST
from stoker._frontends.albumentations.randomness import draw_seed
from stoker._frontends.albumentations.transforms.warps.maps import make_elastic_maps, make_separable_maps, move_maps
from stoker._frontends.albumentations.transforms.warps.matrices import (
    Entries,
    enclose,
    fit_perspective,
    invert_affine,
    invert_perspective,
    make_linear,
    map_corners,
    place,
    to_array,
)
from stoker._frontends.albumentations.transforms.warps.perspective import fit_into_view
from stoker._ir.primitives import Border

_BOXES = {"rotate_method": "largest_box"}

declare("Rotate", {"limit": 90} | LINEAR | BORDER | _BOXES | {"crop_border": False}, FILLS, read=read_border)


def _read_warp(**old: Any) -> Reading:
    """For a warp that draws in its own way from the same arguments."""
    return Reading(read_fills(old), own={})


def _make_params(angle: float, x: float, y: float, pixels: Entries, boxes: Entries, size: Shape) -> Params:
    matrices = {"matrix": to_array(pixels), "bbox_matrix": to_array(boxes)}
    return {"rotate": angle, "scale": {"x": x, "y": y}, "output_shape": size} | matrices


def _draw_safe_rotate(transform: Any, rng: random.Random, shape: Shape, data: Data) -> Params:
    """The turned image's sides are rounded up, and the pivot is half a pixel past the middle."""
    (height, width), angle = shape[:2], rng.uniform(*transform.limit)
    cos, sin, _, _ = make_linear(angle, 1, 1)
    x, y = (side / math.ceil(other * abs(sin) + side * abs(cos)) for side, other in ((width, height), (height, width)))
    entries = place((x * cos, x * sin, -y * sin, y * cos), width / 2, height / 2, width / 2, height / 2)
    return _make_params(angle, x, y, entries, entries, shape[:2])


declare("SafeRotate", {"limit": 90} | LINEAR | BORDER, FILLS, read=_read_warp, draw=_draw_safe_rotate)


def _draw_shift_scale_rotate(transform: Any, rng: random.Random, shape: Shape, data: Data) -> Params:
    """Both axes share one factor, and shifts keep their fractions."""
    angle, scale = rng.uniform(*transform.rotate_limit), rng.uniform(*transform.scale_limit)
    right, down = rng.uniform(*transform.shift_limit_x) * shape[1], rng.uniform(*transform.shift_limit_y) * shape[0]
    linear, x, y = make_linear(angle, scale, scale), shape[1] / 2, shape[0] / 2
    pixels = place(linear, x - 0.5, y - 0.5, x - 0.5 + right, y - 0.5 + down)
    return _make_params(angle, scale, scale, pixels, place(linear, x, y, x + right, y + down), shape[:2])


declare(
    "ShiftScaleRotate",
    {"shift_limit": 0.0625, "scale_limit": 0.1, "rotate_limit": 45}
    | LINEAR
    | BORDER
    | {"shift_limit_x": None, "shift_limit_y": None}
    | _BOXES,
    FILLS,
    read=_read_warp,
    draw=_draw_shift_scale_rotate,
)

_MOVES = "scale", "translate_percent", "translate_px", "rotate", "shear"
_MILD_MOVES = {"scale": (0.9, 1.1), "translate_percent": (-0.1, 0.1), "rotate": (-15, 15), "shear": (-10, 10)}


def _read_affine(**old: Any) -> Reading:
    moves = {name: value for name in _MOVES if (value := old.pop(name)) is not None}
    return Reading(read_fills(old, "cval", "cval_mask") | (moves or _MILD_MOVES), own={})


def _draw_affine(transform: Any, rng: random.Random, shape: Shape, data: Data) -> Params:
    """The order is the shear along y, the scale, the shear along x, the turn and the shift, with its fractions."""
    size = height, width = shape[0], shape[1]
    if transform.translate_px is not None:
        right, down = transform._draw_shift(rng, height, width)
    else:
        right, down = (
            rng.uniform(*transform.translate_percent[axis]) * side for axis, side in (("x", width), ("y", height))
        )
    angle, scale_x = rng.uniform(*transform.rotate), rng.uniform(*transform.scale["x"])
    scale_y = scale_x if transform.keep_ratio else rng.uniform(*transform.scale["y"])
    across, upwards = (math.tan(math.radians(rng.uniform(*transform.shear[axis]))) for axis in "xy")
    a, b, d, e = scale_x - across * scale_y * upwards, across * scale_y, -scale_y * upwards, scale_y
    cos, sin, _, _ = make_linear(angle, 1, 1)
    linear = cos * a + sin * d, cos * b + sin * e, cos * d - sin * a, cos * e - sin * b
    x, y = (width - 1) / 2, (height - 1) / 2
    entries = place(linear, x, y, x + right, y + down)
    if transform.fit_output:
        left, top, last_x, last_y = enclose(map_corners(entries, 0, 0, width - 1, height - 1))
        entries = place(linear, x, y, x + right - left, y + down - top)
        size = math.ceil(last_y - top + 1 - 1e-9), math.ceil(last_x - left + 1 - 1e-9)
    return _make_params(angle, scale_x, scale_y, entries, entries, size)


declare(
    "Affine",
    dict.fromkeys(_MOVES)
    | LINEAR
    | {"mask_interpolation": INTER_NEAREST, "cval": 0, "cval_mask": 0, "mode": BORDER_CONSTANT}
    | {"fit_output": False, "keep_ratio": False}
    | _BOXES,
    {"cval": "fill", "cval_mask": "fill_mask", "mode": "border_mode"},
    read=_read_affine,
    draw=_draw_affine,
    unread=["balanced_scale"],
)


def _draw_perspective(transform: Any, rng: random.Random, shape: Shape, data: Data) -> Params:
    """A corner may move any distance, and the corners go to those of the result, which does not zoom in further."""
    height, width, spread = shape[0], shape[1], rng.uniform(*transform.scale)
    points = sorted(
        (
            abs(x - abs(rng.normalvariate(0, spread)) % 1) * width,
            abs(y - abs(rng.normalvariate(0, spread)) % 1) * height,
        )
        for x in (0, 1)
        for y in (0, 1)
    )
    lefts, rights = (sorted(pair, key=lambda point: point[1]) for pair in (points[:2], points[2:]))
    corners = [lefts[0], *rights, lefts[1]]
    top, right, bottom, left = map(math.dist, corners, corners[1:] + corners[:1])
    new_height, new_width = int(max(left, right, 2)), int(max(top, bottom, 2))
    inverse = invert_perspective(fit_perspective(new_width, new_height, corners))
    entries: Entries = [entry / (inverse[8] or 1) for entry in inverse]
    if transform.fit_output:
        entries, new_height, new_width = fit_into_view(entries, height, width)
    matrix = to_array(entries)
    return {"matrix": matrix, "max_height": new_height, "max_width": new_width, "matrix_bbox": matrix}


declare(
    "Perspective",
    {"scale": (0.05, 0.1), "keep_size": True, "pad_mode": BORDER_CONSTANT, "pad_val": 0, "mask_pad_val": 0}
    | {"fit_output": False}
    | LINEAR,
    {"pad_mode": "border_mode", "pad_val": "fill", "mask_pad_val": "fill_mask"},
    read=keep_draw,
    draw=_draw_perspective,
)


def _read_elastic(sigma: Any, alpha_affine: Any, **old: Any) -> Reading:
    own = {"alpha_affine": to_float("alpha_affine", alpha_affine or 0, -1e6, 1e6)}
    return Reading(old | {"noise_distribution": "uniform"}, {"sigma": to_float("sigma", sigma, 0, 1e6)}, own)


def _draw_jolt(rng: random.Random, shape: Shape, limit: float) -> Entries:
    """The affine map that moves three corners of a square at random. 1.3.1 swaps the x and y of its middle."""
    x, y, reach = shape[0] // 2, shape[1] // 2, max(min(shape[:2]) // 3, 1)
    (x0, y0), (x1, y1), (x2, y2) = ([rng.uniform(-limit, limit) for _ in "xy"] for _ in range(3))
    side = 2 * reach
    linear = 1 + (x1 - x2) / side, (x0 - x1) / side, (y1 - y2) / side, 1 + (y0 - y1) / side
    return place(linear, x + reach, y - reach, x + reach + x1, y - reach + y1)


def _draw_elastic(transform: Any, rng: random.Random, shape: Shape, data: Data, alpha_affine: float) -> Params:
    """An affine map comes first, and the noise is mirrored at the edges."""
    seed, sigma = draw_seed(rng), transform.sigma
    seeds = seed, seed if transform.same_dxdy else seed + 1
    radius, border = (8, Border.REFLECT_101) if transform.approximate else (int(4 * sigma + 0.5), Border.REFLECT_1001)
    sigma = sigma or (2.9 if transform.approximate else 1)  # OpenCV's for that window, or any for none
    maps = make_elastic_maps(seeds, shape, transform.alpha, sigma, radius, False, border)
    if not alpha_affine:
        return maps
    entries = invert_affine(_draw_jolt(rng, shape, alpha_affine))
    return move_maps(maps, (entries[:3], entries[3:]))


declare(
    "ElasticTransform",
    {"alpha": 1, "sigma": 50, "alpha_affine": 50}
    | LINEAR
    | BORDER
    | {"always_apply": False, "approximate": False, "same_dxdy": False},
    FILLS,
    read=_read_elastic,
    draw=_draw_elastic,
    unread=["noise_distribution"],
    # A sigma that is too small must not bring 1.3.1's strong affine map with it.
    is_mistake=lambda given: "alpha_affine" not in given,
)


def _draw_grid_line(transform: Any, rng: random.Random, size: int) -> Array:
    line: Array = transform._draw_line(rng, size)
    strip, rest = divmod(size, min(transform.num_steps, size))
    if 0 < rest < strip:
        line[-rest:] = np.linspace(line[-rest], size, rest)
    return line


def _draw_grid_distortion(transform: Any, rng: random.Random, shape: Shape, data: Data) -> Params:
    """What the strips leave over reads up to the image's edge."""
    return make_separable_maps(_draw_grid_line(transform, rng, shape[1]), _draw_grid_line(transform, rng, shape[0]))


def _read_grid_distortion(distort_limit: Any, **old: Any) -> Reading:
    limits = to_range("distort_limit", distort_limit, -1e6, 1e6, lone="symmetric", ordered=False)
    return Reading(old, {"distort_limit": limits}, {})


declare(
    "GridDistortion",
    {"num_steps": 5, "distort_limit": 0.3} | LINEAR | BORDER | {"normalized": False},
    FILLS,
    read=_read_grid_distortion,
    draw=_draw_grid_distortion,
)


def _read_optical_distortion(shift_limit: Any, **old: Any) -> Reading:
    shifts = to_range("shift_limit", shift_limit or 0, -1e6, 1e6, lone="symmetric", ordered=False)
    return Reading(old, own={"shift_limit": shifts} if any(map(round, shifts)) else None)


def _draw_optical_distortion(transform: Any, rng: random.Random, shape: Shape, data: Data, shift_limit: Any) -> Params:
    """The shift is in whole pixels."""
    right, down = (round(rng.uniform(*shift_limit)) for _ in "xy")
    return move_maps(transform._draw(rng, shape, data), ((1, 0, right), (0, 1, down)))


declare(
    "OpticalDistortion",
    {"distort_limit": 0.05, "shift_limit": 0.05} | LINEAR | BORDER,
    FILLS,
    read=_read_optical_distortion,
    draw=_draw_optical_distortion,
)
