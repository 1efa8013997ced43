"""Keeps several batches in the making, so that no core waits at the end of one."""

import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from functools import partial
from typing import NamedTuple

from stoker._core.trades import NO_TRADES, Trades
from stoker._graph.nodes import Node
from stoker._runtime.advice import Capacity
from stoker._runtime.crew import Assignment, Crew, Received
from stoker._runtime.evaluation import Result
from stoker._runtime.executor import Executor
from stoker._runtime.schedule import SourcePlace, Ticket
from stoker._runtime.steps import ReaderStep
from stoker._runtime.threads import exiting

# Called before each batch starts, to feed it. It raises StopIteration at the end of the data.
Setup = Callable[[], None] | None


class _Pending(NamedTuple):
    ticket: Ticket
    place: SourcePlace | None
    future: Future[Result | None]


def _poll(abandoned: threading.Event) -> None:
    if abandoned.is_set() or (exiting.is_set() and threading.current_thread().daemon):
        raise CancelledError


def _make(executor: Executor, assignment: Assignment) -> Result | None:
    try:
        assignment.poll()
        result, totals = assignment.crew.auditor.audit(executor.make_batch, assignment)
        if result is not None:
            result.times = dict(totals)
        return result
    finally:
        assignment.crew.turns.close(assignment.number)


class Prefetcher:
    """Each batch is planned on a Python thread of its own, which sleeps while the native threads execute it.

    The depth counts the batch that is being waited for. With 0, that is made on the caller's thread.
    """

    def __init__(
        self, executor: Executor, tickets: Iterator[Ticket], depth: int, max_pixels: int, trades: Trades = NO_TRADES
    ) -> None:
        self._abandoned = threading.Event()
        self.executor = executor
        self._tickets = tickets
        self._returned: deque[Ticket] = deque()  # they come before the others
        self._depth = depth and max([depth, *(step.batches_at_once for step in executor.steps)])
        self._max_pixels, self._trades = max_pixels, trades
        self._crew: Crew | None = None
        self._pending: deque[_Pending] = deque()
        self._numbers = itertools.count()
        self._round = 0
        self._ended = False
        self._place = None if executor.why_not_resumable() else SourcePlace()  # of the next batch to be started

    def __del__(self) -> None:
        self._abandoned.set()

    @property
    def exhausted(self) -> bool:
        return self._ended and not self._pending

    def capacity(self) -> Capacity:
        executor = self.executor
        reads = max((step.batches_at_once for step in executor.steps if isinstance(step, ReaderStep)), default=1)
        return Capacity(executor.settings.threads, reads=reads, uses_gpu=bool(executor.output_devices))

    def restart(self, tickets: Iterator[Ticket]) -> None:
        """Drops the batches in the making, and goes on with other tickets."""
        self._rewind()
        self._returned.clear()
        self._tickets = tickets
        self._round += self._place is not None  # a dropped batch may have met the sources' end

    def move_sources(self, place: SourcePlace, ended: bool) -> None:
        self.restart(self._tickets)
        self._place, self._ended = place, ended

    def source_place(self) -> SourcePlace:
        """That of the next batch to be delivered."""
        place = self._pending[0].place if self._pending else self._place
        return place if place and self.executor.externals else SourcePlace()

    def upcoming(self) -> Ticket:
        """That of the next batch to be delivered."""
        if self._pending:
            return self._pending[0].ticket
        if not self._returned:
            self._returned.append(next(self._tickets))
        return self._returned[0]

    def _rewind(self) -> None:
        """Drops the batches in the making, to make them again later."""
        self._abandoned.set()
        self._abandoned = threading.Event()
        self._returned.extendleft(pending.ticket for pending in reversed(self._pending))
        if self._pending:
            self._place = self._pending[0].place
        self._pending.clear()

    def crew(self) -> Crew:
        if self._crew is None or self._crew.process != os.getpid():
            # A forked child has none of its parent's threads, so it makes the batches in flight again.
            if self._pending and self.executor.externals:
                raise RuntimeError(
                    "Pipeline: the process was forked while batches from an external source were in the making, and "
                    "they cannot be made again. Fork before the pipeline's first run, or make one in the child"
                )
            settings = self.executor.settings
            self._crew = Crew(settings.threads, self._depth, settings.seed)
            self._rewind()
        return self._crew

    def _assign(self, setup: Setup, needed_now: bool) -> Assignment | None:
        self.crew()
        if setup is not None and not self._ended:
            try:
                setup()
            except StopIteration:
                self._ended = True
        if self._ended or (fed := self.executor.claim_fed(needed_now)) is None:
            return None
        if (ticket := self._returned.popleft() if self._returned else next(self._tickets, None)) is None:
            return None
        place, self._place = self._place, self._place and self._place.after(ticket.rows)
        return self._assignment(ticket, place, self._round, fed)

    def _assignment(
        self, ticket: Ticket, place: SourcePlace | None, round: int, fed: dict[Node, Received]
    ) -> Assignment:
        crew = self.crew()
        crew.workers.tick()
        crew.turns.open(number := next(self._numbers))
        poll = partial(_poll, self._abandoned)
        return Assignment(
            ticket, crew, number, round, poll, self._depth == 0, self._max_pixels, self._trades, fed, place
        )

    def make(self, ticket: Ticket, place: SourcePlace | None) -> Result | None:
        """Any one batch of a resumable pipeline, past the queue. Several threads may call it once there is a crew."""
        return _make(self.executor, self._assignment(ticket, place, next(self._numbers), {}))

    def fill(self, setup: Setup, *, needed_now: bool = False) -> None:
        """Starts batches until the queue is full, or nothing has been fed for the next."""
        planners = self.crew().planners
        while len(self._pending) < self._depth and (job := self._assign(setup, needed_now and not self._pending)):
            self._pending.append(_Pending(job.ticket, job.place, planners.submit(partial(_make, self.executor, job))))

    def is_ready_within(self, seconds: float) -> bool:
        """Whether the next batch, if one is in the making, is done by then."""
        return not self._pending or bool(wait([self._pending[0].future], seconds).done)

    def _end_is_next(self) -> bool:
        """Waits for the next batch."""
        future = self._pending[0].future
        if future.exception() is None and future.result() is None:
            self._ended = True
            self._rewind()
        return self.exhausted

    def next(self, setup: Setup) -> Result:
        """A batch that raises is used up, but one whose wait is interrupted is not."""
        result = None
        if self._depth:
            self.fill(setup, needed_now=True)
            if self._pending and not self._end_is_next():
                result = self._pending.popleft().future.result()
        elif job := self._assign(setup, needed_now=True):
            try:
                result = _make(self.executor, job)
            except KeyboardInterrupt:
                self._returned.appendleft(job.ticket)
                self._place = job.place
                raise
            if result is None:
                self._ended = True
                self._returned.appendleft(job.ticket)
        if result is None:
            raise StopIteration
        if result.cut_short and self._place is not None:
            self._ended = True
            self._rewind()
        return result

    def at_end(self) -> bool:
        """Whether the external sources' epoch has no batch left, as far as the batches in the making tell."""
        self.crew()
        if self.executor.externals and self._pending:
            self._end_is_next()
        return self.exhausted

    def reset(self) -> None:
        """Starts the external sources' next epoch, if they are at the end of one."""
        if self.at_end():
            self._ended = False
            self._round += 1
            self._place = self._place and SourcePlace(self._place.epoch + 1)
