"""Tells an exception that a signal's handler raised, such as Ctrl-C's, from an error of the code that it landed in.

Python runs a handler at a function's entry, at a loop's backward jump, and after a call of a class, of C code or with
`*` arguments, which includes the exit of a `with`. It never does at an assignment, `+=`, `del`, `raise` or `return`. So
code that must survive one first prepares what it needs, in a way that can be repeated, and then commits with such
statements alone. A batch is committed last of all, just before the public method returns.
"""

import signal
import threading
import traceback
from collections.abc import Callable
from functools import partial
from types import CodeType
from typing import Any, TypeVar

from stoker._core.trouble import is_machine_trouble

T = TypeVar("T")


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


def call_deferring_ctrl_c(function: Callable[[], None]) -> None:
    """A second Ctrl-C is not deferred, in case the call hangs."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        return function()
    pending: list[tuple[int, Any]] = []

    def defer(number: int, frame: Any) -> None:
        pending.append((number, frame))
        if len(pending) > 1:
            pending.clear()
            handler(number, frame)

    def call() -> None:
        signal.signal(signal.SIGINT, defer)
        function()

    try:
        call_with_cleanup(call, partial(signal.signal, signal.SIGINT, handler))
    finally:
        if pending:
            handler(*pending.pop())
