"""1.3.1's constructors of blurs, noise and compression."""

import enum
import math
import random
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.arguments import is_sequence, to_choice, to_float, to_int, to_int_range, to_range
from stoker._frontends.albumentations.base import Data, Params
from stoker._frontends.albumentations.construction import Reading
from stoker._frontends.albumentations.legacy.declaration import declare, has_share, keep_draw, to_range_from
from stoker._frontends.albumentations.noise_maps import make_normal_noise
from stoker._frontends.albumentations.opencv import INTER_NEAREST
from stoker._frontends.albumentations.randomness import draw_int, draw_seed
from stoker._frontends.albumentations.transforms.color.brightness import get_first_image
from stoker._frontends.albumentations.transforms.filters.kernels import compute_gaussian
from stoker._ir.primitives import Tensor
from stoker._ir.terms import evaluate_term, term

# OpenCV's small Gaussian kernels when no sigma is given, by their size.
_BINOMIAL_KERNELS = {
    1: (1,),
    3: (1, 2, 1),
    5: (1, 4, 6, 4, 1),
    7: (2, 7, 14, 18, 14, 7, 2),
    9: (4, 13, 30, 51, 60, 51, 30, 13, 4),
}

declare("ISONoise", {"color_shift": (0.01, 0.05), "intensity": (0.1, 0.5)}, read=keep_draw)


def _to_sizes(value: Any, end: int, least: int, must_be_odd: bool) -> tuple[int, int]:
    pair = value if is_sequence(value) else sorted((end, to_int("blur_limit", value)))
    sizes = to_int_range("blur_limit", pair, least)
    if must_be_odd and any(size and not size % 2 for size in sizes):
        raise ValueError(f"blur_limit must be odd, not {value!r}")
    return sizes


