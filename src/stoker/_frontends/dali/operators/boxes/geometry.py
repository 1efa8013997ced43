"""Moves boxes and points as the image's operators move pixels."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np

from stoker._core.batch import Array
from stoker._frontends.dali.operators.boxes.inputs import as_boxes, as_float32, parse_box_layout, require_labels
from stoker._ir.columns import Computed, Planned, calculate, entry, equal, is_known, require, stack, where
from stoker._ir.primitives import Reshape, Tensor, make
from stoker._ir.tensors import tensor_of, volume
from stoker._ir.terms import evaluate_term, term
from stoker._ops.arguments import FINITE, SampleFloat, SampleFloats, SampleInt, SampleInts, at_least, within
from stoker._ops.boxes.matrices import CORNERS_TO_CENTER_AND_SIZE, make_flip, make_rotation, make_scaling
from stoker._ops.boxes.tensors import (
    apply_affine,
    apply_linear,
    clamp_corners,
    make_vector,
    select_boxes_in_window,
)
from stoker._ops.declaration import default, operator
from stoker._ops.geometry.rotation import compute_rotated_size

_Finite = Annotated[SampleFloat, FINITE]

# How much of a turned box's growth each mode applies.
_GROWTH = {"expand": 1.0, "halfway": 0.5, "fixed": 0.0}


def _transform_groups(input: Tensor, width: int, matrix: Computed) -> Tensor:
    size = volume(input.shape)
    require(equal(size % width, 0), f"the input must hold groups of {width} numbers, but has {{}} numbers", size)
    rows = make(Reshape(as_float32(input, "the coordinates")), np.float32, (size // width, width))
    return make(Reshape(apply_affine(rows, matrix)), np.float32, input.shape, input.layout)


@operator("bb_flip")
def bb_flip(input: Tensor, /, *, horizontal: SampleInt = 1, vertical: SampleInt = 0, ltrb: bool = False) -> Tensor:
    """Mirrors boxes whose coordinates run from 0 to 1, as `flip` mirrors their image.

    Args:
        horizontal: Mirrors left and right, unless it is 0.
        vertical: Mirrors top and bottom, unless it is 0.
        ltrb: Whether a box is its left, top, right and bottom edge, in place of left, top, width and height.
    """
    return _transform_groups(input, 4, calculate(make_flip, horizontal, vertical, corners=ltrb))


@operator("bbox_paste", devices=("cpu",))
def bbox_paste(
    input: Tensor,
    /,
    *,
    ratio: Annotated[SampleFloat, at_least(1), FINITE],
    paste_x: _Finite = 0.5,
    paste_y: _Finite = 0.5,
    ltrb: bool = False,
) -> Tensor:
    """Moves boxes whose coordinates run from 0 to 1, as `paste` moves their image onto a larger canvas.

    Args:
        ratio: The canvas's size over the image's.
        paste_x: Where the image lies, from 0 at the canvas's left edge to 1 at its right edge.
        paste_y: The same from top to bottom.
        ltrb: Whether a box is its left, top, right and bottom edge, in place of left, top, width and height.
    """
    scale = 1 / ratio
    corner = [paste_x * (1 - scale), paste_y * (1 - scale)]
    return _transform_groups(input, 4, calculate(make_scaling, *[scale] * 4, *corner, *(corner if ltrb else [0, 0])))


@operator("coord_flip")
def coord_flip(
    input: Tensor,
    /,
    *,
    flip_x: SampleInt = 1,
    flip_y: SampleInt = 0,
    flip_z: SampleInt = 0,
    center_x: _Finite = 0.5,
    center_y: _Finite = 0.5,
    center_z: _Finite = 0.5,
    layout: str = "",
) -> Tensor:
    """Mirrors points, given as rows of one to three coordinates.

    Args:
        flip_x: Mirrors the x coordinates, unless it is 0.
        flip_y: The same for y.
        flip_z: The same for z.
        center_x: The x coordinate that stays in place.
        center_y: The same for y.
        center_z: The same for z.
        layout: The order of a point's coordinates, as letters. By default it is "x", "xy" or "xyz".
    """
    if input.ndim != 2:
        raise ValueError(f"the points must have two axes, not {input.ndim}")
    if not set(layout) <= set("xyz") or len(set(layout)) < len(layout):
        raise ValueError(f"layout must name each of x, y and z at most once, but layout={layout!r}")
    letters, width = layout or "xyz", input.shape[1]
    require(width <= len(letters), f"a point has {{}} coordinates, but the layout {letters!r} names fewer", width)
    mirrors = {"x": (flip_x, center_x), "y": (flip_y, center_y), "z": (flip_z, center_z)}
    factors = [where(equal(mirrors[letter][0], 0), 1, -1) for letter in letters]
    offsets = [(1 - factor) * mirrors[letter][1] for factor, letter in zip(factors, letters, strict=True)]

    # How many coordinates there are may be known only when a batch arrives.
    def to_tensor(numbers: Sequence[Planned]) -> Tensor:
        return tensor_of(stack(*numbers), np.float32, (width,))

    scaled = term("multiply", as_float32(input, "the points"), to_tensor(factors))
    return evaluate_term(term("add", scaled, to_tensor(offsets)), input.layout)


@operator("bbox_rotate", outputs=lambda _: 0, output_per_input=True, devices=("cpu",))
def bbox_rotate(
    bboxes: Tensor,
    labels: Tensor | None = None,
    /,
    *,
    angle: _Finite,
    input_shape: SampleInts,
    shape_layout: str = "HW",
    bbox_layout: Literal["xyXY", "xyWH"] = "xyXY",
    bbox_normalized: bool = True,
    keep_size: bool = False,
    size: Annotated[SampleFloats, at_least(1), FINITE] = default(()),
    mode: Literal["expand", "halfway", "fixed"] = "expand",
    remove_threshold: Annotated[float, within(0, 1)] = 0.1,
) -> list[Tensor]:
    """Moves boxes as `rotate` moves their image, and cuts them off at the canvas's edges.

    Returns the boxes that remain, and their labels if any were given.

    Args:
        angle: In degrees, anticlockwise.
        input_shape: The image's shape before it is rotated.
        shape_layout: The letters of the first axes of `input_shape`, with H and W among them.
        bbox_layout: Whether a box's start is followed by its end or by its size.
        bbox_normalized: Whether coordinates run from 0 to 1, in place of counting pixels.
        keep_size: As given to `rotate`.
        size: As given to `rotate`: the canvas's height and width.
        mode: "expand" encloses the whole turned box. "fixed" keeps a box's size, with the sides swapped when it is
            nearer to lying on its side. "halfway" takes the mean of those sizes.
        remove_threshold: Boxes with a smaller share of their area on the canvas are dropped, as are those of no area.
    """
    if shape_layout.count("H") != 1 or shape_layout.count("W") != 1:
        raise ValueError(f"shape_layout must hold H and W once each, but shape_layout={shape_layout!r}")
    positions = [shape_layout.index(letter) for letter in "WH"]
    require(input_shape.length > max(positions), "input_shape has only {} numbers", input_shape.length)
    image = calculate(_pick_columns, input_shape.values, positions=tuple(positions))
    width, height = entry(image, 0), entry(image, 1)
    require((width > 0) & (height > 0), "input_shape must have a positive width and height, not {}", image)
    if is_known(size.length, 0):
        grown = calculate(compute_rotated_size, angle, height, width)
        canvas = [width, height] if keep_size else [entry(grown, 1), entry(grown, 0)]
    elif keep_size:
        raise ValueError("keep_size and size cannot both be given")
    else:
        canvas = [np.trunc(extent) for extent in size.entries(2)][::-1]

    layout, boxes = parse_box_layout(bbox_layout), as_boxes(bboxes)
    options = {"growth": _GROWTH[mode], "relative": bbox_normalized}
    matrices = calculate(make_rotation, angle, image, stack(*canvas), **options)
    corners = apply_affine(apply_linear(layout.to_corners(boxes), CORNERS_TO_CENTER_AND_SIZE), matrices)
    limits = [1, 1] if bbox_normalized else canvas
    kept = select_boxes_in_window(corners, make_vector([0, 0, *limits, remove_threshold]))
    turned = layout.from_corners(clamp_corners(kept.gather(corners), make_vector(limits * 2)))
    if labels is None:
        return [turned]
    require_labels(labels, boxes)
    return [turned, kept.gather(labels)]


def _pick_columns(values: Array, positions: tuple[int, ...]) -> Array:
    return values[:, positions] if values.shape[1] > max(positions) else np.ones((1, len(positions)), values.dtype)
