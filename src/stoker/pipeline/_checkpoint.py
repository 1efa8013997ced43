"""A pipeline's place in its data. Every batch is a function of a few numbers, so restoring replays nothing."""

import dataclasses
import hashlib
import json
from dataclasses import dataclass
from typing import Any, Self

from stoker._runtime.executor import Executor

_FORMAT = "stoker checkpoint"
_VERSION = 1
_SAMPLES_NAMED = 16


@dataclass(frozen=True)
class Checkpoint:
    """Stored as a JSON object with these fields, "format" and "version".

    Attributes:
        graph: A digest of the names of the readers, random operators and Python operators, in order.
        data: A digest of each reader's size, sharding, and some of its samples' names.
        offset: How many samples the endless stream has delivered.
        epoch: With an iterator that has `reader_name`, the current epoch; otherwise None.
        counter: An iterator's samples so far in its epoch.
        ended: Whether an iterator has reported the end of that epoch.
    """

    seed: int
    batch_size: int
    graph: str
    data: str
    offset: int
    epoch: int | None = None
    counter: int = 0
    ended: bool = False

    @classmethod
    def of(cls, executor: Executor, offset: int) -> Self:
        if executor.externals:
            node = next(iter(executor.externals))
            raise NotImplementedError(node.describe("a pipeline with an external source cannot have a checkpoint"))
        data = []
        for reader in executor.readers.values():
            sharding, source = reader.sharding, reader.source
            spread = range(0, sharding.size, -(-sharding.size // _SAMPLES_NAMED))
            names = [source.name(sample).rpartition("/")[2] for sample in spread]  # the folder may move
            order = [sharding.stick_to_shard, sharding.pad_last_batch, sharding.shared_seed, sharding.reshuffles]
            data.append([sharding.size, sharding.shard_id, sharding.num_shards, *order, *names])
        graph = [node.operator.name for node in executor.nodes if node.operator.random or node.operator.hosted]
        return cls(executor.settings.seed, executor.settings.batch_size, _digest(graph), _digest(data), offset)

    def serialized(self) -> bytes:
        return json.dumps({"format": _FORMAT, "version": _VERSION, **dataclasses.asdict(self)}).encode()

    @classmethod
    def parsed(cls, content: Any) -> Self:
        try:
            fields = json.loads(content)
            kind, version = fields.pop("format"), fields.pop("version")
        except (TypeError, ValueError, KeyError, AttributeError):
            kind = version = None
        if kind != _FORMAT:
            raise ValueError("checkpoint must be what stoker's checkpoint() returned. DALI's cannot be read")
        if version != _VERSION:
            raise ValueError(f"checkpoint has format version {version!r}, and this stoker reads version {_VERSION}")
        for field in dataclasses.fields(cls):
            value = fields.get(field.name, ...)
            if not isinstance(value, field.type) or (isinstance(value, int) and not 0 <= value < 2**64):  # type: ignore[arg-type]
                raise ValueError(f"checkpoint is damaged: its {field.name} is missing or wrong")
        return cls(**{field.name: fields[field.name] for field in dataclasses.fields(cls)})

    def check_fits(self, executor: Executor) -> None:
        current = Checkpoint.of(executor, 0)
        for name, what in (
            ("batch_size", f"batch_size={self.batch_size}"),
            ("graph", "other readers, random operators or Python operators"),
            ("data", "another data set, shard or shuffling"),
        ):
            if getattr(self, name) != getattr(current, name):
                raise ValueError(f"Pipeline: the checkpoint was taken from a pipeline with {what}")


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
