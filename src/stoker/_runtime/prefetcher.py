"""Keeps several batches in flight, so that no core waits at the end of one."""

import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from functools import partial
from typing import NamedTuple

from stoker._core.batch import Array
from stoker._core.decode_options import DEFAULT_DECODE_OPTIONS, DecodeOptions
from stoker._ir.nodes import Node
from stoker._runtime.evaluation import Result
from stoker._runtime.executor import Executor
from stoker._runtime.profiling.advice import Capacity
from stoker._runtime.schedule import BatchSpec, SourcePosition
from stoker._runtime.steps.reader import ReaderStep
from stoker._runtime.workers.pool import BatchTask, SourceBatch, WorkerPool
from stoker._runtime.workers.threads import exiting

# Called before each batch starts, to feed it. It raises StopIteration at the end of the data.
Setup = Callable[[], None] | None


class _Pending(NamedTuple):
    spec: BatchSpec
    position: SourcePosition | None
    future: Future[Result | None]


class _Cancellation:
    """Shared by the batches in flight."""

    def __init__(self) -> None:
        self.is_requested = False

    def poll(self) -> None:
        if self.is_requested or (exiting.is_set() and threading.current_thread().daemon):
            raise CancelledError


def _run_task(executor: Executor, task: BatchTask, prepare: Callable[[Result], None] | None) -> Result | None:
    try:
        task.poll()
        result, totals = task.pool.profiler.run(executor.make_batch, task)
        if result is not None:
            result.times = dict(totals)
            if prepare is not None:
                prepare(result)
        return result
    finally:
        task.pool.step_order.close(task.number)


