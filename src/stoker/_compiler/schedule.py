"""Cuts a graph into segments wherever planning reads what only execution knows."""

from stoker._compiler.program import Graph, Program, Segment
from stoker._graph.columns import Column, attribute
from stoker._graph.primitives import Load, Table, Tensor, sources_of
from stoker._graph.tensors import TensorType, stored


def _stored_tensor(value: Tensor | Column) -> Tensor | None:
    return value.arguments[0] if isinstance(value, Column) and value.function is None and value.arguments else None


def _earliest_segments(values: list[Tensor | Column]) -> dict[Tensor | Column, int]:
    earliest: dict[Tensor | Column, int] = {}
    for value in values:
        sources = max((earliest[source] for source in sources_of(value)), default=0)
        earliest[value] = sources + (_stored_tensor(value) is not None)
    return earliest


def schedule(graph: Graph) -> Program:
    """Columns are planned as early as they can be, and tensors are computed as late."""
    values = graph.values()
    earliest = _earliest_segments(values)
    last = max(earliest.values(), default=0)
    segments = [Segment() for _ in range(last + 1)]

    place: dict[Tensor, int] = {}
    for value in reversed(values):
        if (tensor := _stored_tensor(value)) is not None:
            place[tensor] = earliest[tensor]
        elif isinstance(value, Tensor):
            for source in value.primitive.inputs():
                place[source] = min(place.get(source, last), place.setdefault(value, last))

    def keep(tensor: Tensor) -> Column:
        if not isinstance(tensor.primitive, Load):
            segments[place.get(tensor, last)].kept[tensor] = stored(tensor)
        return stored(tensor)

    columns = [value for value in values if isinstance(value, Column)]
    for value in values:
        if (tensor := _stored_tensor(value)) is not None:
            keep(tensor)
        elif isinstance(value, Tensor):
            segment = segments[place.get(value, last)]
            for source in value.primitive.inputs():
                if segments[place[source]] is segment or source in segment.loads:
                    continue
                # Naming existing memory again is free.
                primitive = source.primitive
                if not isinstance(primitive, Load | Table):
                    primitive = Load(keep(source), attribute(keep(source), "addresses"))
                    earliest.setdefault(primitive.addresses, place[source] + 1)
                    columns.append(primitive.addresses)
                load = segment.loads[source] = Tensor(primitive, source.dtype, source.shape, source.layout)
                load.guard, load.origin = source.guard, source.origin
                segment.tensors.append(load)
            segment.tensors.append(value)
    outputs: list[Column | None] = [keep(tensor) for tensor in graph.outputs]

    # In the order in which they were made, so that each sees the outcome of the checks before it.
    for column in sorted(set(columns), key=lambda column: column.serial):
        if column.function is not None:
            segments[earliest[column]].columns.append(column)
    types = [
        TensorType(t.dtype, tuple(None if isinstance(size, Column) else size for size in t.shape), t.layout)
        for t in graph.outputs
    ]
    return Program(graph.inputs, segments, outputs, types)
