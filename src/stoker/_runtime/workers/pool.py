"""The threads, processes and buffers of one pipeline, and the task of making one batch with them."""

import os
import threading
import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from stoker import _native
from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext
from stoker._core.decode_options import DecodeOptions
from stoker._core.profile import Activity, BatchProfiler, wrap_timed
from stoker._runtime.interrupts import is_interrupt
from stoker._runtime.schedule import BatchSpec, SourcePosition
from stoker._runtime.user_code.calls import Call, Raised, call_each
from stoker._runtime.workers.jobs import Job
from stoker._runtime.workers.threads import Threads

if TYPE_CHECKING:
    from stoker._runtime.workers.processes import PickledFunction

T = TypeVar("T")

_POLL_SECONDS = 0.05
# Calls go out in small chunks: single calls cost too many wake-ups, and one chunk a worker leaves workers idle.
_CHUNKS_PER_WORKER = 4
_MAX_CHUNK = 8


class SourceBatch(NamedTuple):
    """What an external source gave: one batch of each output.

    Attributes:
        first: The index of its first sample in the epoch.
        cut_short: Whether a per-sample source ran out before the batch was full.
        feeder: Stands for the call that fed it, if that call may take it back.
    """

    batches: list[Batch]
    first: int = 0
    cut_short: bool = False
    feeder: object = None


# The data that `feed_input` gave for a batch, by the step that receives it.
Fed = dict[object, SourceBatch]


class _StepOrder:
    """Makes the batches in flight pass through each stateful step in batch order."""

    def __init__(self) -> None:
        # A condition's methods are written in Python, so it is used only where a batch has to wait. No batch
        # does on the caller's thread, where an interrupt could leave it locked.
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._passed: dict[int, set[Hashable]] = {}
        self._waiting = 0

    def open(self, batch: int) -> None:
        with self._lock:
            self._passed[batch] = set()

    def close(self, batch: int) -> None:
        with self._lock:
            self._passed.pop(batch, None)
            if self._waiting:
                self._changed.notify_all()

    def _is_behind(self, batch: int, step: Hashable) -> bool:
        for other, passed in self._passed.items():  # noqa: SIM110 (a generator takes several times as long)
            if other < batch and step not in passed:
                return True
        return False

    def wait(self, batch: int, step: Hashable, poll: Callable[[], None]) -> None:
        with self._lock:
            while self._is_behind(batch, step):
                self._waiting += 1
                try:
                    self._changed.wait(_POLL_SECONDS)
                finally:
                    self._waiting -= 1
                poll()

    def leave(self, batch: int, step: Hashable) -> None:
        with self._lock:
            self._passed.get(batch, set()).add(step)
            if self._waiting:
                self._changed.notify_all()


@dataclass(slots=True)
class _Turn:
    """A context manager for one batch's turn at a step."""

    task: "BatchTask"
    step: Hashable
    keep: bool

    def __enter__(self) -> None:
        task = self.task
        task.pool.step_order.wait(task.number, self.step, task.poll)
        task.poll()

    def __exit__(self, *error: object) -> None:
        if not self.keep:
            self.task.pool.step_order.leave(self.task.number, self.step)


class WorkerPool:
    """Native threads, Python threads and worker processes. They end when it is dropped, and do not survive a fork.

    Attributes:
        is_prepared: Whether the workers have been started that no batch may lack.
    """

    def __init__(self, threads: int, depth: int, seed: int) -> None:
        self.process = os.getpid()
        self.thread_count = threads
        self.workers = _native.Workers(threads)
        self.planners = Threads(depth, "planner")
        self.parallel = Threads(threads, "python")
        self.serial = Threads(1, "serial")
        self.step_order = _StepOrder()
        self.profiler = BatchProfiler()
        self.is_prepared = False
        self._seed = seed
        self._lock = threading.Lock()
        self._processes: dict[Hashable, tuple[Any, Threads]] = {}

    def get_processes(self, group: Hashable, count: int) -> tuple[Any, Threads]:
        """The worker processes of a group, started on first use, and a thread to talk to each."""
        from stoker._runtime.workers.processes import ProcessPool  # few pipelines need it, and it imports a lot

        with self._lock:
            if group not in self._processes:
                processes = ProcessPool(count, _native.derive_key(self._seed, len(self._processes)))
                weakref.finalize(self, processes.stop)
                self._processes[group] = processes, Threads(count, "messenger")
            return self._processes[group]


