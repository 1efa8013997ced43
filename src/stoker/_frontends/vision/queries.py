"""Queries the types and sizes of a sample's values, which may be real or tracers."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import PIL.Image
import torch

from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._ir.columns import Condition, Planned, equal, is_same, stack
from stoker._lazy.kinds import PICTURES, POINTS, SPATIAL, TENSORS, Kind, kind_of_class, own_kind
from stoker._lazy.planning import check
from stoker._lazy.tracers import ImageTracer, PointsTracer, Tracer, class_of, kind_of, require_usable

TypeCheck = type | Kind | Callable[[Any], bool]

_TENSOR = Kind.TENSOR
_count_bands = functools.cache(PIL.Image.getmodebands)


def is_pure_tensor(inpt: Any) -> bool:
    """Whether the input is a plain tensor, and not a typed one."""
    return type(inpt) is torch.Tensor or kind_of_class(inpt.type if isinstance(inpt, Tracer) else type(inpt)) is _TENSOR


def _matches(value: Any, wanted: TypeCheck) -> bool:
    if isinstance(wanted, Kind):
        return kind_of(value) in wanted
    if not isinstance(wanted, type):
        return wanted(value)
    if kind := own_kind(wanted):
        return kind_of(value) in (TENSORS & ~Kind.TENSOR if kind is Kind.TYPED else kind)
    return issubclass(class_of(value), wanted)


def check_type(obj: Any, types_or_checks: tuple[TypeCheck, ...]) -> bool:
    """Whether `obj` has one of the types, or passes one of the functions."""
    for wanted in types_or_checks:  # noqa: SIM110 (a generator takes as long as a small transform)
        if _matches(obj, wanted):
            return True
    return False


def has_any(flat_inputs: list[Any], *types_or_checks: TypeCheck) -> bool:
    """Whether some input is of one of the types."""
    return True in [check_type(value, types_or_checks) for value in flat_inputs]


def has_all(flat_inputs: list[Any], *types_or_checks: TypeCheck) -> bool:
    """Whether there is an input of each of the types."""
    return all(has_any(flat_inputs, wanted) for wanted in types_or_checks)


def _find_first(flat_inputs: Sequence[Any], kind: Kind, name: str) -> Any:
    for value in flat_inputs:
        if kind_of(value) is kind:
            return value
    raise ValueError(f"the sample has no {name}")


def get_bounding_boxes(flat_inputs: list[Any]) -> Any:
    """The first `BoundingBoxes` of the inputs."""
    return _find_first(flat_inputs, Kind.BOXES, "BoundingBoxes")


def get_keypoints(flat_inputs: list[Any]) -> Any:
    """The first `KeyPoints` of the inputs."""
    return _find_first(flat_inputs, Kind.KEYPOINTS, "KeyPoints")


def _read_shape(tensor: torch.Tensor) -> tuple[int, ...]:
    """`torch.jit.trace` gives a shape's lengths as tensors."""
    shape = (*tensor.shape,)
    return (*map(int, shape),) if shape and type(shape[0]) not in (int, torch.SymInt) else shape


def dimensions_of(value: Any) -> tuple[Planned, Planned, Planned]:
    """Channels, height and width. Boxes and key points have those of their canvas, and no channels."""
    if isinstance(value, PIL.Image.Image):
        width, height = value.size
        return _count_bands(value.mode), height, width
    if type(value) is torch.Tensor and value.ndim > 2:
        shape = _read_shape(value)
        return shape[-3], shape[-2], shape[-1]
    if isinstance(require_usable(value), ImageTracer | PointsTracer):
        height, width = value.size
        return value.channels if isinstance(value, ImageTracer) else 0, height, width
    if kind_of(value) in POINTS:
        return 0, value.canvas_size[0], value.canvas_size[1]
    shape = _read_shape(as_plain_tensor(value))
    if len(shape) < 2:
        raise TypeError(f"an image must have at least 2 axes, not {len(shape)}")
    return shape[-3] if len(shape) > 2 else 1, shape[-2], shape[-1]


def _require_equal(measures: list[tuple[Planned, ...]], what: str, sought: str) -> Any:
    if not measures:
        raise TypeError(f"the sample has no {sought}")
    for other in measures[1:]:
        same: Condition = True
        for mine, theirs in zip(measures[0], other, strict=True):
            same = same & (is_same(mine, theirs) or equal(mine, theirs))
        check(same, f"the sample's values must have one {what}, not {{}} and {{}}", stack(*measures[0]), stack(*other))
    return measures[0]


def query_chw(flat_inputs: list[Any]) -> tuple[Any, Any, Any]:
    """The channels, height and width that all images and videos of the inputs share."""
    measures = [dimensions_of(value) for value in flat_inputs if kind_of(value) in PICTURES]
    channels, height, width = _require_equal([*measures], "number of channels and one size", "image or video")
    return channels, height, width


def query_size(flat_inputs: list[Any]) -> tuple[Any, Any]:
    """The height and width that all images, videos, masks, boxes and key points of the inputs share."""
    measures = [dimensions_of(value)[1:] for value in flat_inputs if kind_of(value) in SPATIAL]
    height, width = _require_equal([*measures], "size", "image, video, mask, boxes or key points")
    return height, width
