"""1.3.1's constructors of the base classes, and of flips, crops, resizing and padding."""

import enum
import random
from typing import Any

import numpy as np

from stoker._core.batch import Shape
from stoker._frontends.albumentations.arguments import is_sequence, to_int, to_range
from stoker._frontends.albumentations.base import Data, Params
from stoker._frontends.albumentations.construction import REQUIRED, Arguments, CallError, Reading
from stoker._frontends.albumentations.legacy.declaration import declare
from stoker._frontends.albumentations.opencv import BORDER_REFLECT, BORDER_REFLECT_101, INTER_LINEAR

LINEAR = {"interpolation": INTER_LINEAR}
BORDER = {"border_mode": BORDER_REFLECT_101, "value": None, "mask_value": None}
FILLS = {"value": "fill", "mask_value": "fill_mask"}
_SIZE = {"height": REQUIRED, "width": REQUIRED}

declare("BasicTransform DualTransform ImageOnlyTransform NoOp")
declare("Flip HorizontalFlip VerticalFlip Transpose RandomRotate90")
declare("Crop", {"x_min": 0, "y_min": 0, "x_max": 1024, "y_max": 1024}, p=1.0)
declare("CenterCrop RandomCrop", _SIZE, p=1.0)
declare("CropNonEmptyMaskIfExists", _SIZE | {"ignore_values": None, "ignore_channels": None}, p=1.0)
declare("Resize", _SIZE | LINEAR, p=1.0)
declare("LongestMaxSize SmallestMaxSize", {"max_size": 1024} | LINEAR, {"max_size": "max_size_hw"}, p=1.0)
declare("RandomScale", {"scale_limit": 0.1} | LINEAR)


def _read_safe_crop(**arguments: Any) -> Reading:
    return Reading(arguments, own={} if arguments["erosion_rate"] else None)


def _draw_safe_crop(transform: Any, rng: random.Random, shape: Shape, data: Data) -> Params:
    """Each box may lose `erosion_rate` on each of its sides."""
    if (bboxes := data.get("bboxes")) is not None and len(bboxes):
        starts, ends = bboxes[:, :2], bboxes[:, 2:4]
        cuts = (ends - starts) * transform.erosion_rate
        data = {"bboxes": np.concatenate([(starts + cuts).min(0), (ends - cuts).max(0)])[None]}
    return transform._draw(rng, shape, data)  # type: ignore[no-any-return]


_EROSION = {"erosion_rate": 0.0}

declare("BBoxSafeRandomCrop", _EROSION, p=1.0, read=_read_safe_crop, draw=_draw_safe_crop)
declare("RandomSizedBBoxSafeCrop", _SIZE | _EROSION | LINEAR, p=1.0, read=_read_safe_crop, draw=_draw_safe_crop)


def _read_sized_crop(height: Any, width: Any, **others: Any) -> Reading:
    size = None if height is REQUIRED else (to_int("height", height, 1), to_int("width", width, 1))
    return Reading({"size": size} | others)


def _read_resized_crop(scale: Any, ratio: Any, **others: Any) -> Reading:
    """A scale may exceed 1, and either range may fall."""
    scales = tuple(sorted(to_range("scale", scale, 0, ordered=False)))
    ratios = sorted(to_range("ratio", ratio, 0, ordered=False))
    arguments = _read_sized_crop(**others).arguments | {"ratio": ratios}
    return Reading(arguments, {"scale": scales}, {} if scales[1] > 1 else None)


declare(
    "RandomSizedCrop",
    {"min_max_height": REQUIRED} | _SIZE | {"w2h_ratio": 1.0} | LINEAR,
    dict.fromkeys(_SIZE, "size"),
    p=1.0,
    read=_read_sized_crop,
)
declare(
    "RandomResizedCrop",
    _SIZE | {"scale": (0.08, 1.0), "ratio": (0.75, 4 / 3)} | LINEAR,
    dict.fromkeys(_SIZE, "size"),
    p=1.0,
    read=_read_resized_crop,
)


class PositionType(enum.Enum):
    CENTER = "center"
    TOP_LEFT = "top_left"
    TOP_RIGHT = "top_right"
    BOTTOM_LEFT = "bottom_left"
    BOTTOM_RIGHT = "bottom_right"
    RANDOM = "random"


def read_fills(old: Arguments, *names: str) -> Arguments:
    """OpenCV reads a single number as the first channel's, and gives the others 0."""
    return old | {name: (old[name],) for name in names or FILLS if not is_sequence(old[name]) and old[name]}


def read_border(**old: Any) -> Reading:
    """A mirroring border copies no boxes or key points, which the transform tells from `_legacy`."""
    return Reading(read_fills(old), own={} if old["border_mode"] in (BORDER_REFLECT, BORDER_REFLECT_101) else None)


def _read_padding(position: Any, **others: Any) -> Reading:
    return read_border(position=position.value if isinstance(position, enum.Enum) else position, **others)


declare(
    "PadIfNeeded",
    {"min_height": 1024, "min_width": 1024, "pad_height_divisor": None, "pad_width_divisor": None, "position": "center"}
    | BORDER,
    FILLS,
    p=1.0,
    read=_read_padding,
)


def _read_lambda(keypoint: Any, bbox: Any, **others: Any) -> Reading:
    """These two functions get one row at a time, as the methods of a subclass for 1.x do."""
    functions = {name: one for name, one in (("keypoint", keypoint), ("bbox", bbox)) if one is not None}
    for name, function in functions.items():
        if not callable(function):
            raise CallError(f"{name} must be a function, not {function!r}")
    return Reading(others, {f"apply_to_{name}": function for name, function in functions.items()})


declare(
    "Lambda",
    dict.fromkeys(("image", "mask", "keypoint", "bbox", "name")),
    {"keypoint": "keypoints", "bbox": "bboxes"},
    p=1.0,
    read=_read_lambda,
)
