"""Lets one thread wake another."""

import threading
from contextlib import suppress


class Doorbell:
    """An `Event` would hold a lock across Python code, where an interrupt can come. And on Python 3.11 a
    `SimpleQueue` waits forever if its time-out runs out just as the wait begins."""

    def __init__(self) -> None:
        self._silence = threading.Lock()
        self._silence.acquire()

    def ring(self) -> None:
        with suppress(RuntimeError):  # it has rung already
            self._silence.release()

    def wait(self, seconds: float) -> bool:
        """Whether it has rung since the last wait."""
        return self._silence.acquire(timeout=max(seconds, 0))
