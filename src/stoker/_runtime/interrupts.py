"""Tells an exception that a signal's handler raised, such as Ctrl-C's, from an error of the code that it landed in.

Python runs a handler at a function's entry, at a loop's backward jump, and after a call of a class, of C code or with
`*` arguments, which includes the exit of a `with`. It never does at an assignment, `+=`, `del`, `raise` or `return`. So
code that must survive one first prepares what it needs, in a way that can be repeated, and then commits with such
statements alone. A batch is committed last of all, just before the public method returns.
"""

import _thread
import os
import signal
import threading
import traceback
from collections.abc import Callable
from functools import partial
from types import CodeType, FrameType
from typing import Any, TypeVar

from stoker._core.trouble import is_machine_trouble

T = TypeVar("T")

_MAX_DELAY = 2.0  # seconds


class CommitLock(_thread.RLock):  # type: ignore[misc]
    """A lock to commit under: `lock.held = True` takes it and `del lock.held` releases it, with no handler after."""

    held: Any = property(None, _thread.RLock.acquire, _thread.RLock.release)  # type: ignore[arg-type]
    _is_owned: Callable[[], bool]

    def is_held_here(self) -> bool:
        return self._is_owned()


def _find_code(handler: object) -> CodeType | None:
    function = getattr(handler, "func", handler)  # as in a partial
    return getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)


def is_interrupt(error: BaseException) -> bool:
    """Whether an exception that was raised on this thread says nothing about the batch that was being made.

    That is so for all that are no `Exception`, and for any from a signal's handler, such as an alarm's time-out.
    """
    if not isinstance(error, Exception):
        return True
    handlers = {_find_code(handler) for handler in map(signal.getsignal, range(1, signal.NSIG)) if callable(handler)}
    tracebacks = error.__traceback__, getattr(error.__cause__, "__traceback__", None)
    return any(frame.f_code in handlers for start in tracebacks for frame, _ in traceback.walk_tb(start))


def is_final(error: BaseException) -> bool:
    """Whether an error in handing over a finished batch uses that batch up, because a second try would fail too."""
    return not is_interrupt(error) and not is_machine_trouble(error)


def is_timer_running() -> bool:
    return signal.getitimer(signal.ITIMER_REAL)[0] > 0


def is_from_outside(error: BaseException, was_timer_running: bool) -> bool:
    """As `is_interrupt`, around a data set. An alarm that was set in there limits a sample's time, and is its error."""
    if isinstance(error, Exception) and not was_timer_running:
        alarm = getattr(signal.getsignal(signal.SIGALRM), "__code__", None)
        if any(frame.f_code is alarm for frame, _ in traceback.walk_tb(error.__traceback__)):
            return False
    return is_interrupt(error)


def call_with_cleanup(function: Callable[[], T], cleanup: Callable[[], object]) -> T:
    """As `try` and `finally`, but a cleanup that is interrupted is called again. A `with` block may miss its exit."""
    try:
        return function()
    finally:
        try:
            cleanup()
        except BaseException:
            cleanup()
            raise


class _Deferral:
    """Stands in for the handler of SIGINT. What the deferred call has kept of it, or forked with it, just passes on."""

    def __init__(self, handler: Callable[[int, Any], object]) -> None:
        self.handler, self.process = handler, os.getpid()
        self.is_pending, self.is_open = False, True
        self._reminder: threading.Timer | None = None

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if self.is_pending or not self.is_open or self.process != os.getpid():
            self.is_pending = False
            self.handler(number, frame)
        else:
            self.is_pending = True
            self._reminder = threading.Timer(_MAX_DELAY, signal.pthread_kill, (threading.get_ident(), number))
            self._reminder.start()

    def call(self, function: Callable[[], T]) -> T:
        signal.signal(signal.SIGINT, self)
        return function()

    def close(self) -> None:
        self.is_open = False
        if self._reminder is not None:
            self._reminder.cancel()
        if (found := signal.signal(signal.SIGINT, self.handler)) not in (self, self.handler, None):
            signal.signal(signal.SIGINT, found)  # the call has set its own


def call_deferring_ctrl_c(function: Callable[[], T]) -> T:
    """For code that an interrupt would ruin, such as a generator. It waits two seconds at most, or for a second one."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        return function()
    deferral = _Deferral(handler)
    try:
        return call_with_cleanup(partial(deferral.call, function), deferral.close)
    finally:
        if deferral.is_pending:
            deferral(signal.SIGINT, None)
