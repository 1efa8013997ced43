"""Cuts a graph into segments wherever a column depends on a tensor's values, and wherever the device changes."""

from stoker._compiler.placement import HasKernel, is_small, place_on_devices
from stoker._compiler.program import Graph, Program, Segment
from stoker._ir.columns import Column, attribute
from stoker._ir.primitives import Load, Table, Tensor, sources_of
from stoker._ir.tensors import TensorType, materialize


def _get_materialized_tensor(value: Tensor | Column) -> Tensor | None:
    return value.arguments[0] if isinstance(value, Column) and value.function is None and value.arguments else None


def _is_in_memory(tensor: Tensor) -> bool:
    """Whether it only refers to existing memory, so that any segment on any device can repeat it at no cost."""
    return isinstance(tensor.primitive, Load | Table)


def _is_on_other_device(value: Tensor | Column, segment: int, devices: int) -> bool:
    """Whether the value runs on another device than the segment. With a GPU, even segments run on the host."""
    return isinstance(value, Tensor) and not isinstance(value.primitive, Load) and segment % devices != value.on_gpu


def _find_earliest_segments(values: list[Tensor | Column], devices: int) -> dict[Tensor | Column, int]:
    earliest: dict[Tensor | Column, int] = {}
    for value in values:
        sources = max((earliest[source] for source in sources_of(value)), default=0)
        earliest[value] = (
            sources + (_get_materialized_tensor(value) is not None) + _is_on_other_device(value, sources, devices)
        )
    return earliest


def _drop_idle_segments(segments: list[Segment]) -> list[Segment]:
    """Drops each segment's unused loads and tables, and merges a segment that is left without tensors into the next."""
    busy: list[Segment] = []
    for segment in segments:
        read = {segment.loads.get(source, source) for tensor in segment.tensors for source in tensor.primitive.inputs()}
        segment.tensors = [t for t in segment.tensors if not _is_in_memory(t) or t in read or t in segment.outputs]
        if busy and not busy[-1].tensors:
            segment.columns = sorted([*busy.pop().columns, *segment.columns], key=lambda column: column.serial)
        busy.append(segment)
    return busy[:-1] if len(busy) > 1 and not busy[-1].columns and not busy[-1].tensors else busy


def schedule(graph: Graph, has_kernel: HasKernel = lambda tensor: False) -> Program:
    """Puts each column in the earliest segment possible, and each tensor in the latest."""
    values = graph.values()
    for_gpu = place_on_devices([value for value in values if isinstance(value, Tensor)], graph.outputs, has_kernel)
    devices = 1 + any(isinstance(value, Tensor) and value.on_gpu and not _is_in_memory(value) for value in values)
    earliest = _find_earliest_segments(values, devices)
    last = max(earliest.values(), default=0)
    segments = [Segment(on_gpu=bool(number % devices)) for number in range(last + 1)]

    segment_of: dict[Tensor, int] = {}
    for value in reversed(values):
        if (tensor := _get_materialized_tensor(value)) is not None:
            segment_of[tensor] = earliest[tensor]
        elif isinstance(value, Tensor):
            latest = segment_of.get(value, last)
            segment_of[value] = latest - _is_on_other_device(value, latest, devices)
            for source in value.primitive.inputs():
                segment_of[source] = min(segment_of.get(source, last), segment_of[value])

    def add_output(tensor: Tensor) -> Column:
        if not isinstance(tensor.primitive, Load):
            segments[segment_of.get(tensor, last)].outputs[tensor] = materialize(tensor)
        return materialize(tensor)

    columns = [value for value in values if isinstance(value, Column)]
    for value in values:
        if (tensor := _get_materialized_tensor(value)) is not None:
            add_output(tensor)
        elif isinstance(value, Tensor):
            segment = segments[segment_of.get(value, last)]
            for source in value.primitive.inputs():
                if segments[segment_of[source]] is segment or source in segment.loads:
                    continue
                primitive = source.primitive
                if not _is_in_memory(source):
                    for_gpu.update([source] if segment.on_gpu else [])
                    primitive = Load(add_output(source), attribute(add_output(source), "addresses"))
                    earliest.setdefault(primitive.addresses, segment_of[source] + 1)
                    columns.append(primitive.addresses)
                load = segment.loads[source] = Tensor(primitive, source.dtype, source.shape, source.layout)
                load.guard, load.origin, load.on_gpu = source.guard, source.origin, source.on_gpu
                segment.tensors.append(load)
            segment.tensors.append(value)
    outputs: list[Column | None] = [add_output(tensor) for tensor in graph.outputs]

    # Creation order lets each column see which rows the earlier checks have failed.
    for column in sorted(set(columns), key=lambda column: column.serial):
        if column.function is not None:
            segments[earliest[column]].columns.append(column)
    for segment in segments:
        # Small tensors need no upload of their own: they are sent with the kernels' parameters.
        segment.uploaded = {t for t in segment.outputs if t in for_gpu and not t.on_gpu and not is_small(t)}
    types = [
        TensorType(t.dtype, tuple(None if isinstance(size, Column) else size for size in t.shape), t.layout)
        for t in graph.outputs
    ]
    return Program(graph.inputs, _drop_idle_segments(segments) if devices > 1 else segments, outputs, types)
