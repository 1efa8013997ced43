"""Lets the ranks of a `torch.distributed` job learn each other's seeds, so that any rank's state can resize it."""

from collections import Counter
from dataclasses import dataclass

from stoker._frontends.dali.pipeline.seeds import Seeds, SeedTable, format_table, parse_table
from stoker._runtime.process_group import call_store

_announced: Counter[tuple[str, int]] = Counter()


@dataclass
class Announcement:
    """Where the ranks have put the seeds of one pipeline."""

    name: str
    num_shards: int
    table: SeedTable | None = None

    def collect(self) -> SeedTable | None:
        """The seeds of all shards, if all have been announced and no two ranks disagree."""
        if self.table is None:
            stored = call_store(self.name, lambda store, key: store.check([key]) and store.get(key)) or b""
            entries = set(stored.decode().split())
            if len(entries) == len(table := parse_table(" ".join(entries))) == self.num_shards:
                self.table = table
        return self.table


def announce(subject: str, shard_id: int, num_shards: int, seeds: Seeds) -> Announcement:
    """Ranks that announce one `subject` several times are matched by how often they have done so."""
    name = f"seeds/{subject}/{_announced[subject, shard_id]}"
    call_store(name, lambda store, key: store.append(key, format_table({shard_id: seeds}) + " "))
    _announced[subject, shard_id] += 1
    return Announcement(name, num_shards)