class Prefetcher:
    """Each batch is planned on a Python thread of its own, which sleeps while the native threads execute it.

    The depth includes the batch that the caller waits for. With a depth of 0, batches are made on the caller's thread.
    `prepare` gets each result on the thread that has made it.
    """

    def __init__(
        self,
        executor: Executor,
        specs: Iterator[BatchSpec],
        depth: int,
        max_pixels: int,
        decode_options: DecodeOptions = DEFAULT_DECODE_OPTIONS,
        prepare: Callable[[Result], None] | None = None,
    ) -> None:
        self._prepare = prepare
        self._cancellation = _Cancellation()
        self.executor = executor
        self._specs = specs
        self._requeued: deque[BatchSpec] = deque()  # the specs of dropped batches, which are made first
        self._depth = depth and max([depth, *(step.batches_at_once for step in executor.steps)])
        self._max_pixels, self._decode_options = max_pixels, decode_options
        self._pool: WorkerPool | None = None
        self._pending: deque[_Pending] = deque()
        self._numbers = itertools.count()
        self._round = 0
        self._ended = False
        self._position = None if executor.find_resume_blocker() else SourcePosition()  # of the next batch to be started

    def __del__(self) -> None:
        self._cancellation.is_requested = True

    @property
    def exhausted(self) -> bool:
        return self._ended and not self._pending

    def capacity(self) -> Capacity:
        executor = self.executor
        reads = max((step.batches_at_once for step in executor.steps if isinstance(step, ReaderStep)), default=1)
        return Capacity(executor.settings.threads, reads=reads, uses_gpu=bool(executor.output_devices))

    def restart(self, specs: Iterator[BatchSpec]) -> None:
        """Drops the batches in flight, and goes on with another schedule."""
        self._rewind()
        self._requeued.clear()
        self._specs = specs
        self._round += self._position is not None  # a dropped batch may have met the sources' end

    def move_sources(self, position: SourcePosition, ended: bool) -> None:
        self.restart(self._specs)
        self._position, self._ended = position, ended

    def source_position(self) -> SourcePosition:
        """What the external sources are asked for in the next batch to be delivered."""
        position = self._pending[0].position if self._pending else self._position
        return position if position and self.executor.externals else SourcePosition()

    def peek_spec(self) -> BatchSpec:
        """The spec of the next batch to be delivered. Raises StopIteration if there is none."""
        if self._pending:
            return self._pending[0].spec
        if not self._requeued:
            self._requeued.append(next(self._specs))
        return self._requeued[0]

    def _rewind(self) -> None:
        """Drops the batches in flight, to make them again later."""
        self._cancellation.is_requested = True
        self._cancellation = _Cancellation()
        self._requeued.extendleft(pending.spec for pending in reversed(self._pending))
        if self._pending:
            self._position = self._pending[0].position
        self._pending.clear()

    def get_pool(self) -> WorkerPool:
        if self._pool is None or self._pool.process != os.getpid():
            # A forked child has none of its parent's threads, so it makes the batches in flight again.
            if self._pending and self.executor.externals:
                raise RuntimeError(
                    "Pipeline: the process was forked while batches from an external source were in the making, and "
                    "they cannot be made again. Fork before the pipeline's first run, or make one in the child"
                )
            settings = self.executor.settings
            self._pool = WorkerPool(settings.threads, self._depth, settings.seed)
            self._rewind()
        return self._pool

    def _make_next_task(self, setup: Setup, needed_now: bool) -> BatchTask | None:
        pool = self.get_pool()
        if setup is not None and not self._ended:
            try:
                setup()
            except StopIteration:
                self._ended = True
        if self._ended or (fed := self.executor.claim_fed(needed_now)) is None:
            return None
        if (spec := self._requeued.popleft() if self._requeued else next(self._specs, None)) is None:
            return None
        position, self._position = self._position, self._position and self._position.after(spec.rows)
        return self._make_task(pool, spec, position, self._round, fed)

    def _make_task(
        self,
        pool: WorkerPool,
        spec: BatchSpec,
        position: SourcePosition | None,
        round: int,
        fed: dict[Node, SourceBatch],
    ) -> BatchTask:
        pool.workers.tick()
        pool.step_order.open(number := next(self._numbers))
        poll = self._cancellation.poll
        return BatchTask(
            spec, pool, number, round, poll, self._depth == 0, self._max_pixels, self._decode_options, fed, position
        )

    def make(
        self,
        spec: BatchSpec,
        position: SourcePosition | None,
        allocate: Callable[[int, int], Array | None] | None = None,
    ) -> Result | None:
        """Makes any batch of a resumable pipeline, bypassing the queue. Thread-safe once the pool exists."""
        task = self._make_task(self.get_pool(), spec, position, next(self._numbers), {})
        task.allocate = allocate
        return _run_task(self.executor, task, self._prepare)

    def fill(self, setup: Setup, *, needed_now: bool = False) -> None:
        """Starts batches until the queue is full, or nothing has been fed for the next."""
        planners = self.get_pool().planners
        while len(self._pending) < self._depth and (
            next_task := self._make_next_task(setup, needed_now and not self._pending)
        ):
            self._pending.append(
                _Pending(
                    next_task.spec,
                    next_task.position,
                    planners.submit(partial(_run_task, self.executor, next_task, self._prepare)),
                )
            )

    def is_ready_within(self, seconds: float) -> bool:
        """Whether the next batch, if one is in flight, is done by then."""
        return not self._pending or bool(wait([self._pending[0].future], seconds).done)

    def _is_end_next(self) -> bool:
        """Waits for the next batch, and tells whether the data ended instead."""
        future = self._pending[0].future
        if future.exception() is None and future.result() is None:
            self._ended = True
            self._rewind()
        return self.exhausted

    def next(self, setup: Setup) -> Result:
        """Returns the next batch. One that raises is consumed, but one whose wait is interrupted is not."""
        result = None
        if self._depth:
            self.fill(setup, needed_now=True)
            if self._pending and not self._is_end_next():
                result = self._pending.popleft().future.result()
        elif next_task := self._make_next_task(setup, needed_now=True):
            try:
                result = _run_task(self.executor, next_task, self._prepare)
            except KeyboardInterrupt:
                self._requeued.appendleft(next_task.spec)
                self._position = next_task.position
                raise
            if result is None:
                self._ended = True
                self._requeued.appendleft(next_task.spec)
        if result is None:
            raise StopIteration
        if result.cut_short and self._position is not None:
            self._ended = True
            self._rewind()
        return result

    def at_end(self) -> bool:
        """Whether the external sources' epoch has no batch left, as far as the batches in flight tell."""
        self.get_pool()
        if self.executor.externals and self._pending:
            self._is_end_next()
        return self.exhausted

    def reset(self) -> None:
        """Starts the external sources' next epoch, if they are at the end of one."""
        if self.at_end():
            self._ended = False
            self._round += 1
            self._position = self._position and SourcePosition(self._position.epoch + 1)
