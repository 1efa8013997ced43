"""Picks pixels and objects from label masks, and polygons from lists of them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np

from stoker._frontends.dali.operators.boxes.inputs import as_rows_of
from stoker._ir.columns import equal, require
from stoker._ir.primitives import PolygonRuns, RandomMaskElement, RandomMaskObject, Tensor, make
from stoker._ir.tensors import crop_view, get_random_stream, slice_view, tensor_of
from stoker._ir.terms import evaluate_term, term
from stoker._ops.arguments import SampleFloat, SampleFloats, SampleInt, SampleInts, Vector, at_least, within
from stoker._ops.boxes.tensors import Selection
from stoker._ops.declaration import operator


def _require_integers(tensor: Tensor, what: str) -> None:
    if tensor.dtype.kind == "f":
        raise TypeError(f"{what} must hold integers, not {tensor.dtype}: convert it with fn.cast")


@operator("segmentation.random_mask_pixel", random=True, devices=("cpu",))
def random_mask_pixel(
    input: Tensor,
    /,
    *,
    foreground: SampleInt = 0,
    threshold: SampleFloat = 0.0,
    value: SampleInt | None = None,
    given: frozenset[str],
) -> Tensor:
    """Draws the position of one of a mask's elements, as an int64 for each axis.

    Args:
        foreground: Unless it is 0, draws from the foreground only. A mask without any gives any of its positions.
        threshold: The foreground is what lies above this.
        value: The foreground is what equals this, in place of a threshold.
    """
    if {"threshold", "value"} <= given:
        raise ValueError("threshold and value cannot both be given")
    level = threshold if value is None else value
    return make(
        RandomMaskElement(input, get_random_stream(), foreground, level, value is not None), np.int64, (input.ndim,)
    )


def _to_tensor(vector: Vector | None, dtype: Any) -> Tensor:
    """The argument as a tensor, so that its length may differ between samples."""
    if vector is None:
        return tensor_of(0, dtype, (0,))
    return vector.source or tensor_of(vector.values, dtype, (vector.length,))


def _count_object_outputs(given: Mapping[str, Any]) -> int:
    return (1 if given.get("format") == "box" else 2) + bool(given.get("output_class"))


@operator(
    "segmentation.random_object_bbox",
    outputs=_count_object_outputs,
    random=True,
    hints={"cache_objects": False},
    devices=("cpu",),
)
def random_object_bbox(
    input: Tensor,
    /,
    *,
    format: Literal["anchor_shape", "start_end", "box"] = "anchor_shape",
    foreground_prob: Annotated[SampleFloat, within(0, 1)] = 1.0,
    background: Annotated[SampleInt, within(-(2**31), 2**31 - 1)] = 0,
    classes: SampleInts | None = None,
    class_weights: SampleFloats | None = None,
    ignore_class: bool = False,
    k_largest: Annotated[int, at_least(1)] | None = None,
    threshold: SampleInts | None = None,
    output_class: bool = False,
    given: frozenset[str],
) -> list[Tensor]:
    """Draws an object from a mask of integer labels, and gives its bounding box as int32, in the order of the axes.

    An object is a connected patch of one label. Elements that touch only at a corner are not connected. First a class
    is drawn from those that have an object, and then one of its objects. If there is none, the box is the whole mask.

    Args:
        format: Two outputs with the box's start and its shape, or its start and its end, or one with start and end.
        foreground_prob: The chance of looking for an object at all.
        background: The label that is no object. If it is not given and `classes` holds 0, it is below them all.
        classes: The labels to draw from. By default they are all but the background.
        class_weights: The classes' relative chances. Without `classes`, they are for the labels from 0 on, leaving out
            the background.
        ignore_class: Draws evenly from the objects of all classes.
        k_largest: Draws only from this many objects with the largest boxes, of the class or with `ignore_class` of all.
        threshold: Leaves out objects whose box is smaller than this on some axis.
        output_class: Adds an output with the object's label, or the background's if the box is the whole mask.
    """
    _require_integers(input, "the mask")
    if input.ndim == 0:
        raise ValueError("the mask must have at least one axis")
    if ignore_class and (classes or class_weights or output_class):
        raise ValueError("ignore_class cannot be combined with classes, class_weights or output_class")
    if classes and class_weights:
        counts = classes.length, class_weights.length
        require(equal(*counts), "classes has {} numbers, but class_weights has {}", *counts)
    axes = input.ndim
    draw = RandomMaskObject(
        input,
        _to_tensor(classes, np.int64),
        _to_tensor(class_weights, np.float64),
        get_random_stream(),
        background,
        given=("background" in given, classes is not None, class_weights is not None),
        chance=foreground_prob,
        by_class=not ignore_class,
        largest=k_largest,
        least_sizes=threshold.entries(axes, repeat_single=True) if threshold else (0,) * axes,
    )
    found = make(draw, np.int32, (2 * axes + 1,))
    if format == "box":
        outputs = [crop_view(found, {0: (0, 2 * axes)})]
    else:
        start, end = crop_view(found, {0: (0, axes)}), crop_view(found, {0: (axes, axes)})
        outputs = [start, end if format == "start_end" else evaluate_term(term("subtract", end, start))]
    return [*outputs, slice_view(found, (2 * axes,), (), (), "")] if output_class else outputs


@operator("segmentation.select_masks", outputs=2, devices=("cpu",))
def select_masks(
    mask_ids: Tensor, polygons: Tensor, vertices: Tensor, /, *, reindex_masks: bool = False
) -> list[Tensor]:
    """Keeps the polygons of some masks, in the order of `mask_ids`, and returns them and their vertices.

    As from `readers.coco`, a polygon is a row of three integers: its mask, its first row in `vertices`, and the row
    after its last. A mask may have several polygons.

    Args:
        reindex_masks: Numbers the masks by their place in `mask_ids`, in place of keeping their numbers.
    """
    _require_integers(mask_ids, "mask_ids")
    _require_integers(polygons, "polygons")
    if mask_ids.ndim != 1 or vertices.ndim != 2:
        raise ValueError(f"mask_ids must have one axis and vertices two, not {mask_ids.ndim} and {vertices.ndim}")
    polygons = as_rows_of(polygons, 3, "the polygons")
    runs = PolygonRuns(mask_ids, polygons, vertices.shape[0], reindex_masks)
    kept = Selection(make(runs, np.int32, (polygons.shape[0] + 1, 5)))
    return [kept.extra_columns(), kept.gather(vertices)]
