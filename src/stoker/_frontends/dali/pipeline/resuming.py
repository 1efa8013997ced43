"""Takes checkpoints of a running pipeline, and checks stored ones against it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from stoker._core.callers import warn_user
from stoker._frontends.dali.pipeline import peers
from stoker._frontends.dali.pipeline.checkpoint import OLD_VERSION, Checkpoint
from stoker._frontends.dali.pipeline.fingerprint import Fingerprint, compute_fingerprint, list_seeded_nodes
from stoker._frontends.dali.pipeline.options import Config
from stoker._frontends.dali.pipeline.readers import find_shard
from stoker._frontends.dali.pipeline.resizing import describe_seeds, make_resizing, resize_checkpoint
from stoker._frontends.dali.pipeline.seeds import Seeds, SeedTable, complete_table, format_table, parse_table
from stoker._frontends.dali.pipeline.upgrading import upgrade
from stoker._ir.nodes import Node, RandomKey
from stoker._runtime.executor import Executor
from stoker._runtime.prefetcher import Prefetcher
from stoker._runtime.process_group import count_processes, has_store
from stoker._runtime.resizing import Resizing


def list_states(given: Any) -> Sequence[Any]:
    """`load_state_dict` takes one state, or a list of all ranks'."""
    return given if isinstance(given, list | tuple) and given else [given]


def check_resumable(executor: Executor) -> bool:
    """Tells whether the pipeline can be resumed, and warns if it cannot."""
    if reason := executor.find_resume_blocker():
        warn_user(f"The state does not hold this pipeline's place in its data, so it will not resume. {reason}")
    return not reason


def _list_record_sources(executor: Executor) -> list[Any]:
    return [step.source for step in executor.readers.values() if hasattr(step.source, "compare_contents")]


def _compare_contents(saved: Checkpoint, executor: Executor) -> None:
    for source, contents in zip(_list_record_sources(executor), saved.contents.split(), strict=False):
        source.compare_contents(contents)


def _get_process_rank() -> str:
    rank = "/".join(os.environ[name] for name in ("RANK", "NODE_RANK", "LOCAL_RANK") if name in os.environ)
    return rank.strip("0/") and rank


def _list_own_seeds(executor: Executor) -> Seeds:
    return executor.settings.seed, *(node.seed or 0 for node in list_seeded_nodes(executor))


