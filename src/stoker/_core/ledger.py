"""A profiler that attributes each batch's time to the parts of a pipeline. A span's time excludes nested spans."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from stoker._core.batch import Array
from stoker._core.stored import stored_as
from stoker._native import work_clock

T = TypeVar("T")

_SECONDS_A_LEDGER = 0.01

Kind = Literal["reading", "decoding", "operators", "user code", "planning"]
# Where user code runs: on a pipeline's serial thread as a function or a source, in parallel, in a data set's
# `__getitem__`, or on the thread that takes the batches.
Way = Literal["", "serial", "source", "threads", "processes", "data set", "caller"]


@stored_as("pipeline/timed-part")
class Part(NamedTuple):
    """An entry of the profile, such as reading, an operator or a user's function.

    Attributes:
        operator: The operator that calls a user's function. `location` is where the user called that operator.
        lanes: How many calls can run in parallel. 0 means the number of threads.
    """

    kind: Kind
    name: str
    location: str = ""
    operator: str = ""
    way: Way = ""
    lanes: int = 0


READING = Part("reading", "reading")
PYTHON_DECODING = Part("decoding", "Pillow")
VIDEO_DECODING = Part("decoding", "video")
PLANNING = Part("planning", "planning and batching")

# For each part, its wall-clock seconds and its CPU seconds.
Totals = dict[Part, tuple[float, float]]


class Program:
    """Maps each instruction of a native program to its entry in the profile."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = list(dict.fromkeys(parts))
        self.numbers = np.array([self.parts.index(part) for part in parts], np.intp)


class Ledger:
    """One batch's profile. Several threads may record into it.

    Args:
        shares_gil: Whether other threads run Python meanwhile. Planning is then measured in CPU time, to leave out
            waits for the GIL. That clock costs a system call, so it is not read otherwise.
    """

    def __init__(self, *, shares_gil: bool) -> None:
        self.cpu_clock: Callable[[], float] = time.thread_time if shares_gil else float
        self.entries: list[tuple[Part | Program, float, float]] = []
        self._shares_gil = shares_gil
        self._nanoseconds: dict[Program, Array] = {}

    def counters(self, program: Program) -> Array:
        """The array in which native code sums each instruction's time. The program's time is split in that ratio."""
        if (counters := self._nanoseconds.get(program)) is None:
            counters = self._nanoseconds[program] = np.zeros(len(program.numbers), np.int64)
        return counters

    def totals(self) -> Totals:
        sums: dict[Any, tuple[float, float]] = {}
        for part, seconds, cpu in self.entries:
            add(sums, part, cpu if part is PLANNING and self._shares_gil else seconds, cpu)
        for program, counters in self._nanoseconds.items():
            seconds = sums.pop(program, (0.0, 0.0))[0]
            shares = np.bincount(program.numbers, counters).tolist()
            scale = seconds / (sum(shares) or 1)
            for part, share in zip(program.parts, shares, strict=True):
                add(sums, part, share * scale, 0.0)
        return sums


def add(totals: dict[Any, tuple[float, float]], part: object, seconds: float, cpu: float) -> None:
    earlier = totals.get(part)
    totals[part] = (seconds, cpu) if earlier is None else (earlier[0] + seconds, earlier[1] + cpu)


class _Thread(threading.local):
    ledger: Ledger | None = None
    inner = (0.0, 0.0)  # the times of the finished spans inside the current one


this_thread = _Thread()


@contextmanager
def booking_to(ledger: Ledger) -> Iterator[Ledger]:
    outer = this_thread.ledger, this_thread.inner
    this_thread.ledger = ledger
    try:
        yield ledger
    finally:
        this_thread.ledger, this_thread.inner = outer


def spend(part: Part | Program, function: Callable[..., T], *arguments: Any) -> T:
    """Calls the function, and records its time if this thread is being profiled."""
    thread = this_thread
    if (ledger := thread.ledger) is None:
        return function(*arguments)
    before, thread.inner = thread.inner, (0.0, 0.0)
    start, cpu_start = work_clock(), ledger.cpu_clock()
    try:
        return function(*arguments)
    finally:
        cpu, seconds, inner = ledger.cpu_clock() - cpu_start, work_clock() - start, thread.inner
        ledger.entries.append((part, seconds - inner[0], cpu - inner[1]))
        thread.inner = before[0] + seconds, before[1] + cpu


class Auditor:
    """Decides which batches to profile. That costs about 60 µs, so most very quick batches reuse the last profile."""

    def __init__(self) -> None:
        self._totals: Totals | None = None
        self._unaudited = 0.0  # seconds of batches since the last profiled one began

    def audit(self, make: Callable[..., T], *arguments: Any) -> tuple[T, Totals]:
        start = time.perf_counter()
        try:
            if self._totals is not None and self._unaudited < _SECONDS_A_LEDGER:
                return make(*arguments), self._totals
            self._unaudited = 0.0
            with booking_to(Ledger(shares_gil=True)) as ledger:
                made = spend(PLANNING, make, *arguments)
            self._totals = totals = ledger.totals()
            return made, totals
        finally:
            self._unaudited += time.perf_counter() - start


def booked(part: Part, function: Callable[..., T]) -> Callable[..., T]:
    """Wraps a function so that, on any thread, its whole time is recorded under `part` in this thread's profile."""
    if (ledger := this_thread.ledger) is None:
        return function

    def undivided(*arguments: Any) -> T:
        this_thread.ledger = None
        return function(*arguments)

    def call(*arguments: Any) -> T:
        outer, this_thread.ledger = this_thread.ledger, ledger
        try:
            return spend(part, undivided, *arguments)
        finally:
            this_thread.ledger = outer

    return call
