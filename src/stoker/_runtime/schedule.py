"""Which batches a pipeline makes, in order: an endless stream, or epochs that each start at their own first sample."""

import bisect
import itertools
from collections.abc import Callable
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
        image_shape: As in a `BatchContext`.
    """

    rows: int
    offset: int
    epoch: int = 0
    slot: int = 0
    leader: Sharding | None = None
    samples: Array | None = None
    substitute_pool: Array | None = None
    image_shape: tuple[int, int] | None = None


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

    def schedule(self, first_epoch: int, first_slot: int = 0) -> Schedule:
        """The batches from that sample on. They never end, unless every epoch is empty."""
        is_partial, size = self.last_batch == "partial", self.batch_size
        period = self.sharding.num_shards if is_partial else 1  # after so many epochs, their lengths repeat
        starts = [0, *itertools.accumulate(self.steps(first_epoch + later) for later in range(period))]
        first_steps = len(range(first_slot, self.samples(first_epoch), size))

        def find_spec(index: int) -> BatchSpec | None:
            epoch, slot = first_epoch, first_slot + index * size
            if index >= first_steps:
                if not starts[-1]:
                    return None
                periods, step = divmod(index - first_steps + starts[1], starts[-1])
                later = bisect.bisect_right(starts, step) - 1
                epoch, slot = first_epoch + periods * period + later, (step - starts[later]) * size
            total = self.samples(epoch)
            before = self.sharding.samples_before(epoch) if is_partial else epoch * total
            return BatchSpec(min(size, total - slot), before + slot, epoch, slot, self.sharding)

        return find_spec
