"""1.3.1's constructors of the transforms that change levels and colours."""

import math
import random
from typing import Any

import numpy as np

from stoker._core.batch import Shape
from stoker._frontends.albumentations.arguments import is_sequence, to_range
from stoker._frontends.albumentations.base import Data, Params
from stoker._frontends.albumentations.construction import Reading
from stoker._frontends.albumentations.legacy.declaration import declare, has_share, keep_draw, to_range_from
from stoker._frontends.albumentations.transforms.color.brightness import get_first_image
from stoker._frontends.albumentations.transforms.color.conversions import WHITES

declare("InvertImg ChannelShuffle ToGray")
declare("ToTensorV2", {"transpose_mask": False, "always_apply": True}, p=1.0)
declare("Normalize", {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225), "max_pixel_value": 255.0}, p=1.0)
declare("ColorJitter", dict.fromkeys(("brightness", "contrast", "saturation", "hue"), 0.2))
declare("RandomBrightness RandomContrast", {"limit": 0.2})


def _draw_hsv(transform: Any, rng: random.Random, shape: Shape, data: Data) -> Params:
    """For floats, the hue is in degrees and the others are shares of white."""
    params: Params = transform._draw(rng, shape, data)
    if get_first_image(data).dtype.kind != "f":
        return params
    return {name: shift / 2 if name == "hue_shift" else shift * 255 for name, shift in params.items()}


declare(
    "HueSaturationValue",
    {"hue_shift_limit": 20, "sat_shift_limit": 30, "val_shift_limit": 20},
    read=keep_draw,
    draw=_draw_hsv,
)


def _read_equalize(**arguments: Any) -> Reading:
    """The mode "pil" has Pillow's own table, which the transform tells from `_legacy`."""
    return Reading(arguments, own={} if arguments["mode"] == "pil" else None)


declare("Equalize", {"mode": "cv", "by_channels": True, "mask": None, "mask_params": ()}, read=_read_equalize)


def _read_to_float(max_value: Any) -> Reading:
    """Floats are divided too, which the transform tells from `_legacy`."""
    return Reading({"max_value": max_value}, own=None if max_value is None else {})


declare("ToFloat", {"max_value": None}, p=1.0, read=_read_to_float)


def _read_from_float(dtype: Any, max_value: float | None) -> Reading:
    dtype = np.dtype(dtype)
    if dtype.kind in "iuf" and dtype.name not in ("uint8", "uint16", "float32", "float64") and max_value is not None:
        return Reading({"max_value": max_value}, {"dtype": dtype})
    return Reading({"dtype": dtype.name, "max_value": max_value})


declare("FromFloat", {"dtype": "uint16", "max_value": None}, p=1.0, read=_read_from_float)


def _read_gamma(gamma_limit: Any, eps: Any) -> Reading:
    """`eps` has no effect in 1.3.1 either."""
    return Reading({"gamma_limit": gamma_limit})


declare(
    "RandomGamma",
    {"gamma_limit": (80, 120), "eps": None},
    read=_read_gamma,
    is_mistake=lambda given: given.get("eps") is not None,  # as in RandomGamma(80, 120)
)


def _read_clahe(clip_limit: Any, tile_grid_size: Any) -> Reading:
    return Reading({"tile_grid_size": tile_grid_size}, {"clip_limit": to_range_from("clip_limit", clip_limit, 1, 0)})


declare("CLAHE", {"clip_limit": 4.0, "tile_grid_size": (8, 8)}, read=_read_clahe)


def _read_posterize(num_bits: Any) -> Reading:
    if not is_sequence(num_bits):
        return Reading({"num_bits": (num_bits, num_bits)})
    if len(num_bits) == 3:
        return Reading({"num_bits": [bits if is_sequence(bits) else (0, bits) for bits in num_bits]})
    return Reading({"num_bits": num_bits})


declare("Posterize", {"num_bits": 4}, read=_read_posterize)


def _read_solarize(threshold: Any) -> Reading:
    levels = to_range("threshold", threshold, 0, lone="same", ordered=False)
    return Reading({"threshold_range": sorted(min(level / 255, 1) for level in levels)}, own={"threshold": levels})


def _draw_solarize(transform: Any, rng: random.Random, shape: Shape, data: Data, threshold: Any) -> Params:
    """The threshold is a level of the image's own type."""
    level, dtype = rng.uniform(*threshold), get_first_image(data).dtype
    # Between two integers, rounding cannot move it across a level.
    return {"threshold": (level if dtype.kind == "f" else math.ceil(level) - 0.5) / WHITES.get(dtype, 1)}


declare(
    "Solarize",
    {"threshold": 128},
    {"threshold": "threshold_range"},
    read=_read_solarize,
    draw=_draw_solarize,
    unread=["threshold_range"],
    is_mistake=has_share("threshold"),
)


def _draw_rgb_shift(transform: Any, rng: random.Random, shape: Shape, data: Data) -> Params:
    """The shifts are levels of the image's own type, however small."""
    if (image := get_first_image(data)).channels != 3:
        raise ValueError(f"RGBShift: the image must have 3 channels, but has {image.channels}")
    limits = transform.r_shift_limit, transform.g_shift_limit, transform.b_shift_limit
    shifts = np.array([rng.uniform(*limit) for limit in limits])
    return {"noise_map": shifts if image.dtype.kind == "f" else np.floor(shifts)}


declare("RGBShift", {f"{color}_shift_limit": 20 for color in "rgb"}, read=keep_draw, draw=_draw_rgb_shift)


def _read_brightness_contrast(**arguments: Any) -> Reading:
    return Reading(arguments, own=None if arguments["brightness_by_max"] else {})


def _draw_brightness_contrast(transform: Any, rng: random.Random, shape: Shape, data: Data) -> Params:
    """The mean is that after the change of contrast."""
    if transform.brightness_by_max:
        return transform._draw(rng, shape, data)  # type: ignore[no-any-return]
    gain, share = 1.0 + rng.uniform(*transform.contrast_limit), rng.uniform(*transform.brightness_limit)
    return transform._measure(get_first_image(data), gain, gain * share)  # type: ignore[no-any-return]


declare(
    "RandomBrightnessContrast",
    {"brightness_limit": 0.2, "contrast_limit": 0.2, "brightness_by_max": True},
    read=_read_brightness_contrast,
    draw=_draw_brightness_contrast,
)
