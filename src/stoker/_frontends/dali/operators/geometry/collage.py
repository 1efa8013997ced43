"""Images made of pieces of several others, for mosaics and CutMix."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from stoker._core.batch import Array
from stoker._frontends.dali.operators.arguments import DataType
from stoker._frontends.dali.operators.geometry.surfaces import vector_to_tensor
from stoker._frontends.dali.operators.tensor.mixing import plan_batch_members, plan_member_shapes
from stoker._ir.columns import Computed, Extent, Planned, calculate, entry, equal, require
from stoker._ir.primitives import Collage, Copy, Reshape, Tensor, Unit, make
from stoker._ir.tensors import values_of
from stoker._ops.arguments import SampleFloats, SampleInts, Vector, at_least
from stoker._ops.declaration import operator


def _look_up_shapes(members: Array, ids: Array) -> Array:
    """Clamps the ids, so as not to raise here. One that is out of range fails its sample later."""
    return np.asarray(members[np.arange(len(members)), np.clip(ids, 0, members.shape[1] - 1)])


def _find_first_shape(images: Tensor, ids: Vector) -> list[Planned]:
    if ids.source is None or isinstance(ids.length, int):
        first = entry(ids.values, 0) if ids.length else 0
    else:
        flat = make(Reshape(ids.source), ids.source.dtype, (ids.length,))
        first = entry(values_of(make(Copy(flat, (0,)), flat.dtype, (1,))), 0)
    shapes = calculate(_look_up_shapes, plan_member_shapes(images), first)
    return [size if isinstance(size, int) else entry(shapes, axis) for axis, size in enumerate(images.shape)]


def _check_images(images: Sequence[Tensor]) -> str:
    """Checks the inputs, and returns their layout."""
    layout = "FHWC"[-images[0].ndim :]
    for image in images:
        if image.ndim not in (3, 4) or image.layout not in ("", "FHWC"[-image.ndim :]):
            raise ValueError(f"the inputs must be HWC or FHWC, not {image.ndim} axes with the layout {image.layout!r}")
        if (image.dtype, image.ndim) != (images[0].dtype, images[0].ndim):
            raise TypeError(
                "the inputs must have one type and number of axes, "
                f"but have {images[0].dtype} with {images[0].ndim} and {image.dtype} with {image.ndim}"
            )
    return layout


@operator("multi_paste", mixes_samples=lambda arguments: "in_ids" in arguments, channels_last=True)
def multi_paste(
    input_0: Tensor,
    /,
    *inputs: Tensor,
    in_ids: SampleInts | None = None,
    in_anchors: SampleInts | None = None,
    in_anchors_rel: SampleFloats | None = None,
    shapes: SampleInts | None = None,
    shapes_rel: SampleFloats | None = None,
    out_anchors: SampleInts | None = None,
    out_anchors_rel: SampleFloats | None = None,
    output_size: Annotated[SampleInts, at_least(0)] | None = None,
    dtype: DataType | None = None,
) -> Tensor:
    """Pastes regions of HWC images or FHWC sequences on a black canvas. Later regions cover earlier ones.

    There is one region from each input, or, with `in_ids`, any number from the samples of a single input. Anchors and
    shapes have a (y, x) pair for each region, which must fit inside both its source and the canvas.

    Args:
        in_ids: For each region, the place in the batch of the sample that it comes from.
        in_anchors: The regions' top left corners in their sources, by default (0, 0).
        in_anchors_rel: The same as shares of the source's extents, rounded down.
        shapes: The regions' heights and widths. By default they reach the end of the source.
        shapes_rel: The same as shares of the source's extents, rounded up.
        out_anchors: The regions' top left corners on the canvas, by default (0, 0).
        out_anchors_rel: The same as shares of the canvas's extents, rounded down.
        output_size: The canvas's height and width, by default those of the first region's source.
        dtype: The output's type, by default the input's. Values are rounded and clamped, not rescaled.
    """
    sources = (input_0, *inputs)
    layout = _check_images(sources)
    count: Extent = len(sources)
    shape: list[Planned] = list(input_0.shape)
    batch: Computed = np.empty((1, 0), np.int64)
    if in_ids is not None:
        if inputs:
            raise TypeError(f"with in_ids it takes one input, but got {count}")
        count, shape, sources = in_ids.length, _find_first_shape(input_0, in_ids), (input_0, vector_to_tensor(in_ids))
        batch = plan_batch_members(input_0)
    if output_size is not None:
        shape[-3:-1] = output_size.entries(2)

    coordinates, units = [], []
    for pixels, shares in ((in_anchors, in_anchors_rel), (shapes, shapes_rel), (out_anchors, out_anchors_rel)):
        if pixels and shares:
            raise ValueError(f"{pixels.name} and {shares.name} cannot both be given")
        units.append(Unit.PIXELS if pixels else Unit.SHARES if shares else Unit.ABSENT)
        if pairs := pixels or shares:
            message = f"{pairs.name} must have 2 numbers for each of the {{}} regions, but has {{}} in all"
            require(equal(pairs.length, 2 * count), message, count, pairs.length)
            coordinates.append(vector_to_tensor(pairs))
    collage = Collage(sources, tuple(coordinates), count, batch, tuple(units))
    return make(collage, input_0.dtype if dtype is None else dtype, shape, layout)
