# Written by scripts/write_stubs.py. Do not edit.
"""Operators on masks and polygons."""

from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike, NDArray

from stoker._frontends.dali.graph.calls import OperatorObject
from stoker.data_node import DataNode

# fmt: off

class RandomMaskPixel(OperatorObject):
    """Draws the position of one of a mask's elements, as an int64 for each axis.

    Args:
        foreground: Unless it is 0, draws from the foreground only. A mask without any gives any of its positions.
        threshold: The foreground is what lies above this.
        value: The foreground is what equals this, in place of a threshold.
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu'.

    Can be nodes, with a value for each sample: foreground, threshold, value.
    """

    def __init__(
        self, *, foreground: int | DataNode = 0, threshold: float | DataNode = 0.0, value: int | DataNode | None = None,
        device: str | None = None, name: str | None = None, seed: int = -1, preserve: bool = False,
        bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, foreground: int | DataNode = 0, threshold: float | DataNode = 0.0,
        value: int | DataNode | None = None, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> DataNode: ...

class RandomObjectBBox(OperatorObject):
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
        seed: Replaces the pipeline's seed for this operator. Equal seeds give equal draws.
        device: 'cpu'.

    Can be nodes, with a value for each sample: foreground_prob, background, classes, class_weights, threshold.

    Without effect: cache_objects.
    """

    def __init__(
        self, *, format: Literal["anchor_shape", "start_end", "box"] = "anchor_shape",
        foreground_prob: float | DataNode = 1.0, background: int | DataNode = 0,
        classes: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        class_weights: float | Sequence[float] | NDArray[Any] | DataNode | None = None, ignore_class: bool = False,
        k_largest: int | None = None, threshold: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        output_class: bool = False, cache_objects: bool = False, device: str | None = None, name: str | None = None,
        seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, input: DataNode | ArrayLike, /, *, format: Literal["anchor_shape", "start_end", "box"] = "anchor_shape",
        foreground_prob: float | DataNode = 1.0, background: int | DataNode = 0,
        classes: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        class_weights: float | Sequence[float] | NDArray[Any] | DataNode | None = None, ignore_class: bool = False,
        k_largest: int | None = None, threshold: int | Sequence[int] | NDArray[Any] | DataNode | None = None,
        output_class: bool = False, cache_objects: bool = False, device: str | None = None, name: str | None = None,
        seed: int = -1, preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> Any: ...

class SelectMasks(OperatorObject):
    """Keeps the polygons of some masks, in the order of `mask_ids`, and returns them and their vertices.

    As from `readers.coco`, a polygon is a row of three integers: its mask, its first row in `vertices`, and the row
    after its last. A mask may have several polygons.

    Args:
        reindex_masks: Numbers the masks by their place in `mask_ids`, in place of keeping their numbers.
        device: 'cpu'.
    """

    def __init__(
        self, *, reindex_masks: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> None: ...
    def __call__(
        self, mask_ids: DataNode | ArrayLike, polygons: DataNode | ArrayLike, vertices: DataNode | ArrayLike, /, *,
        reindex_masks: bool = False, device: str | None = None, name: str | None = None, seed: int = -1,
        preserve: bool = False, bytes_per_sample_hint: int | Sequence[int] = (0,),
    ) -> list[DataNode]: ...

# fmt: on

__all__ = ["RandomMaskPixel", "RandomObjectBBox", "SelectMasks"]
