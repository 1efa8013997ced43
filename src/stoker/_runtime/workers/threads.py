"""Python threads that never keep a process from exiting, and are idle when it forks."""

import atexit
import os
import queue
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from functools import partial
from typing import Any, TypeVar

from stoker._runtime.exits import THREAD_PREFIX, exiting, wait_for_users_daemons
from stoker._runtime.tracebacks import clear_our_frames
from stoker._runtime.workers.control_groups import read_core_quotas

T = TypeVar("T")

# Longer than one sample takes, but a user's function that never returns must not hang the exit.
_EXIT_TIMEOUT = 2.0
_FORK_TIMEOUT = 2.0

_pools: "weakref.WeakSet[Threads]" = weakref.WeakSet()
_threads: "weakref.WeakSet[threading.Thread]" = weakref.WeakSet()
_unfinished: set[Future[Any]] = set()

_Task = tuple[Future[Any], Callable[[], Any]]


def _run_task(future: Future[Any], task: Callable[[], Any]) -> None:
    try:
        if future.set_running_or_notify_cancel():
            future.set_result(task())
    except BaseException as error:
        clear_our_frames(error)  # nobody may ever ask for it
        future.set_exception(error)
    finally:
        _unfinished.discard(future)
        del future, task  # a traceback may hold this frame, and a cycle would keep the batch until a collection


def _serve(tasks: "queue.SimpleQueue[_Task | None]") -> None:
    while (task := tasks.get()) is not None:
        _run_task(*task)
        del task  # an idle thread must keep no batch and no pipeline alive
    tasks.put(None)


class Threads:
    """Starts threads as tasks arrive, and ends them when it is dropped.

    The standard library's executor would wait at exit for all prefetching, and refuses work once the main thread ends.
    """

    def __init__(self, count: int, name: str) -> None:
        self._unstarted = list(range(count))
        self._name = name
        self._tasks: queue.SimpleQueue[_Task | None] = queue.SimpleQueue()
        self.stop = weakref.finalize(self, self._tasks.put, None)
        self.stop.atexit = False
        _pools.add(self)

    def _start_thread(self) -> None:
        try:
            number = self._unstarted.pop()
        except IndexError:
            return
        try:
            name = f"{THREAD_PREFIX}{self._name}-{number}"
            _threads.add(thread := threading.Thread(target=_serve, args=(self._tasks,), name=name, daemon=True))
            thread.start()
        except BaseException:
            self._unstarted.append(number)  # a thread too many does less harm than tasks that none runs
            raise

    def submit(self, task: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        if exiting.is_set():
            _run_task(future, task)
            return future
        if self._unstarted:
            self._start_thread()
        _unfinished.add(future)
        self._tasks.put((future, task))
        return future

    def map(self, function: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
        futures: list[Future[T]] = []
        try:
            futures.extend(self.submit(partial(function, item)) for item in items)
            return [future.result() for future in futures]
        finally:
            for future in futures:
                future.cancel()


@atexit.register
def _stop_all() -> None:
    """Stops the threads at exit: a daemon thread that leaves native code during shutdown would abort the process."""
    exiting.set()
    for pool in list(_pools):
        pool.stop()
    deadline = time.monotonic() + _EXIT_TIMEOUT
    for thread in list(_threads):
        if thread.is_alive():
            thread.join(max(0.0, deadline - time.monotonic()))
    wait_for_users_daemons(deadline)


def _finish_before_fork() -> None:
    """Waits for running tasks. A lock that one holds, such as an import lock, would stay locked in the child."""
    if threading.current_thread() not in _threads:
        futures = _unfinished.copy()
        _unfinished.difference_update(futures)  # one that is stuck delays only one fork
        wait(futures, _FORK_TIMEOUT)


os.register_at_fork(before=_finish_before_fork, after_in_child=_unfinished.clear)


def count_usable_cores() -> int:
    """The cores that this process may use, by its affinity and its control groups' quotas."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *read_core_quotas()])
