"""Lets primitives reuse the memory of their inputs."""

from dataclasses import replace

from stoker._compiler.program import Graph
from stoker._ir.primitives import Paint, Select, Tensor


def _reads_instead(reader: Tensor | None, painted: Tensor) -> bool:
    """Whether the reader takes something else only for the rows that are not painted."""
    select = reader and reader.primitive
    return isinstance(select, Select) and select.if_true is painted and select.condition is painted.guard


def paint_in_place(graph: Graph) -> None:
    """paint(x) may overwrite x, if nothing else reads it."""
    readers = graph.readers()
    for tensor in graph.tensors():
        paint = tensor.primitive
        if isinstance(paint, Paint) and paint.source not in (paint.colors, *paint.geometry):
            is_last = all(reader is tensor or _reads_instead(reader, tensor) for reader in readers[paint.source])
            tensor.primitive = replace(paint, overwrites=is_last)
