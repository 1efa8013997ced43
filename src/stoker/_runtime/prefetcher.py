"""Keeps several batches in flight, so that no core waits at the end of one."""

import itertools
import os
from collections.abc import Callable
from functools import partial

from stoker._core.batch import Array
from stoker._core.decode_options import DEFAULT_DECODE_OPTIONS, DecodeOptions
from stoker._core.trouble import RepeatPolicy
from stoker._runtime.evaluation import Result
from stoker._runtime.executor import Executor
from stoker._runtime.interrupts import is_interrupt
from stoker._runtime.pending import Cancellation, PendingBatch, Prepare, run_task
from stoker._runtime.profiling.advice import Capacity
from stoker._runtime.schedule import BatchSpec, Schedule, SourcePosition
from stoker._runtime.steps.reader import ReaderStep
from stoker._runtime.workers.jobs import Job
from stoker._runtime.workers.pool import BatchTask, Fed, WorkerPool

# Called before each batch starts, to feed it. It raises StopIteration at the end of the data.
Setup = Callable[[], None] | None


class Prefetcher:
    """Each batch is planned on a Python thread of its own, which sleeps while the native threads execute it.

    The depth includes the batch that the caller waits for. With a depth of 0, batches are made on the caller's thread.
    `prepare` gets each result on the thread that has made it.

    A batch is delivered by `peek` and then `consume`, and only that moves the position. Every method may be interrupted
    and called again, as `interrupts.py` describes.

    Attributes:
        queue: The batches that have been started and not consumed.
        feeder: Stands for the call of `setup` that is running, if one is.
    """

    def __init__(
        self,
        executor: Executor,
        schedule: Schedule,
        depth: int,
        max_pixels: int,
        decode_options: DecodeOptions = DEFAULT_DECODE_OPTIONS,
        prepare: Prepare = None,
    ) -> None:
        self.executor = executor
        self.queue: list[PendingBatch] = []
        self.feeder: object = None
        self._prepare = prepare
        self._cancellation = Cancellation()
        self._schedule = schedule
        self._depth = depth and max([depth, *(step.batches_at_once for step in executor.steps)])
        self._max_pixels, self._decode_options = max_pixels, decode_options
        self._pool: WorkerPool | None = None
        self._policy = RepeatPolicy()
        self._direct_numbers = itertools.count()
        self._round = 0
        self._ended = False
        # Of the next batch to be started:
        self._index = self._number = 0
        self._position = None if executor.find_resume_blocker() else SourcePosition()
        self._is_set_up = False
        self._fed: Fed = {}

    def __del__(self) -> None:
        if cancellation := getattr(self, "_cancellation", None):
            cancellation.is_requested = True

    def capacity(self) -> Capacity:
        executor = self.executor
        reads = max((step.batches_at_once for step in executor.steps if isinstance(step, ReaderStep)), default=1)
        return Capacity(executor.settings.threads, reads=reads, uses_gpu=bool(executor.output_devices))

    def restart(self, schedule: Schedule, sources: tuple[SourcePosition, bool] | None = None) -> None:
        """Drops the batches in flight, and goes on with another schedule.

        `sources` moves the external sources: it is their position, and whether that is the end of an epoch.
        """
        self._drop_from(0)
        self._schedule, self._index = schedule, 0
        self._round += self._position is not None  # a dropped batch may have met the sources' end
        if sources is not None:
            self._position, self._ended = sources

    def _drop_from(self, first: int) -> None:
        """Drops batches in flight, to make them again later. Any that stay must be finished."""
        cancellation = Cancellation()
        if dropped := self.queue[first:]:
            self._cancellation.is_requested, self._cancellation = True, cancellation
            self._index, self._position = dropped[0].index, dropped[0].task.position
            del self.queue[first:]

    def source_position(self) -> SourcePosition:
        """What the external sources are asked for in the next batch to be delivered."""
        position = self.queue[0].task.position if self.queue else self._position
        return position if position and self.executor.externals else SourcePosition()

    def peek_spec(self) -> BatchSpec:
        """The spec of the next batch to be delivered. Raises StopIteration if there is none."""
        if (spec := self.queue[0].task.spec if self.queue else self._schedule(self._index)) is None:
            raise StopIteration
        return spec

    def get_pool(self) -> WorkerPool:
        if self._pool is None or self._pool.process != os.getpid():
            # A forked child has none of its parent's threads, so it makes the batches in flight again.
            if self._depth and self.queue and self.executor.externals:
                raise RuntimeError(
                    "Pipeline: the process was forked while batches from an external source were in the making, and "
                    "they cannot be made again. Fork before the pipeline's first run, or make one in the child"
                )
            settings = self.executor.settings
            pool = WorkerPool(settings.threads, self._depth, settings.seed)
            if self._depth:
                self._drop_from(0)
            self._pool = pool
        return self._pool

    def _make_task(
        self, pool: WorkerPool, spec: BatchSpec, position: SourcePosition | None, number: int, round: int
    ) -> BatchTask:
        pool.workers.tick()
        poll, on_caller = self._cancellation.poll, self._depth == 0
        return BatchTask(spec, pool, number, round, poll, on_caller, self._max_pixels, self._decode_options, position)

    def make(
        self,
        spec: BatchSpec,
        position: SourcePosition | None,
        allocate: Callable[[int, int], Array | None] | None = None,
    ) -> Result | None:
        """Makes any batch of a resumable pipeline, bypassing the queue. Thread-safe once the pool exists."""
        number = next(self._direct_numbers)
        task = self._make_task(self.get_pool(), spec, position, number, number)
        task.allocate = allocate
        task.pool.step_order.open(number)
        return run_task(self.executor, task, self._prepare)

    def _set_up(self, setup: Callable[[], None]) -> None:
        feeder = self.feeder = object()
        try:
            setup()
            self._is_set_up = True
        except StopIteration:
            self._ended = True
        except BaseException as error:
            if is_interrupt(error):
                self.withdraw(feeder)  # an image that was fed without its label would unpair all that follow
            raise
        finally:
            self.feeder = None

    def withdraw(self, feeder: object) -> None:
        """Takes back what was fed in a call that has delivered nothing. Batches that have it are made again."""
        self.executor.withdraw(feeder)
        self._fed = {step: data for step, data in self._fed.items() if data.feeder is not feeder}
        for pending in self.queue:
            pending.withdraw(feeder)

    def _start_next(self, pool: WorkerPool, setup: Setup, needed_now: bool) -> bool:
        """Adds a batch to the queue, unless there is none or nothing has been fed for it."""
        if setup is not None and not self._ended and not self._is_set_up:
            self._set_up(setup)
        if self._ended or not self.executor.claim_fed(self._fed, needed_now):
            self._is_set_up = False
            return False
        if (spec := self._schedule(self._index)) is None:
            return False
        task = self._make_task(pool, spec, self._position, self._number, self._round)
        task.fed = self._fed
        pending, position = PendingBatch(self._index, task), self._position and self._position.after(spec.rows)
        try:
            if self._depth:
                self.executor.prepare_pool(pool)
                pool.step_order.open(task.number)  # if it is not started, the next task has the same number
                pending.job = Job(partial(run_task, self.executor, task, self._prepare))
                pool.planners.start(pending.job)
        finally:
            if not self._depth or (pending.job is not None and pending.job.is_queued):
                self.queue += [pending]
                self._index, self._number, self._position = self._index + 1, self._number + 1, position
                self._fed, self._is_set_up = {}, False
        return True

    def fill(self, setup: Setup, *, needed_now: bool = False, ahead: int = 0) -> None:
        """Starts batches until the queue is full, or nothing has been fed for the next.

        `ahead` counts batches that are about to be consumed.
        """
        pool, queue = self.get_pool(), self.queue
        for pending in queue:
            if pending.is_stale:
                return  # it comes first, with data that is fed and with whatever the machine is short of
        while self._depth and len(queue) < self._depth + ahead:
            if not self._start_next(pool, setup, needed_now and not queue):
                break

    def is_ready_within(self, seconds: float) -> bool:
        """Whether the next batch, if one is in flight, is done by then."""
        if self._depth and self.queue and self.queue[0].is_stale:
            self._start_again(self.queue[0])
        return not self.queue or self.queue[0].job is None or self.queue[0].job.wait(seconds)

    def _start_again(self, first: PendingBatch) -> None:
        """Waits for the batches in flight first, since it has lost its turn at the stateful steps."""
        for pending in self.queue:
            if pending.job is not None:
                pending.job.wait()
                if pending is not first and pending.has_passing_error():
                    pending.is_stale = True
        self.executor.claim_fed(first.task.fed, needed_now=True)
        first.start_again(self.executor, self._cancellation, self._prepare)

    def _wait_for_first(self) -> Result | BaseException | None:
        """Gives the first batch's outcome, and notes whether the data ends with it or instead of it."""
        outcome = self.queue[0].get_outcome()
        if outcome is None:
            self._drop_from(0)
            self._ended = True
        elif isinstance(outcome, Result) and outcome.cut_short and self._position is not None:
            self._drop_from(1)
            self._ended = True
        return outcome

    def peek(self, setup: Setup) -> Result | BaseException:
        """Waits for the next batch, and returns it or its error. Until `consume`, it gives the same again.

        It raises what leaves the batch to a later call: an interrupt, a worker's death and the machine's trouble.
        """
        if self._depth:
            self.fill(setup, needed_now=True)
        else:
            pool = self.get_pool()
            if not self.queue:
                self._start_next(pool, setup, needed_now=True)
        if not self.queue:
            raise StopIteration
        first = self.queue[0]
        first.is_awaited = True
        if first.is_stale:
            self._start_again(first)
        if first.job is None:
            first.make_here(self.executor, pool, self._prepare)
        if (outcome := self._wait_for_first()) is None:
            raise StopIteration
        if isinstance(outcome, BaseException):
            first.raise_if_passing(outcome, self._policy)
        return outcome

    def consume(self) -> None:
        """Counts the batch that `peek` gave as delivered."""
        del self.queue[0]

    @property
    def is_awaited(self) -> bool:
        """Whether the next batch has been asked for, by a call that was interrupted or failed."""
        return bool(self.queue) and self.queue[0].is_awaited

    def at_end(self, *, waits: bool = True) -> bool:
        """Whether the external sources' epoch has no batch left, as far as the batches in flight tell.

        It moves nothing, since a signal's handler or another thread may save a state in the middle of any method.
        """
        self.get_pool()
        for first in self.queue[:1]:
            is_known = first.job is not None and not first.is_stale and (waits or first.job.is_done)
            return is_known and bool(self.executor.externals) and first.get_outcome() is None
        return self._ended

    def reset(self) -> None:
        """Starts the external sources' next epoch, if they are at the end of one."""
        before = self._round
        position = self._position and SourcePosition(self._position.epoch + 1)
        if self.at_end():
            self._drop_from(0)
            if self._round == before:  # or a handler that saved a state has finished this reset
                self._position, self._ended, self._round = position, False, before + 1


def consume_together(prefetchers: list[Prefetcher]) -> None:
    """Consumes a batch of each, or of none if it is interrupted: every call comes before the first change."""
    if prefetchers:
        consume_together(prefetchers[1:])
        del prefetchers[0].queue[0]