class Checkpointer:
    """Takes and checks one pipeline's checkpoints. It computes the fingerprint once, when that is first needed."""

    def __init__(self, keys: Mapping[Node, RandomKey], config: Config) -> None:
        self._keys, self._has_seed, self._given_seed = keys, config.has_seed, config.given_seed
        self._fingerprint: Fingerprint | None = None
        self._initial: Checkpoint | None = None
        self._restored: Checkpoint | None = None
        self._has_run = False  # since it was built or restored
        self._announcement: peers.Announcement | None = None

    def _get_fingerprint(self, executor: Executor) -> Fingerprint:
        self._fingerprint = self._fingerprint or compute_fingerprint(executor, self._keys)
        return self._fingerprint

    def capture_initial(self, executor: Executor) -> Checkpoint:
        """Takes the checkpoint before the first batch."""
        if reason := executor.find_resume_blocker():
            raise NotImplementedError(f"Pipeline: it cannot be resumed. {reason}")
        shard_id, num_shards, readers = find_shard(executor)
        if self._initial is None:
            self._initial = Checkpoint(
                seed=0,
                batch_size=executor.settings.batch_size,
                rank=_get_process_rank(),
                contents=" ".join(source.contents for source in _list_record_sources(executor)),
                shard_id=shard_id,
                num_shards=num_shards,
                readers=readers,
                **self._get_fingerprint(executor)._asdict(),
            )
        seeds = format_table({shard_id: _list_own_seeds(executor)})
        return replace(self._initial, seed=executor.settings.seed, seeds=seeds, world_size=count_processes())

    def start_from(self, saved: Checkpoint) -> None:
        self._restored, self._has_run, self._announcement = saved, False, None

    def announce_seeds(self, executor: Executor) -> None:
        """Before the first batch, tells the other ranks this one's seeds, so that the state of any holds all."""
        if self._has_run:
            return
        shard_id, num_shards, _ = find_shard(executor)
        is_resized = self._restored is not None and self._restored.first_shards > 0
        if num_shards > 1 and not is_resized and has_store() and not executor.find_resume_blocker():
            fingerprint = self._get_fingerprint(executor)
            subject = f"{fingerprint.graph}/{fingerprint.data}/{executor.settings.batch_size}"
            self._announcement = peers.announce(subject, shard_id, num_shards, _list_own_seeds(executor))
        self._has_run = True

    def _add_other_shards(self, saved: Checkpoint) -> Checkpoint:
        """Adds what is known of the shards that the run began with."""
        restored = self._restored
        if restored is not None and restored.first_shards:
            count, size, readers = restored.first_layout
            return replace(
                saved, first_shards=count, first_batch_size=size, first_readers=readers, seeds=restored.seeds
            )
        # Once they have run, the other ranks may have other seeds than the restored state says.
        if restored is not None and not self._has_run and len(parse_table(restored.seeds)) == saved.num_shards > 1:
            return replace(saved, seeds=restored.seeds)
        table = self._announcement and self._announcement.collect()
        return replace(saved, seeds=format_table(table)) if table else saved

    def capture(self, prefetcher: Prefetcher, in_stream: bool, waits: bool) -> Checkpoint:
        """Takes the checkpoint after the last delivered batch. `in_stream` is False if an iterator follows epochs.

        With `waits`, it waits for the next batch, to learn whether the external sources have ended instead.
        """
        initial = self._add_other_shards(self.capture_initial(prefetcher.executor))
        ended = prefetcher.at_end(waits=waits)
        epoch, iteration, samples = prefetcher.source_position()
        if ended:
            iteration = samples = 0
        saved = replace(initial, source_epoch=epoch, source_iteration=iteration, source_samples=samples)
        offset = prefetcher.peek_spec().offset if in_stream else 0
        delivered = offset if saved.first_shards else offset * saved.num_shards
        return replace(saved, source_ended=ended, offset=offset, delivered=delivered)

    def adapt(
        self,
        checkpoints: Sequence[Checkpoint],
        executor: Executor,
        *,
        seeds: Sequence[int] | None = None,
        is_strict: bool = False,
    ) -> Checkpoint:
        """Makes this pipeline's checkpoint of those of one rank or more. Raises if they are another pipeline's.

        With `is_strict`, another shard's is refused too, unless the run is resized.
        """
        own = self.capture_initial(executor)
        checkpoints = upgrade(checkpoints, own, executor)
        saved = min(checkpoints, key=lambda other: (other.shard != own.shard, other.rank != own.rank))
        if seeds is not None and not saved.operators:
            raise ValueError(f"the checkpoint cannot take seeds=. {OLD_VERSION}")
        if saved.is_resized_for(own):
            if (saved.first_layout[0], saved.num_shards, own.num_shards) == (1, 1, 1):
                # Unsharded ranks have nothing to share, and must not all go on with the seed of one.
                keeps_seed = is_strict or not saved.is_of_other_rank(own)
                checkpoints = [saved if keeps_seed else replace(saved, seeds=own.seeds)]
            saved = resize_checkpoint(checkpoints, own, executor, self._given_seed, seeds)
        else:
            if not is_strict:
                saved = self._move_to_rank(saved, own, executor, seeds)
            saved.check_matches(own)
            if executor.externals and 0 != saved.world_size != own.world_size != 0:
                warn_user(
                    f"The state was saved by {saved.world_size} processes, and there are {own.world_size}. An external "
                    "source goes on at the same step: if it shards its data, samples are lost or repeated in this epoch"
                )
        _compare_contents(saved, executor)
        return saved

    def _move_to_rank(
        self, saved: Checkpoint, own: Checkpoint, executor: Executor, seeds: Sequence[int] | None
    ) -> Checkpoint:
        table: SeedTable = parse_table(saved.seeds)
        if seeds is not None and saved.operators == own.operators:
            uses = describe_seeds(executor, self._given_seed)
            table = complete_table(table, own.num_shards, uses, seeds, own.shard_id, own.num_shards, is_midway=True)
        if not saved.is_of_other_rank(own):
            return saved
        moved = saved.with_rank_of(own)
        if own.num_shards > 1 and own.shard_id in table and (seeds is not None or not self._has_seed):
            return replace(moved, seed=table[own.shard_id][0])
        if not self._has_seed:
            warn_user(
                "The state is another rank's, and this pipeline has no seed, so the rest of the epoch comes in a "
                "new order. Give each rank's pipeline a seed, or save a state on each rank"
            )
        return moved

    def make_resizing(self, saved: Checkpoint, executor: Executor) -> Resizing | None:
        return make_resizing(saved, executor, self._keys) if saved.first_shards else None
