"""Which batches a pipeline makes, in order: an endless stream, or epochs that each start at their own first sample."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from stoker._core.batch import Array
from stoker._io.readers.sampling import Sharding

LastBatch = Literal["fill", "drop", "partial"]


class BatchSpec(NamedTuple):
    """Says which samples make up one batch.

    Attributes:
        offset: How many samples come before it. Readers other than `leader` find their position from this.
        leader: The sharding whose epochs are followed, if any. `slot` is then where in `epoch` the batch starts.
        samples: The samples to read, if a sampler has chosen them. Substitutes then come from `substitute_pool`.
    """

    rows: int
    offset: int
    epoch: int = 0
    slot: int = 0
    leader: Sharding | None = None
    samples: Array | None = None
    substitute_pool: Array | None = None


class SourcePosition(NamedTuple):
    """The position of the external sources: an epoch, and the number of earlier batches and samples in it."""

    epoch: int = 0
    iteration: int = 0
    samples: int = 0

    def after(self, rows: int) -> "SourcePosition":
        return SourcePosition(self.epoch, self.iteration + 1, self.samples + rows)


def stream_specs(batch_size: int, first_offset: int = 0) -> Iterator[BatchSpec]:
    return (BatchSpec(batch_size, offset) for offset in itertools.count(first_offset, batch_size))


@dataclass(frozen=True)
class Epochs:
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

    def specs(self, first_epoch: int, first_slot: int = 0) -> Iterator[BatchSpec]:
        """Yields batch specs for ever, unless every epoch is empty."""
        if not any(self.samples(epoch) for epoch in range(self.sharding.num_shards)):
            return
        for epoch in itertools.count(first_epoch):
            total = self.samples(epoch)
            before = self.sharding.samples_before(epoch) if self.last_batch == "partial" else epoch * total
            for slot in range(first_slot if epoch == first_epoch else 0, total, self.batch_size):
                yield BatchSpec(min(self.batch_size, total - slot), before + slot, epoch, slot, self.sharding)
