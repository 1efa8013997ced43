"""Converts, clamps and filters boxes and key points. Tensors without a type need their attributes as arguments."""

from typing import Any

import torch

from stoker._frontends.vision.geometry import moves
from stoker._frontends.vision.tracing.functionals import functional
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._frontends.vision.tracing.outputs import wrap_like
from stoker._frontends.vision.tv_tensors.formats import BoundingBoxFormat, to_format
from stoker._frontends.vision.tv_tensors.kinds import BoundingBoxes, KeyPoints
from stoker._lazy.kinds import Kind
from stoker._lazy.planning import for_sample
from stoker._lazy.trace import prefix_errors
from stoker._lazy.tracers import PointsTracer, kind_of
from stoker._ops.boxes import coordinates

Format = BoundingBoxFormat | str
Canvas = tuple[int, int]


def add_type(tensor: torch.Tensor, kind: Kind, **attributes: Any) -> Any:
    """Views the tensor as a flat list of boxes, or as key points. Unlike the constructors, it takes any dtype."""
    tensor = as_plain_tensor(tensor)
    if kind is Kind.KEYPOINTS:
        return KeyPoints._with_type(tensor, canvas_size=attributes["canvas_size"])
    attributes["format"] = to_format(attributes["format"])
    return BoundingBoxes._with_type(tensor.reshape(-1, tensor.shape[-1]), **{"clamping_mode": None, **attributes})


def _check_and_add_type(name: str, inpt: Any, kind: Kind, refusal: type[Exception] = TypeError, **given: Any) -> Any:
    with prefix_errors(name):
        if kind_of(inpt) not in kind | Kind.TENSOR:
            raise refusal(f"it takes {_kind_name(kind)}, or a tensor without a type, not {type(inpt).__name__}")
        if kind_of(inpt) is kind and any(value is not None for value in given.values()):
            raise ValueError(f"{_kind_name(kind)} know their {' and '.join(given)}, so pass none")
        if kind_of(inpt) is Kind.TENSOR and any(value is None for value in given.values()):
            raise ValueError(f"a tensor without a type needs its {' and '.join(given)}")
    return inpt if kind_of(inpt) is kind else add_type(inpt, kind, **{"canvas_size": (0, 0), **given})


def _kind_name(kind: Kind) -> str:
    return "BoundingBoxes" if kind is Kind.BOXES else "KeyPoints"


def restore_type(result: Any, given: Any) -> Any:
    """Undoes `add_type`."""
    if kind_of(given) is not Kind.TENSOR:
        return result
    plain = as_plain_tensor(result)
    return plain.reshape(*given.shape[:-1], plain.shape[-1])


@functional(Kind.BOXES, by_peer=lambda F, boxes, new: F.convert_bounding_box_format(boxes, None, new))
def _convert_format(boxes: PointsTracer, new: str) -> PointsTracer:
    if (boxes.format in coordinates.AXIS_ALIGNED) != (new in coordinates.AXIS_ALIGNED):
        raise ValueError(f"{boxes.format} cannot become {new}, since only one of them is rotated")
    if new == boxes.format:
        return boxes
    return boxes.replace(
        values=for_sample(coordinates.convert_format, boxes.values, old=boxes.format, new=new), format=new
    )


def convert_bounding_box_format(
    inpt: Any, old_format: Format | None = None, new_format: Format | None = None, inplace: bool = False
) -> Any:
    """Gives boxes another format. With `inplace`, the input gets the new numbers too, if it has room for them."""
    if new_format is None:
        raise TypeError("convert_bounding_box_format: new_format is missing")
    boxes = _check_and_add_type("convert_bounding_box_format", inpt, Kind.BOXES, format=old_format)
    result = restore_type(_convert_format(boxes, to_format(new_format).name), inpt)
    if not inplace or result.shape != inpt.shape:
        return result
    return wrap_like(as_plain_tensor(inpt).copy_(as_plain_tensor(result)), type(result), result)


@functional(Kind.BOXES, by_peer=lambda F, boxes, mode: F.clamp_bounding_boxes(boxes, clamping_mode=mode))
def _clamp_boxes(boxes: PointsTracer, clamping_mode: str | None) -> PointsTracer:
    clamping = boxes.clamping_mode if clamping_mode == "auto" else clamping_mode
    return moves.move_points(boxes, coordinates.clamp_boxes, size=boxes.size, clamping=clamping)


def clamp_bounding_boxes(
    inpt: Any, format: Format | None = None, canvas_size: Canvas | None = None, clamping_mode: str | None = "auto"
) -> Any:
    """Cuts boxes back to their canvas. "auto" stands for their own clamping mode."""
    if clamping_mode not in ("soft", "hard", None) and (clamping_mode != "auto" or kind_of(inpt) is Kind.TENSOR):
        problem = f'clamping_mode must be "soft", "hard", None or, for BoundingBoxes, "auto", not {clamping_mode!r}'
        raise ValueError(f"clamp_bounding_boxes: {problem}")
    boxes = _check_and_add_type("clamp_bounding_boxes", inpt, Kind.BOXES, format=format, canvas_size=canvas_size)
    return restore_type(_clamp_boxes(boxes, clamping_mode), inpt)


@functional(Kind.KEYPOINTS, by_peer=lambda F, points: F.clamp_keypoints(points))
def _clamp_points(points: PointsTracer) -> PointsTracer:
    return moves.move_points(points, coordinates.clamp_points, size=points.size)


def clamp_keypoints(inpt: Any, canvas_size: Canvas | None = None) -> Any:
    """Moves each key point that lies outside its canvas to the nearest pixel."""
    return restore_type(
        _clamp_points(_check_and_add_type("clamp_keypoints", inpt, Kind.KEYPOINTS, canvas_size=canvas_size)), inpt
    )


def keep_valid(value: torch.Tensor, valid: torch.Tensor) -> Any:
    return wrap_like(as_plain_tensor(value)[valid], type(value), value)


def sanitize_bounding_boxes(
    bounding_boxes: torch.Tensor,
    format: Format | None = None,
    canvas_size: Canvas | None = None,
    min_size: float = 1.0,
    min_area: float = 1.0,
) -> tuple[Any, torch.Tensor]:
    """The boxes that are large enough and lie on their canvas, and for each box whether it is one of them."""
    boxes = _check_and_add_type(
        "sanitize_bounding_boxes", bounding_boxes, Kind.BOXES, ValueError, format=format, canvas_size=canvas_size
    )
    tensor, name = as_plain_tensor(boxes), boxes.format.name
    values = (tensor.float() if tensor.dtype is torch.bfloat16 else tensor).numpy(force=True)
    valid = torch.from_numpy(coordinates.is_valid_box(values, name, boxes.canvas_size, min_size, min_area))
    valid = valid.to(tensor.device)
    return keep_valid(bounding_boxes, valid), valid


def sanitize_keypoints(key_points: torch.Tensor, canvas_size: Canvas | None = None) -> tuple[Any, torch.Tensor]:
    """The key points, or groups along the first axis, that lie on their canvas, and for each whether it does."""
    points = _check_and_add_type("sanitize_keypoints", key_points, Kind.KEYPOINTS, ValueError, canvas_size=canvas_size)
    (height, width), (x, y) = points.canvas_size, as_plain_tensor(points).unbind(-1)
    valid = ((x >= 0) & (x < width) & (y >= 0) & (y < height))[..., None].flatten(1).all(1)
    return keep_valid(key_points, valid), valid
