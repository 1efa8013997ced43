"""Worker processes. They are new interpreters, never forks: a fork of a process with threads can deadlock."""

import io
import itertools
import marshal
import os
import queue
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from types import CodeType
from typing import Any

import cloudpickle

from stoker import _native
from stoker._core.descriptors import create_anonymous_file
from stoker._runtime.user_code.calls import Call, Raised, WorkerDiedError
from stoker._runtime.workers.channel import Channel
from stoker._runtime.workers.remote_errors import PickledError

# The workers are the parallelism. Libraries that each started a thread for every core would only compete.
_ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "BLIS_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMEXPR_NUM_THREADS",
        "NUMBA_NUM_THREADS",
        "OPENCV_FOR_THREADS_NUM",
        "RAYON_NUM_THREADS",
        "TF_NUM_INTRAOP_THREADS",
        "TF_NUM_INTEROP_THREADS",
    ),
    "1",
)
_BOOTSTRAP = (
    "import sys; numbers = [int(word) for word in sys.argv[1:5]]; sys.path[:] = sys.argv[5:]; del sys.argv[1:]; "
    "from stoker._runtime.workers.process_main import serve; serve(*numbers)"
)
_POLL_SECONDS = 0.1

_function_numbers = itertools.count()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        # Cloudpickle drops the names of source files, which a worker's tracebacks need.
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def _pickle(value: object) -> bytes:
    with io.BytesIO() as file:
        _Pickler(file).dump(value)
        return file.getvalue()


class PickledFunction:
    """A function, pickled once for all workers."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.number = next(_function_numbers)
        try:
            self.pickled: bytes = _pickle(function)
        except Exception as error:
            raise TypeError(
                f"it cannot be sent to a worker process ({error}). Open files, locks and generators cannot be pickled: "
                "make them inside the function, at its first call"
            ) from error


class _Worker:
    def __init__(self, seed: int) -> None:
        ours, theirs = socket.socketpair()
        memory = create_anonymous_file()
        self.channel = Channel(ours.detach(), memory)
        self.functions: set[int] = set()
        self.has_outlived_another = False  # since its last call
        with theirs:
            arguments = map(str, (theirs.fileno(), memory, os.getpid(), seed, *sys.path))
            self.process = subprocess.Popen(
                [sys.executable, "-c", _BOOTSTRAP, *arguments],
                stdin=subprocess.DEVNULL,
                pass_fds=(theirs.fileno(), memory),
                env=os.environ | _ONE_THREAD,
                start_new_session=True,  # Ctrl-C is the parent's to handle
            )

    def call(self, pickled_function: PickledFunction, calls: Sequence[Call]) -> list[Any]:
        known = pickled_function.number in self.functions
        self.channel.send((pickled_function.number, None if known else pickled_function.pickled, calls))
        # The socket alone would not tell: a process that the worker forked may keep it open.
        while not self.channel.connection.poll(_POLL_SECONDS):
            if self.process.poll() is not None:
                raise EOFError
        loaded, outcomes = self.channel.receive()
        if loaded:
            self.functions.add(pickled_function.number)
        return [Raised(outcome.unpickle()) if isinstance(outcome, PickledError) else outcome for outcome in outcomes]

    def terminate(self, timeout: float = 0) -> str:
        """Waits up to `timeout` seconds, kills the process if it is still running, and describes how it ended."""
        try:
            self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            self.process.kill()
        status = self.process.wait()
        if status >= 0:
            return f"exited with status {status}"
        hint = " (perhaps by the system, for lack of memory)" if -status == signal.SIGKILL else ""
        return f"was killed by {getattr(signal.Signals._value2member_map_.get(-status), 'name', -status)}{hint}"


class ProcessPool:
    """A fixed number of workers, which as many threads can call at once. A dead one is replaced when needed."""

    def __init__(self, count: int, seed: int) -> None:
        self._seeds = (_native.derive_key(seed, number) for number in itertools.count())
        self._owner = os.getpid()
        self._lock = threading.Lock()
        self._living: set[_Worker] | None = set()
        self._idle: queue.SimpleQueue[_Worker | None] = queue.SimpleQueue()
        for _ in range(count):
            self._idle.put(self._start())

    def _start(self) -> _Worker:
        with self._lock:
            if self._living is None:
                raise WorkerDiedError("the worker processes have been stopped")
            worker = _Worker(next(self._seeds))
            self._living.add(worker)
            return worker

    def _remove(self, dead: _Worker) -> str:
        """Describes how it ended."""
        how = dead.terminate(timeout=1)
        dead.channel.close()
        if (living := self._living) is not None:
            living.discard(dead)
        return how

    def call_each(self, pickled_function: PickledFunction, calls: Sequence[Call]) -> list[Any]:
        """As `calls.call_each`, in a worker."""
        worker = self._idle.get()
        try:
            if worker is not None and worker.has_outlived_another:
                worker.has_outlived_another = False
                # Deaths at one blow are one error. As several in a row, they would cost a sound batch.
                if worker.process.poll() is not None:
                    dead, worker = worker, None
                    self._remove(dead)
            worker = worker or self._start()
            try:
                return worker.call(pickled_function, calls)
            except (EOFError, OSError):
                dead, worker = worker, None
                for other in list(self._living or ()):
                    other.has_outlived_another = True
                return [Raised(WorkerDiedError(f"worker process {dead.process.pid} {self._remove(dead)}"))]
        finally:
            self._idle.put(worker)

    def stop(self) -> None:
        if os.getpid() != self._owner:
            return
        with self._lock:
            living, self._living = self._living, None
        for worker in list(living or ()):
            worker.terminate()
        # A thread that is still waiting for an answer closes that worker's channel itself.
        for _ in range(self._idle.qsize()):
            if (idle := self._idle.get()) is not None:
                idle.channel.close()
            self._idle.put(None)
