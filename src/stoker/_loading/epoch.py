"""One pass over a loader's sampler."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Self

import torch
import torch.distributed

from stoker import _native
from stoker._loading.requests import Request, requests
from stoker._loading.state import (
    State,
    default_generator_kept,
    generators_of,
    is_distributed,
    sampler_epoch,
    set_states,
    states_of,
)
from stoker._runtime.tracebacks import releasing_frames


class Place:
    """Draws an epoch's key, starts its sampler, and counts the batches that are delivered.

    Attributes:
        state: Without the fields that do not belong to an epoch.
    """

    def __init__(self, loader: Any, restored: State | None) -> None:
        generators = generators_of(loader)
        self._issued: deque[int] = deque()
        if restored is None or restored.epoch_generators is None or restored.sampler_epoch != sampler_epoch(loader):
            self.state = State({}, [], states_of(generators), sampler_epoch(loader))
            self._begin(loader)
            return
        self.state = restored
        with default_generator_kept():
            set_states(generators, restored.epoch_generators)
            self._begin(loader)

    def _begin(self, loader: Any) -> None:
        """Draws in torch's order, so that a seed gives the same shuffle as there."""
        batched = loader.batch_sampler is not None
        sampled = iter(loader.batch_sampler if batched else loader.sampler)
        self.key = int(torch.empty((), dtype=torch.int64, device="cpu").random_(generator=loader.generator))
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            self.key = _native.derive_key(self.key, torch.distributed.get_rank()) >> 1
        upcoming = requests(sampled, batched, self.key, loader.on_error == "skip")
        passed = deque(itertools.islice(upcoming, self.state.batches), maxlen=1)
        if self.state.batches and not is_distributed(loader) and not (passed and passed[0].digest == self.state.digest):
            raise ValueError(
                "DataLoader: the sampler gives another order than when the state was taken. It must depend only on "
                "torch's generators and set_epoch, or be restored before the loop begins"
            )
        self._upcoming = itertools.chain(list(itertools.islice(upcoming, 1)), upcoming)

    def requests(self) -> Iterator[Request]:
        return _noted(self._upcoming, self._issued)

    def count_delivery(self) -> None:
        if self._issued:
            self.state = replace(self.state, batches=self.state.batches + 1, digest=self._issued.popleft())


def _noted(upcoming: Iterator[Request], digests: deque[int]) -> Iterator[Request]:
    for request in upcoming:
        digests.append(request.digest)
        yield request


class Epoch:
    """What `iter(loader)` gives. After an error, the next call goes on with the next batch."""

    def __init__(self, loader: Any, place: Place, take: Callable[[], Any], finish: Callable[[], None]) -> None:
        self._loader, self._place = loader, place
        self._take: Callable[[], Any] | None = take
        self._finish = finish

    def __iter__(self) -> Self:
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        """Drops the batches in the making."""
        if self._take is not None:
            self._take = None
            self._finish()

    @releasing_frames
    def __next__(self) -> Any:
        if self._take is None:
            raise StopIteration
        try:
            batch = self._take()
        except StopIteration:
            self._loader._ended(self._place)
            self.close()
            raise
        except Exception as error:
            if type(error) is not RuntimeError or not str(error).startswith("DataLoader timed out"):
                self._place.count_delivery()
            raise
        self._place.count_delivery()
        return batch
