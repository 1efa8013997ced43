"""Bounding boxes: their formats, checks and filters.

Transforms see rows of x_min, y_min, x_max and y_max as shares of the image's sides, and then any other columns.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._frontends.albumentations.arguments import to_choice, to_float
from stoker._frontends.albumentations.targets.geometry import Size, denormalize_bboxes, make_factors, to_size
from stoker._frontends.albumentations.targets.processor import FEW_ROWS, Processor, TargetParams

_FORMATS = ("coco", "pascal_voc", "yolo", "albumentations")
_CORNERS = ("x_min", "y_min", "x_max", "y_max")
_LOWEST, _HIGHEST = -1e-8, 1 + 1.001e-5  # rounding may leave a corner this far outside
_EPSILON = 1e-7  # pixels
_WHOLE = 1 - 1e-5  # the visibility of a box that only rounding has clipped


class BboxParams(TargetParams):
    """Tells `Compose` how boxes are written, and which to drop.

    Args:
        format: "pascal_voc" is x_min, y_min, x_max and y_max in pixels, and "albumentations" the same as shares of the
            image's sides. "coco" is x_min, y_min, width and height in pixels. "yolo" is the centre, width and height
            as shares. Further columns stay with their box.
        label_fields: Arguments of the call that hold one label for each box.
        min_area: Boxes with fewer pixels are dropped.
        min_visibility: Boxes are dropped if a smaller share of their area is inside the image.
        min_width: Narrower boxes are dropped. In pixels.
        min_height: Likewise.
        check_each_transform: Whether to clip and drop after each transform, or only after the last.
        clip: Whether a given box that reaches outside the image is clipped, and not an error.
        filter_invalid_bboxes: Whether given boxes are clipped, and those without area dropped.
        max_accept_ratio: Boxes are dropped if their longer side is more than this many times the shorter.
    """

    def __init__(
        self,
        format: str,
        label_fields: Sequence[str] | None = None,
        min_area: float = 0.0,
        min_visibility: float = 0.0,
        min_width: float = 0.0,
        min_height: float = 0.0,
        check_each_transform: bool = True,
        clip: bool = False,
        filter_invalid_bboxes: bool = False,
        max_accept_ratio: float | None = None,
    ) -> None:
        super().__init__(format, label_fields)
        if max_accept_ratio is not None:
            to_float("max_accept_ratio", max_accept_ratio, 1)
        self.min_area, self.min_visibility = min_area, min_visibility
        self.min_width, self.min_height = min_width, min_height
        self.check_each_transform = check_each_transform
        self.clip, self.filter_invalid_bboxes = clip, filter_invalid_bboxes
        self.max_accept_ratio = max_accept_ratio

    def to_dict_private(self) -> dict[str, Any]:
        names = ["format", "label_fields", "min_area", "min_visibility", "min_width", "min_height"]
        names += ["check_each_transform", "clip", "max_accept_ratio"]
        # Albumentations reads this one, but forgets to write it.
        names += ["filter_invalid_bboxes"] * bool(self.filter_invalid_bboxes)
        return {name: getattr(self, name) for name in names}


_NO_LIMITS = BboxParams("albumentations")


def _check_format(format: str) -> None:
    if format not in _FORMATS:
        to_choice("the format of bboxes", format, _FORMATS)


def _to_corners(rows: Array, format: str, size: Size) -> Array:
    """In place."""
    if format == "yolo":
        halves = rows[:, 2:4] * 0.5
        rows[:, 2:4] = rows[:, :2] + halves
        rows[:, :2] -= halves
    elif format != "albumentations":
        if format == "coco":
            rows[:, 2:4] += rows[:, :2]
        rows /= make_factors(size[0], size[1], rows.shape[1])
    return rows


def _from_corners(rows: Array, format: str, size: Size) -> Array:
    if format == "albumentations":
        return rows
    converted = rows.copy() if format == "yolo" else denormalize_bboxes(rows, size)
    if format != "pascal_voc":
        converted[:, 2:4] -= converted[:, :2]
    if format == "yolo":
        converted[:, :2] = (rows[:, :2] + rows[:, 2:4]) * 0.5
    return converted


def _find_invalid(rows: Array) -> int | None:
    if len(rows) > FEW_ROWS:
        low, high = rows[:, :2], rows[:, 2:4]
        is_valid = (low >= _LOWEST) & (low < high) & (high <= _HIGHEST)
        return None if is_valid.all() else int(is_valid.all(1).argmin())
    for number, row in enumerate(rows.tolist()):
        if not (_LOWEST <= row[0] < row[2] <= _HIGHEST and _LOWEST <= row[1] < row[3] <= _HIGHEST):
            return number
    return None


def _explain_invalid(corners: list[float]) -> str:
    for name, share in zip(_CORNERS, corners, strict=True):
        if not _LOWEST <= share <= _HIGHEST:
            side = "width" if name[0] == "x" else "height"
            return (
                f"{name} must be in the range [0.0, 1.0] as a share of the image's {side}, but is {share:.7g}. "
                "BboxParams(clip=True) clips such boxes"
            )
    axis = "x" if corners[2] <= corners[0] else "y"
    return f"{axis}_max must be greater than {axis}_min. BboxParams(filter_invalid_bboxes=True) drops such boxes"


def check_bboxes(bboxes: Array) -> None:
    """Raises ValueError unless each box, in the "albumentations" format, has an area and lies in the image."""
    if (number := _find_invalid(bboxes)) is not None:
        raise ValueError(f"bboxes[{number}]: {_explain_invalid(bboxes[number, :4].tolist())}")


def _are_inside(rows: Array, least_share: float) -> bool:
    """Whether each box lies in the image, and covers at least this share of it."""
    for left, top, right, bottom in rows[:, :4].tolist():
        if not (0.0 <= left < right <= 1.0 and top >= 0.0 and bottom <= 1.0):
            return False
        if (right - left) * (bottom - top) < least_share:
            return False
    return True


def _filter(rows: Array, size: Size, limits: BboxParams) -> Array:
    height, width, ratio, share = size[0], size[1], limits.max_accept_ratio, limits.min_visibility
    least_area = max(limits.min_area - _EPSILON, _EPSILON)
    is_simple = not (limits.min_width or limits.min_height or ratio or share > 1)
    if not len(rows) or (is_simple and len(rows) <= FEW_ROWS and _are_inside(rows, least_area / (height * width))):
        return rows.astype(np.float64, copy=False)
    clipped = rows.astype(np.float64)
    clipped[:, :4] = corners = np.minimum(np.maximum(clipped[:, :4], 0.0), 1.0)
    widths, heights = (corners[:, 2] - corners[:, 0]) * width, (corners[:, 3] - corners[:, 1]) * height
    areas = widths * heights
    is_kept = (widths > 0.0) & (areas >= least_area)
    if limits.min_width or limits.min_height:
        is_kept &= (widths >= limits.min_width - _EPSILON) & (heights >= limits.min_height - _EPSILON)
    if ratio:
        is_kept &= (widths <= ratio * (heights + _EPSILON)) & (heights <= ratio * (widths + _EPSILON))
    if share:
        whole_areas = (rows[:, 2] - rows[:, 0]) * (rows[:, 3] - rows[:, 1]) * (width * height)
        is_kept &= areas >= (whole_areas + _EPSILON) * (_WHOLE if share == 1 else share)
    return clipped.compress(is_kept, 0)


class BboxProcessor(Processor[BboxParams]):
    default_data_name = "bboxes"
    _inner_width = 4

    def _get_width(self) -> int:
        _check_format(self.params.format)
        return 4

    def _convert_in(self, key: str, rows: Array, size: Size, given: Any, labels: list[Any]) -> Array:
        params = self.params
        if params.format == "albumentations" and getattr(given, "dtype", None) == np.float64:
            rows = np.hstack([given[:, :4], rows[:, 4:]])
        rows = _to_corners(rows, params.format, size)
        if params.filter_invalid_bboxes:
            return _filter(rows, size, _NO_LIMITS)
        if params.clip:
            rows[:, :4] = np.minimum(np.maximum(rows[:, :4], 0), 1)
        if (number := _find_invalid(rows)) is not None:
            box = f"{np.array(given[number][:4], float).tolist()} in the {params.format} format"
            rule = _explain_invalid(rows[number, :4].tolist())
            raise ValueError(f"{key}[{number}] is {box}, on an image {size[1]} wide and {size[0]} high: {rule}")
        return rows

    def _convert_out(self, rows: Array, size: Size) -> Array:
        return _from_corners(rows, self.params.format, size)

    def filter(self, data: Array, shape: Size) -> Array:
        return _filter(data, shape, self.params)


def filter_bboxes(
    bboxes: Array,
    shape: Size | Mapping[str, int],
    min_area: float = 0.0,
    min_visibility: float = 0.0,
    min_width: float = 1.0,
    min_height: float = 1.0,
    max_accept_ratio: float | None = None,
) -> Array:
    """Clips boxes in the "albumentations" format to the image, and drops those that `BboxParams` would."""
    limits = BboxParams("", None, min_area, min_visibility, min_width, min_height, max_accept_ratio=max_accept_ratio)
    kept = _filter(bboxes, to_size(shape), limits)
    return kept.copy() if len(kept) else np.empty((0, 4), np.float32)


def convert_bboxes_to_albumentations(
    bboxes: Array, source_format: str, shape: Size | Mapping[str, int], check_validity: bool = False
) -> Array:
    """From a format of `BboxParams` to corners as shares of the image's sides, in float32."""
    _check_format(source_format)
    if not len(bboxes):
        return bboxes
    converted = _to_corners(np.array(bboxes, np.float32), source_format, to_size(shape))
    if check_validity:
        check_bboxes(converted)
    return converted


def convert_bboxes_from_albumentations(
    bboxes: Array, target_format: str, shape: Size | Mapping[str, int], check_validity: bool = False
) -> Array:
    """From corners as shares of the image's sides to a format of `BboxParams`."""
    _check_format(target_format)
    if not len(bboxes):
        return bboxes
    if check_validity:
        check_bboxes(bboxes)
    return _from_corners(bboxes, target_format, to_size(shape)).astype(bboxes.dtype)
