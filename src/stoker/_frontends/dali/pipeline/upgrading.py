"""Gives checkpoints of version 1 the fields that resizing needs.

They hold `num_shards` and `shard_id` only inside their digests, so those are found by trying.
"""

from collections.abc import Sequence
from dataclasses import replace

from stoker._frontends.dali.pipeline.checkpoint import Checkpoint
from stoker._frontends.dali.pipeline.fingerprint import digest_shard_ids, find_num_shards
from stoker._frontends.dali.pipeline.seeds import format_table, parse_table
from stoker._runtime.executor import Executor
from stoker._runtime.schedule import Epochs, LastBatch


def upgrade(checkpoints: Sequence[Checkpoint], own: Checkpoint, executor: Executor) -> list[Checkpoint]:
    """Those that cannot be upgraded stay as they are, and still resume at their own size."""
    old = next((saved for saved in checkpoints if not saved.operators), None)
    readers = own.readers if own.num_shards > 1 else "s" * len(own.readers)
    if old is None or "?" in readers:
        return list(checkpoints)
    sharded = [node for node, kind in zip(executor.readers, readers, strict=True) if kind == "s"]
    count = own.num_shards if old.graph == own.graph else find_num_shards(executor, sharded, old.graph)
    shardings = {executor.readers[node].sharding for node in sharded}
    shard_ids = {digest_shard_ids([shard if kind == "s" else 0 for kind in readers]): shard for shard in range(count)}
    _, *operator_seeds = parse_table(own.seeds)[own.shard_id]

    def add_fields(saved: Checkpoint) -> Checkpoint:
        # Operators' own seeds are too many to try, so they must be this pipeline's.
        if saved.operators or (saved.graph, saved.draws) != (old.graph, own.draws) or saved.shard not in shard_ids:
            return saved
        shard = shard_ids[saved.shard]
        upgraded = replace(
            saved,
            operators=own.operators,
            shard_id=shard,
            num_shards=count,
            readers=readers if count > 1 else "u" * len(readers),
            seeds=format_table({shard: (saved.seed, *operator_seeds)}),
            delivered=saved.offset * count,
        )
        if saved.epoch is None:
            return upgraded
        if len({(sharding.size, sharding.stick_to_shard) for sharding in shardings}) != 1:
            return saved  # it does not say which reader its iterator followed
        sharding = replace(next(iter(shardings)), shard_id=shard, num_shards=count)
        policy: LastBatch = "drop" if "DROP" in saved.counting else "fill" if "FILL" in saved.counting else "partial"
        epochs = Epochs(sharding, saved.batch_size, policy)
        delivered = sharding.size if "ended" in saved.events else epochs.count_delivered(saved.epoch, saved.counter)
        is_done = not epochs.rows(saved.epoch, saved.counter)
        return replace(upgraded, delivered=delivered, is_rank_done=is_done, is_epoch_done=delivered == sharding.size)

    return list(map(add_fields, checkpoints))
