"""Random windows that keep boxes or a region in view."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal

import numpy as np

from stoker._core.batch import Array
from stoker._core.context import BatchContext
from stoker._frontends.dali.operators.boxes.inputs import as_boxes, parse_box_layout, require_labels
from stoker._ir.columns import (
    CONTEXT,
    Column,
    Planned,
    as_rows,
    cast,
    entry,
    maximum,
    minimum,
    require,
    round_to_int,
    stack,
)
from stoker._ir.primitives import BY_CENTRE, Random, RandomBoxWindow, Tensor, make
from stoker._ir.scope import current_scope
from stoker._ir.tensors import crop_view, get_random_stream, tensor_of, values_of
from stoker._ops.arguments import FINITE, POSITIVE, Floats, SampleInts, Vector, at_least, within
from stoker._ops.boxes.crops import BoxCrop
from stoker._ops.boxes.tensors import clip_overshoot
from stoker._ops.declaration import operator

_Shape = Annotated[SampleInts, POSITIVE]
_Coordinates = Annotated[SampleInts, within(-(2**51), 2**51)]
_Extents = Annotated[SampleInts, within(0, 2**51)]

# Ends a search that the user left unbounded. It takes some milliseconds.
_MAX_ATTEMPTS = 100_000


def _warn_if_missed(context: BatchContext, found: Array, guard: Array, message: str) -> None:
    if np.any((found == 0) & guard & context.active):
        warnings.warn(message, stacklevel=1)


def _warn_unless(found: Planned, message: str) -> None:
    scope = current_scope()
    assert scope.origin is not None
    guard = scope.guard if isinstance(scope.guard, Column) else as_rows(scope.guard)
    scope.checks.append(Column(partial(_warn_if_missed, message=scope.origin.describe(message)), CONTEXT, found, guard))


def _check_ranges(name: str, values: tuple[float, ...], lengths: Sequence[int]) -> tuple[float, ...]:
    if len(values) not in lengths or any(low > high for low, high in zip(values[::2], values[1::2], strict=True)):
        raise ValueError(f"{name} must be a low and a high end, but {name}={list(values)}")
    return values


def _to_box_order(shape: Vector | None, layout: str, absent: int) -> tuple[Planned, ...]:
    if shape is None:
        return (absent,) * len(layout)
    entries = shape.entries(len(layout))
    return tuple(entries[layout.index(letter)] for letter in "WHD"[: len(layout)])


@operator(
    "random_bbox_crop",
    outputs=lambda given: 2 + given.get("output_bbox_indices", False),
    output_per_input=True,
    random=True,
    devices=("cpu",),
)
def random_bbox_crop(
    boxes: Tensor,
    labels: Tensor | None = None,
    /,
    *,
    thresholds: Annotated[Floats, within(0, 1)] = (0.0,),
    threshold_type: Literal["iou", "overlap"] = "iou",
    all_boxes_above_threshold: bool = True,
    allow_no_crop: bool = True,
    scaling: Annotated[Floats, at_least(0), FINITE] = (1.0, 1.0),
    aspect_ratio: Annotated[Floats, POSITIVE] = (1.0, 1.0),
    crop_shape: _Shape | None = None,
    input_shape: _Shape | None = None,
    shape_layout: str | None = None,
    bbox_layout: str | None = None,
    ltrb: bool = True,
    bbox_prune_threshold: Annotated[float, within(0, 1)] | None = None,
    num_attempts: Annotated[int, within(1, 2**31)] = 1,
    total_num_attempts: Annotated[int, within(-1, 2**31)] = -1,
    output_bbox_indices: bool = False,
    quiet: bool = False,
    given: frozenset[str],
) -> list[Tensor]:
    """Draws a window that overlaps the boxes enough, and moves the boxes into it. Their coordinates run from 0 to 1.

    Returns the window's anchor and shape, x first, for `slice` or `decoders.image_slice`. Then come the boxes that
    remain, their labels if any were given, and their indices if asked for. A window must keep at least one box, unless
    there are none. An edge that is up to 0.02 outside the image is clipped, and one further out is an error.

    Args:
        thresholds: How much the window must overlap the boxes. One of these is drawn for each round of attempts.
        threshold_type: Whether overlap is intersection over union, or the share of a box that is inside the window.
        all_boxes_above_threshold: Whether every box must reach the threshold, or only one.
        allow_no_crop: Makes the whole image one more choice beside the thresholds. It does not apply to `crop_shape`.
        scaling: The range of each side's share of the image. A window that is larger than the image reaches beyond it.
        aspect_ratio: The range of width over height, and for volumes perhaps also of x over z and of y over z. It is in
            pixels if `input_shape` is given, and otherwise relative to the image's own. If both ends are equal, the
            longer side keeps its drawn length in pixels, which may take the window outside an oblong image.
        crop_shape: A shape in pixels, in place of `scaling` and `aspect_ratio`. The anchor and shape are then returned
            in pixels too, as floats. It needs `input_shape`.
        input_shape: The image's shape in pixels.
        shape_layout: The order of those two shapes' numbers. By default it is "WH" or "WHD".
        bbox_layout: The order of a box's numbers: x, y, z for its start, with X, Y, Z for its end or W, H, D for its
            size. By default it is "xyXY". Give it for boxes in a volume.
        ltrb: The older way to choose between "xyXY" and "xyWH".
        bbox_prune_threshold: Keeps the boxes that have at least this share inside the window, or at 0 any part. By
            default those whose centre is inside are kept.
        num_attempts: How many windows are tried in a round.
        total_num_attempts: No round starts after this many attempts, or 100,000 by default. The window that overlapped
            most is then taken, or the whole image if none had an allowed ratio.
        output_bbox_indices: Also returns where each remaining box was in the input.
        quiet: Gives no warning when the attempts run out.
    """
    if not thresholds:
        raise ValueError("thresholds must not be empty")
    if total_num_attempts == 0:
        raise ValueError("total_num_attempts must be positive, but total_num_attempts=0")
    for one, other in (("ltrb", "bbox_layout"), ("crop_shape", "scaling"), ("crop_shape", "aspect_ratio")):
        if {one, other} <= given:
            raise ValueError(f"{one} and {other} cannot both be given")
    if crop_shape is not None and input_shape is None:
        raise ValueError("crop_shape needs input_shape, since the boxes are relative to the image")

    # The boxes' own shape is usually not known before they arrive, so the arguments help to tell 2-D from 3-D.
    widths = [*boxes.shape[1:], *(2 * shape.length for shape in (crop_shape, input_shape) if shape)]
    widths += [2 * len(shape_layout) if shape_layout else len(aspect_ratio)]
    axes = 3 if next(width for width in widths if not isinstance(width, Column)) == 6 else 2
    layout = parse_box_layout(bbox_layout or "xyz"[:axes] + ("XYZ" if ltrb else "WHD")[:axes])
    shape_layout = shape_layout or "WHD"[: layout.axes]
    if sorted(shape_layout) != sorted("WHD"[: layout.axes]):
        raise ValueError(
            f"shape_layout must be {'WHD'[: layout.axes]!r} in any order, but shape_layout={shape_layout!r}"
        )
    ratios = _check_ranges("aspect_ratio", aspect_ratio, (2, 6) if layout.axes == 3 else (2,))
    corners = clip_overshoot(layout.to_corners(as_boxes(boxes, layout.axes, ". Check bbox_layout and input_shape")))
    least_share = BY_CENTRE if bbox_prune_threshold is None else max(bbox_prune_threshold, 1e-37)
    crop = BoxCrop(
        RandomBoxWindow(
            corners,
            get_random_stream(),
            thresholds=np.array([thresholds]),
            allow_whole=allow_no_crop and crop_shape is None,
            by_union=threshold_type == "iou",
            every_box=all_boxes_above_threshold,
            needs_box=False,
            least_share=least_share,
            attempts=num_attempts,
            total_attempts=_MAX_ATTEMPTS if total_num_attempts < 0 else total_num_attempts,
            scaling=_check_ranges("scaling", scaling, (2,)),
            ratios=np.resize(ratios, (1, 6)),
            image_shape=_to_box_order(input_shape, shape_layout, absent=1),
            fixed_shape=_to_box_order(crop_shape, shape_layout, absent=0),
        )
    )
    if not quiet:
        _warn_unless(crop.found, "no window met the requirements, so the best one was taken (quiet=True hides this)")
    outputs = [crop.anchor(), crop.shape(), layout.from_corners(crop.move_corners())]
    if labels is not None:
        require_labels(labels, corners)
        outputs.append(crop.selection.gather(labels))
    return [*outputs, crop.selection.starts()] if output_bbox_indices else outputs


@operator("ssd_random_crop", outputs=3, random=True, devices=("cpu",))
def ssd_random_crop(
    input_0: Tensor, input_1: Tensor, input_2: Tensor, /, *, num_attempts: Annotated[int, within(1, 2**31)] = 1
) -> list[Tensor]:
    """Crops an HWC image, its relative boxes (left, top, right, bottom) and their labels as SSD was first trained.

    It is `random_bbox_crop` and `slice` with these settings: sides from 0.3 to 1, a ratio from 1/2 to 2, and the
    thresholds 0, 0.1, 0.3, 0.5, 0.7 and 0.9 or no crop. An image without boxes stays whole.

    Args:
        num_attempts: How many windows are tried before another threshold is drawn.
    """
    if input_0.ndim not in (2, 3) or not "HWC".startswith(input_0.layout):
        raise ValueError(f"the image must be HWC or HW, but has {input_0.ndim} axes and the layout {input_0.layout!r}")
    corners = clip_overshoot(as_boxes(input_1))
    require_labels(input_2, corners)
    crop = BoxCrop(
        RandomBoxWindow(
            corners,
            get_random_stream(),
            thresholds=np.array([[0, 0.1, 0.3, 0.5, 0.7, 0.9]]),
            allow_whole=True,
            by_union=True,
            every_box=True,
            needs_box=True,
            least_share=BY_CENTRE,
            attempts=num_attempts,
            total_attempts=_MAX_ATTEMPTS * num_attempts,
            scaling=(0.3, 1),
            ratios=np.resize([0.5, 2], (1, 6)),
            image_shape=(1, 1),
            fixed_shape=(0, 0),
        )
    )
    window = {}
    for axis, size in enumerate(input_0.shape[:2]):
        low, high = (round_to_int(edge * size) for edge in crop.edges(1 - axis))
        length = minimum(maximum(high - low, 1), size)
        window[axis] = minimum(low, size - length), length
    return [crop_view(input_0, window), crop.move_corners(), crop.selection.gather(input_2)]


@operator("roi_random_crop", random=True, devices=("cpu",))
def roi_random_crop(
    input: Tensor | None = None,
    /,
    *,
    crop_shape: _Extents,
    roi_start: _Coordinates,
    roi_end: _Coordinates | None = None,
    roi_shape: _Extents | None = None,
    in_shape: _Extents | None = None,
) -> Tensor:
    """Draws the start of a window that holds as much of a region as it can, as int64.

    On each axis the window encloses the region, or lies within it if the region is larger. Given an input or
    `in_shape`, it also stays inside that.

    Args:
        crop_shape: The window's shape.
        roi_start: The region's first index on each axis.
        roi_end: The index after its last.
        roi_shape: Its shape, in place of an end.
        in_shape: The shape of the data, in place of an input.
    """
    far_corner = roi_end or roi_shape
    if far_corner is None or (roi_end and roi_shape):
        raise ValueError("exactly one of roi_end and roi_shape must be given")
    if input is not None and in_shape is not None:
        raise ValueError("an input and in_shape cannot both be given")
    lengths = [vector.length for vector in (crop_shape, roi_start, far_corner) if isinstance(vector.length, int)]
    axes = input.ndim if input is not None else lengths[0] if lengths else crop_shape.fixed_length()
    sizes = input.shape if input is not None else in_shape.entries(axes) if in_shape else None
    chances = values_of(make(Random(get_random_stream(), normal=False), np.float64, (axes,)))
    anchor = []
    entries = [vector.entries(axes) for vector in (crop_shape, roi_start, far_corner)]
    for axis, (crop, start, far) in enumerate(zip(*entries, strict=True)):
        end = far if roi_end else start + far
        require(end >= start, f"the region ends before it starts: on axis {axis} it runs from {{}} to {{}}", start, end)
        low, high = np.minimum(start, end - crop), np.maximum(start, end - crop)
        if sizes is not None:
            size, has = sizes[axis], f"but axis {axis} of the input has the extent {{}}"
            require((start >= 0) & (end <= size), "the region runs from {} to {}, " + has, start, end, size)
            require(crop <= size, "crop_shape asks for {}, " + has, crop, size)
            low, high = np.maximum(low, 0), np.minimum(high, size - crop)
        anchor.append(low + cast(entry(chances, axis) * (high - low + 1)))
    return tensor_of(stack(*anchor), np.int64, (axes,))
