"""An epoch's batches as requests: the sampler's indices, and all that their random numbers depend on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import torch.utils.data

from stoker._core.errors import DataError, DataWarning
from stoker._core.profile import Totals
from stoker._frontends.vision.loading.seeding import announce_call, draw_seed, seed_call
from stoker._lazy.report import Event


class Request(NamedTuple):
    """One batch.

    Attributes:
        epoch: The low 32 bits of the epoch's key.
        position: The key's high bits, plus the number of samples before this batch.
        substitute_pool: The indices that may stand in for bad samples.
        item: What the batch sampler gave, for `__getitems__`, if that was not a list or an iterator.
        is_seeded: False lets the generators of a data set that is called run on, as they do in torch's workers.
        rank: As in a `Place`.
        image_shape: The height and width that the sampler has chosen for this batch's images, if it does that.
        upcoming: Some indices that will be asked for soon, if the data set reads ahead.
    """

    indices: list[Any]
    epoch: int
    position: int
    substitute_pool: list[Any] | None = None
    item: Any = None
    is_seeded: bool = True
    rank: int = 0
    image_shape: tuple[int, int] | None = None
    upcoming: Sequence[int] = ()

    def seed(self, purpose: int, row: int = 0) -> None:
        (seed_call if self.is_seeded else announce_call)(purpose, self.epoch, self.position + row, self.rank)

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
