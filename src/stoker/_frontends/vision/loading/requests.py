"""An epoch's batches as requests: the sampler's indices, and all that their random numbers depend on."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import torch.utils.data

from stoker._core.errors import DataError, DataWarning
from stoker._core.profile import Totals
from stoker._frontends.vision.loading.seeding import draw_seed, seed_call
from stoker._lazy.report import Event

# Substitutes for bad samples come from at least this many of the sampler's own indices, so that none is held-out data.
_MIN_SUBSTITUTES = 1024

_Sampled = tuple[list[Any], Any]  # a request's `indices` and `item`


class Request(NamedTuple):
    """One batch.

    Attributes:
        epoch: The low 32 bits of the epoch's key.
        position: The key's high bits, plus the number of samples before this batch.
        substitute_pool: The indices that may stand in for bad samples.
        digest: Of all the epoch's indices so far, these included.
        item: What the batch sampler gave, for `__getitems__`, if that was not a list or an iterator.
        is_seeded: False lets the generators of a data set that is called run on, as they do in torch's workers.
    """

    indices: list[Any]
    epoch: int
    position: int
    substitute_pool: list[Any] | None
    digest: int
    item: Any = None
    is_seeded: bool = True

    def seed(self, purpose: int, row: int = 0) -> None:
        if self.is_seeded:
            seed_call(purpose, self.epoch, self.position + row)

    def draw_key(self) -> "Request":
        """With a key from torch's generator, so that a compiled data set heeds the seed that its worker was given."""
        position, epoch = divmod(draw_seed(None), 2**32)
        return self._replace(epoch=epoch, position=position << 32)


@dataclass
class Response:
    """The answer to a request. `error` travels as a value, since torch would rebuild it from its message alone.

    Attributes:
        is_farewell: Whether it is no batch, and only tells which memory a worker has given up at an epoch's end.
    """

    batch: Any = None
    skipped: list[DataError] = field(default_factory=list)
    samples: int = 0
    times: Totals = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    error: DataError | None = None
    is_farewell: bool = False
    suspects: list[DataWarning] = field(default_factory=list)

    def pin_memory(self) -> "Response":
        """torch's loader calls this, on a thread of its own if it has workers."""
        return replace(self, batch=pin_batch(self.batch))


def pin_batch(batch: Any) -> Any:
    return torch.utils.data._utils.pin_memory.pin_memory(batch)  # type: ignore[no-untyped-call]


def _digest(indices: list[Any], so_far: int) -> int:
    try:
        return zlib.crc32(np.array(indices, np.int64).tobytes(), so_far)
    except (TypeError, ValueError, OverflowError):
        return zlib.crc32(repr([index for index in indices if isinstance(index, str | bytes)]).encode(), so_far)


def _list_indices(item: Any) -> _Sampled:
    if type(item) is list or isinstance(item, Iterator):
        return list(item), None
    return list(item) if isinstance(item, Iterable) else [item], item


def _group_batches(batches: Iterator[_Sampled], least: int) -> Iterator[list[_Sampled]]:
    window, count = [], 0
    for batch in batches:
        window.append(batch)
        if (count := count + len(batch[0])) >= least:
            yield window
            window, count = [], 0
    yield window


def make_requests(sampled: Iterator[Any], batched: bool, key: int, with_substitutes: bool) -> Iterator[Request]:
    """`sampled` gives lists of indices if `batched`, or else single ones."""
    position, epoch = divmod(key, 2**32)
    position, digest, earlier = position << 32, 0, list[Any]()
    batches = (_list_indices(item) if batched else ([item], None) for item in sampled)
    for window in _group_batches(batches, _MIN_SUBSTITUTES * with_substitutes):
        own = [index for indices, _ in window for index in indices] if with_substitutes else []
        substitute_pool, earlier = earlier + own, own
        for indices, item in window:
            digest = _digest(indices, digest)
            yield Request(indices, epoch, position, substitute_pool or None, digest, item)
            position += len(indices)
