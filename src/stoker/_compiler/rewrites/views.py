"""Crops, flips and layout changes fold into the reads of whatever comes next."""

from stoker._compiler.program import Graph
from stoker._graph.columns import is_known, is_same
from stoker._graph.primitives import Copy, Slice, Stride


def read_slices_in_place(graph: Graph) -> None:
    """copy(slice(x)) = slice(x), if the copy neither pads nor converts."""
    for tensor in graph.tensors():
        match tensor.primitive:
            case Copy(source, origin, affine=None) if (
                isinstance(source.primitive, Slice)
                and all(is_known(start, 0) for start in origin)
                and all(map(is_same, tensor.shape, source.shape))
            ):
                tensor.primitive = source.primitive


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
