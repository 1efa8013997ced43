"""Lets the ranks of a `torch.distributed` job learn each other's seeds, so that the state of one is enough to resize.

They go through the process group's key-value store. No rank waits for another, so ranks may run different code.
"""

import os
import sys
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from stoker._frontends.dali.pipeline.seeds import Seeds, SeedTable, format_table, parse_table

_announced: Counter[tuple[str, int]] = Counter()
_parents_groups: list[Any] = []


def _find_group() -> Any:
    distributed = sys.modules.get("torch.distributed")
    return getattr(getattr(distributed, "group", None), "WORLD", None)


# A forked child shares its parent's connection to the store, and would garble it.
os.register_at_fork(after_in_child=lambda: _parents_groups.append(_find_group()))


def find_store() -> Any:
    group = _find_group()
    if not hasattr(group, "get_group_store") or any(group is inherited for inherited in _parents_groups):
        return None
    return group.get_group_store()


def count_processes() -> int:
    """The job's world size, or 0 if nothing tells it."""
    if (group := _find_group()) is not None:
        return int(group.size())
    return int(size) if (size := os.environ.get("WORLD_SIZE", "")).isdecimal() else 0


@dataclass
class Announcement:
    """Where the ranks have put the seeds of one pipeline."""

    key: str
    num_shards: int
    table: SeedTable | None = None

    def collect(self) -> SeedTable | None:
        """The seeds of all shards, if all have been announced and no two ranks disagree."""
        if self.table is None and (store := find_store()) is not None:
            with suppress(RuntimeError):  # a job that is losing its machines must still be able to save
                entries = set(store.get(self.key).decode().split()) if store.check([self.key]) else set()
                table = parse_table(" ".join(entries))
                if len(entries) == len(table) == self.num_shards:
                    self.table = table
        return self.table


def announce(subject: str, shard_id: int, num_shards: int, seeds: Seeds) -> Announcement | None:
    """Ranks that announce one `subject` several times are matched by how often they have done so."""
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "")  # torchrun's store outlives the workers
    key = f"stoker/seeds/{attempt}/{subject}/{_announced[subject, shard_id]}"
    try:
        find_store().append(key, format_table({shard_id: seeds}) + " ")
    except RuntimeError:
        return None
    _announced[subject, shard_id] += 1
    return Announcement(key, num_shards)
