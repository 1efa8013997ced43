"""Which sample goes where: shards, shuffling and padding, as pure functions of the epoch and the slot.

The data set is put in an order that all ranks agree on, and cut into shards. A reader goes through one shard an epoch,
in an order of its own. A *slot* is a position in that order.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from stoker import _native
from stoker._core.batch import Array
from stoker._io.readers.blocks import Blocks, permute


class BatchIndices(NamedTuple):
    """For each row of a batch: its epoch, its position (unique in that epoch across all shards) and its sample."""

    epochs: Array
    positions: Array
    samples: Array


def join_indices(parts: Sequence[BatchIndices]) -> BatchIndices:
    return parts[0] if len(parts) == 1 else BatchIndices(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Sharding:
    """How a reader goes through `size` samples.

    Attributes:
        shared_seed: Shuffles the samples before they are cut into shards. It never follows the pipeline's seed,
            because ranks usually pass different ones and their shards must not overlap.
        reshuffles: Whether that happens anew for each epoch.
        blocks: If the source has them, shards are made of whole blocks, and are shuffled within windows.
    """

    size: int
    shard_id: int = 0
    num_shards: int = 1
    stick_to_shard: bool = False
    pad_last_batch: bool = False
    shared_seed: int | None = None
    reshuffles: bool = False
    blocks: Blocks | None = field(default=None, compare=False)

    @property
    def smallest_shard(self) -> int:
        return self.size // self.num_shards

    @property
    def largest_shard(self) -> int:
        return -(-self.size // self.num_shards)

    def _shard(self, epoch: int) -> int:
        return (self.shard_id + (0 if self.stick_to_shard else epoch)) % self.num_shards

    def _start(self, shard: int) -> int:
        """For shard numbers past the last, the data set repeats."""
        return self.size * shard // self.num_shards

    def shard_size(self, epoch: int) -> int:
        shard = self._shard(epoch)
        return self._start(shard + 1) - self._start(shard)

    def list_shard_sizes(self, epoch: int) -> Array:
        """The `shard_size` of the reader with each `shard_id`."""
        sizes = np.diff(self.size * np.arange(self.num_shards + 1) // self.num_shards)
        return np.roll(sizes, self.shard_id - self._shard(epoch))

    def samples_before(self, epoch: int) -> int:
        """The total size of this reader's shards in all earlier epochs."""
        if self.stick_to_shard:
            return epoch * self.shard_size(0)
        return self._start(self.shard_id + epoch) - self._start(self.shard_id)

    def pick(self, epoch: int, first_slot: int, rows: int, order_key: int) -> BatchIndices:
        """Consecutive slots of one epoch. Those past the shard's end are padding."""
        shard = self._shard(epoch)
        start, length = self._start(shard), self.shard_size(epoch)
        slots = np.arange(first_slot, first_slot + rows)
        padding = slots >= length
        if length and self.pad_last_batch:
            indices = np.minimum(slots, length - 1)
        elif length and (self.stick_to_shard or self.shared_seed is not None):
            # Running on into the next shard, whose samples are fixed, would repeat the same few in every epoch.
            indices = slots % length
        else:
            indices = slots.copy()
        samples = (start + indices) % self.size
        if self.shared_seed is not None:
            own_key = _native.derive_key(order_key, epoch)
            shared_key = _native.derive_key(self.shared_seed, epoch * self.reshuffles)
            if self.blocks is not None and length:
                samples = self.blocks.deal(shared_key, start, start + length).permute(own_key, indices)
            else:
                if length:
                    samples = start + permute(own_key, indices, length)
                samples = permute(shared_key, samples, self.size)
        positions = np.where(padding, self.size + slots * self.num_shards + shard, start + slots)
        return BatchIndices(np.full(rows, epoch), positions, samples)

    def pick_from_stream(self, offset: int, rows: int, batch_size: int, order_key: int) -> BatchIndices:
        """Part of the endless stream in which one epoch follows another, as `Pipeline.run` delivers it."""
        parts = []
        while rows:
            if self.pad_last_batch or self.stick_to_shard:
                padded = -(-self.largest_shard // batch_size) * batch_size
                length = padded if self.pad_last_batch else max(1, self.shard_size(0))
                epoch, slot = divmod(offset, length)
            else:
                # The last shard that starts at or before the offset: earlier ones that start there are empty.
                shard = ((self._start(self.shard_id) + offset + 1) * self.num_shards - 1) // self.size
                epoch = shard - self.shard_id
                slot, length = offset - self.samples_before(epoch), self.shard_size(epoch)
            count = min(rows, length - slot)
            parts.append(self.pick(epoch, slot, count, order_key))
            offset, rows = offset + count, rows - count
        return join_indices(parts)


def draw_substitutes(count: int, seed: int, epochs: Array, positions: Array, attempts: Array) -> Array:
    """Draws substitutes for bad samples. A slot tries every sample once before it tries any again."""
    keys = (
        _native.derive_key(_native.derive_key(seed, epoch), position)
        for epoch, position in zip(epochs.tolist(), positions.tolist(), strict=True)
    )
    turns = (attempts % count)[:, None]
    return np.concatenate([permute(key, turn, count) for key, turn in zip(keys, turns, strict=True)])
