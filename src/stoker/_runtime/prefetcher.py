"""Keeps several batches in the making, so that no core waits at the end of one."""

import itertools
import os
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from functools import partial
from typing import NamedTuple

from stoker import _native
from stoker._core.frame import Frame
from stoker._runtime.executor import Executor, Result
from stoker._runtime.schedule import Ticket
from stoker._runtime.threads import Threads, exiting


class _Crew:
    """One process's threads and buffers."""

    def __init__(self, threads: int, depth: int) -> None:
        self.process = os.getpid()
        self.workers = _native.Workers(threads)
        self.planners = Threads(depth, "planner")
        self.codecs = Threads(threads, "codec")


class _Pending(NamedTuple):
    ticket: Ticket
    future: Future[Result]


def _poll(abandoned: threading.Event) -> None:
    if abandoned.is_set() or (exiting.is_set() and threading.current_thread().daemon):
        raise CancelledError


class Prefetcher:
    """Each batch is planned on a Python thread of its own, which sleeps while the native threads execute it.

    With a depth of 0, a batch is planned on the caller's thread when it is asked for.
    """

    def __init__(
        self, executor: Executor, tickets: Iterator[Ticket], threads: int, depth: int, max_pixels: int
    ) -> None:
        self.executor = executor
        self._tickets = tickets
        self._threads, self._depth, self._max_pixels = threads, depth, max_pixels
        self._crew: _Crew | None = None
        self._pending: deque[_Pending] = deque()
        self._priorities = itertools.count()
        self._abandoned = threading.Event()

    def __del__(self) -> None:
        self._abandoned.set()

    def restart(self, tickets: Iterator[Ticket]) -> None:
        """Drops the batches in the making, and goes on with other tickets."""
        self._abandoned.set()
        self._abandoned = threading.Event()
        self._pending.clear()
        self._tickets = tickets

    def _task(self, ticket: Ticket) -> partial[Result]:
        crew = self._crew
        assert crew is not None
        crew.workers.tick()
        alone = self._depth == 0 and ticket.rows == 1
        make_frame = partial(
            Frame,
            workers=crew.workers,
            priority=None if alone else next(self._priorities),
            poll=partial(_poll, self._abandoned),
            map=map if alone else crew.codecs.map,
            max_pixels=self._max_pixels,
        )
        return partial(self.executor.make_batch, ticket, make_frame)

    def fill(self) -> None:
        """Starts batches until the queue is full."""
        if self._crew is None or self._crew.process != os.getpid():
            # A forked child has none of its parent's threads, so it makes the batches in flight again.
            self._crew = _Crew(self._threads, self._depth)
            self._tickets = itertools.chain([pending.ticket for pending in self._pending], self._tickets)
            self._pending.clear()
        while len(self._pending) < self._depth and (ticket := next(self._tickets, None)) is not None:
            self._pending.append(_Pending(ticket, self._crew.planners.submit(self._task(ticket))))

    def next(self) -> Result:
        """A batch that raises is used up, but one whose wait is interrupted is not."""
        self.fill()
        if self._depth == 0:
            ticket = next(self._tickets)
            try:
                return self._task(ticket)()
            except KeyboardInterrupt:
                self._tickets = itertools.chain([ticket], self._tickets)
                raise
        if not self._pending:
            raise StopIteration
        self._pending[0].future.exception()
        try:
            return self._pending.popleft().future.result()
        finally:
            self.fill()
