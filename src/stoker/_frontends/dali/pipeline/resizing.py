"""Moves a checkpoint to a pipeline with another number of shards or batch size."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from stoker._frontends.dali.pipeline.checkpoint import OLD_VERSION, Checkpoint
from stoker._frontends.dali.pipeline.fingerprint import list_seeded_nodes
from stoker._frontends.dali.pipeline.readers import find_shard
from stoker._frontends.dali.pipeline.seeds import SeedTable, SeedUse, complete_table, format_table, parse_table
from stoker._ir.nodes import Node, RandomKey
from stoker._runtime.executor import Executor
from stoker._runtime.resizing import Resizing
from stoker._runtime.schedule import LogicalShard


def describe_seeds(executor: Executor, given_seed: int | None) -> list[SeedUse]:
    """What the pipeline's seed and those of its operators decide."""

    def describe(seed: int | None, nodes: Sequence[Node]) -> SeedUse:
        readers = [executor.readers[node] for node in nodes if node in executor.readers]
        others = [node.operator for node in nodes if node not in executor.readers]
        orders = any(reader.sharding.shared_seed is not None for reader in readers)
        return SeedUse(seed, orders, any(operator.random or operator.hosted for operator in others))

    unseeded = [node for node in executor.nodes if node.seed is None]
    return [describe(given_seed, unseeded), *(describe(node.seed, [node]) for node in list_seeded_nodes(executor))]


def _check_sources(saved: Checkpoint, own: Checkpoint, executor: Executor) -> None:
    change = (
        f"the checkpoint was taken with num_shards={saved.num_shards} and batch_size={saved.batch_size}, and this "
        f"pipeline has {own.num_shards} and {own.batch_size}"
    )
    for node in executor.externals:
        raise ValueError(
            node.describe(f"it picks its own samples, so those that are left cannot be shared out anew, but {change}")
        )
    first_shards, _, readers = saved.first_layout
    if "?" in readers + own.readers or (min(first_shards, own.num_shards) > 1 and readers != own.readers):
        raise ValueError(
            f"{change}. That needs one shard_id and num_shards in all readers, but for those that never have shards"
        )


def _find_latest(checkpoints: Sequence[Checkpoint]) -> Checkpoint:
    """Checks that they are of one step. A rank that has finished an epoch may have saved before or after its end."""
    latest = max(checkpoints, key=lambda saved: (saved.epoch or 0, saved.delivered))
    for saved in checkpoints:
        epochs_behind = (latest.epoch or 0) - (saved.epoch or 0)
        is_level = (epochs_behind, saved.delivered) == (0, latest.delivered)
        has_waited = latest.is_epoch_done if not epochs_behind else epochs_behind == 1 and not latest.delivered
        if saved.first_layout != latest.first_layout or not (is_level or (saved.is_rank_done and has_waited)):
            raise ValueError(
                f"the states of shards {saved.shard_id} and {latest.shard_id} were not saved at one step of one run"
            )
    return latest


def _merge_seeds(checkpoints: Sequence[Checkpoint]) -> SeedTable:
    table: SeedTable = {}
    for text in {saved.seeds for saved in checkpoints}:
        for shard, seeds in parse_table(text).items():
            if table.setdefault(shard, seeds) != seeds:
                raise ValueError(f"the states have different seeds for shard {shard}, so they are not of one run")
    return table


def resize_checkpoint(
    checkpoints: Sequence[Checkpoint],
    own: Checkpoint,
    executor: Executor,
    given_seed: int | None,
    seeds: Sequence[int] | None,
) -> Checkpoint:
    """Joins the checkpoints of one rank or more into one that has all that any new rank needs."""
    for saved in checkpoints:
        if not saved.operators:
            raise ValueError(f"one of the checkpoints has other operators, arguments or seeds. {OLD_VERSION}")
        saved.check_matches_resized(own)
    saved = _find_latest(checkpoints)
    _check_sources(saved, own, executor)
    count, batch_size, readers = saved.first_layout
    uses, is_midway = describe_seeds(executor, given_seed), saved.delivered > 0 and not saved.is_epoch_done
    table = complete_table(
        _merge_seeds(checkpoints), count, uses, seeds, own.shard_id, own.num_shards, is_midway=is_midway
    )
    saved = replace(saved, first_shards=count, first_batch_size=batch_size, first_readers=readers)
    # The batches bring their seeds with them, so the pipeline need not be built again.
    return replace(saved, seed=own.seed, seeds=format_table(table))


def make_resizing(saved: Checkpoint, executor: Executor, keys: Mapping[Node, RandomKey]) -> Resizing:
    """`saved` is what `resize_checkpoint` gave."""
    count, batch_size, readers = saved.first_layout
    calls = [keys[node].call for node in list_seeded_nodes(executor)]
    unsharded = frozenset(keys[node].call for node, kind in zip(executor.readers, readers, strict=True) if kind == "u")
    shards = tuple(
        LogicalShard(shard, count, batch_size, seed, dict(zip(calls, others, strict=True)), unsharded)
        for shard, (seed, *others) in parse_table(saved.seeds).items()
    )
    rank, ranks, _ = find_shard(executor)
    return Resizing(shards, rank, ranks, executor.settings.batch_size)
