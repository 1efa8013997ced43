"""torch's iterator over worker processes, with the means to tell when it is beyond use, and to get rid of it."""

import contextlib
import os
import select
import signal
import threading
import time
import weakref
from concurrent.futures import CancelledError
from functools import partial
from multiprocessing.connection import wait
from typing import Any

import torch.multiprocessing
from torch.utils.data import _utils
from torch.utils.data._utils.worker import _IterableDatasetStopIteration, _ResumeIteration
from torch.utils.data.dataloader import _BaseDataLoaderIter, _MultiProcessingDataLoaderIter

from stoker._runtime.exits import THREAD_PREFIX
from stoker._runtime.interrupts import call_with_cleanup

_CHECK_SECONDS = 0.05
# For the workers of an abandoned loop to end by themselves, and let go of any lock that they share with others.
_GRACE_SECONDS = 0.5
# How long a loop that is left waits for busy workers. They ignore Ctrl-C, so torch would wait 5 s for each.
_LEAVING_SECONDS = 2.0

_Base: Any = _MultiProcessingDataLoaderIter


def ignore_ctrl_c() -> None:
    """For a worker. A terminal signals the whole process group, and the program may well go on."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])


def take_next(iterator: Any) -> Any:
    """`next` for one of torch's iterators. It spares the profiler's costly range unless that is recorded."""
    if torch._C._autograd._profiler_enabled() or iterator._IterableDataset_len_called is not None:
        return _BaseDataLoaderIter.__next__(iterator)
    batch = iterator._next_data()
    iterator._num_yielded += 1
    return batch


class WorkerIterator(_Base):  # type: ignore[misc]
    """Gives pairs: the place of a request among its sampler's, and the result or torch's wrapper of an error.

    So it raises only for what is no batch's fault. It is then beyond use, unless `is_waiting`.

    Attributes:
        is_waiting: Whether it has only been waiting since its books were last in order.
        is_read_by_thread: Whether `next` is called on a thread, which `is_cancelled` gets out of it.
    """

    def __init__(self) -> None:
        """It starts nothing, so that its owner already holds it if the start is interrupted."""
        self.process = os.getpid()
        self.is_waiting = self.is_read_by_thread = self.is_cancelled = False
        self._shutdown, self._worker_pids_set, self._is_started = True, False, False
        self._workers: list[Any] = []
        self._index_queues: list[Any] = []
        self._poll = select.poll()
        self._unheard = 0  # how many workers Ctrl-C might still end

    def start(self, loader: Any) -> None:
        """Starts the workers, or their next epoch."""
        self.is_waiting = self.is_read_by_thread = self.is_cancelled = False
        self._timeout = loader.timeout
        if self._is_started:
            self._reset(loader)
            return
        if (loader.multiprocessing_context or torch.multiprocessing).get_start_method() == "fork":
            # A worker inherits the mask, which guards it until it ignores the signal.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [])
            call_with_cleanup(partial(self._fork, loader), partial(signal.pthread_sigmask, signal.SIG_SETMASK, mask))
        else:
            self._unheard = loader.num_workers
            super().__init__(loader)
        # If it is collected in a cycle, its queues must not be: they would stop sending before the workers are told.
        weakref.finalize(self, len, self._index_queues).atexit = False
        for worker in self._workers:
            self._poll.register(worker.sentinel, select.POLLIN)
        if not self._pin_memory:
            self._poll.register(self._data_queue._reader, select.POLLIN)
        self._profile_name = f"enumerate(DataLoader)#{_Base.__name__}.__next__"
        self._is_started = True

    def _fork(self, loader: Any) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        super().__init__(loader)

    @property
    def is_exposed(self) -> bool:
        """Whether a worker may be too young to ignore Ctrl-C."""
        return self._unheard > 0

    @property
    def is_sound(self) -> bool:
        """Whether its workers can serve another epoch."""
        is_running = self._is_started and not self._shutdown and self.process == os.getpid()
        return is_running and all(worker.is_alive() for worker in self._workers)

    def describe_failure(self) -> str | None:
        """None unless a worker has failed. That of a stream may have ended in good order."""
        failed = [worker for worker in self._workers if worker.exitcode]
        return _describe_exit(failed) if failed else None

    def list_dead(self, timeout: float = 0) -> list[Any]:
        if self._shutdown or self.process != os.getpid():
            return []
        # A sentinel closes before there is an exit code, but stays open while a child of the worker lives.
        ended = wait([worker.sentinel for worker in self._workers], timeout)
        return [worker for worker in self._workers if worker.sentinel in ended or worker.exitcode is not None]

    def send_requests(self, count: int) -> None:
        """Asks the sampler again, after it has held requests back."""
        for _ in range(count):
            self._try_put_index()

    def _wait(self, timeout: float) -> bool:
        """Whether there is something to read. Unlike torch, it sees at once that a worker has died."""
        self.is_waiting = True
        if not (events := self._poll.poll(0 if self._pin_memory else 1000 * timeout)):
            if not self._pin_memory:
                self._report_deaths(0)
            self.is_waiting = not self._pin_memory
            return bool(self._pin_memory)
        self.is_waiting = False
        if len(events) == 1 and not self._pin_memory and events[0][0] == self._data_queue._reader.fileno():
            return True
        self._report_deaths(0)
        return True

    def _report_deaths(self, timeout: float) -> None:
        if dead := self.list_dead(timeout):
            with contextlib.suppress(ChildProcessError, AttributeError):
                os.waitid(os.P_PID, dead[0].pid, os.WEXITED | os.WNOWAIT)
            torch._C._error_if_any_worker_fails()  # with the cause, unless torch's handler has told it already
            raise RuntimeError(_describe_exit(dead))

    def _try_get_data(self, timeout: float = 5.0) -> tuple[bool, Any]:
        if self.is_cancelled:
            raise CancelledError
        if self.is_read_by_thread:
            timeout = _CHECK_SECONDS
        elif not self._wait(timeout):
            return False, None
        try:
            is_readable = not (self.is_read_by_thread or self._pin_memory)  # so torch need not poll again
            has_arrived, message = super()._try_get_data(None if is_readable else timeout)
        except (ConnectionError, EOFError):
            if not self.is_read_by_thread:
                self._report_deaths(_GRACE_SECONDS)  # a dying worker cannot hand over its batch's memory
            raise
        if not has_arrived:
            self.is_waiting = not self._pin_memory or self._pin_memory_thread.is_alive()
            return False, None
        place, result = message
        if isinstance(place, _ResumeIteration) or isinstance(result, _IterableDatasetStopIteration):
            return True, message
        if self._unheard and place < len(self._workers):
            self._unheard -= 1
        return True, (place, message)

    def _stop_watching(self) -> None:
        if self._worker_pids_set:
            with contextlib.suppress(ValueError):
                torch._C._remove_worker_pids(id(self))
            self._worker_pids_set = False

    def _unlock_queues(self) -> None:
        """An interrupt in `put` may have left a queue locked, which would hang even its finalizer."""
        for queue in self._index_queues:
            queue._notempty.acquire(timeout=_GRACE_SECONDS)
            queue._notempty.release()

    def _ask_to_end(self) -> None:
        if not (lock := self._workers_done_event._cond).acquire(timeout=_GRACE_SECONDS):
            return  # a worker has died with it
        lock.release()
        self._workers_done_event.set()
        for queue in self._index_queues:
            with contextlib.suppress(RuntimeError):  # no thread can be started for it
                queue.put(None)
        deadline = time.monotonic() + _GRACE_SECONDS
        for worker in self._workers:
            worker.join(max(0.0, deadline - time.monotonic()))

    def abandon(self) -> None:
        """Ends the workers promptly, whatever state they and the books are in."""
        self._stop_watching()
        may_ask, self._shutdown = self.is_sound, True
        if self.process != os.getpid() or _utils.python_exit_status:  # at exit, multiprocessing ends them
            return
        if (pinning := getattr(self, "_pin_memory_thread_done_event", None)) is not None:
            pinning.set()
        self._unlock_queues()
        if may_ask:
            self._ask_to_end()
        for worker in self._workers:
            worker.kill()
        for worker in self._workers:
            worker.join(_GRACE_SECONDS)
        for queue in self._index_queues:
            queue.close()

    def _shutdown_workers(self) -> None:
        if getattr(self, "_shutdown", True) or _utils is None or _utils.python_exit_status is not False:
            return
        if not self._is_started or self.process != os.getpid() or self.describe_failure():
            self.abandon()
        elif not (self._tasks_outstanding or self._persistent_workers):
            super()._shutdown_workers()
        else:  # also since a collection may call it on a thread that holds the lock of one of the queues
            self._stop_watching()
            ender = threading.Thread(target=super()._shutdown_workers, name=f"{THREAD_PREFIX}shutdown", daemon=True)
            try:
                ender.start()
            except RuntimeError:
                return self.abandon()
            ender.join(_LEAVING_SECONDS)


def _describe_exit(workers: list[Any]) -> str:
    return f"DataLoader worker (pid(s) {', '.join(str(worker.pid) for worker in workers)}) exited unexpectedly"
