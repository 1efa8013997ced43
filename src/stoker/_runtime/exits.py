"""Ends the user's daemon threads quietly if they are loading when the process exits.

Python would end such a thread when it next wants the GIL, which aborts the process if that is in native code. And
before that, it would meet the errors of workers that have been stopped. So it gets `SystemExit`, which prints nothing.
"""

import functools
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# The start of the name of each of stoker's own threads.
THREAD_PREFIX = "stoker-"
_POLL_SECONDS = 0.02

exiting = threading.Event()


def _is_users_daemon(thread: threading.Thread) -> bool:
    # A process that a daemon thread has forked has that one as its main thread.
    return thread.daemon and thread is not threading.main_thread() and not thread.name.startswith(THREAD_PREFIX)


def _are_workers_stopped() -> bool:
    """The exit handler of `multiprocessing` may run before ours, and nothing would stop workers that start after it."""
    children = sys.modules.get("multiprocessing.util")
    return exiting.is_set() or bool(getattr(children, "_exiting", False))


def _has_exit_begun() -> bool:
    """Other exit handlers may make a batch fail too."""
    return _are_workers_stopped() or all(thread.daemon or not thread.is_alive() for thread in threading.enumerate())


def leave_if_exiting() -> None:
    if exiting.is_set() and _is_users_daemon(threading.current_thread()):
        raise SystemExit


def leaves_at_exit(function: Callable[P, T]) -> Callable[P, T]:
    """For a call that starts workers or waits for them. At exit it ends a daemon thread, in place of any error."""

    @functools.wraps(function)
    def call(*arguments: P.args, **named: P.kwargs) -> T:
        if _are_workers_stopped() and _is_users_daemon(threading.current_thread()):
            raise SystemExit
        try:
            return function(*arguments, **named)
        except StopIteration:
            raise
        except Exception:
            if _is_users_daemon(threading.current_thread()) and _has_exit_begun():
                raise SystemExit from None
            raise

    return call


def _is_in_stoker(thread: threading.Thread) -> bool:
    frame = sys._current_frames().get(thread.ident or 0)
    callers = () if frame is None else traceback.walk_stack(frame)
    return any(str(caller.f_globals.get("__name__")).startswith("stoker.") for caller, _ in callers)


def wait_for_users_daemons(deadline: float) -> None:
    """Until none is in stoker's code, which they cannot enter again once `exiting` is set."""
    if daemons := [*filter(_is_users_daemon, threading.enumerate())]:
        time.sleep(_POLL_SECONDS)  # one that is between two calls gets to the next, which ends it
    while (busy := [*filter(_is_in_stoker, daemons)]) and time.monotonic() < deadline:
        if isinstance(busy[0], threading._DummyThread):  # one that C code has started cannot be joined
            time.sleep(_POLL_SECONDS)
        else:
            busy[0].join(_POLL_SECONDS)
