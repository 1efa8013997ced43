"""Key points: their formats, checks and filter.

Transforms see rows of x, y, z, the angle in radians and the scale, and then any other columns.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._frontends.albumentations.arguments import to_choice
from stoker._frontends.albumentations.targets.geometry import Size, to_size
from stoker._frontends.albumentations.targets.labels import is_numeric
from stoker._frontends.albumentations.targets.processor import FEW_ROWS, Processor, TargetParams

_INNER = "xyzas"
_ANGLE = _INNER.index("a")
# For each format, where transforms see its columns.
_PLACES = {name: [*map(_INNER.index, name)] for name in ("xy", "yx", "xya", "xys", "xyas", "xysa", "xyz")}
_PLACES["albumentations"] = [0, 1, 2, 3, 4]  # as transforms see them, so always in radians


class KeypointParams(TargetParams):
    """Tells `Compose` how key points are written, and which to drop.

    Args:
        format: "xy", "yx", "xya", "xys", "xyas", "xysa" or "xyz", where a is an angle and s a scale. Further columns
            stay with their key point.
        label_fields: Arguments of the call that hold one label for each key point.
        remove_invisible: Whether key points that leave the image are dropped. Then the given ones must be inside.
        angle_in_degrees: Otherwise angles are in radians.
        check_each_transform: Whether to drop after each transform, or only after the last.
    """

    def __init__(
        self,
        format: str,
        label_fields: Sequence[str] | None = None,
        remove_invisible: bool = True,
        angle_in_degrees: bool = True,
        check_each_transform: bool = True,
    ) -> None:
        super().__init__(format, label_fields)
        self.remove_invisible, self.angle_in_degrees = remove_invisible, angle_in_degrees
        self.check_each_transform = check_each_transform

    def to_dict_private(self) -> dict[str, Any]:
        names = ("format", "label_fields", "remove_invisible", "angle_in_degrees", "check_each_transform")
        return {name: getattr(self, name) for name in names}


def _get_places(format: str) -> list[int]:
    return _PLACES.get(format) or _PLACES[to_choice("the format of keypoints", format, _PLACES)]


def _to_inner(rows: Array, format: str, in_degrees: bool) -> Array:
    places = _get_places(format)
    inner = np.zeros((len(rows), rows.shape[1] + 5 - len(places)), np.float32)
    for column, place in enumerate(places):
        inner[:, place] = rows[:, column]
    if rows.shape[1] > len(places):
        inner[:, 5:] = rows[:, len(places) :]
    if _ANGLE in places:
        angles = inner[:, _ANGLE]
        inner[:, _ANGLE] = (np.radians(angles) if in_degrees and len(places) < 5 else angles) % math.tau
    return inner


def _from_inner(inner: Array, format: str, in_degrees: bool) -> Array:
    places = _get_places(format)
    rows = inner.take([*places, *range(5, inner.shape[1])], 1)
    if _ANGLE in places:
        angles = inner[:, _ANGLE] % math.tau
        rows[:, places.index(_ANGLE)] = np.degrees(angles) if in_degrees and len(places) < 5 else angles
    return rows


def drop_invisible(keypoints: Array, size: Size) -> Array:
    """The key points inside the image. If that is all of them, it may be the same array."""
    height, width = size[0], size[1]
    if len(keypoints) <= FEW_ROWS:
        kept = [at for at, row in enumerate(keypoints.tolist()) if 0 <= row[0] < width and 0 <= row[1] < height]
        return keypoints if len(kept) == len(keypoints) else keypoints.take(kept, 0)
    x, y = keypoints[:, 0], keypoints[:, 1]
    return keypoints.compress((x >= 0) & (x < width) & (y >= 0) & (y < height), 0)


def _check_inside(key: str, keypoints: Array, size: Size) -> None:
    """NaN, which marks a missing key point, is no error."""
    if len(drop_invisible(keypoints, size)) == len(keypoints):
        return
    for number, row in enumerate(keypoints.tolist()):
        for name, value, limit in ("x", row[0], size[1]), ("y", row[1], size[0]):
            if value < 0 or value >= limit:
                raise ValueError(
                    f"{key}[{number}]: {name} must be inside the image, in the range [0, {limit}), but is {value:.7g}. "
                    "KeypointParams(remove_invisible=False) allows such key points"
                )


class KeypointsProcessor(Processor[KeypointParams]):
    default_data_name = "keypoints"
    _inner_width = 5

    def _get_width(self) -> int:
        return len(_get_places(self.params.format))

    def _convert_in(self, key: str, rows: Array, size: Size, given: Any, labels: list[Any]) -> Array:
        params = self.params
        inner = _to_inner(rows, params.format, params.angle_in_degrees)
        if params.remove_invisible:
            _check_inside(key, inner, size)
        # The type that Albumentations gets by joining the columns.
        is_wide = inner.shape[1] > 5 and isinstance(given, np.ndarray) and not np.can_cast(given.dtype, np.float32)
        return inner.astype(np.float64) if is_wide or not all(map(is_numeric, labels)) else inner

    def _convert_out(self, rows: Array, size: Size) -> Array:
        return _from_inner(rows, self.params.format, self.params.angle_in_degrees)

    def filter(self, data: Array, shape: Size) -> Array:
        return drop_invisible(data, shape) if self.params.remove_invisible else data


def convert_keypoints_to_albumentations(
    keypoints: Array,
    source_format: str,
    shape: Size | Mapping[str, int],
    check_validity: bool = False,
    angle_in_degrees: bool = True,
) -> Array:
    """From a format of `KeypointParams` to x, y, z, the angle in radians and the scale."""
    inner = _to_inner(keypoints, source_format, angle_in_degrees)
    if check_validity:
        _check_inside("keypoints", inner, to_size(shape))
    return np.hstack([inner[:, :5], keypoints[:, len(_PLACES[source_format]) :]]) if inner.shape[1] > 5 else inner


def convert_keypoints_from_albumentations(
    keypoints: Array,
    target_format: str,
    shape: Size | Mapping[str, int],
    check_validity: bool = False,
    angle_in_degrees: bool = True,
) -> Array:
    """From x, y, z, the angle in radians and the scale to a format of `KeypointParams`."""
    if check_validity:
        _check_inside("keypoints", keypoints, to_size(shape))
    return _from_inner(keypoints, target_format, angle_in_degrees)
