"""One pass over a loader's sampler."""

from collections.abc import Callable
from typing import Any, Protocol

from stoker._frontends.vision.loading.cursor import Cursor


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
