"""Holds the batches that were fed to an external source until they are needed."""

from collections import deque

from stoker._core.doorbell import Doorbell
from stoker._core.stored import stored_as
from stoker._runtime.user_code.sources import UserSource
from stoker._runtime.workers.pool import Fed, SourceBatch


@stored_as("pipeline/not-fed-error")
class NotFedError(RuntimeError):
    """A batch was asked for before its data was fed."""


class FedQueue:
    """Any thread may add to it. An interrupt leaves a batch in the queue or with whoever claims it, never in both."""

    def __init__(self, source: UserSource) -> None:
        self._blocks, self._repeats = source.blocking, source.repeat_last
        self._batches: deque[SourceBatch] = deque()
        self._last: SourceBatch | None = None
        self._arrival = Doorbell()

    def __bool__(self) -> bool:
        return bool(self._batches)

    def add(self, batch: SourceBatch) -> None:
        self._batches += [batch]
        if self._blocks:
            self._arrival.ring()

    def wait(self) -> bool:
        """Tells whether a batch can be claimed, perhaps the last one again. A blocking source waits for one."""
        while self._blocks and not self._batches and self._last is None:
            self._arrival.wait(0.05)
        return bool(self._batches) or self._last is not None

    def claim(self, fed: Fed, key: object) -> None:
        """Moves the next batch into `fed`."""
        batch = self._batches[0] if self._batches else self._last
        assert batch is not None
        if self._repeats:
            self._last = batch._replace(feeder=None)
        fed[key] = batch
        if self._batches and self._batches[0] is batch:
            del self._batches[0]

    def withdraw(self, feeder: object) -> None:
        for index, batch in reversed(list(enumerate(self._batches))):
            if batch.feeder is feeder:
                del self._batches[index]
