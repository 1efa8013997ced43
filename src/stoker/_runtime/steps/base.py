"""The steps of a batch. Each takes batches and gives batches; here are a reader's fetch and a compiled stage."""

import threading
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from stoker import _native
from stoker._backends.triton.choice import DeviceChoice, has_kernel
from stoker._compiler.cache import ProgramCache
from stoker._compiler.explain import explain
from stoker._compiler.lowering import compile_stage
from stoker._compiler.stages import Stage
from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext, Failure
from stoker._core.profile import READING, call_timed
from stoker._io.readers.sampling import Picks
from stoker._io.readers.source import Reader
from stoker._ir.hosted import BatchCall, BatchOperation
from stoker._ir.nodes import Node, Port, RandomKey
from stoker._ir.tensors import TensorType
from stoker._runtime.planner import Runnable
from stoker._runtime.provenance import Provenance
from stoker._runtime.schedule import BatchSpec
from stoker._runtime.workers.pool import BatchTask, SourceBatch, WorkerPool

_SAMPLES_IN_FLIGHT = 256
_MAX_BATCHES_IN_FLIGHT = 18

# None is a result that no sample reached, so that not even its type is known.
Batches = Sequence[Batch | None]


@dataclass(slots=True)
class Attempt:
    """One pass over the steps: for a whole batch, or for the rows that failed in an earlier pass.

    Attributes:
        samples: For each source, the sample in each row: a reader's number for it, or its row in what was received.
            Likewise for each node that has moved samples to other rows.
        received: What the external sources gave for this batch.
        replaces: For a later pass, the first one and the rows of it that this one stands in for.
    """

    task: BatchTask
    context: BatchContext
    samples: dict[Node, Array]
    received: Mapping[Node, SourceBatch]
    provenance: Provenance
    batches: dict[Port, Batch | None] = field(default_factory=dict)
    replaces: "tuple[Attempt, Array] | None" = None

    def source_of(self, node: Node, row: int) -> str:
        """For errors: where the sample that a node gets in a row came from."""
        if reader := self.provenance.reader_of(node, self.samples):
            return reader[0].path(reader[1][row])
        if (origin := self.provenance.origins.get(node, node)) in self.received:
            name = f" {origin.name!r}" if origin.name else ""
            number = self.received[origin].first + self.provenance.numbers_of(node, self.samples)[row]
            return f"sample {number} of external_source{name}"
        return ""

    def get_labelled_batch(self, port: Port) -> Batch | None:
        """A port's batch, with the names of its samples' sources attached."""
        batch = self.batches[port]
        if batch is not None and (reader := self.provenance.reader_of(port.node, self.samples)):
            batch.source_of = lambda row: reader[0].name(reader[1][row])
        return batch


def find_active_rows(node: Node, attempt: Attempt) -> list[int]:
    """The rows that have not failed and take the node's branch."""
    rows = np.flatnonzero(attempt.context.active).tolist()
    for branch in reversed(list(node.branch.lineage())) if node.branch else ():
        predicate = attempt.batches[branch.predicate]
        if predicate is None:
            return []
        if wrong := [row for row in rows if predicate.sample(row).size != 1]:
            size = predicate.sample(wrong[0]).size
            raise ValueError(node.describe(f"a condition must be a single number a sample, not {size}"))
        rows = [row for row in rows if bool(predicate.sample(row).item()) == branch.taken]
    return rows


def describe_transfers(node: Node, *, on_gpu: bool) -> Iterator[str]:
    """For `explain`: the copies that a hosted operator's inputs need."""
    for number, port in enumerate(node.inputs):
        if (port.node.device != "cpu") != on_gpu:
            yield f"  input {number} is {'uploaded' if on_gpu else 'downloaded'}"


class Step:
    """Part of making a batch. Several threads may run it at once, each for a batch of its own.

    Attributes:
        mixes_samples: Whether a row's result may depend on other rows, so that bad ones must be replaced before.
        batches_at_once: How many batches must be in flight to keep it busy.
    """

    inputs: Sequence[Port] = ()
    outputs: Sequence[Port] = ()
    mixes_samples = False
    batches_at_once = 1

    def run(self, attempt: Attempt, inputs: Batches) -> Batches:
        raise NotImplementedError

    def prepare(self, types: Sequence[TensorType]) -> Sequence[TensorType] | None:
        """Gets ready for inputs of these types, and returns those of the outputs if it can tell."""
        return None

    def start_workers(self, pool: WorkerPool) -> None:
        """Starts the processes that it will need, if any."""

    def explain(self) -> Iterator[str]:
        raise NotImplementedError


