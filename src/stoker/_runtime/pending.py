"""A batch that has been started and not delivered, and what becomes of it when it fails."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial

from stoker._core.trouble import RepeatPolicy, is_repeatable
from stoker._runtime.evaluation import Result
from stoker._runtime.executor import Executor
from stoker._runtime.exits import exiting
from stoker._runtime.interrupts import is_interrupt
from stoker._runtime.steps.feeding import NotFedError
from stoker._runtime.user_code.calls import WorkerDiedError
from stoker._runtime.workers.jobs import Job
from stoker._runtime.workers.pool import BatchTask, WorkerPool

Prepare = Callable[[Result], None] | None


class Cancellation:
    """Shared by the batches in flight."""

    is_requested = False

    def poll(self) -> None:
        if self.is_requested or (exiting.is_set() and threading.current_thread().daemon):
            raise CancelledError


def run_task(executor: Executor, task: BatchTask, prepare: Prepare) -> Result | None:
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


@dataclass(slots=True, eq=False)
class PendingBatch:
    """Its task keeps what the external sources gave, so it can be made again.

    Attributes:
        index: Its place in the schedule.
        job: Has its outcome. Without prefetching there is none until it has been made.
        is_stale: Whether that outcome is void, and it has to be made again.
        is_awaited: Whether it has been asked for.
        has_failed: Whether its error is final.
    """

    index: int
    task: BatchTask
    job: Job[Result | None] | None = None
    is_stale: bool = False
    is_awaited: bool = False
    has_failed: bool = False

    def get_outcome(self) -> Result | BaseException | None:
        """Waits for the batch or its error. None is the end of the data."""
        job = self.job
        assert job is not None
        if not job.is_done:
            job.wait()
        return job.value if job.error is None else job.error

    def make_here(self, executor: Executor, pool: WorkerPool, prepare: Prepare) -> None:
        self.task.pool = pool  # a forked child has its own
        try:
            self.job = Job.finished(run_task(executor, self.task, prepare), None)
        except BaseException as error:
            if error is not self.task.source_error and is_interrupt(error):
                raise
            self.job = Job.finished(None, error)

    def start_again(self, executor: Executor, cancellation: Cancellation, prepare: Prepare) -> None:
        self.task.poll = cancellation.poll
        if self.task.on_caller:
            self.job, self.is_stale, self.has_failed = None, False, False
            return
        job = Job(partial(run_task, executor, self.task, prepare))
        try:
            self.task.pool.planners.start(job)
        finally:
            if job.is_queued:
                self.job, self.is_stale, self.has_failed = job, False, False

    def withdraw(self, feeder: object) -> None:
        kept = {step: data for step, data in self.task.fed.items() if data.feeder is not feeder}
        if len(kept) < len(self.task.fed):
            self.task.fed, self.is_stale = kept, True

    def _is_passing(self, error: BaseException) -> bool:
        if self.has_failed or error is self.task.source_error:
            return False
        return isinstance(error, NotFedError | WorkerDiedError) or is_repeatable(error)

    def has_passing_error(self) -> bool:
        outcome = self.get_outcome()
        return isinstance(outcome, BaseException) and self._is_passing(outcome)

    def raise_if_passing(self, error: BaseException, policy: RepeatPolicy) -> None:
        """Raises an error that says nothing about the batch's samples, and leaves the batch to be made again."""
        is_death = isinstance(error, WorkerDiedError)
        if self._is_passing(error) and (
            isinstance(error, NotFedError) or policy.repeats(error, self.task.number, is_death=is_death)
        ):
            if is_death:
                error.add_note("The batch has not been delivered, so the next call tries it again.")
            self.job, self.is_stale = Job.finished(None, None), True  # the error's traceback will hold the pipeline
            raise error
        self.has_failed = True
