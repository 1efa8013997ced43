"""One pass over a loader's sampler."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import torch
import torch.distributed

from stoker import _native
from stoker._frontends.vision.loading.requests import Request, make_requests
from stoker._frontends.vision.loading.seeding import draw_seed
from stoker._frontends.vision.loading.state import (
    State,
    get_index_sampler,
    get_sampler_epoch,
    get_states,
    is_distributed,
    list_generators,
    preserve_default_generator,
    set_states,
)


class Sampling(NamedTuple):
    """An epoch's indices, the key that its random numbers are derived from, and the generator of its workers' seed."""

    indices: Iterator[Any]
    key: int
    seeder: torch.Generator


def start_sampling(loader: Any) -> Sampling:
    """Draws in torch's order, so that a seed gives the same shuffle as there."""
    indices, key = iter(get_index_sampler(loader)), draw_seed(loader.generator)
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        key = _native.derive_key(key, torch.distributed.get_rank()) >> 1
    return Sampling(indices, key, torch.Generator().manual_seed(key))


class Cursor:
    """Draws an epoch's key, starts its sampler, and counts the batches that are delivered.

    Attributes:
        state: The epoch's part of the loader's state.
        seeder: What the workers' seed is drawn from.
        is_empty: Whether it started with no batch left.
    """

    def __init__(self, loader: Any, restored: State | None) -> None:
        generators = list_generators(loader)
        self._issued: deque[int] = deque()
        if restored is None or restored.epoch_generators is None or restored.sampler_epoch != get_sampler_epoch(loader):
            self.state = State({}, [], get_states(generators), get_sampler_epoch(loader))
            self._begin(loader)
            return
        self.state = restored
        with preserve_default_generator():
            set_states(generators, restored.epoch_generators)
            self._begin(loader)

    def _begin(self, loader: Any) -> None:
        sampled, key, self.seeder = loader._start_sampling()
        upcoming = make_requests(sampled, loader._auto_collation, key, loader.on_error == "skip")
        if not loader._seeds_samples:
            upcoming = (request._replace(is_seeded=False) for request in upcoming)
        passed = deque(itertools.islice(upcoming, self.state.batches), maxlen=1)
        if self.state.batches and not is_distributed(loader) and not (passed and passed[0].digest == self.state.digest):
            raise ValueError(
                "DataLoader: the sampler gives another order than when the state was taken. It must depend only on "
                "torch's generators and set_epoch, or be restored before the loop begins"
            )
        first = list(itertools.islice(upcoming, 1))
        self._upcoming, self.is_empty = itertools.chain(first, upcoming), not first

    def issue_requests(self) -> Iterator[Request]:
        return _record_digests(self._upcoming, self._issued)

    def advance(self) -> None:
        if self._issued:
            self.state = replace(self.state, batches=self.state.batches + 1, digest=self._issued.popleft())


def _record_digests(upcoming: Iterator[Request], digests: deque[int]) -> Iterator[Request]:
    for request in upcoming:
        digests.append(request.digest)
        yield request


class Producer(Protocol):
    """Makes an epoch's batches: the engine, or torch's workers.

    Attributes:
        is_batch_pending: After an error, whether the batch that was asked for is still to come, as after a timeout.
    """

    is_batch_pending: bool

    def stop(self) -> None: ...


class Epoch:
    """A cursor, and the producer that works on its requests. `take` gives the producer's next batch.

    An `IterableDataset` has no cursor.
    """

    def __init__(self, loader: Any, cursor: Cursor | None, producer: Producer, take: Callable[[], Any]) -> None:
        self._loader, self.cursor = loader, cursor
        self._running: tuple[Producer, Callable[[], Any]] | None = producer, take

    @property
    def is_empty(self) -> bool:
        return self.cursor is not None and self.cursor.is_empty

    def close(self) -> None:
        """Drops the batches that are being prefetched, and hands the producer back for the next epoch."""
        if self._running is not None:
            (producer, _), self._running = self._running, None
            producer.stop()
            self._loader._idle = producer

    def take_batch(self) -> Any:
        if self._running is None:
            raise StopIteration
        producer, take = self._running
        try:
            batch = take()
        except StopIteration:
            self._loader._end_epoch(self.cursor)
            self.close()
            raise
        except Exception:
            if self.cursor is not None and not producer.is_batch_pending:
                self.cursor.advance()
            raise
        if self.cursor is not None:
            self.cursor.advance()
        return batch
