"""Runs an operator once for each video frame, when an argument has a value for each frame.

The operator is compiled as it would be for images, and that program runs on a batch with a row for each frame of
each clip. So operators need no code for frames, and clips may differ in length.
"""

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stoker._compiler.program import Program
from stoker._compiler.stages import Stage
from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext, Failure
from stoker._ir.columns import CONTEXT, Column, as_rows, equal, require
from stoker._ir.nodes import SETTLE, Node, Port
from stoker._ir.primitives import Tensor
from stoker._ir.scope import current_scope
from stoker._ir.tensors import TensorType, load_batch, materialize, transpose_view

# Each frame gets its own random numbers: its position is offset by a multiple of this, beyond any sample's.
_FRAME_POSITIONS = 1 << 40


def runs_by_frame(node: Node, tensors: Mapping[Port, Tensor]) -> bool:
    layouts, count = [tensors[port].layout for port in node.operands()], len(node.inputs)
    # An argument that is laid out as a clip, such as a mean, is one value for the whole clip.
    if any(re.fullmatch("F[^HW]*", layout) for layout in layouts[count:]):
        return True
    first = node.operator.framewise_from
    return first is not None and any("F" in layout for layout in layouts[first:count])


def _split_frames(batch: Batch, kind: TensorType, clips: Array, numbers: Array) -> Batch:
    """A view with a row for each frame. A sample with one frame or no F axis is broadcast over its clip's frames."""
    shapes, addresses = batch.shapes[clips], batch.addresses[clips]
    if batch.ndim > len(kind.shape):
        counts, shapes = shapes[:, 0], np.ascontiguousarray(shapes[:, 1:])
        addresses = addresses + numbers % counts * shapes.prod(axis=1) * batch.dtype.itemsize
    return Batch.from_addresses(batch.dtype, kind.layout, shapes, addresses, batch)


@dataclass(frozen=True, eq=False)
class ByFrame:
    """The function of a column that runs `program` on every frame. The runtime binds its first argument, `run`."""

    program: Program
    node: Node
    inputs: Sequence[TensorType]
    outputs: Sequence[TensorType]

    def __call__(
        self,
        run: Callable[[BatchContext, Sequence[Batch]], Sequence[Batch | None]],
        context: BatchContext,
        guard: Array,
        counts: Array,
        *batches: Batch,
    ) -> list[Batch]:
        counts = counts * (context.active & guard)
        clips, starts = np.repeat(np.arange(context.rows), counts), counts.cumsum() - counts
        if not len(clips):
            return [self._join_frames(context, None, kind, clips, starts, counts) for kind in self.outputs]
        numbers = np.arange(len(clips)) - starts[clips]
        positions = context.positions[clips] + (numbers + 1) * _FRAME_POSITIONS
        frame_context = replace(
            context, rows=len(clips), epochs=context.epochs[clips], positions=positions, clips=clips, failures={}
        )
        frame_context.seed, frame_context.operator_seeds = context.take_seeds(clips)
        results = run(
            frame_context, [_split_frames(*pair, clips, numbers) for pair in zip(batches, self.inputs, strict=True)]
        )
        for row, failure in sorted(frame_context.failures.items(), key=operator.itemgetter(0)):
            cause = f"{failure.cause}, in frame {numbers[row]}"
            context.fail(int(clips[row]), Failure(self.node, cause, failure.blames_data))
        return [
            self._join_frames(context, *pair, clips, starts, counts) for pair in zip(results, self.outputs, strict=True)
        ]

    def _join_frames(
        self, context: BatchContext, frames: Batch | None, kind: TensorType, clips: Array, starts: Array, counts: Array
    ) -> Batch:
        if frames is None:
            return Batch.from_array(
                np.zeros((context.rows, *(size or 0 for size in kind.shape)), kind.dtype), kind.layout
            )
        shapes = frames.shapes
        for row in np.flatnonzero((shapes != shapes[starts[clips]]).any(axis=1)).tolist():
            found = f"{shapes[starts[clips[row]]].tolist()} and {shapes[row].tolist()}"
            problem = self.node.describe(f"the frames of a clip must come out in one shape, but have {found}")
            context.fail(int(clips[row]), Failure(self.node, problem, blames_data=False))
        if frames.array is not None and (counts == counts[0]).all():
            whole = frames.array.reshape(context.rows, counts[0], *frames.array.shape[1:])
            return Batch.from_array(whole, kind.layout, private=frames.private)
        empty = np.zeros([size or 0 for size in kind.shape], kind.dtype)
        spans = zip(starts.tolist(), (starts + counts * context.active).tolist(), strict=True)
        return Batch.from_samples(
            [_stack_frames(frames, *span) if span[1] > span[0] else empty for span in spans], kind.layout
        )


