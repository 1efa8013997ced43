import itertools

import pytest

from stoker._io.readers.sampling import Sharding
from stoker._runtime.schedule import Epochs


@pytest.mark.parametrize("last_batch", ["fill", "drop", "partial"])
def test_a_schedule_lists_each_epochs_batches_in_turn(last_batch):
    for size, shards, first_epoch, first_slot in itertools.product((3, 7, 11), (1, 3, 5), (0, 4), (0, 2, 3, 12)):
        epochs = Epochs(Sharding(size, shard_id=shards - 1, num_shards=shards), 2, last_batch)
        expected = [
            (epoch, slot, min(2, epochs.samples(epoch) - slot))
            for epoch in range(first_epoch, 60)
            for slot in range(first_slot if epoch == first_epoch else 0, epochs.samples(epoch), 2)
        ]
        specs = map(epochs.schedule(first_epoch, first_slot), range(20))
        assert [spec and (spec.epoch, spec.slot, spec.rows) for spec in specs] == (expected[:20] or [None] * 20)
