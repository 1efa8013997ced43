"""Lets a JPEG that is only ever shrunk be decoded at 1/2, 1/4 or 1/8 of its size.

That changes pixels, so it applies only to batches that have `scaled_decoding` on. For other batches, the columns that
this pass adds return their inputs unchanged.
"""

from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from stoker._compiler.program import Graph
from stoker._core.batch import Array
from stoker._core.context import BatchContext
from stoker._ir.columns import CONTEXT, Column, calculate, is_known
from stoker._ir.order import sort_topologically
from stoker._ir.primitives import Decode, DecodedColor, Resample, Slice, Tensor, sources_of

T = TypeVar("T")

# The resampling still shrinks by at least this factor, because its filter is better than the decoder's.
_MIN_REMAINING_SCALE = 2
# The EXIF orientations under which an upright axis runs against the stored one.
_REVERSING = (3, 4, 7, 8), (2, 3, 6, 7)


class _Grid(NamedTuple):
    """Along an upright axis, pixel `i` lies in the reduced pixel `(i + shift) // reduction`."""

    reduction: Array
    shift: Array


def _choose_reduction(context: BatchContext, is_jpeg: Array, *needs: Array) -> Array | None:
    """`needs` has a guard, a scale and a radius for each axis of each resampling. None means no reduction."""
    if not context.decode_options.scaled_decoding:
        return None
    most = np.where(is_jpeg, np.inf, 1)
    for guard, scale, radius in zip(needs[::3], needs[1::3], needs[2::3], strict=True):
        most = np.minimum(most, np.where(guard, np.minimum(abs(scale) / _MIN_REMAINING_SCALE, radius), np.inf))
    return np.select([most >= 8, most >= 4, most >= 2], [8, 4, 2], 1)


def _default_to_one(reduction: Array | None) -> Array:
    return np.ones(1, np.int64) if reduction is None else reduction


def _make_grid(reduction: Array | None, orientation: Array, extent: Array, axis: int) -> _Grid | None:
    """The stored image ends in a partial reduced pixel, which comes first if the orientation reverses the axis."""
    if reduction is None:
        return None
    return _Grid(reduction, -extent % reduction * np.isin(orientation, _REVERSING[axis]))


def _reduce_length(grid: _Grid | None, start: Array, length: Array) -> Array:
    """The number of reduced pixels that cover a span."""
    if grid is None:
        return length
    return np.where(length > 0, ((start + grid.shift) % grid.reduction + length - 1) // grid.reduction + 1, length)


def _reduce_start(grid: _Grid | None, start: Array) -> Array:
    return start if grid is None else (start + grid.shift) // grid.reduction


def _reduce_start_within(grid: _Grid | None, window: Array, start: Array) -> Array:
    return start if grid is None else _reduce_start(grid, window + start) - _reduce_start(grid, window)


def _reduce_length_within(grid: _Grid | None, window: Array, start: Array, length: Array) -> Array:
    return length if grid is None else _reduce_length(grid, window + start, length)


def _reduce_origin(grid: _Grid | None, window: Array, start: Array, origin: Array, first_stored: Array) -> Array:
    if grid is None:
        return origin
    moved = (origin - first_stored + (window + start + grid.shift) % grid.reduction) / grid.reduction + first_stored
    return np.where(grid.reduction > 1, moved, origin)


def _reduce_distance(grid: _Grid | None, distance: Array) -> Array:
    return distance if grid is None else distance / grid.reduction


def _replace_pair(items: tuple[T, ...], first: int, pair: list[Column]) -> tuple[T | Column, ...]:
    return (*items[:first], *pair, *items[first + 2 :])


def _resamples_image(reader: Tensor | None, image: Tensor) -> bool:
    """Whether it resamples the image's rows and columns, directly or after a crop or a change of layout."""
    if reader is None or not isinstance(resample := reader.primitive, Resample) or resample.padding is not None:
        return False
    if resample.source is image:
        return resample.axis == 0
    if not isinstance(view := resample.source.primitive, Slice):
        return False
    strides = view.strides[resample.axis : resample.axis + 2]
    return all(stride.axis == axis and is_known(stride.step, 1) for axis, stride in enumerate(strides))


def _reduce_decoding(image: Tensor, decode: Decode, resized: dict[Tensor, Resample]) -> None:
    needs = [
        value
        for tensor, resample in resized.items()
        for sampling in resample.samplings
        for value in (tensor.guard, sampling.scale, sampling.radius)
    ]
    needed: list[Tensor | Column] = [value for value in needs if isinstance(value, Column)]
    if image in sort_topologically(needed, sources_of):
        return  # the scale depends on the pixels
    reduction = calculate(_choose_reduction, CONTEXT, decode.is_jpeg, *needs)
    grids = [calculate(_make_grid, reduction, decode.orientation, decode.extent[axis], axis=axis) for axis in (0, 1)]

    views = {}
    for tensor, resample in resized.items():
        view = resample.source.primitive
        starts = view.starts if isinstance(view, Slice) else (0, 0)
        down, across = (
            sampling._replace(
                origin=calculate(_reduce_origin, grid, window, start, sampling.origin, sampling.first_stored),
                scale=calculate(_reduce_distance, grid, sampling.scale),
                radius=calculate(_reduce_distance, grid, sampling.radius),
            )
            for grid, window, start, sampling in zip(grids, decode.start, starts, resample.samplings, strict=False)
        )
        tensor.primitive = replace(resample, samplings=(down, across))
        if isinstance(view, Slice):
            views[resample.source] = view, resample.axis

    for tensor, (view, first) in views.items():
        spans = list(zip(grids, decode.start, view.starts, tensor.shape[first:], strict=False))
        starts = _replace_pair(view.starts, 0, [calculate(_reduce_start_within, *span[:3]) for span in spans])
        tensor.primitive = replace(view, starts=starts)
        tensor.shape = _replace_pair(tensor.shape, first, [calculate(_reduce_length_within, *span) for span in spans])

    lengths = [calculate(_reduce_length, *span) for span in zip(grids, decode.start, image.shape, strict=False)]
    image.shape = _replace_pair(image.shape, 0, lengths)
    height, width = (calculate(_reduce_length, grid, 0, side) for grid, side in zip(grids, decode.extent, strict=True))
    y, x = (calculate(_reduce_start, grid, start) for grid, start in zip(grids, decode.start, strict=True))
    image.primitive = replace(
        decode, extent=(height, width), start=(y, x), reduction=calculate(_default_to_one, reduction)
    )


def decode_no_finer_than_needed(graph: Graph) -> None:
    """resample(decode(x)) is close to resample(decode(x, reduction)), if nothing else reads the image."""
    readers = graph.readers()
    tensors = graph.tensors()
    for image in tensors:
        if not isinstance(decode := image.primitive, Decode) or not is_known(decode.tiles, 0):
            continue
        if decode.color == DecodedColor.INDICES:  # labels must not be averaged
            continue
        ends: set[Tensor | None] = set()
        for reader in readers[image]:
            ends |= readers[reader] if reader and isinstance(reader.primitive, Slice) else {reader}
        if all(_resamples_image(end, image) for end in ends):
            _reduce_decoding(
                image, decode, {t: t.primitive for t in tensors if t in ends and isinstance(t.primitive, Resample)}
            )