def _draw_size(rng: random.Random, sizes: tuple[int, int]) -> int:
    """Every second size, from the first."""
    return sizes[0] + 2 * draw_int(rng, 0, (sizes[1] - sizes[0]) // 2)


def _read_blur(blur_limit: Any, must_be_odd: bool = False) -> Reading:
    low, high = sizes = _to_sizes(blur_limit, 3, 1, must_be_odd)
    return Reading({}, {"blur_limit": sizes}, None if low >= 3 and low % 2 and high % 2 else {})


def _read_median_blur(blur_limit: Any) -> Reading:
    return _read_blur(blur_limit, must_be_odd=True)


def _draw_blur(transform: Any, rng: random.Random, shape: Shape, data: Data) -> Params:
    return {"kernel": _draw_size(rng, transform.blur_limit)}


declare("Blur", {"blur_limit": 7}, read=_read_blur, draw=_draw_blur)
declare("MedianBlur", {"blur_limit": 7}, read=_read_median_blur, draw=_draw_blur)


def _read_motion_blur(blur_limit: Any, allow_shifted: bool) -> Reading:
    sizes = _to_sizes(blur_limit, 3, 3, not allow_shifted)
    return Reading({"allow_shifted": allow_shifted}, {"blur_limit": sizes}, {})


def make_line(size: int, xs: tuple[int, int], ys: tuple[int, int]) -> Array:
    """A square kernel with equal weights on a line's cells. A tie goes to the side of the left end, as in OpenCV."""
    (x, y), (last_x, last_y) = sorted(zip(xs, ys, strict=True))
    across, down, sign = last_x - x, abs(last_y - y), 1 if last_y >= y else -1
    kernel, length = np.zeros((size, size), np.float32), max(across, down)
    for at in range(length + 1):
        right, lower = ((2 * side * at + length - 1) // (2 * length) if length else 0 for side in (across, down))
        kernel[y + sign * lower, x + right] = 1 / (length + 1)
    return kernel


def _center(size: int, first: int, last: int) -> tuple[int, int]:
    reach = abs(last - first) // 2 * (1 if last > first else -1)
    return size // 2 - reach, size // 2 + reach


def _draw_motion_blur(transform: Any, rng: random.Random, shape: Shape, data: Data) -> Params:
    """A line between two different cells."""
    size = _draw_size(rng, transform.blur_limit)
    x, last_x, y = (draw_int(rng, 0, size - 1) for _ in range(3))
    last_y = (y + draw_int(rng, x == last_x, size - 1)) % size
    if transform.allow_shifted:
        return {"kernel": make_line(size, (x, last_x), (y, last_y))}
    return {"kernel": make_line(size, _center(size, x, last_x), _center(size, y, last_y))}


declare(
    "MotionBlur",
    {"blur_limit": 7, "allow_shifted": True},
    read=_read_motion_blur,
    draw=_draw_motion_blur,
    unread=["angle_range", "direction_range"],
)


def _read_gaussian_blur(blur_limit: Any, sigma_limit: Any) -> Reading:
    sizes, sigmas = _to_sizes(blur_limit, 0, 0, True), to_range_from("sigma_limit", sigma_limit or 0, 0, 0)
    if sizes[0] == sigmas[0] == 0:
        sizes = 3, max(sizes[1], 3)
    return Reading({"blur_limit": sizes, "sigma_limit": sigmas}, own={})


def _draw_gaussian_blur(transform: Any, rng: random.Random, shape: Shape, data: Data) -> Params:
    """If the size or the sigma is 0, it follows from the other by OpenCV's rules."""
    size, sigma = draw_int(rng, *transform.blur_limit), rng.uniform(*transform.sigma_limit)
    size = (size or round(sigma * (6 if get_first_image(data).dtype == np.uint8 else 8) + 1)) | 1
    if not sigma and (weights := _BINOMIAL_KERNELS.get(size)):
        return {"kernel": np.array(weights) / sum(weights)}
    return {"kernel": np.array(compute_gaussian(sigma or 0.15 * size + 0.35, size // 2))}


declare("GaussianBlur", {"blur_limit": (3, 7), "sigma_limit": 0}, read=_read_gaussian_blur, draw=_draw_gaussian_blur)


def _read_sharpen(**ranges: Any) -> Reading:
    return Reading({name: to_range_from(name, value, 0) for name, value in ranges.items()})


declare("Sharpen", {"alpha": (0.2, 0.5), "lightness": (0.5, 1.0)}, read=_read_sharpen)


def _read_gauss_noise(var_limit: Any, mean: Any, per_channel: bool) -> Reading:
    variances = to_range("var_limit", var_limit if is_sequence(var_limit) else (0, var_limit), 0, ordered=False)
    mean = to_float("mean", mean)
    for_bytes = {
        "std_range": sorted(min(math.sqrt(variance) / 255, 1) for variance in variances),
        "mean_range": [min(max(mean / 255, -1), 1)] * 2,
    }
    return Reading(for_bytes | {"per_channel": per_channel}, own={"var_limit": variances, "mean": mean})


def _floor(noise: Tensor) -> Tensor:
    return evaluate_term(term("floor", noise))


def _draw_gauss_noise(
    transform: Any, rng: random.Random, shape: Shape, data: Data, var_limit: Any, mean: float
) -> Params:
    """The variance is uniform, and in levels of the image's own type. Integer sums are rounded down."""
    shape = shape if transform.per_channel else (*shape[:2], 1)[: len(shape)]
    noise = make_normal_noise(draw_seed(rng), shape, mean, math.sqrt(rng.uniform(*var_limit)))
    return {"noise_map": noise if get_first_image(data).dtype.kind == "f" else noise.then(_floor)}


declare(
    "GaussNoise",
    {"var_limit": (10.0, 50.0), "mean": 0, "per_channel": True},
    {"var_limit": "std_range", "mean": "mean_range"},
    read=_read_gauss_noise,
    draw=_draw_gauss_noise,
    unread=["std_range", "mean_range", "noise_scale_factor"],
    is_mistake=has_share("var_limit"),
)


def _read_multiplicative_noise(multiplier: Any, **others: Any) -> Reading:
    return Reading({"multiplier": to_range_from("multiplier", multiplier, None)} | others)


declare(
    "MultiplicativeNoise",
    {"multiplier": (0.9, 1.1), "per_channel": False, "elementwise": False},
    read=_read_multiplicative_noise,
)


class ImageCompressionType(enum.IntEnum):
    JPEG = 0
    WEBP = 1


def _read_compression(quality_lower: Any, quality_upper: Any, compression_type: Any) -> Reading:
    if not isinstance(compression_type, str):
        compression_type = to_choice("compression_type", compression_type, [*ImageCompressionType]).name.lower()
    low, high = to_int("quality_lower", quality_lower, 0, 100), to_int("quality_upper", quality_upper, 0, 100)
    if low > high:
        raise ValueError(f"quality_lower must not exceed quality_upper, but they are {low} and {high}")
    return Reading({"compression_type": compression_type, "quality_range": (max(low, 1), max(high, 1))})


_QUALITIES = {"quality_lower": 99, "quality_upper": 100}

declare("JpegCompression", _QUALITIES)
declare(
    "ImageCompression",
    _QUALITIES | {"compression_type": ImageCompressionType.JPEG},
    dict.fromkeys(_QUALITIES, "quality_range"),
    read=_read_compression,
)


@dataclass(kw_only=True)
class Interpolation:
    downscale: int = INTER_NEAREST
    upscale: int = INTER_NEAREST


def _read_downscale(scale_min: Any, scale_max: Any, interpolation: Any) -> Reading:
    if isinstance(interpolation, Mapping):
        interpolation = Interpolation(**interpolation)
    elif not isinstance(interpolation, Interpolation):
        interpolation = Interpolation(downscale=interpolation or INTER_NEAREST, upscale=interpolation or INTER_NEAREST)
    scales = to_range("(scale_min, scale_max)", (scale_min, scale_max), 0, 1)
    return Reading({"scale_range": scales, "interpolation_pair": asdict(interpolation)})


declare(
    "Downscale",
    {"scale_min": 0.25, "scale_max": 0.25, "interpolation": None},
    {"scale_min": "scale_range", "scale_max": "scale_range", "interpolation": "interpolation_pair"},
    read=_read_downscale,
)
