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

_PROFILE_INTERVAL = 0.01

Category = Literal["reading", "decoding", "operators", "user code", "planning"]
# Where user code runs: on a pipeline's serial thread as a function or a source, in parallel, in a data set's
# `__getitem__`, or on the thread that takes the batches.
ExecutionMode = Literal["", "serial", "source", "threads", "processes", "data set", "caller"]


@stored_as("pipeline/timed-part")
class Activity(NamedTuple):
    """An entry of the profile, such as reading, an operator or a user's function.

    Attributes:
        operator: The operator that calls a user's function. `location` is where the user called that operator.
        parallelism: How many calls can run in parallel. 0 means the number of threads.
    """

    kind: Category
    name: str
    location: str = ""
    operator: str = ""
    mode: ExecutionMode = ""
    parallelism: int = 0


READING = Activity("reading", "reading")
PYTHON_DECODING = Activity("decoding", "Pillow")
VIDEO_DECODING = Activity("decoding", "video")
PLANNING = Activity("planning", "planning and batching")

# For each activity, its wall-clock seconds and its CPU seconds.
Totals = dict[Activity, tuple[float, float]]


class ProgramActivities:
    """Maps each instruction of a native program to its entry in the profile."""

    def __init__(self, activities: Sequence[Activity]) -> None:
        self.activities = list(dict.fromkeys(activities))
        self.numbers = np.array([self.activities.index(activity) for activity in activities], np.intp)


class Profile:
    """One batch's profile. Several threads may record into it.

    Args:
        shares_gil: Whether other threads run Python meanwhile. Planning is then measured in CPU time, to leave out
            waits for the GIL. That clock costs a system call, so it is not read otherwise.
    """

    def __init__(self, *, shares_gil: bool) -> None:
        self.cpu_clock: Callable[[], float] = time.thread_time if shares_gil else float
        self.entries: list[tuple[Activity | ProgramActivities, float, float]] = []
        self._shares_gil = shares_gil
        self._nanoseconds: dict[ProgramActivities, Array] = {}

    def get_counters(self, program: ProgramActivities) -> Array:
        """The array in which native code sums each instruction's time. The program's time is split in that ratio."""
        if (counters := self._nanoseconds.get(program)) is None:
            counters = self._nanoseconds[program] = np.zeros(len(program.numbers), np.int64)
        return counters

    def totals(self) -> Totals:
        sums: dict[Any, tuple[float, float]] = {}
        for activity, seconds, cpu in self.entries:
            add_time(sums, activity, cpu if activity is PLANNING and self._shares_gil else seconds, cpu)
        for program, counters in self._nanoseconds.items():
            seconds = sums.pop(program, (0.0, 0.0))[0]
            shares = np.bincount(program.numbers, counters).tolist()
            scale = seconds / (sum(shares) or 1)
            for activity, share in zip(program.activities, shares, strict=True):
                add_time(sums, activity, share * scale, 0.0)
        return sums


def add_time(totals: dict[Any, tuple[float, float]], activity: object, seconds: float, cpu: float) -> None:
    earlier = totals.get(activity)
    totals[activity] = (seconds, cpu) if earlier is None else (earlier[0] + seconds, earlier[1] + cpu)


class _Thread(threading.local):
    profile: Profile | None = None
    inner = (0.0, 0.0)  # the times of the finished spans inside the current one


this_thread = _Thread()


@contextmanager
def record_into(profile: Profile) -> Iterator[Profile]:
    outer = this_thread.profile, this_thread.inner
    this_thread.profile = profile
    try:
        yield profile
    finally:
        this_thread.profile, this_thread.inner = outer


def call_timed(activity: Activity | ProgramActivities, function: Callable[..., T], *arguments: Any) -> T:
    """Calls the function, and records its time if this thread is being profiled."""
    thread = this_thread
    if (profile := thread.profile) is None:
        return function(*arguments)
    before, thread.inner = thread.inner, (0.0, 0.0)
    start, cpu_start = work_clock(), profile.cpu_clock()
    try:
        return function(*arguments)
    finally:
        cpu, seconds, inner = profile.cpu_clock() - cpu_start, work_clock() - start, thread.inner
        profile.entries.append((activity, seconds - inner[0], cpu - inner[1]))
        thread.inner = before[0] + seconds, before[1] + cpu


class BatchProfiler:
    """Decides which batches to profile. That costs about 60 µs, so most very quick batches reuse the last profile."""

    def __init__(self) -> None:
        self._totals: Totals | None = None
        self._unprofiled = 0.0  # seconds of batches since the last profiled one began

    def run(self, make: Callable[..., T], *arguments: Any) -> tuple[T, Totals]:
        start = time.perf_counter()
        try:
            if self._totals is not None and self._unprofiled < _PROFILE_INTERVAL:
                return make(*arguments), self._totals
            self._unprofiled = 0.0
            with record_into(Profile(shares_gil=True)) as profile:
                made = call_timed(PLANNING, make, *arguments)
            self._totals = totals = profile.totals()
            return made, totals
        finally:
            self._unprofiled += time.perf_counter() - start


def wrap_timed(activity: Activity, function: Callable[..., T]) -> Callable[..., T]:
    """Wraps a function so that, on any thread, its whole time is recorded under `activity` in this thread's profile."""
    if (profile := this_thread.profile) is None:
        return function

    def call_unprofiled(*arguments: Any) -> T:
        this_thread.profile = None
        return function(*arguments)

    def call(*arguments: Any) -> T:
        outer, this_thread.profile = this_thread.profile, profile
        try:
            return call_timed(activity, call_unprofiled, *arguments)
        finally:
            this_thread.profile = outer

    return call
