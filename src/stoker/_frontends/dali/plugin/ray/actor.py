"""A pipeline inside an actor, and the form in which its batches travel."""

from collections.abc import Callable
from typing import NamedTuple

from stoker._core.batch import Array, Batch
from stoker._core.errors import DataError, DataWarning
from stoker._frontends.dali.pipeline.fingerprint import Fingerprint, compute_fingerprint, list_sample_names
from stoker._frontends.dali.pipeline.pipeline import Pipeline
from stoker._io.readers.sampling import Sharding
from stoker._ir.tensors import TensorType
from stoker._runtime.actors.actor import Identity
from stoker._runtime.evaluation import Result
from stoker._runtime.schedule import BatchSpec, SourcePosition
from stoker._runtime.user_code.arrays import copy_to_pool


class PipelineInfo(NamedTuple):
    """What only a machine with the data can tell. Nodes are given by their index in the executor's list."""

    fingerprint: Fingerprint
    readers: dict[int, tuple[Sharding, dict[int, str]]]
    output_types: list[TensorType | None]
    explanation: str
    batches_at_once: int


class _SerializedBatch(NamedTuple):
    data: Array | list[Array]
    layout: str
    names: list[str] | None

    @classmethod
    def from_batch(cls, batch: Batch) -> "_SerializedBatch":
        names = [*map(batch.source_of, range(batch.rows))] if batch.source_of else None
        return cls(batch.samples() if batch.array is None else batch.array, batch.layout, names)

    def deserialize(self) -> Batch:
        """Copies the data: Ray's object store is read-only, and would fill up with the batches that users hold."""
        if isinstance(self.data, list):
            batch = Batch.from_samples([copy_to_pool(sample) for sample in self.data], self.layout)
        else:
            batch = Batch.from_array(copy_to_pool(self.data), self.layout, private=True)
        batch.source_of = self.names.__getitem__ if self.names else None
        return batch


class SerializedResult(NamedTuple):
    batches: list[_SerializedBatch]
    skipped: list[DataError]
    cut_short: bool
    suspects: list[DataWarning]

    def deserialize(self) -> Result:
        return Result(
            [batch.deserialize() for batch in self.batches], self.skipped, self.cut_short, suspects=self.suspects
        )


class PipelineServer:
    """Makes any batch of a pipeline, and several at once."""

    def __init__(self, make_pipeline: Callable[[], Pipeline], seed: int, identity: Identity) -> None:
        self._pipe = make_pipeline()._clone(seed=seed)
        runner = self._pipe._get_runner()
        self._prefetcher = runner.build()
        self._prefetcher.get_pool()
        executor = self._prefetcher.executor
        readers = executor.readers.items()
        self.info = PipelineInfo(
            compute_fingerprint(executor, runner.graph.builder.keys),
            {executor.nodes.index(node): (step.sharding, list_sample_names(step)) for node, step in readers},
            [executor.types.get(port) for port in executor.outputs],
            executor.explain(),
            max(self._pipe.prefetch_queue_depth, *(step.batches_at_once for step in executor.steps)),
        )

    def make(self, spec: BatchSpec, position: SourcePosition | None) -> SerializedResult | None:
        if (result := self._prefetcher.make(spec, position)) is None:
            return None
        batches = [*map(_SerializedBatch.from_batch, result.batches)]
        return SerializedResult(batches, result.skipped, result.cut_short, result.suspects)
