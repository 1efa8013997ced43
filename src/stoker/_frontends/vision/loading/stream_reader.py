"""Takes a stream's batches from its workers on a thread, where no signal's handler runs.

torch's iterator does not survive an interrupt, and a stream cannot be started again from the middle.
"""

import os
import threading
import time
from collections import deque
from queue import SimpleQueue
from typing import Any

from stoker._core.doorbell import Doorbell
from stoker._frontends.vision.loading.losses import DeadEnd
from stoker._frontends.vision.loading.torch_iterator import WorkerIterator, take_next

_PATIENCE = 1.0  # seconds


class StreamReader:
    """It stays one batch ahead. Each side only wakes the other, so nothing is lost with a missed call."""

    def __init__(self, iterator: WorkerIterator, timeout: float) -> None:
        self._iterator, self._timeout = iterator, timeout
        self._results: deque[Any] = deque()
        self._failure: str | None = None
        self._dead_end = DeadEnd()
        self._taken, self._wanted, self._has_ended = 0, 1, False
        self._wake_reader, self._wake_caller = SimpleQueue[None](), Doorbell()
        self._thread = threading.Thread(target=self._read, name="stoker-stream", daemon=True)

    def start(self) -> None:
        self._iterator.is_read_by_thread, self._iterator._timeout = True, 0
        self._thread.start()

    def _read(self) -> None:
        iterator, count = self._iterator, 0
        try:
            while not iterator.is_cancelled:
                if count < self._wanted:
                    self._results.append(take_next(iterator)[1])
                    count += 1
                    self._wake_caller.ring()
                else:
                    self._wake_reader.get()
        except StopIteration:
            pass
        except BaseException as error:
            if not iterator.is_cancelled:
                self._failure = str(error) if type(error) is RuntimeError else f"DataLoader: {error!r}"
        finally:
            self._has_ended = True
            self._wake_caller.ring()

    def peek(self) -> Any:
        """The next result. It raises `StopIteration` at the end."""
        if self._iterator.process != os.getpid():
            self._dead_end.report("DataLoader: a forked child cannot go on with a loop over an IterableDataset")
        deadline = time.monotonic() + (self._timeout or float("inf"))
        while not (self._results or self._has_ended or self._failure):
            if (left := deadline - time.monotonic()) <= 0:
                raise RuntimeError(f"DataLoader timed out after {self._timeout} seconds")
            # The thread waits for ever for the rest of a dead worker's message.
            if not self._wake_caller.wait(min(left, _PATIENCE)):
                self._failure = self._failure or self._iterator.describe_failure()
        if self._results:
            self._wanted = self._taken + 2
            if self._wake_reader.empty():
                self._wake_reader.put(None)
            return self._results[0]
        if self._failure is not None:
            self._dead_end.report(f"{self._failure}. A loop over an IterableDataset cannot go on: start a new one")
        raise StopIteration

    def commit(self) -> None:
        del self._results[0]
        self._taken += 1

    def stop(self) -> bool:
        """Whether the iterator is in good order."""
        self._iterator.is_cancelled = True
        self._wake_reader.put(None)
        can_wait = self._iterator.process == os.getpid() and self._thread is not threading.current_thread()
        if can_wait and self._thread.ident is not None:
            while not self._has_ended and self._wake_caller.wait(_PATIENCE):
                pass
        self._results.clear()
        return self._has_ended and self._failure is None
