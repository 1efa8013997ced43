"""The step that fetches a reader's samples."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

from stoker import _native
from stoker._core.batch import Array
from stoker._core.context import Failure
from stoker._core.profile import READING, call_timed
from stoker._io.readers.blocks import share_blocks
from stoker._io.readers.sampling import BatchIndices, Sharding, draw_substitutes, join_indices
from stoker._io.readers.source import Reader
from stoker._ir.nodes import Node, RandomKey
from stoker._ir.tensors import TensorType
from stoker._runtime.schedule import BatchSpec, LogicalShard
from stoker._runtime.steps.base import Attempt, Batches, Step

_SAMPLES_IN_FLIGHT = 256
_MAX_BATCHES_IN_FLIGHT = 18


def _follows(sharding: Sharding, leader: Sharding | None) -> bool:
    """Whether a reader's epochs are those of the one that an iterator follows."""
    return leader is not None and leader == replace(
        sharding, pad_last_batch=leader.pad_last_batch, shared_seed=leader.shared_seed, reshuffles=leader.reshuffles
    )


class ReaderStep(Step):
    """Picks each batch's samples, and fetches them.

    Attributes:
        order_key: Determines the order within a shard.
    """

    def __init__(self, node: Node, reader: Reader, key: RandomKey, seed: int, batch_size: int) -> None:
        self.node = node
        self.source, self.sharding = reader.source, reader.sharding
        self.outputs = node.ports()
        self._batch_size, self._key = batch_size, key
        if getattr(self.source, "remote", False):
            # Some batches wait for the network while others keep the threads busy.
            self.batches_at_once = min(2 + -(-_SAMPLES_IN_FLIGHT // batch_size), _MAX_BATCHES_IN_FLIGHT)
        self.order_key = self._derive_order_key(seed if key.seed is None else key.seed)

    def _derive_order_key(self, seed: int) -> int:
        # Readers that reshuffle each epoch are used in pairs (images and masks), and must agree without a seed.
        return _native.derive_key(seed, 0 if self.sharding.reshuffles else self._key.number)

    def pick(self, spec: BatchSpec) -> BatchIndices:
        if not spec.parts:
            return self._pick_from(self.sharding, spec, self._batch_size, self.order_key)
        if hold_windows := getattr(self.source, "hold_windows", None):
            hold_windows(len(spec.parts))
        return join_indices([self._pick_part(shard, part) for shard, part in spec.parts])

    def _pick_part(self, shard: LogicalShard, spec: BatchSpec) -> BatchIndices:
        shard_id, count = (0, 1) if self._key.call in shard.unsharded else (shard.shard_id, shard.num_shards)
        order_key = self._derive_order_key(shard.operator_seeds.get(self._key.call, shard.seed))
        sharding = replace(self.sharding, shard_id=shard_id, num_shards=count)
        return self._pick_from(sharding, spec, shard.batch_size, order_key)

    def _find_lookahead(self) -> int:
        """How many positions ahead the source wants to hear of its samples, or 0."""
        if (blocks := getattr(self.source, "blocks", None)) is None:
            return getattr(self.source, "lookahead", 0)
        return int((self.sharding.blocks or blocks).lookahead)

    def _pick_from(self, sharding: Sharding, spec: BatchSpec, batch_size: int, order_key: int) -> BatchIndices:
        follows = _follows(sharding, spec.leader)
        if distance := self._find_lookahead():
            # An iterator's epochs start at their own first samples, whatever padding the stream would have.
            stream = replace(sharding, pad_last_batch=False) if follows else sharding
            offset = stream.samples_before(spec.epoch) + spec.slot if follows else spec.offset
            later = stream.pick_from_stream(offset + distance, spec.rows, batch_size, order_key)
            cast(Any, self.source).read_ahead(later.samples)
        if follows:
            return sharding.pick(spec.epoch, spec.slot, spec.rows, order_key)
        return sharding.pick_from_stream(spec.offset, spec.rows, batch_size, order_key)

    def draw_substitutes(self, samples: Array, seed: int, epochs: Array, positions: Array, attempts: Array) -> Array:
        """For the slots that were meant to have `samples`."""
        if self.sharding.blocks is None:
            return draw_substitutes(self.sharding.size, seed, epochs, positions, attempts)
        return self.sharding.blocks.draw_substitutes(samples, seed, epochs, positions, attempts)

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
        if explain := getattr(self.source, "explain", None):
            yield from explain()


def align_readers(readers: Iterable[ReaderStep]) -> None:
    """Gives the same blocks to readers that go in one order, so that their samples and substitutes stay paired."""
    groups: dict[object, list[ReaderStep]] = {}
    for reader in readers:
        sharding = reader.sharding
        order = None if sharding.shared_seed is None else (sharding.shared_seed, sharding.reshuffles, reader.order_key)
        groups.setdefault((sharding.size, order), []).append(reader)
    for group in groups.values():
        found = list(dict.fromkeys(reader.sharding.blocks for reader in group))
        if len(found) > 1:
            is_shuffled = group[0].sharding.shared_seed is not None
            blocks = share_blocks(found) if is_shuffled else next(filter(None, found))
            for reader in group:
                reader.sharding = replace(reader.sharding, blocks=blocks)
