"""Which batches a pipeline makes, in order: an endless stream, or epochs that each start at their own first sample."""

import bisect
import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from stoker._core.batch import Array
from stoker._io.readers.sampling import Sharding

LastBatch = Literal["fill", "drop", "partial"]


class LogicalShard(NamedTuple):
    """One of the pipelines that a run began with, whose samples others may now make.

    Attributes:
        operator_seeds: Those of the operators that have their own, by `RandomKey.call`.
        unsharded: Likewise, the readers that have only one shard.
    """

    shard_id: int
    num_shards: int
    batch_size: int
    seed: int
    operator_seeds: Mapping[int, int]
    unsharded: frozenset[int]


class BatchSpec(NamedTuple):
    """Says which samples make up one batch.

    Attributes:
        offset: How many samples come before it. Readers other than `leader` find their position from this.
        leader: The sharding whose epochs are followed, if any. `slot` is then where in `epoch` the batch starts.
        samples: The samples to read, if a sampler has chosen them. Substitutes then come from `substitute_pool`.
        image_shape: As in a `BatchContext`.
        parts: In a resized run, the rows are these runs of the logical shards, and `offset` is over all ranks.
    """

    rows: int
    offset: int
    epoch: int = 0
    slot: int = 0
    leader: Sharding | None = None
    samples: Array | None = None
    substitute_pool: Array | None = None
    image_shape: tuple[int, int] | None = None
    parts: "tuple[tuple[LogicalShard, BatchSpec], ...]" = ()


class SourcePosition(NamedTuple):
    """The position of the external sources: an epoch, and the number of earlier batches and samples in it."""

    epoch: int = 0
    iteration: int = 0
    samples: int = 0

    def after(self, rows: int) -> "SourcePosition":
        return SourcePosition(self.epoch, self.iteration + 1, self.samples + rows)


# Gives the batch with a number, from 0, or None after the last. It is no generator, since an interrupt would end that.
Schedule = Callable[[int], BatchSpec | None]


def schedule_stream(batch_size: int, first_offset: int = 0) -> Schedule:
    return lambda index: BatchSpec(batch_size, first_offset + index * batch_size)


def count_steps(samples: int, global_batch_size: int, last_batch: LastBatch) -> int:
    """The steps in which all ranks together deliver so many samples."""
    return samples // global_batch_size if last_batch == "drop" else -(-samples // global_batch_size)


def walk_epochs(
    steps: Callable[[int], int], make_spec: Callable[[int, int], BatchSpec], epoch: int, slots: range, period: int
) -> Schedule:
    """The batches at some slots of an epoch, and then all later ones. They never end, unless every epoch is empty.

    `make_spec` takes an epoch and a slot. After `period` epochs, their `steps` repeat.
    """
    starts = [0, *itertools.accumulate(steps(epoch + 1 + later) for later in range(period))]

    def find_spec(index: int) -> BatchSpec | None:
        if index < len(slots):
            return make_spec(epoch, slots[index])
        if not starts[-1]:
            return None
        periods, step = divmod(index - len(slots), starts[-1])
        later = bisect.bisect_right(starts, step) - 1
        return make_spec(epoch + 1 + periods * period + later, (step - starts[later]) * slots.step)

    return find_spec


@dataclass(frozen=True)
class Epochs:
    """The epochs of one shard."""

    sharding: Sharding
    batch_size: int
    last_batch: LastBatch

    def samples(self, epoch: int) -> int:
        """The epoch's length. Under "fill" and "drop" it is equal for all shards, so that ranks stay in step."""
        if self.last_batch == "partial":
            return self.sharding.shard_size(epoch)
        if self.last_batch == "drop":
            return self.sharding.smallest_shard // self.batch_size * self.batch_size
        return -(-self.sharding.largest_shard // self.batch_size) * self.batch_size

    def steps(self, epoch: int) -> int:
        return -(-self.samples(epoch) // self.batch_size)

    def rows(self, epoch: int, slot: int) -> int:
        """The size of the batch that starts at a slot."""
        return min(max(self.samples(epoch) - slot, 0), self.batch_size)

    def count_delivered(self, epoch: int, slot: int) -> int:
        """The samples that all ranks have delivered before a slot. After the last step, the dropped ones count too."""
        size, shards = self.sharding.size, self.sharding.num_shards
        has_steps = slot < count_steps(size, shards * self.batch_size, self.last_batch) * self.batch_size
        return slot * shards if has_steps or not slot else size

    def make_spec(self, epoch: int, slot: int, rows: int | None = None) -> BatchSpec:
        before = self.sharding.samples_before(epoch) if self.last_batch == "partial" else epoch * self.samples(epoch)
        return BatchSpec(rows or self.rows(epoch, slot), before + slot, epoch, slot, self.sharding)

    def schedule(self, first_epoch: int, first_slot: int = 0) -> Schedule:
        slots = range(first_slot, self.samples(first_epoch), self.batch_size)
        period = self.sharding.num_shards if self.last_batch == "partial" else 1
        return walk_epochs(self.steps, self.make_spec, first_epoch, slots, period)
