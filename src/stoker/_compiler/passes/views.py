"""Folds crops, flips, layout changes and padding into the primitives that read them."""

from dataclasses import replace

import numpy as np

from stoker._compiler.program import Graph
from stoker._ir.columns import Column, is_known, is_same
from stoker._ir.primitives import Copy, Intermediate, Padding, Resample, Slice, Stride, Tensor
from stoker._ir.scope import current_scope


def _is_whole(tensor: Tensor, copy: Copy) -> bool:
    """Whether the copy neither pads nor crops."""
    return all(is_known(start, 0) for start in copy.origin) and all(map(is_same, tensor.shape, copy.source.shape))


def read_slices_in_place(graph: Graph) -> None:
    """copy(slice(x)) = slice(x), if the copy neither pads nor converts."""
    for tensor in graph.tensors():
        match tensor.primitive:
            case Copy(source, affine=None) as copy if isinstance(source.primitive, Slice) and _is_whole(tensor, copy):
                tensor.primitive = source.primitive


def normalize_after_slicing(graph: Graph) -> None:
    """slice(normalize(x)) = normalize(slice(x)), if the slice keeps the channels and repeats nothing.

    A copy reads a flip or a transposition in place, so the floats are written once.
    """
    scope, readers = current_scope(), graph.readers()
    for tensor in graph.tensors():
        view = tensor.primitive
        if not isinstance(view, Slice) or not isinstance(copy := view.source.primitive, Copy) or copy.affine is None:
            continue
        normalized, axes, axis = view.source, [stride.axis for stride in view.strides], copy.channel_axis
        runs_alike = is_same(normalized.guard, tensor.guard) and normalized.on_gpu == tensor.on_gpu
        if None in axes or readers[normalized] != {tensor} or not runs_alike or not _is_whole(normalized, copy):
            continue
        if axis is not None:
            if axis not in axes or not is_known(view.starts[axis], 0):
                continue
            if not is_known(view.strides[axis := axes.index(axis)].step, 1):
                continue
        scope.guard, scope.origin, scope.on_gpu = tensor.guard, tensor.origin, tensor.on_gpu
        sliced = Tensor(replace(view, source=copy.source), copy.source.dtype, tensor.shape, tensor.layout)
        tensor.primitive = Copy(sliced, (0,) * tensor.ndim, channel_axis=axis, affine=copy.affine)
        tensor.origin = normalized.origin


def merge_slices(graph: Graph) -> None:
    """slice(slice(x)) = slice(x)"""
    for tensor in graph.tensors():
        outer = tensor.primitive
        if not isinstance(outer, Slice) or not isinstance(inner := outer.source.primitive, Slice):
            continue
        starts = list(inner.starts)
        for start, (axis, step) in zip(outer.starts, inner.strides, strict=True):
            if axis is not None and not is_known(start, 0):
                starts[axis] = starts[axis] + start * step
        strides = [
            Stride(None) if axis is None else Stride(inner.strides[axis].axis, inner.strides[axis].step * step)
            for axis, step in outer.strides
        ]
        tensor.primitive = Slice(inner.source, tuple(starts), tuple(strides))


def pad_while_resampling(graph: Graph) -> None:
    """resample(pad(x)) = resample(x, padding), if only the resampled axes are padded and nothing else reads it."""
    readers = graph.readers()
    for tensor in graph.tensors():
        resample = tensor.primitive
        if not isinstance(resample, Resample) or not isinstance(copy := resample.source.primitive, Copy):
            continue
        padded, axis = resample.source, resample.axis
        others_stay = all(
            is_known(copy.origin[other], 0) and is_same(padded.shape[other], copy.source.shape[other])
            for other in range(padded.ndim)
            if other not in (axis, axis + 1)
        )
        one_fill = copy.channel_axis is None or (not isinstance(copy.fill, Column) and np.size(copy.fill) == 1)
        fill_fits = one_fill or copy.channel_axis == padded.ndim - 1 == axis + 2
        in_floats = is_known(resample.intermediate, Intermediate.FLOATS)
        if others_stay and fill_fits and in_floats and copy.affine is None and readers[padded] == {tensor}:
            rows, columns = ((padded.shape[at], copy.origin[at]) for at in (axis, axis + 1))
            padding = Padding(copy.border, (rows, columns), copy.fill)
            tensor.primitive = replace(resample, source=copy.source, padding=padding)
