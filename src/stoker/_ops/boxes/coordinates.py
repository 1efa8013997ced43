"""Moves one sample's boxes or key points, as float64 arrays of pixel coordinates. Some functions work in place.

`format` is one of `AXIS_ALIGNED`, one of the formats of `rotated`, or None for key points. `clamping` is "soft",
"hard" or None, and the first two differ only for rotated boxes. `size` is the height and width of the new canvas.

None of these raises for any numbers, since planning also runs them for branches that are not taken.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._ops.boxes import rotated
from stoker._ops.geometry.windows import clamp_to

AXIS_ALIGNED = ("XYXY", "XYWH", "CXCYWH")
_CORNERS = np.array([[0, 1], [2, 1], [2, 3], [0, 3]])


def apply_in_float64(values: Array, *arguments: Any, move: Callable[..., Array], **options: Any) -> Array:
    """Calls `move` on a float64 copy. Integers are then truncated, unless a rounding error left them just short."""
    if not values.size:
        return values
    moved = move(values.astype(np.float64), *arguments, **options)
    return (moved if values.dtype.kind == "f" else moved.round(5)).astype(values.dtype)


def to_xyxy(boxes: Array, format: str) -> Array:
    if format == "XYXY":
        return boxes
    start = boxes[:, :2] if format == "XYWH" else boxes[:, :2] - boxes[:, 2:] / 2
    return np.concatenate([start, start + boxes[:, 2:]], 1)


def from_xyxy(boxes: Array, format: str) -> Array:
    if format == "XYXY":
        return boxes
    size = boxes[:, 2:] - boxes[:, :2]
    return np.concatenate([boxes[:, :2] if format == "XYWH" else boxes[:, :2] + size / 2, size], 1)


def convert_format(values: Array, old: str, new: str) -> Array:
    """Takes any dtype and any leading axes. Integers get whole corners, and centers that are rounded down."""
    boxes = values.reshape(-1, values.shape[-1]).astype(np.float64)
    if old not in AXIS_ALIGNED and "XYXYXYXY" in (old, new):
        boxes = rotated.from_corners(rotated.to_corners(boxes, old), new)
    elif old not in AXIS_ALIGNED:
        boxes = rotated.move_anchor(boxes, new == "CXCYWHR")
    elif values.dtype.kind == "f":
        boxes = from_xyxy(to_xyxy(boxes, old), new)
    else:
        boxes = np.floor(from_xyxy(np.trunc(to_xyxy(boxes, old)), new))
    return boxes.astype(values.dtype).reshape(*values.shape[:-1], boxes.shape[1])


def clamp_boxes(values: Array, height: float, width: float, *, format: str | None, clamping: str | None) -> Array:
    if format is None or clamping is None:
        return values
    if format in AXIS_ALIGNED:
        return from_xyxy(clamp_to(to_xyxy(values, format), (width, height) * 2), format)
    corners = rotated.clamp(rotated.to_corners(values, format), height, width, clamping == "hard")
    return rotated.from_corners(corners, format)


def clamp_points(points: Array, height: float, width: float, **_: Any) -> Array:
    """Moves key points that lie outside the canvas to its nearest pixel."""
    return clamp_to(points, (width - 1, height - 1))


def _count_positions(format: str | None) -> int:
    """How many of the leading numbers are an x or a y, and not a length or an angle."""
    return {"XYXY": 4, "XYXYXYXY": 8}.get(format or "", 2)


def shift(values: Array, top: float, left: float, *size: float, format: str | None, clamping: str | None) -> Array:
    """Moves the origin to (`left`, `top`), as a crop does."""
    count = _count_positions(format)
    values[..., :count] -= (left, top) * (count // 2)
    if format == "XYXYXYXY":
        values = rotated.enclose_parallelograms(values.reshape(-1, 4, 2)).reshape(-1, 8)
    return clamp_boxes(values, *size, format=format, clamping=clamping)


def scale(values: Array, old_height: float, old_width: float, height: float, width: float, **options: Any) -> Array:
    factors = width / old_width, height / old_height
    if options["format"] is None or options["format"] in AXIS_ALIGNED or factors == (1, 1):
        return values if factors == (1, 1) else values * (factors * (values.shape[-1] // 2))
    return project(values, np.diag([*factors, 1]), height, width, **options)


def flip(values: Array, wanted: bool, height: int, width: int, *, axis: int, format: str | None, **_: Any) -> Array:
    """`axis` is 0 for x. Key points are pixel indices, so they mirror within one less than the side's length."""
    if not wanted:
        return values
    end = (width, height)[axis] - (format is None)
    if format == "XYWHR":
        centered = rotated.move_anchor(values, True)
        return rotated.move_anchor(flip(centered, True, height, width, axis=axis, format="CXCYWHR"), False)
    positions = values[..., axis : _count_positions(format) : 2]
    positions[...] = end - (positions[..., ::-1] if format == "XYXY" else positions)
    if format == "XYWH":
        values[:, axis] -= values[:, axis + 2]
    elif format == "CXCYWHR":
        values[:, 4] = 180 * axis - values[:, 4]
    return values[:, [2, 3, 0, 1, 6, 7, 4, 5]] if format == "XYXYXYXY" else values


