"""The step that fetches a reader's samples."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from stoker import _native
from stoker._core.context import Failure
from stoker._core.profile import READING, call_timed
from stoker._io.readers.sampling import BatchIndices
from stoker._io.readers.source import Reader
from stoker._ir.nodes import Node, RandomKey
from stoker._ir.tensors import TensorType
from stoker._runtime.schedule import BatchSpec
from stoker._runtime.steps.base import Attempt, Batches, Step

_SAMPLES_IN_FLIGHT = 256
_MAX_BATCHES_IN_FLIGHT = 18


class ReaderStep(Step):
    def __init__(self, node: Node, reader: Reader, key: RandomKey, seed: int, batch_size: int) -> None:
        self.node = node
        self.source, self.sharding = reader.source, reader.sharding
        self.outputs = node.ports()
        self._batch_size = batch_size
        if getattr(self.source, "remote", False):
            # Some batches wait for the network while others keep the threads busy.
            self.batches_at_once = min(2 + -(-_SAMPLES_IN_FLIGHT // batch_size), _MAX_BATCHES_IN_FLIGHT)
        # Readers that reshuffle each epoch are used in pairs (images and masks), and must agree without a seed.
        number = 0 if self.sharding.reshuffles else key.number
        self._order_key = _native.derive_key(seed if key.seed is None else key.seed, number)

    def pick(self, spec: BatchSpec) -> BatchIndices:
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
