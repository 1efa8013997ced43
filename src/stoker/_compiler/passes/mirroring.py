"""Folds a horizontal flip into the resampling before it, so that no later step has to read rows backwards."""

from dataclasses import replace

from stoker._compiler.program import Graph
from stoker._ir.columns import is_known, is_same
from stoker._ir.primitives import Intermediate, Resample, Slice, Stride, Tensor

_CAN_MIRROR = Intermediate.FLOATS, Intermediate.PAIRS, Intermediate.EXACT_PAIRS


def _shows_all(tensor: Tensor, view: Slice) -> bool:
    return (tensor.ndim, tensor.layout) == (view.source.ndim, view.source.layout) and all(
        stride.axis == axis and is_known(stride.step, 1) and is_same(tensor.shape[axis], view.source.shape[axis])
        for axis, stride in enumerate(view.strides)
    )


def mirror_while_resampling(graph: Graph) -> None:
    """flip(resample(x)) = resample(x, mirrored), if nothing else reads it. No window can be cut from it afterwards."""
    readers = graph.readers()
    for tensor in graph.tensors():
        view = tensor.primitive
        if not isinstance(view, Slice) or not isinstance(resample := view.source.primitive, Resample):
            continue
        resized, across = view.source, resample.axis + 1
        steps = [stride.step for stride in view.strides if stride.axis == across]
        if len(steps) != 1 or not is_known(steps[0], -1) or readers[resized] != {tensor} or resample.mirrored:
            continue
        if not any(is_known(resample.intermediate, kind) for kind in _CAN_MIRROR):
            continue
        resized.primitive = replace(resample, mirrored=True)
        starts = list(view.starts)
        starts[across] = resized.shape[across] - 1 - starts[across]
        strides = tuple(Stride(across) if stride.axis == across else stride for stride in view.strides)
        tensor.primitive = view = Slice(resized, tuple(starts), strides)
        if _shows_all(tensor, view) and is_same(tensor.guard, resized.guard) and tensor.on_gpu == resized.on_gpu:
            tensor.absorbed.append(tensor.origin)
            tensor.primitive, tensor.origin = resized.primitive, resized.origin
