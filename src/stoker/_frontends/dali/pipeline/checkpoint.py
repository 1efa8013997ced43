"""A pipeline's position in its data. Every batch is a function of a few numbers, so restoring replays nothing."""

import dataclasses
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from stoker._frontends.dali.pipeline.fingerprint import Fingerprint
from stoker._runtime.checkpoints import Envelope
from stoker._runtime.schedule import SourcePosition

_ENVELOPE = Envelope(
    "stoker checkpoint",
    version=1,
    subject="the checkpoint",
    owner="a pipeline",
    expected="what a stoker pipeline's checkpoint() or state_dict() returned. DALI's cannot be read",
)
# The state of a pipeline that cannot be resumed. Frameworks ask every loader for its state, so that must not fail.
NOT_RESUMABLE = _ENVELOPE.wrap({"resumable": False})


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """Stored as a dict, or a JSON object, with these fields, "format" and "version".

    Attributes:
        graph: This, `data`, `shard` and `draws` are the pipeline's `Fingerprint`.
        rank: The process's rank, as torchrun and Lightning tell it.
        offset: How many samples the endless stream has delivered.
        source_epoch: This, `source_iteration` and `source_samples` say what external sources are asked for next.
        source_ended: Whether they are at the end of that epoch.
        counting: How an iterator counts its epochs. Empty without one, and so are the fields that follow.
        epoch: The current epoch if the iterator has a `reader_name`, and otherwise None.
        counter: The samples so far in the iterator's epoch.
        events: What has happened in that epoch, as words.
        contents: What record readers have seen of their files, to warn of a change. Older checkpoints lack it.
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

    @classmethod
    def at_start(cls, seed: int, batch_size: int, fingerprint: Fingerprint) -> Self:
        rank = "/".join(os.environ[name] for name in ("RANK", "NODE_RANK", "LOCAL_RANK") if name in os.environ)
        return cls(seed=seed, batch_size=batch_size, rank=rank.strip("0/") and rank, **fingerprint._asdict())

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
        fields = {"contents": "", **_ENVELOPE.unwrap(content)}
        for field in dataclasses.fields(cls):
            value = fields.get(field.name, ...)
            in_range = not isinstance(value, int) or 0 <= value < 2**64
            _ENVELOPE.check_field(field.name, in_range and isinstance(value, field.type))  # type: ignore[arg-type]
        return cls(**{field.name: fields[field.name] for field in dataclasses.fields(cls)})

    def check_matches(self, own: Self) -> None:
        _ENVELOPE.check_fingerprint(
            [
                (self.batch_size, own.batch_size, f"batch_size={self.batch_size}"),
                (self.graph, own.graph, "other operators or arguments"),
                (self.data, own.data, "another data set"),
                (self.shard, own.shard, "another shard_id"),
                (self.draws, own.draws, "other seeds for its operators, or other calls of random operators"),
            ]
        )

    def is_of_other_rank(self, own: Self) -> bool:
        return (self.shard, self.rank) != (own.shard, own.rank)

    def with_rank_of(self, own: Self) -> Self:
        """Moves the checkpoint to another rank. Jobs often save the state of rank 0 alone, and load it on all."""
        return dataclasses.replace(
            self, seed=own.seed, shard=own.shard, draws=own.draws, rank=own.rank, contents=own.contents
        )