class ReaderStep(Step):
    def __init__(self, node: Node, reader: Reader, key: RandomKey, seed: int, batch_size: int) -> None:
        self.node = node
        self.source, self.sharding = reader.source, reader.sharding
        self.outputs = node.ports()
        self._batch_size = batch_size
        if getattr(self.source, "remote", False):
            # Some batches wait for the network while others keep the threads busy.
            self.batches_at_once = min(2 + -(-_SAMPLES_IN_FLIGHT // batch_size), _MAX_BATCHES_IN_FLIGHT)
        # Readers that deal anew each epoch are used in pairs (images and masks), and must agree without a seed.
        number = 0 if self.sharding.reshuffles else key.number
        self._order_key = _native.derive_key(seed if key.seed is None else key.seed, number)

    def pick(self, spec: BatchSpec) -> Picks:
        own, leader = self.sharding, spec.leader
        if leader is not None and leader == replace(
            own, pad_last_batch=leader.pad_last_batch, shared_seed=leader.shared_seed, reshuffles=leader.reshuffles
        ):
            return own.pick(spec.epoch, spec.slot, spec.rows, self._order_key)
        return own.pick_from_stream(spec.offset, spec.rows, self._batch_size, self._order_key)

    def run(self, attempt: Attempt, inputs: Batches) -> Batches:
        batches, failures = call_timed(READING, self.source.fetch, attempt.context, attempt.samples[self.node])
        for row, cause in failures.items():
            attempt.context.fail(row, Failure(self.node, cause))
        return batches

    def prepare(self, types: Sequence[TensorType]) -> Sequence[TensorType]:
        return self.source.types

    def explain(self) -> Iterator[str]:
        sharding = self.sharding
        order = "in order" if sharding.shared_seed is None else "shuffled"
        yield f"fetch {self.node.operator.name}: {sharding.size} samples, {order}, {sharding.num_shards} shard(s)"


class BatchStep(Step):
    def __init__(self, node: Node, operation: BatchOperation, key: RandomKey, seed: int) -> None:
        self.inputs, self.outputs, self.mixes_samples = node.ports_read(), node.ports(), operation.mixes_samples
        self._node, self._operation = node, operation
        self._seed, self._key = seed if key.seed is None else key.seed, key.number

    def run(self, attempt: Attempt, inputs: Batches) -> Batches:
        sources, node, provenance = np.arange(attempt.context.rows), self._node, attempt.provenance
        outputs = self._compute(attempt, sources)
        if self._operation.moves_samples and provenance.origins[node] in attempt.samples:
            attempt.samples[node] = provenance.numbers_of(node, attempt.samples)[sources]
        return outputs

    def _compute(self, attempt: Attempt, sources: Array) -> Batches:
        batches = {port: batch for port in self.inputs if (batch := attempt.get_labelled_batch(port)) is not None}
        if len(batches) < len(set(self.inputs)) or not (rows := find_active_rows(self._node, attempt)):
            return [None] * len(self.outputs)
        replaced = None
        if attempt.replaces and self.mixes_samples:
            first, slots = attempt.replaces
            replaced = [batch.taken(slots) for port in self.outputs if (batch := first.batches[port]) is not None]
        call = BatchCall(self._node, attempt.context, rows, batches, self._seed, self._key, sources, replaced)
        return self._operation.compute(call)

    def prepare(self, types: Sequence[TensorType]) -> Sequence[TensorType] | None:
        try:
            return self._operation.types(dict(zip(self.inputs, types, strict=True)))
        except (TypeError, ValueError) as error:
            raise type(error)(self._node.describe(error)) from None

    def explain(self) -> Iterator[str]:
        yield f"run {self._node.operator.name} on the whole batch"

    def explain_transfers(self) -> Iterator[str]:
        if self._operation.reads_samples:
            yield from describe_transfers(self._node, on_gpu=False)
            if self._node.device != "cpu":
                yield "  its result is uploaded where the GPU needs it"


class StageStep(Step):
    """Compiles its stage once for each combination of input types."""

    def __init__(
        self, stage: Stage, keys: Mapping[Node, RandomKey], data: Container[Node], optimize: bool, gpu: DeviceChoice
    ) -> None:
        self._device = gpu.asked_by(*(node.device for node in (*stage.nodes, *(port.node for port in stage.inputs))))
        self.inputs, self.outputs = stage.inputs, stage.outputs
        self._stage, self._keys, self._data, self._optimize = stage, keys, data, optimize
        self._programs: ProgramCache[Runnable] = ProgramCache()
        self._lock = threading.Lock()
        self._declared: Runnable | None = None
        self._latest: Runnable | None = None

    def _compile(self, types: tuple[TensorType | None, ...]) -> Runnable:
        gpu = (None, 0) if self._device is None else (has_kernel, self._device.index)
        return Runnable(compile_stage(self._stage, types, self._keys, self._data, self._optimize, *gpu), self._device)

    def _get_program(self, types: tuple[TensorType | None, ...]) -> Runnable:
        with self._lock:
            self._latest = self._programs.get(types, lambda: self._compile(types))
            return self._latest

    def prepare(self, types: Sequence[TensorType]) -> Sequence[TensorType]:
        self._declared = self._get_program(tuple(types))
        return self._declared.program.output_types

    def run(self, attempt: Attempt, inputs: Batches) -> Batches:
        runnable = self._declared
        if runnable is None or None in inputs:
            type_of = TensorType.of if self._device is None else TensorType.with_channels
            runnable = self._get_program(tuple([None if batch is None else type_of(batch) for batch in inputs]))
        return runnable(attempt.context, inputs)

    def explain(self) -> Iterator[str]:
        if (latest := self._latest) is None:
            names = ", ".join(node.operator.name for node in self._stage.nodes)
            yield f"compile when the first batch shows the types of its inputs: {names}"
        else:
            yield from explain(latest.program, [f"{port.node.operator.name}[{port.output}]" for port in self.inputs])
