"""Decides which tensors of a segment are written to memory. Each of those is a launch, and the others are inlined."""

import copy
from collections import defaultdict
from collections.abc import Hashable, Iterator

from stoker._backends.triton.kernels.code import F32, U8
from stoker._backends.triton.kernels.emitters import EMITTERS, Access, Cost, is_in_memory
from stoker._backends.triton.kernels.filters import ConvolveAxis
from stoker._backends.triton.kernels.kernel import Kernel
from stoker._backends.triton.kernels.statistics import MergeSummaries, PartialSummaries, count_max_parts
from stoker._compiler.program import Segment
from stoker._ir.columns import is_same
from stoker._ir.primitives import Convolve, Tensor

# Even a tensor that only moves elements gets its own launch beyond this many reads, or this long a chain.
_MAX_REPEATS = 4
_MAX_CHAIN = 64


def _split_convolution(tensor: Tensor, whole: Convolve) -> list[Tensor]:
    negligible = 1e-5 if whole.source.dtype == tensor.dtype == U8 else 1e-8
    options = whole.border, negligible, whole.from_middle
    down, across = copy.copy(tensor), copy.copy(tensor)
    down.primitive = ConvolveAxis(whole.source, whole.axis, whole.windows[0], *options)
    down.dtype = F32
    across.primitive = ConvolveAxis(down, whole.axis + 1, whole.windows[1], *options)
    return [down, across]


def _split_summary(tensor: Tensor) -> list[Tensor]:
    parts, merged = copy.copy(tensor), copy.copy(tensor)
    parts.primitive, parts.shape, parts.layout = PartialSummaries(tensor), (count_max_parts(tensor), *tensor.shape), ""
    merged.primitive = MergeSummaries(parts)
    return [parts, merged]


def _split_into_passes(tensors: list[Tensor], replacements: dict[Tensor, Tensor]) -> Iterator[Tensor]:
    """A separable filter becomes two passes, and so does a summary that would keep only a few programs busy."""
    for tensor in tensors:
        if isinstance(tensor.primitive, Convolve):
            passes = _split_convolution(tensor, tensor.primitive)
        elif count_max_parts(tensor) > 1:
            passes = _split_summary(tensor)
        else:
            yield tensor
            continue
        replacements[tensor] = passes[-1]
        yield from passes


def _find_memory_views(tensors: list[Tensor], replacements: dict[Tensor, Tensor]) -> set[Tensor]:
    views: set[Tensor] = set()
    for tensor in tensors:
        only_moves = is_in_memory(tensor) or EMITTERS[type(tensor.primitive)].cost is Cost.FREE
        if only_moves and all(replacements.get(source, source) in views for source in tensor.primitive.inputs()):
            views.add(tensor)
    return views


def build_kernels(segment: Segment) -> tuple[list[Kernel], list[Tensor]]:
    """Returns the kernels in order, and those of their results that are the segment's outputs."""
    replacements = dict(segment.loads)
    tensors = list(_split_into_passes(segment.tensors, replacements))
    outputs = [replacements.get(tensor, tensor) for tensor in segment.outputs]
    stored, repeated, views = set(outputs), set(), _find_memory_views(tensors, replacements)
    # Where each tensor is read: in which kernel's result, and by which path of reads from there.
    places: dict[Tensor, set[tuple[Tensor, Hashable]]] = defaultdict(set)
    distances: dict[Tensor, int] = defaultdict(int)
    for tensor in reversed(tensors):
        if is_in_memory(tensor):
            continue
        emitter, own = EMITTERS[type(tensor.primitive)], places[tensor]
        # Storing a merge is one launch, where storing what it merges may be several.
        is_free = tensor in views or (emitter.cost is Cost.FREE and len(tensor.primitive.inputs()) == 1)
        if (
            emitter.cost is Cost.WHOLE
            or emitter.stands_alone(tensor)
            or len(own) > (_MAX_REPEATS if is_free else 1)
            or distances[tensor] > _MAX_CHAIN
            or (tensor in repeated and not is_free)
            or (emitter.cost is Cost.HIGH and not all(is_same(tensor.guard, result.guard) for result, _ in own))
        ):
            stored.add(tensor)
        if is_stored := tensor in stored:
            own = {(tensor, ())}
        for number, (source, access) in enumerate(emitter.reads(tensor)):
            source = replacements.get(source, source)
            places[source] |= {(result, way if access is Access.SAME else (tensor, number, way)) for result, way in own}
            distances[source] = max(distances[source], 1 if is_stored else distances[tensor] + 1)
            if access is Access.MEMORY:
                stored.add(source)
            elif access is Access.MANY or (tensor in repeated and not is_stored):
                repeated.add(source)
    results = [tensor for tensor in tensors if tensor in stored and not is_in_memory(tensor)]
    return [Kernel(result, stored, replacements).write() for result in results], outputs