@dataclass(slots=True)
class BatchTask:
    """One batch to make.

    Attributes:
        number: Counts the pool's tasks. A lower number runs first.
        round: How often the external sources have been reset or moved.
        poll: Raises if the batch is no longer wanted.
        on_caller: Whether it is made on the thread that asked for it.
        position: What the external sources are asked for. None if they keep their own position.
        allocate: As in a `BatchContext`.
        pulls: Each source's progress with this batch, by its step. With `fed`, it lets the task be run again.
        source_error: What a source that keeps its own place has raised. Running the task again would not help.
    """

    spec: BatchSpec
    pool: WorkerPool
    number: int
    round: int
    poll: Callable[[], None]
    on_caller: bool
    max_pixels: int
    decode_options: DecodeOptions
    position: SourcePosition | None = None
    allocate: Callable[[int, int], Array | None] | None = None
    fed: Fed = field(default_factory=dict)
    pulls: dict[object, Any] = field(default_factory=dict)
    source_error: BaseException | None = None

    def make_context(self, seed: Array, epochs: Array, positions: Array, is_strict: bool = False) -> BatchContext:
        pool, rows = self.pool, len(positions)
        context = BatchContext(rows, seed, epochs, positions, pool.workers)
        context.max_pixels, context.decode_options = self.max_pixels, self.decode_options
        context.allocate, context.is_strict = self.allocate, is_strict
        context.image_shape = self.spec.image_shape
        # Handing the work to a single other thread would only add the wait for it to wake.
        if not (self.on_caller and 1 in (rows, pool.thread_count)):
            context.priority, context.poll, context.map = self.number, self.poll, pool.parallel.map
        return context

    def wait_for_turn(self, step: Hashable, *, keep: bool = False) -> _Turn:
        """Returns a context manager that waits until all earlier batches have passed the step.

        With `keep`, later batches go on waiting until this one has taken the turn again, or is finished.
        """
        return _Turn(self, step, keep)

    def _wait_for(self, job: Job[T]) -> T:
        while not job.wait(_POLL_SECONDS):
            self.poll()
        return job.result()

    def call_serially(self, activity: Activity, function: Callable[..., Any], calls: Sequence[Call]) -> list[Any]:
        """Like `call_each`. All serial calls of a pipeline run on one thread, because they may share state."""
        run = wrap_timed(activity, call_each)
        if not self.on_caller:
            return self._wait_for(self.pool.serial.submit(partial(run, function, calls, self.poll)))
        outcomes = run(function, calls, self.poll)
        if outcomes and isinstance(outcomes[-1], Raised) and is_interrupt(outcomes[-1].error):
            raise outcomes[-1].error
        return outcomes

    def call_on_threads(self, activity: Activity, function: Callable[..., Any], calls: Sequence[Call]) -> list[Any]:
        run = partial(wrap_timed(activity, call_each), function)
        return self._run_in_chunks(self.pool.parallel, self.pool.thread_count, run, calls)

    def call_in_processes(
        self,
        activity: Activity,
        pickled_function: "PickledFunction",
        calls: Sequence[Call],
        group: Hashable,
        count: int,
    ) -> list[Any]:
        processes, io_threads = self.pool.get_processes(group, count)
        return self._run_in_chunks(
            io_threads, count, partial(wrap_timed(activity, processes.call_each), pickled_function), calls
        )

    def call_once_in_process(
        self,
        activity: Activity,
        pickled_function: "PickledFunction",
        calls: Sequence[Call],
        group: Hashable,
        jobs: list[Job[list[Any]]],
    ) -> list[Any]:
        """For a group of one process. The job is kept in `jobs`, so a call after an interrupt waits for it again."""
        processes, io_thread = self.pool.get_processes(group, 1)
        if not jobs:
            jobs.append(Job(partial(wrap_timed(activity, processes.call_each), pickled_function, calls)))
        if not jobs[0].is_queued:
            io_thread.start(jobs[0])
        return self._wait_for(jobs[0])

    def _run_in_chunks(
        self, threads: Threads, count: int, run: Callable[[Sequence[Call]], list[Any]], calls: Sequence[Call]
    ) -> list[Any]:
        size = max(1, min(_MAX_CHUNK, len(calls) // (_CHUNKS_PER_WORKER * count)))
        jobs = [Job(partial(run, calls[at : at + size])) for at in range(0, len(calls), size)]
        outcomes: list[Any] = []
        try:
            for job in jobs:
                threads.start(job)
            for job in jobs:
                outcomes += self._wait_for(job)
                if isinstance(outcomes[-1], Raised):
                    break
        finally:
            for job in jobs:
                job.cancel()
        return outcomes
