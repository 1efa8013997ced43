"""The schedules of a run that has changed its number of shards or its batch size.

The run keeps the shards that it began with, as *logical* shards, each with its own order, positions and seeds. Their
samples form one global order: slot 0 of each shard, then slot 1 of each, and so on. A step takes the next global batch
from that, sorts it by shard, and gives each rank a consecutive part. So one number says what has been delivered, an
unchanged global batch size gives the batches of the first ranks, and each rank keeps to a few shards.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from stoker._core.batch import Array
from stoker._io.readers.sampling import Sharding
from stoker._runtime.schedule import BatchSpec, Epochs, LastBatch, LogicalShard, Schedule, count_steps, walk_epochs


def _count_slots(samples: int, turns: Array) -> Array:
    """How many slots of each shard lie among the first samples of the global order, if they take these turns."""
    rounds, rest = divmod(samples, len(turns))
    return rounds + (turns < rest)


@dataclass(frozen=True)
class Resizing:
    """The logical shards, and the place of one pipeline among those that now read them."""

    shards: tuple[LogicalShard, ...]
    rank: int
    ranks: int
    batch_size: int

    @property
    def global_batch_size(self) -> int:
        return self.ranks * self.batch_size

    def cut(self, before: Array, after: Array, rows: range) -> Iterator[tuple[LogicalShard, int, int]]:
        """The shard, first slot and length of each run in some rows of a step, which takes each shard's slots from
        `before` to `after`."""
        ends = np.cumsum(after - before)
        lengths = np.diff(ends.clip(rows.start, rows.stop), prepend=rows.start)
        slots = before + np.maximum(rows.start - (ends - (after - before)), 0)
        for shard in np.flatnonzero(lengths).tolist():
            yield self.shards[shard], int(slots[shard]), int(lengths[shard])

    def schedule_stream(self, delivered: int) -> Schedule:
        """The endless stream, after so many samples of all ranks."""
        size, turns = self.global_batch_size, np.arange(len(self.shards))
        rows = range(self.rank * self.batch_size, (self.rank + 1) * self.batch_size)

        def find_spec(index: int) -> BatchSpec:
            start = delivered + index * size
            runs = self.cut(_count_slots(start, turns), _count_slots(start + size, turns), rows)
            parts = tuple((shard, BatchSpec(length, slot)) for shard, slot, length in runs)
            return BatchSpec(len(rows), start, parts=parts)

        return find_spec

    def explain(self) -> str:
        return (
            f"resized: part {self.rank} of {self.ranks} of each global batch, from the {len(self.shards)} shard(s) "
            f"with batch_size={self.shards[0].batch_size} that the run began with"
        )


@dataclass(frozen=True)
class ResizedEpochs:
    """What `Epochs` is to an unchanged run. A slot is a step's number times the batch size.

    Attributes:
        resumed: An epoch of which only the rest is made, and the samples that all ranks have delivered of it. The
            rest takes the last of a whole epoch's steps.
    """

    sharding: Sharding
    resizing: Resizing
    last_batch: LastBatch
    resumed: tuple[int, int] | None = None

    def _count_steps(self, start: int) -> int:
        return count_steps(self.sharding.size - start, self.resizing.global_batch_size, self.last_batch)

    def _find_start(self, epoch: int) -> int:
        return self.resumed[1] if self.resumed and self.resumed[0] == epoch else 0

    def find_first_slot(self, epoch: int) -> int:
        return (self._count_steps(0) - self._count_steps(self._find_start(epoch))) * self.resizing.batch_size

    def _find_step(self, epoch: int, slot: int) -> range:
        """The step's places in the global order. It is empty after the last step."""
        resizing, size, first = self.resizing, self.sharding.size, self._find_start(epoch)
        whole, steps = resizing.global_batch_size, self._count_steps(first)
        step = (slot - self.find_first_slot(epoch)) // resizing.batch_size
        start = first + step * whole
        if not 0 <= step < steps:
            return range(size, size)
        if self.last_batch != "partial":
            return range(start, start + whole)
        # If the last step has too few samples for all ranks, it takes some from the one before. But ranks that have
        # always differed in their steps keep their global batches.
        rest, logical = size - first - (steps - 1) * whole, resizing.shards[0]
        has_differed = whole == logical.num_shards * logical.batch_size and rest < logical.num_shards
        if rest < resizing.ranks and steps > 1 and resizing.batch_size > 1 and not has_differed:
            last = size - resizing.ranks
            return range(last, size) if step == steps - 1 else range(start, min(start + whole, last))
        return range(start, min(start + whole, size))

    def _find_rows(self, epoch: int, step: range) -> range:
        """This rank's rows of a step."""
        rank, ranks, logical = self.resizing.rank, self.resizing.ranks, self.resizing.shards[0]
        is_as_at_first = (ranks, self.resizing.batch_size) == (logical.num_shards, logical.batch_size)
        if is_as_at_first and 0 < len(step) < ranks * logical.batch_size and not step.start % ranks:
            lengths = self.sharding.list_shard_sizes(epoch) - step.start // ranks
            return range(int(lengths[:rank].sum()), int(lengths[: rank + 1].sum()))
        return range(len(step) * rank // ranks, len(step) * (rank + 1) // ranks)

    def rows(self, epoch: int, slot: int) -> int:
        return len(self._find_rows(epoch, self._find_step(epoch, slot)))

    def steps(self, epoch: int) -> int:
        if not self._count_steps(self._find_start(epoch)) and self.resumed:
            return replace(self, resumed=None).steps(epoch)
        steps = self._count_steps(0)
        return steps - (steps > 0 and not self.rows(epoch, (steps - 1) * self.resizing.batch_size))

    def count_delivered(self, epoch: int, slot: int) -> int:
        is_at_first = slot == self.find_first_slot(epoch)
        return self._find_start(epoch) if is_at_first else self._find_step(epoch, slot).start

    def _make_spec(self, epoch: int, slot: int) -> BatchSpec:
        step, count = self._find_step(epoch, slot), len(self.resizing.shards)
        sharding = replace(self.sharding, shard_id=0, num_shards=count)
        bounds = []
        for place in step.start, step.stop:
            turns = np.arange(count)
            if place // count == sharding.smallest_shard:  # the longer shards come first, so that padding comes last
                turns = np.argsort(-sharding.list_shard_sizes(epoch), kind="stable").argsort()
            bounds.append(_count_slots(place, turns))
        rows, parts = self._find_rows(epoch, step), []
        for shard, first, length in self.resizing.cut(bounds[0], bounds[1], rows):
            epochs = Epochs(replace(sharding, shard_id=shard.shard_id), shard.batch_size, self.last_batch)
            parts.append((shard, epochs.make_spec(epoch, first, length)))
        return BatchSpec(len(rows), step.start, epoch, slot, parts=tuple(parts))

    def schedule(self, first_epoch: int, first_slot: int = 0) -> Schedule:
        size = self.resizing.batch_size
        slots = range(first_slot, self.steps(first_epoch) * size, size)
        period = self.resizing.ranks if self.last_batch == "partial" else 1
        return walk_epochs(self.steps, self._make_spec, first_epoch, slots, period)
