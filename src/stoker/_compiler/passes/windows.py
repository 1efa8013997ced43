"""Pushes crops towards the source, so that a decoder or a resampler computes only the window that its readers use."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from stoker._compiler.program import Graph
from stoker._core.batch import Array
from stoker._ir.columns import Column, Planned, calculate, entry, equal, is_known, is_same, where
from stoker._ir.order import sort_topologically
from stoker._ir.primitives import Clip, Decode, Filter, Load, Resample, Slice, Tensor, WholeSampling, sources_of
from stoker._ir.scalar_forms import scalar_form
from stoker._ir.tensors import Excerpt, load_excerpt

Span = tuple[Planned, Planned]  # the indices at its two ends, in either order


def _compute_tap_span_of_row(
    origin: float, scale: float, radius: float, first: int, stored: int, count: int
) -> list[int]:
    low, high = sorted((origin + (first + 0.5) * scale, origin + (first + count - 0.5) * scale))
    return [math.floor(low - radius) - 1 - stored, math.floor(high + radius) + 2 - stored]


@scalar_form(_compute_tap_span_of_row)
def _compute_tap_span(origin: Array, scale: Array, radius: Array, first: Array, stored: Array, count: Array) -> Array:
    ends = origin + (first + 0.5) * scale, origin + (first + count - 0.5) * scale
    # A tap to spare on each side, for rounding.
    span = np.floor(np.minimum(*ends) - radius) - 1 - stored, np.floor(np.maximum(*ends) + radius) + 2 - stored
    return np.stack(np.broadcast_arrays(*span), axis=1).astype(np.int64)


def _find_read_span(reader: Tensor, source: Tensor, axis: int) -> Span | None:
    """The range of the source's axis that the reader reads. None means the whole axis."""
    primitive = reader.primitive
    if isinstance(primitive, Resample) and 0 <= axis - primitive.axis <= 1:
        sampling = primitive.samplings[axis - primitive.axis]
        from_start = is_known(sampling.origin, 0) and is_known(sampling.first_output, 0)
        if from_start and (
            isinstance(sampling, WholeSampling) or is_same(sampling.scale, source.shape[axis] / reader.shape[axis])
        ):
            return None
        if not is_known(at_start := equal(sampling.filter, int(Filter.NEAREST_START)), False):
            sampling = sampling._replace(radius=where(at_start, abs(sampling.scale) / 2, sampling.radius))
        span = calculate(_compute_tap_span, *sampling[1:], reader.shape[axis])
        return entry(span, 0), entry(span, 1)
    if not isinstance(primitive, Slice):
        return None
    start = primitive.starts[axis]
    for (source_axis, step), length in zip(primitive.strides, reader.shape, strict=True):
        if source_axis == axis:
            whole = is_same(length, source.shape[axis]) and not is_known(step, 0)
            return None if whole else (start, start + (length - 1) * step)
    return start, start


def _cover_spans_of_row(size: int, *spans: int) -> list[int]:
    low = last = size - 1 if size > 1 else 0
    high = 0
    while spans:
        if spans[0]:
            low, high = min(low, spans[1], spans[2]), max(high, spans[1], spans[2])
        spans = spans[3:]
    high = high if high < last else last
    low = 0 if low < 0 else low if low < high else high
    return [low, min(high - low + 1, size)]


@scalar_form(_cover_spans_of_row)
def _cover_spans(size: Array, *spans: Array) -> Array:
    """The start and length that cover (guard, end, end) triples. Never empty, so a decoder still checks its file."""
    last = np.maximum(size - 1, 0)
    low, high = last, np.zeros_like(last)
    for guard, first_end, second_end in zip(spans[::3], spans[1::3], spans[2::3], strict=True):
        low = np.where(guard, np.minimum(low, np.minimum(first_end, second_end)), low)
        high = np.where(guard, np.maximum(high, np.maximum(first_end, second_end)), high)
    high = np.minimum(high, last)
    low = np.minimum(np.maximum(low, 0), high)
    return np.stack([low, np.minimum(high - low + 1, size)], axis=1)