def _map_corners(
    values: Array, send: Callable[[Array], Array], *size: float, format: str | None, clamping: str | None
) -> Array:
    """Applies `send` to key points, or to each box's corners. A box becomes the bounding box of those."""
    if format is None:
        return send(values)
    if format in AXIS_ALIGNED:
        corners = send(to_xyxy(values, format)[:, _CORNERS])
        boxes = from_xyxy(np.concatenate([corners.min(1), corners.max(1)], 1), format)
    else:
        boxes = rotated.from_corners(rotated.enclose_parallelograms(send(rotated.to_corners(values, format))), format)
    return clamp_boxes(boxes, *size, format=format, clamping=clamping)


def project(values: Array, matrix: Array, *size: float, **options: Any) -> Array:
    """Applies a 3 x 3 matrix, which maps the source to the result."""

    def send(points: Array) -> Array:
        sent = points @ matrix[:, :2].T + matrix[:, 2]
        return np.asarray(sent[..., :2] / sent[..., 2:])

    return _map_corners(values, send, *size, **options)


def displace(values: Array, field: Array, *size: int, format: str | None, clamping: str | None, whole: bool) -> Array:
    """`field` holds how many pixels away, in x and in y, each pixel is read. Points move as far the other way.

    `whole` boxes get whole corners or centers first, which decides where they read the field.
    """

    def send(points: Array) -> Array:
        rounded = np.trunc(points) if format is None else np.ceil(points)
        pixels = clamp_points(np.nan_to_num(rounded), *field.shape[1:]).astype(np.int64)
        return np.asarray(pixels - np.moveaxis(field[:, pixels[..., 1], pixels[..., 0]], 0, -1))

    if not field.size:
        return values
    if whole and format is not None and format != (plain := "XYXY" if format in AXIS_ALIGNED else "CXCYWHR"):
        boxes = convert_format(values.astype(np.int64), format, plain).astype(np.float64)
        boxes = displace(boxes, field, *size, format=plain, clamping=clamping, whole=True)
        return convert_format(boxes.round(5).astype(np.int64), plain, format).astype(np.float64)
    if format is None or format in AXIS_ALIGNED:
        return _map_corners(values, send, *size, format=format, clamping=clamping)
    corners = rotated.to_corners(values, format)
    centers = corners.mean(1, keepdims=True)
    boxes = rotated.from_corners(corners + send(centers) - centers, format)
    return clamp_boxes(boxes, *size, format=format, clamping=clamping)


def is_valid_box(values: Array, format: str, canvas: tuple[int, int], min_size: float, min_area: float) -> Array:
    """For each box of any dtype, whether it is large enough and lies on a canvas of this height and width."""
    if format in AXIS_ALIGNED:
        corners = convert_format(values, format, "XYXY").reshape(-1, 2, 2).astype(np.float64)
        sides = corners[:, 1] - corners[:, 0]
    else:
        # The corner of a clamped box may miss the canvas by the last digits of its angle.
        corners = rotated.to_corners(values.astype(np.float64), format).round(3)
        sides = rotated.from_corners(corners, "XYWHR")[:, 2:4]
    on_canvas = ((corners >= 0) & (corners <= canvas[::-1])).all((1, 2))
    return np.asarray(on_canvas & (sides.min(1) >= min_size) & (sides.prod(1) >= min_area))
