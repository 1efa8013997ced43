"""A pipeline's position in its data. Every batch is a function of a few numbers, so restoring replays nothing."""

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from stoker._frontends.dali.pipeline.seeds import SEED_TABLE
from stoker._runtime.checkpoints import Envelope
from stoker._runtime.schedule import SourcePosition

_ENVELOPE = Envelope(
    "stoker checkpoint",
    version=2,
    subject="the checkpoint",
    owner="a pipeline",
    expected="what a stoker pipeline's checkpoint() or state_dict() returned. DALI's cannot be read",
)
_MAX_SHARDS = 2**24  # a resized run lists them
_FIRST_ENVELOPE = dataclasses.replace(_ENVELOPE, version=1)
# The state of a pipeline that cannot be resumed. Frameworks ask every loader for its state, so that must not fail.
NOT_RESUMABLE = _FIRST_ENVELOPE.wrap({"resumable": False})
OLD_VERSION = "It has format version 1: if only num_shards or batch_size differ, load it as it was and save it again"


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """Stored as a dict, or a JSON object, with these fields, "format" and "version".

    Attributes:
        graph: This, `data`, `shard`, `draws` and `operators` are the pipeline's `Fingerprint`.
        rank: The process's rank, as torchrun and Lightning tell it.
        offset: How many samples the endless stream has delivered.
        source_epoch: This, `source_iteration` and `source_samples` say what external sources are asked for next.
        source_ended: Whether they are at the end of that epoch.
        counting: How an iterator counts its epochs. Empty without one, and so are the fields that follow.
        epoch: The current epoch if the iterator has a `reader_name`, and otherwise None.
        counter: The samples so far in the iterator's epoch.
        events: What has happened in that epoch, as words.
        contents: What record readers have seen of their files, to warn of a change. Older checkpoints lack it.
        operators: This and the fields that follow let a run change its size. Version 1 gets them from `upgrade`.
        shard_id: This, `num_shards` and `readers` are what `find_shard` gives.
        seeds: The seeds of this shard or of all, as `seeds.py` writes them.
        world_size: The number of processes, or 0 if nothing tells it.
        delivered: The samples that all ranks together have delivered: of the epoch, or else of the endless stream.
        is_rank_done: Whether this rank has no step left in the epoch.
        is_epoch_done: Whether no rank has.
        first_shards: This, `first_batch_size` and `first_readers` are what a resized run began with. Otherwise it is 0.
    """

    seed: int
    batch_size: int
    graph: str
    data: str
    shard: str
    draws: str
    rank: str
    offset: int = 0
    source_epoch: int = 0
    source_iteration: int = 0
    source_samples: int = 0
    source_ended: bool = False
    counting: str = ""
    epoch: int | None = None
    counter: int = 0
    events: str = ""
    contents: str = ""
    operators: str = ""
    shard_id: int = 0
    num_shards: int = 1
    readers: str = ""
    seeds: str = ""
    world_size: int = 0
    delivered: int = 0
    is_rank_done: bool = False
    is_epoch_done: bool = False
    first_shards: int = 0
    first_batch_size: int = 0
    first_readers: str = ""

    @property
    def first_layout(self) -> tuple[int, int, str]:
        """The `num_shards`, `batch_size` and `readers` that the run began with."""
        if self.first_shards:
            return self.first_shards, self.first_batch_size, self.first_readers
        return self.num_shards, self.batch_size, self.readers

    @property
    def source_position(self) -> SourcePosition:
        return SourcePosition(self.source_epoch, self.source_iteration, self.source_samples)

    def to_dict(self) -> dict[str, Any]:
        return _ENVELOPE.wrap(dataclasses.asdict(self))

    def serialize(self) -> bytes:
        return json.dumps(self.to_dict()).encode()

    @classmethod
    def parse(cls, content: Any) -> Self:
        """Reads a checkpoint from a dict or from JSON."""
        if not isinstance(content, Mapping):
            try:
                content = json.loads(content)
            except (TypeError, ValueError, RecursionError):
                content = None
        is_first = isinstance(content, Mapping) and content.get("version") == 1
        fields = {"contents": "", **(_FIRST_ENVELOPE if is_first else _ENVELOPE).unwrap(content)}
        names = [field.name for field in dataclasses.fields(cls)]
        names = names[: names.index("operators")] if is_first else names
        for field in dataclasses.fields(cls)[: len(names)]:
            value = fields.get(field.name, ...)
            in_range = not isinstance(value, int) or 0 <= value < 2**64
            _ENVELOPE.check_field(field.name, in_range and isinstance(value, field.type))  # type: ignore[arg-type]
        saved = cls(**{name: fields[name] for name in names})
        _ENVELOPE.check_field("shard_id", saved.shard_id < saved.num_shards)
        _ENVELOPE.check_field("num_shards", saved.first_layout[0] <= _MAX_SHARDS)
        _ENVELOPE.check_field("batch_size", min(saved.batch_size, saved.first_layout[1]) > 0)
        _ENVELOPE.check_field("seeds", is_first or bool(SEED_TABLE.fullmatch(saved.seeds)))
        return saved

    @classmethod
    def parse_all(cls, content: Any) -> list[Self]:
        """Reads one checkpoint, or a list of them, which may hold a list for each rank."""
        if isinstance(content, list | tuple) and content:
            return [saved for item in content for saved in cls.parse_all(item)]
        return [cls.parse(content)]

    def check_matches(self, own: Self) -> None:
        advice = "" if self.operators else f". {OLD_VERSION}"
        _ENVELOPE.check_fingerprint(
            [
                (self.batch_size, own.batch_size, f"batch_size={self.batch_size}{advice}"),
                (self.graph, own.graph, f"other operators or arguments{advice}"),
                (self.data, own.data, "another data set"),
                (self.shard, own.shard, "another shard_id. Give the list of all ranks', or use load_state_dict()"),
                (self.draws, own.draws, "other seeds for its operators, or other calls of random operators"),
            ]
        )

    def check_matches_resized(self, own: Self) -> None:
        _ENVELOPE.check_fingerprint(
            [
                (self.operators, own.operators, "other operators or arguments"),
                (self.data, own.data, "another data set"),
            ]
        )

    def is_resized_for(self, own: Self) -> bool:
        """Whether the run would go on with another size than it began with, or has done so before."""
        has_changed = (self.num_shards, self.batch_size) != (own.num_shards, own.batch_size)
        return bool(self.operators) and (has_changed or self.first_shards > 0)

    def is_of_other_rank(self, own: Self) -> bool:
        return (self.shard, self.rank) != (own.shard, own.rank)

    def with_rank_of(self, own: Self) -> Self:
        """Moves the checkpoint to another rank. Jobs often save the state of rank 0 alone, and load it on all."""
        return dataclasses.replace(
            self, seed=own.seed, shard=own.shard, draws=own.draws, rank=own.rank, contents=own.contents
        )
