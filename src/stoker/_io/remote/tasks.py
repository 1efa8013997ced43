"""Runs many reads at once from one thread.

A read is a generator, so that its retries and redirects are plain code. It yields an operation to wait for, or the
seconds to pause. It runs in the caller's thread, where it may block, for instance to renew credentials.
"""

import heapq
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from typing import Any, Protocol, TypeVar

from stoker._core.doorbell import Doorbell
from stoker._io.locations import raise_if_abandoned

T = TypeVar("T")

_POLL_SECONDS = 0.05


class Operation(Protocol):
    def start(self, report: Callable[["Operation", bool], None]) -> None:
        """Calls `report` from any thread when it has ended, with itself and with whether it went well."""

    def cancel(self) -> None: ...


Task = Generator[Operation | float, None, T]


class _Run:
    def __init__(self, tasks: Sequence[Task[Any]]) -> None:
        self.results: list[Any] = [None] * len(tasks)
        self._tasks = tasks
        self._running: dict[Operation, int] = {}
        self._ended: deque[Operation] = deque()
        self._paused: list[tuple[float, int]] = []
        self._alarm = Doorbell()

    def _report(self, operation: Operation, went_well: bool) -> None:
        # Waking the caller for each file would cost a good part of what fetching it does.
        self._ended.append(operation)
        if not went_well or len(self._ended) >= len(self._running):
            self._alarm.ring()

    def _advance(self, number: int) -> None:
        try:
            step = next(self._tasks[number])
        except StopIteration as stop:
            self.results[number] = stop.value
            return
        if isinstance(step, float | int):
            heapq.heappush(self._paused, (time.monotonic() + step, number))
        else:
            self._running[step] = number
            step.start(self._report)

    def finish(self, poll: Callable[[], None]) -> None:
        try:
            for number in range(len(self._tasks)):
                self._advance(number)
            while self._running or self._paused:
                if not self._ended:
                    pause = self._paused[0][0] - time.monotonic() if self._paused else _POLL_SECONDS
                    self._alarm.wait(min(pause, _POLL_SECONDS))
                    poll()
                    raise_if_abandoned()
                while self._ended:
                    self._advance(self._running.pop(self._ended.popleft()))
                while self._paused and self._paused[0][0] <= time.monotonic():
                    self._advance(heapq.heappop(self._paused)[1])
        finally:
            for operation in self._running:
                operation.cancel()
            self._running.clear()
            for task in self._tasks:
                task.close()  # the collector would close nested generators in any order


def run_all(tasks: Sequence[Task[T]], poll: Callable[[], None] = lambda: None) -> list[T]:
    """Returns the tasks' results. If one of them raises, or `poll` does, the others are cancelled."""
    run = _Run(tasks)
    run.finish(poll)
    return run.results


def run(task: Task[T], poll: Callable[[], None] = lambda: None) -> T:
    return run_all([task], poll)[0]
