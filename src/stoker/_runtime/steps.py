"""The steps of a batch: a reader's fetch, or a compiled stage. Each takes batches and gives batches."""

import threading
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from stoker import _native
from stoker._compiler.explain import explain
from stoker._compiler.lowering import compile_stage
from stoker._compiler.stages import Stage
from stoker._core.batch import Array, Batch
from stoker._core.frame import Failure, Frame
from stoker._graph.nodes import Node, Port, RandomKey
from stoker._graph.tensors import TensorType
from stoker._io.sampling import Picks
from stoker._io.source import Reader
from stoker._runtime.planner import Runnable
from stoker._runtime.schedule import Ticket

_MOST_PROGRAMS = 64


@dataclass
class Attempt:
    """One pass over the steps: for a whole batch, or for the rows that failed in an earlier pass."""

    frame: Frame
    samples: dict[Node, Array]  # what each reader fetches
    batches: dict[Port, Batch] = field(default_factory=dict)


class Step:
    inputs: Sequence[Port] = ()
    outputs: Sequence[Port] = ()

    def run(self, attempt: Attempt, inputs: list[Batch]) -> Sequence[Batch]:
        raise NotImplementedError

    def prepare(self, types: Sequence[TensorType]) -> Sequence[TensorType] | None:
        """Gets ready for inputs of these types, and returns those of the outputs if it can tell."""
        raise NotImplementedError

    def explain(self) -> Iterator[str]:
        raise NotImplementedError


class ReaderStep(Step):
    def __init__(self, node: Node, reader: Reader, key: RandomKey, seed: int, batch_size: int) -> None:
        self.node = node
        self.source, self.sharding = reader.source, reader.sharding
        self.outputs = [Port(node, output) for output in range(node.outputs)]
        self._batch_size = batch_size
        # Readers that deal anew each epoch are used in pairs (images and masks), and must agree without a seed.
        number = 0 if self.sharding.reshuffles else key.number
        self._order_key = _native.derive_key(seed if key.seed is None else key.seed, number)

    def pick(self, ticket: Ticket) -> Picks:
        own, leader = self.sharding, ticket.leader
        if leader is not None and leader == replace(
            own, pad_last_batch=leader.pad_last_batch, shared_seed=leader.shared_seed, reshuffles=leader.reshuffles
        ):
            return own.pick(ticket.epoch, ticket.slot, ticket.rows, self._order_key)
        return own.pick_from_stream(ticket.offset, ticket.rows, self._batch_size, self._order_key)

    def run(self, attempt: Attempt, inputs: list[Batch]) -> Sequence[Batch]:
        batches, failures = self.source.fetch(attempt.frame, attempt.samples[self.node])
        for row, cause in failures.items():
            attempt.frame.fail(row, Failure(self.node, cause))
        return batches

    def prepare(self, types: Sequence[TensorType]) -> Sequence[TensorType]:
        return self.source.types

    def explain(self) -> Iterator[str]:
        sharding = self.sharding
        order = "in order" if sharding.shared_seed is None else "shuffled"
        yield f"fetch {self.node.operator.name}: {sharding.size} samples, {order}, {sharding.num_shards} shard(s)"


class StageStep(Step):
    """Compiles its stage once for each combination of input types."""

    def __init__(self, stage: Stage, keys: Mapping[Node, RandomKey], data: Container[Node], optimize: bool) -> None:
        self.inputs, self.outputs = stage.inputs, stage.outputs
        self._stage, self._keys, self._data, self._optimize = stage, keys, data, optimize
        self._programs: dict[tuple[TensorType, ...], Runnable] = {}
        self._lock = threading.Lock()
        self._declared: Runnable | None = None

    def _compiled(self, types: tuple[TensorType, ...]) -> Runnable:
        with self._lock:
            if (runnable := self._programs.pop(types, None)) is None:
                runnable = Runnable(compile_stage(self._stage, types, self._keys, self._data, self._optimize))
            self._programs[types] = runnable  # the most recently used comes last
            if len(self._programs) > _MOST_PROGRAMS:
                del self._programs[next(iter(self._programs))]
            return runnable

    def prepare(self, types: Sequence[TensorType]) -> Sequence[TensorType]:
        self._declared = self._compiled(tuple(types))
        return self._declared.program.output_types

    def run(self, attempt: Attempt, inputs: list[Batch]) -> Sequence[Batch]:
        runnable = self._declared or self._compiled(tuple(map(TensorType.of, inputs)))
        return runnable(attempt.frame, inputs)

    def explain(self) -> Iterator[str]:
        with self._lock:
            latest = next(reversed(self._programs.values()), None)
        if latest is None:
            names = ", ".join(node.operator.name for node in self._stage.nodes)
            yield f"compile when the first batch shows the types of its inputs: {names}"
        else:
            yield from explain(latest.program, [f"{port.node.operator.name}[{port.output}]" for port in self.inputs])
