"""A call that another thread makes, and its outcome."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Generic, TypeVar

from stoker._runtime.tracebacks import clear_our_frames

T = TypeVar("T")


class Job(Generic[T]):
    """Like a `Future`, which is of no use here: an interrupt that lands in its methods can leave it locked for good.

    Attributes:
        is_queued: Whether threads have been given it.
        value: What the function returned, once it `is_done` without an `error`.
    """

    __slots__ = ("_function", "_running", "error", "is_done", "is_queued", "value")
    value: T

    def __init__(self, function: Callable[[], T]) -> None:
        self._function: Callable[[], T] | None = function
        self.is_queued = self.is_done = False
        self.error: BaseException | None = None
        self._running = threading.Lock()
        self._running.acquire()

    @classmethod
    def finished(cls, value: T, error: BaseException | None) -> "Job[T]":
        job = cls.__new__(cls)
        job.value, job.error, job.is_done = value, error, True
        return job

    def run(self) -> None:
        function, self._function = self._function, None
        try:
            if function is None:
                raise CancelledError
            self.value = function()
        except BaseException as error:
            self.error = error
            try:  # noqa: SIM105 (`suppress` needs memory itself)
                clear_our_frames(error)  # nobody may ever ask for it
            except MemoryError:
                pass
        self.is_done = True
        self._running.release()
        del self, function  # a traceback may hold this frame, and a cycle would keep the batch until a collection

    def cancel(self) -> None:
        """Keeps it from starting."""
        self._function = None

    def wait(self, seconds: float = -1) -> bool:
        """Tells whether it is done within that time. By default there is no limit."""
        if not self.is_done and self._running.acquire(timeout=seconds):
            self._running.release()
        return self.is_done

    def result(self) -> T:
        self.wait()
        if self.error is not None:
            raise self.error
        return self.value
