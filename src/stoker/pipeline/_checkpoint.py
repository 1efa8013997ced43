"""A pipeline's place in its data. Every batch is a function of a few numbers, so restoring replays nothing."""

import dataclasses
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from stoker._runtime.schedule import SourcePlace
from stoker.pipeline._fingerprint import Fingerprint

_FORMAT = "stoker checkpoint"
_VERSION = 1
_HEAD = {"format": _FORMAT, "version": _VERSION}
# The state of a pipeline that cannot be resumed. Frameworks ask every loader for its state, so that must not fail.
NO_PLACE = _HEAD | {"resumable": False}


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """Stored as a dict, or a JSON object, with these fields, "format" and "version".

    Attributes:
        graph: With `data`, `shard` and `draws`, the pipeline's `Fingerprint`.
        rank: Of the process, as torchrun and Lightning tell it.
        offset: How many samples the endless stream has delivered.
        source_epoch: With `source_iteration` and `source_samples`, what external sources are asked for next.
        source_ended: Whether they are at the end of that epoch.
        counting: How an iterator counts its epochs. Empty without one, and so are the fields that follow.
        epoch: With `reader_name`, the current epoch; otherwise None.
        counter: The samples so far in the iterator's epoch.
        events: What has happened in that epoch, as words.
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

    @classmethod
    def at_start(cls, seed: int, batch_size: int, fingerprint: Fingerprint) -> Self:
        rank = "/".join(os.environ[name] for name in ("RANK", "NODE_RANK", "LOCAL_RANK") if name in os.environ)
        return cls(seed=seed, batch_size=batch_size, rank=rank.strip("0/") and rank, **fingerprint._asdict())

    @property
    def source_place(self) -> SourcePlace:
        return SourcePlace(self.source_epoch, self.source_iteration, self.source_samples)

    def state(self) -> dict[str, Any]:
        return _HEAD | dataclasses.asdict(self)

    def serialized(self) -> bytes:
        return json.dumps(self.state()).encode()

    @classmethod
    def parsed(cls, content: Any) -> Self:
        """Takes either form."""
        try:
            fields = dict(content) if isinstance(content, Mapping) else json.loads(content)
            kind, version = fields.pop("format"), fields.pop("version")
        except (TypeError, ValueError, KeyError, AttributeError, RecursionError):
            kind = version = None
        if kind != _FORMAT:
            raise ValueError(
                "checkpoint must be what a stoker pipeline's checkpoint() or state_dict() returned. "
                "DALI's cannot be read"
            )
        if version != _VERSION:
            raise ValueError(f"checkpoint has format version {version!r}, and this stoker reads version {_VERSION}")
        for field in dataclasses.fields(cls):
            value = fields.get(field.name, ...)
            if not isinstance(value, field.type) or (isinstance(value, int) and not 0 <= value < 2**64):  # type: ignore[arg-type]
                raise ValueError(f"checkpoint is damaged: its {field.name} is missing or wrong")
        return cls(**{field.name: fields[field.name] for field in dataclasses.fields(cls)})

    def check_fits(self, own: Self) -> None:
        for name, what in (
            ("batch_size", f"batch_size={self.batch_size}"),
            ("graph", "other operators or arguments"),
            ("data", "another data set"),
            ("shard", "another shard_id"),
            ("draws", "other seeds for its operators, or other calls of random operators"),
        ):
            if getattr(self, name) != getattr(own, name):
                raise ValueError(f"Pipeline: the checkpoint was taken from a pipeline with {what}")

    def is_of_other_rank(self, own: Self) -> bool:
        return (self.shard, self.rank) != (own.shard, own.rank)

    def moved_to(self, own: Self) -> Self:
        """The same step on another rank. Jobs often save the state of rank 0 alone, and load it on all."""
        return dataclasses.replace(self, seed=own.seed, shard=own.shard, draws=own.draws, rank=own.rank)