def _stack_frames(frames: Batch, start: int, end: int) -> Array:
    return frames.array[start:end] if frames.array is not None else np.stack([*map(frames.sample, range(start, end))])


def _get_frame_type(tensor: Tensor) -> TensorType:
    shape = tuple(None if isinstance(size, Column) else size for size in tensor.shape)
    if not tensor.layout.startswith("F"):
        return TensorType(tensor.dtype, shape, tensor.layout)
    return TensorType(tensor.dtype, shape[1:], tensor.layout[1:] if tensor.layout[1:].strip("*") else "")


def _move_axis(tensor: Tensor, source: int, target: int) -> Tensor:
    order = [axis for axis in range(tensor.ndim) if axis != source]
    return transpose_view(tensor, [*order[:target], source, *order[target:]])


def _compile_alone(
    node: Node, operands: Mapping[Port, Tensor], types: Sequence[TensorType], compile_stage: Callable[..., Program]
) -> Program:
    """Compiles the node as a stage of its own. It needs no branch, since only clips that take the branch get rows."""
    detached = {port: Port(replace(port.node, branch=None), port.output) for port in operands}
    arguments = {name: detached[v] if isinstance(v, Port) else v for name, v in node.arguments.items()}
    alone = replace(node, inputs=tuple(detached[port] for port in node.inputs), arguments=arguments, branch=None)
    data = {detached[port].node for port, tensor in operands.items() if tensor.from_data}
    stage = Stage((alone,), tuple(detached.values()), tuple(alone.ports()))
    return compile_stage(stage, types, {alone: current_scope().random_key}, data)


def lower_by_frame(node: Node, tensors: Mapping[Port, Tensor], compile_stage: Callable[..., Program]) -> list[Tensor]:
    """Lowers the node to a program that runs on each frame. `compile_stage` has the enclosing stage's options."""
    ports = tuple(dict.fromkeys(node.operands()))
    layout = tensors[ports[0]].layout
    if node.inputs and "F" not in layout and node.operator.framewise_from != 0:
        problem = f"an argument has a value for each frame, but the input has no F axis: its layout is {layout!r}"
        raise ValueError(node.describe(problem))
    if ports[0].node.operator.name == SETTLE:
        raise NotImplementedError(node.describe("values for each frame cannot be combined with mixing samples"))
    operands = [
        _move_axis(t, t.layout.index("F"), 0) if "F" in t.layout else t for t in map(tensors.__getitem__, ports)
    ]
    count, *others = (tensor.shape[0] for tensor in operands if tensor.layout.startswith("F"))
    try:
        for other in others:
            problem = "a value for each frame needs {} entries, or a single one, but has {}"
            require(equal(other, count) | equal(other, 1), problem, count, other)
    except ValueError as error:
        raise ValueError(node.describe(error)) from None

    types = [_get_frame_type(tensor) for tensor in operands]
    program = _compile_alone(node, dict(zip(ports, operands, strict=True)), types, compile_stage)
    outputs = [
        TensorType(dtype, (None, *shape), "F" + (names or "*" * len(shape)))
        for dtype, shape, names in program.output_types
    ]
    planned = (value if isinstance(value, Column) else as_rows(value) for value in (current_scope().guard, count))
    batches = Column(ByFrame(program, node, types, outputs), CONTEXT, *planned, *map(materialize, operands))
    results = [load_batch(Column(operator.itemgetter(i), batches), kind) for i, kind in enumerate(outputs)]
    return [
        _move_axis(result, 0, max(layout.find("F"), 0)) if result.ndim == len(layout) else result for result in results
    ]
