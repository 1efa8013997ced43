"""Moves one sample's boxes or key points, as float64 arrays. `format` is None for key points.

None of these raises for any numbers, since planning also runs them for branches that are not taken.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from stoker._core.batch import Array
from stoker._frontends.vision.geometry import rotated

UPRIGHT = ("XYXY", "XYWH", "CXCYWH")
_CORNERS = np.array([[0, 1], [2, 1], [2, 3], [0, 3]])


def in_own_type(values: Array, *arguments: Any, move: Callable[..., Array], **options: Any) -> Array:
    """Integers are cut towards zero, but not for falling short by a rounding error."""
    if not values.size:
        return values
    moved = move(values.astype(np.float64), *arguments, **options)
    return (moved if values.dtype.kind == "f" else moved.round(5)).astype(values.dtype)


def as_xyxy(boxes: Array, format: str) -> Array:
    if format == "XYXY":
        return boxes
    start = boxes[:, :2] if format == "XYWH" else boxes[:, :2] - boxes[:, 2:] / 2
    return np.concatenate([start, start + boxes[:, 2:]], 1)


def _from_xyxy(boxes: Array, format: str) -> Array:
    if format == "XYXY":
        return boxes
    size = boxes[:, 2:] - boxes[:, :2]
    return np.concatenate([boxes[:, :2] if format == "XYWH" else boxes[:, :2] + size / 2, size], 1)


def converted(values: Array, old: str, new: str) -> Array:
    """Of any type and with any leading axes. Integers get whole corners, and centers that are rounded down."""
    boxes = values.reshape(-1, values.shape[-1]).astype(np.float64)
    if old not in UPRIGHT and "XYXYXYXY" in (old, new):
        boxes = rotated.boxes_of(rotated.corners_of(boxes, old), new)
    elif old not in UPRIGHT:
        boxes = rotated.anchored(boxes, new == "CXCYWHR")
    elif values.dtype.kind == "f":
        boxes = _from_xyxy(as_xyxy(boxes, old), new)
    else:
        boxes = np.floor(_from_xyxy(np.trunc(as_xyxy(boxes, old)), new))
    return boxes.astype(values.dtype).reshape(*values.shape[:-1], boxes.shape[1])


def clamped(values: Array, height: float, width: float, *, format: str | None, clamping: str | None) -> Array:
    if format is None or clamping is None:
        return values
    if format in UPRIGHT:
        return _from_xyxy(np.minimum(np.maximum(as_xyxy(values, format), 0), (width, height) * 2), format)
    corners = rotated.clamped(rotated.corners_of(values, format), height, width, clamping == "hard")
    return rotated.boxes_of(corners, format)


def onto_pixels(points: Array, height: float, width: float, **_: Any) -> Array:
    return np.asarray(np.minimum(np.maximum(points, 0), (width - 1, height - 1)))


def _positions(format: str | None) -> int:
    """How many of the first numbers are an x or a y, and not a length or an angle."""
    return {"XYXY": 4, "XYXYXYXY": 8}.get(format or "", 2)


def shifted(values: Array, top: float, left: float, *size: float, format: str | None, clamping: str | None) -> Array:
    count = _positions(format)
    values[..., :count] -= (left, top) * (count // 2)
    if format == "XYXYXYXY":
        values = rotated.squared(values.reshape(-1, 4, 2)).reshape(-1, 8)
    return clamped(values, *size, format=format, clamping=clamping)


def scaled(values: Array, old_height: float, old_width: float, height: float, width: float, **kind: Any) -> Array:
    factors = width / old_width, height / old_height
    if kind["format"] is None or kind["format"] in UPRIGHT or factors == (1, 1):
        return values if factors == (1, 1) else values * (factors * (values.shape[-1] // 2))
    return projected(values, np.diag([*factors, 1]), height, width, **kind)


def mirrored(values: Array, wanted: bool, height: int, width: int, *, axis: int, format: str | None, **_: Any) -> Array:
    """`axis` is 0 for x. Key points are pixels, and so end one short of where boxes do."""
    if not wanted:
        return values
    end = (width, height)[axis] - (format is None)
    if format == "XYWHR":
        centered = rotated.anchored(values, True)
        return rotated.anchored(mirrored(centered, True, height, width, axis=axis, format="CXCYWHR"), False)
    positions = values[..., axis : _positions(format) : 2]
    positions[...] = end - (positions[..., ::-1] if format == "XYXY" else positions)
    if format == "XYWH":
        values[:, axis] -= values[:, axis + 2]
    elif format == "CXCYWHR":
        values[:, 4] = 180 * axis - values[:, 4]
    return values[:, [2, 3, 0, 1, 6, 7, 4, 5]] if format == "XYXYXYXY" else values


def _mapped(
    values: Array, send: Callable[[Array], Array], *size: float, format: str | None, clamping: str | None
) -> Array:
    """A box becomes the one around where its corners are sent."""
    if format is None:
        return send(values)
    if format in UPRIGHT:
        corners = send(as_xyxy(values, format)[:, _CORNERS])
        boxes = _from_xyxy(np.concatenate([corners.min(1), corners.max(1)], 1), format)
    else:
        boxes = rotated.boxes_of(rotated.squared(send(rotated.corners_of(values, format))), format)
    return clamped(boxes, *size, format=format, clamping=clamping)


def projected(values: Array, matrix: Array, *size: float, **kind: Any) -> Array:
    def send(points: Array) -> Array:
        sent = points @ matrix[:, :2].T + matrix[:, 2]
        return np.asarray(sent[..., :2] / sent[..., 2:])

    return _mapped(values, send, *size, **kind)


def displaced(values: Array, field: Array, *size: int, format: str | None, clamping: str | None) -> Array:
    """`field` has for x and for y how many pixels away each pixel is read. Points move by as much the other way."""

    def send(points: Array) -> Array:
        whole = np.trunc(points) if format is None else np.ceil(points)
        pixels = onto_pixels(np.nan_to_num(whole), *field.shape[1:]).astype(np.int64)
        return np.asarray(pixels - np.moveaxis(field[:, pixels[..., 1], pixels[..., 0]], 0, -1))

    if not field.size:
        return values
    if format is None or format in UPRIGHT:
        return _mapped(values, send, *size, format=format, clamping=clamping)
    corners = rotated.corners_of(values, format)
    centers = corners.mean(1, keepdims=True)
    boxes = rotated.boxes_of(corners + send(centers) - centers, format)
    return clamped(boxes, *size, format=format, clamping=clamping)
