"""The threads, processes and buffers that work for one pipeline, and one batch's claim on them."""

import os
import threading
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from stoker import _native
from stoker._core.batch import Array, Batch
from stoker._core.frame import Frame
from stoker._core.ledger import Auditor, Part, booked
from stoker._core.trades import Trades
from stoker._graph.nodes import Node
from stoker._runtime.schedule import SourcePlace, Ticket
from stoker._runtime.threads import Threads
from stoker._user_code.calls import Call, Raised, call_each

if TYPE_CHECKING:
    from stoker._user_code.processes import Shipment

T = TypeVar("T")

_POLL_SECONDS = 0.05
# Calls are handed out a few at a time: one each costs too many wake-ups, and a share each leaves workers idle.
_CHUNKS_A_WORKER = 4
_LARGEST_CHUNK = 8


class Received(NamedTuple):
    """What an external source gave: one batch of each output.

    Attributes:
        first: The place of its first sample in the epoch.
        cut_short: Whether a per-sample source ran out before the batch was full.
    """

    batches: list[Batch]
    first: int = 0
    cut_short: bool = False


class _Turns:
    """Lets the batches in flight through each stateful step in their order."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._passed: dict[int, set[Hashable]] = {}

    def open(self, batch: int) -> None:
        with self._changed:
            self._passed[batch] = set()

    def close(self, batch: int) -> None:
        with self._changed:
            del self._passed[batch]
            self._changed.notify_all()

    @contextmanager
    def take(self, batch: int, step: Hashable, poll: Callable[[], None], keep: bool) -> Iterator[None]:
        with self._changed:
            while any(other < batch and step not in passed for other, passed in self._passed.items()):
                self._changed.wait(_POLL_SECONDS)
                poll()
        try:
            poll()
            yield
        finally:
            if not keep:
                with self._changed:
                    self._passed.get(batch, set()).add(step)
                    self._changed.notify_all()


class Crew:
    """It belongs to one process. Its threads and workers end when it is dropped."""

    def __init__(self, threads: int, depth: int, seed: int) -> None:
        self.process = os.getpid()
        self.thread_count = threads
        self.workers = _native.Workers(threads)
        self.planners = Threads(depth, "planner")
        self.parallel = Threads(threads, "python")
        self.serial = Threads(1, "serial")
        self.turns = _Turns()
        self.auditor = Auditor()
        self._seed = seed
        self._lock = threading.Lock()
        self._processes: dict[Hashable, tuple[Any, Threads]] = {}

    def processes(self, team: Hashable, count: int) -> tuple[Any, Threads]:
        """A team's workers, and a thread to talk to each."""
        from stoker._user_code.processes import Processes  # few pipelines need it, and it imports a lot

        with self._lock:
            if team not in self._processes:
                processes = Processes(count, _native.derive_key(self._seed, len(self._processes)))
                weakref.finalize(self, processes.stop)
                self._processes[team] = processes, Threads(count, "messenger")
            return self._processes[team]


@dataclass(slots=True)
class Assignment:
    """One batch to make.

    Attributes:
        number: Its place among all that the crew has been given.
        round: How often the external sources have been reset or moved.
        poll: Raises if the batch is no longer wanted.
        on_caller: Whether it is made on the thread that asked for it.
        fed: What was fed for it.
        place: None if the external sources keep their own.
    """

    ticket: Ticket
    crew: Crew
    number: int
    round: int
    poll: Callable[[], None]
    on_caller: bool
    max_pixels: int
    trades: Trades
    fed: dict[Node, Received]
    place: SourcePlace | None = None

    def frame(self, seed: Array, epochs: Array, positions: Array) -> Frame:
        crew, rows = self.crew, len(positions)
        frame = Frame(rows, seed, epochs, positions, crew.workers, max_pixels=self.max_pixels, trades=self.trades)
        # Handing the work to a single other thread would only add the wait for it to wake.
        if not (self.on_caller and 1 in (rows, crew.thread_count)):
            frame.priority, frame.poll, frame.map = self.number, self.poll, crew.parallel.map
        return frame

    def turn(self, step: Hashable, *, keep: bool = False) -> Any:
        """A context that waits until all earlier batches have been through the step.

        With `keep`, later batches go on waiting until this one has taken the turn again, or is finished.
        """
        return self.crew.turns.take(self.number, step, self.poll, keep)

    def _result(self, future: Future[T]) -> T:
        while not future.done() and not wait([future], _POLL_SECONDS).done:
            self.poll()
        return future.result()

    def call_serially(self, part: Part, function: Callable[..., Any], calls: Sequence[Call]) -> list[Any]:
        """As `call_each`. All such calls of a pipeline share one thread, because they may share state."""
        task = partial(booked(part, call_each), function, _polling(calls, self.poll))
        return task() if self.on_caller else self._result(self.crew.serial.submit(task))

    def call_on_threads(self, part: Part, function: Callable[..., Any], calls: Sequence[Call]) -> list[Any]:
        run = partial(booked(part, call_each), function)
        return self._spread(self.crew.parallel, self.crew.thread_count, run, calls)

    def call_in_processes(
        self, part: Part, shipment: "Shipment", calls: Sequence[Call], team: Hashable, count: int
    ) -> list[Any]:
        processes, messengers = self.crew.processes(team, count)
        return self._spread(messengers, count, partial(booked(part, processes.call_each), shipment), calls)

    def _spread(
        self, threads: Threads, count: int, run: Callable[[Sequence[Call]], list[Any]], calls: Sequence[Call]
    ) -> list[Any]:
        size = max(1, min(_LARGEST_CHUNK, len(calls) // (_CHUNKS_A_WORKER * count)))
        futures = [threads.submit(partial(run, calls[at : at + size])) for at in range(0, len(calls), size)]
        outcomes: list[Any] = []
        try:
            for future in futures:
                outcomes += self._result(future)
                if isinstance(outcomes[-1], Raised):
                    break
        finally:
            for future in futures:
                future.cancel()
        return outcomes


def _polling(calls: Sequence[Call], poll: Callable[[], None]) -> Iterator[Call]:
    for call in calls:
        poll()
        yield call