def _replace_item(items: Sequence[Any], index: int, item: Any) -> Any:
    return (*items[:index], item, *items[index + 1 :])


def _get_shrinkable_axes(tensor: Tensor) -> Sequence[int]:
    match tensor.primitive:
        case Decode() | Load(batch=Excerpt()):
            return 0, 1
        case Clip():
            return 0, 1, 2
        case Resample(axis=axis):
            return axis, axis + 1
        case Slice(strides=strides):
            return [axis for axis, stride in enumerate(strides) if stride.axis is not None]
    return ()


def _skip_outputs(tensor: Tensor, axis: int, count: Planned) -> None:
    match primitive := tensor.primitive:
        case Decode(start=start) | Clip(start=start):
            tensor.primitive = replace(primitive, start=_replace_item(start, axis, start[axis] + count))
        case Load(batch=Excerpt(function=read, arguments=(holder, *window))) if read:
            start = _replace_item(window[:2], axis, window[axis] + count)
            tensor.primitive = load_excerpt(read, holder, start, tensor.shape[:2])
        case Resample(axis=first_axis, samplings=samplings):
            sampling = samplings[axis - first_axis]
            sampling = sampling._replace(first_output=sampling.first_output + count)
            tensor.primitive = replace(primitive, samplings=_replace_item(samplings, axis - first_axis, sampling))
        case Slice(starts=starts, strides=strides):
            source_axis, step = strides[axis]
            assert source_axis is not None
            moved = starts[source_axis] + count * step
            tensor.primitive = replace(primitive, starts=_replace_item(starts, source_axis, moved))


def _skip_inputs(reader: Tensor, axis: int, count: Planned) -> None:
    match primitive := reader.primitive:
        case Resample(axis=first_axis, samplings=samplings):
            sampling = samplings[axis - first_axis]
            sampling = sampling._replace(first_stored=sampling.first_stored + count)
            reader.primitive = replace(primitive, samplings=_replace_item(samplings, axis - first_axis, sampling))
        case Slice(starts=starts):
            reader.primitive = replace(primitive, starts=_replace_item(starts, axis, starts[axis] - count))


def _is_worth_shrinking(tensor: Tensor) -> bool:
    """Whether shrinking the tensor saves work. A slice is free, so shrinking it helps only if its source shrinks."""
    source = tensor.primitive.source if isinstance(tensor.primitive, Slice) else tensor
    return not isinstance(source.primitive, Slice) and bool(_get_shrinkable_axes(source))


def compute_only_what_is_read(graph: Graph) -> None:
    """crop(f(x)) = f(x, window), where the window is the union of what all readers take, filter taps included."""
    all_readers = graph.readers()
    tensors = graph.tensors()
    for tensor in reversed(tensors):
        if None in all_readers[tensor] or not _is_worth_shrinking(tensor):
            continue
        readers = [reader for reader in tensors if reader in all_readers[tensor]]
        for axis in _get_shrinkable_axes(tensor):
            spans = [_find_read_span(reader, tensor, axis) for reader in readers]
            if any(span is None for span in spans):
                continue
            triples = [
                value for reader, span in zip(readers, spans, strict=True) for value in (reader.guard, *(span or ()))
            ]
            needed: list[Tensor | Column] = [value for value in triples if isinstance(value, Column)]
            if tensor in sort_topologically(needed, sources_of):
                continue  # the window depends on the pixels
            window = calculate(_cover_spans, tensor.shape[axis], *triples)
            start, length = entry(window, 0), entry(window, 1)
            tensor.shape = _replace_item(tensor.shape, axis, length if isinstance(length, Column) else int(length))
            _skip_outputs(tensor, axis, start)
            for reader in readers:
                _skip_inputs(reader, axis, start)
        if isinstance(clip := tensor.primitive, Clip):
            tensor.primitive = Clip.of(clip.decoder, clip.start, tensor.shape)
