"""Operators that change an image's size."""

from typing import Annotated

import numpy as np

from stoker._frontends.dali.operators.geometry.random_crop import RandomCrop
from stoker._frontends.dali.operators.geometry.resampling import Resampling, find_spatial_axes
from stoker._frontends.dali.operators.geometry.resize_geometry import ResizeGeometry
from stoker._ir.columns import stack
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import tensor_of
from stoker._ops.arguments import Ints, within
from stoker._ops.declaration import operator
from stoker._ops.geometry.resampling import Axis
from stoker._ops.geometry.sizes import MAX_SIDE

RESIZE_HINTS = {"minibatch_size": 32, "temp_buffer_hint": 0}


@operator(
    "resize",
    outputs=lambda arguments: 2 if arguments.get("save_attrs") else 1,
    hints={**RESIZE_HINTS, "image_type": None},
)
def resize(
    input: Tensor,
    /,
    *,
    geometry: ResizeGeometry,
    resampling: Resampling,
    save_attrs: bool = False,
    given: frozenset[str],
) -> Tensor | tuple[Tensor, Tensor]:
    """Resizes images, sequences or volumes, or a region of them. Beyond the input's edge, the edge pixel repeats.

    Args:
        save_attrs: Whether to add a second output: the input's height and width (after its depth), as int32.
    """
    extents = [input.shape[axis] for axis in find_spatial_axes(input)]
    output = resampling.resize(input, geometry.plan_axes(extents, given), given)
    return (output, tensor_of(stack(*extents), np.int32, (len(extents),))) if save_attrs else output


@operator("random_resized_crop", random=True, hints=RESIZE_HINTS)
def random_resized_crop(
    input: Tensor,
    /,
    *,
    size: Annotated[Ints, within(1, MAX_SIDE)],
    crop: RandomCrop,
    resampling: Resampling,
    given: frozenset[str],
) -> Tensor:
    """Resizes a random window of each image. The frames of a sequence share one window.

    Args:
        size: The output's height and width, or one number for both.
    """
    if len(size) not in (1, 2):
        raise ValueError(f"size must have 1 or 2 numbers, but size={list(size)}")
    extents = [input.shape[axis] for axis in find_spatial_axes(input)]
    if len(extents) != 2:
        raise ValueError(f"it takes images and sequences, not volumes, but the layout is {input.layout or 'FDHWC'}")
    spans = zip((size[0], size[-1]), crop.compute_spans(*extents), strict=True)
    return resampling.resize(input, [Axis(count, start, length / count) for count, (start, length) in spans], given)
