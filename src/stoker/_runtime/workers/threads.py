"""Python threads that never keep a process from exiting, and are idle when it forks."""

import _thread
import atexit
import os
import queue
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

from stoker._core.trouble import is_machine_trouble
from stoker._runtime.exits import THREAD_PREFIX, exiting, wait_for_users_daemons
from stoker._runtime.workers.control_groups import read_core_quotas
from stoker._runtime.workers.jobs import Job

T = TypeVar("T")

# Longer than one sample takes, but a user's function that never returns must not hang the exit.
_EXIT_TIMEOUT = 2.0
_FORK_TIMEOUT = 2.0
_START_TIMEOUT = 10.0

_pools: "weakref.WeakSet[Threads]" = weakref.WeakSet()
_threads: "weakref.WeakSet[threading.Thread]" = weakref.WeakSet()
_unfinished: dict[Job[Any], None] = {}


def _serve(jobs: "queue.SimpleQueue[Job[Any] | None]", places: list[int]) -> None:
    try:
        places.pop()
    except IndexError:
        return  # an interrupt or a time-out has kept an earlier thread from being counted
    while (job := jobs.get()) is not None:
        job.run()
        _unfinished.pop(job, None)
        del job  # an idle thread must keep no batch and no pipeline alive
    jobs.put(None)


def _start(thread: threading.Thread) -> None:
    """Leaves `Thread.start` to a passing thread.

    An interrupt inside it can leave the new thread stuck, and it waits for ever for one that dies for lack of memory.
    """
    job = Job(thread.start)
    _thread.start_new_thread(job.run, ())
    # In many short waits, so that a time in which the process was stopped counts as one.
    if not any(map(job.wait, [_START_TIMEOUT / 100] * 100)):
        raise RuntimeError("can't start new thread")
    job.result()


class Threads:
    """Starts threads as tasks arrive, and ends them when it is dropped.

    The standard library's executor would wait at exit for all prefetching, and refuses work once the main thread ends.
    """

    def __init__(self, count: int, name: str) -> None:
        self._unstarted, self._places = count, list(range(count))
        self._count, self._name = count, name
        self._jobs: queue.SimpleQueue[Job[Any] | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self.stop = weakref.finalize(self, self._jobs.put, None)
        self.stop.atexit = False
        _pools.add(self)

    def add_thread(self) -> None:
        """Starts another thread, unless all have been started. If the system refuses, those that run do the work."""
        with self._lock:
            if self._unstarted and not exiting.is_set():
                name = f"{THREAD_PREFIX}{self._name}-{self._unstarted - 1}"
                thread = threading.Thread(target=_serve, args=(self._jobs, self._places), name=name, daemon=True)
                _threads.add(thread)
                try:
                    _start(thread)
                except (RuntimeError, MemoryError) as error:
                    if self._unstarted == self._count or not is_machine_trouble(error):
                        raise
                    return
                self._unstarted -= 1

    def start(self, job: Job[Any]) -> None:
        """If it raises, the job's `is_queued` tells whether it will run."""
        if self._unstarted:
            self.add_thread()
        if exiting.is_set():
            job.is_queued = True
            return job.run()
        job.is_queued, _unfinished[job] = True, None
        self._jobs.put(job)

    def submit(self, task: Callable[[], T]) -> Job[T]:
        self.start(job := Job(task))
        return job

    def map(self, function: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
        jobs = [Job(partial(function, item)) for item in items]
        try:
            for job in jobs:
                self.start(job)
            return [job.result() for job in jobs]
        finally:
            for job in jobs:
                job.cancel()


@atexit.register
def _stop_all() -> None:
    """Stops the threads at exit: a daemon thread that leaves native code during shutdown would abort the process."""
    exiting.set()
    for pool in list(_pools):
        pool._jobs.put(None)  # `stop` does nothing once weakref's own exit handler has run
    deadline = time.monotonic() + _EXIT_TIMEOUT
    for thread in list(_threads):
        if thread.is_alive():
            thread.join(max(0.0, deadline - time.monotonic()))
    wait_for_users_daemons(deadline)


def _finish_before_fork() -> None:
    """Waits for running tasks. A lock that one holds, such as an import lock, would stay locked in the child."""
    if threading.current_thread() not in _threads:
        deadline = time.monotonic() + _FORK_TIMEOUT
        for job in _unfinished.copy():
            _unfinished.pop(job, None)  # one that is stuck delays only one fork
            job.wait(max(0.0, deadline - time.monotonic()))


os.register_at_fork(before=_finish_before_fork, after_in_child=_unfinished.clear)


def count_usable_cores() -> int:
    """The cores that this process may use, by its affinity and its control groups' quotas."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *read_core_quotas()])
