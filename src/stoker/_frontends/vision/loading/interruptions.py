"""Puts the caller's state back after a batch was made on its thread, wherever an interrupt lands."""

import contextlib
import signal
import traceback
from collections.abc import Callable
from contextvars import Context
from functools import partial
from typing import Any, TypeVar

from stoker._frontends.vision.loading.seeding import GeneratorStates
from stoker._runtime.interrupts import is_interrupt

T = TypeVar("T")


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


def _call_and_exit_blocks(function: Callable[..., T], *arguments: Any) -> T:
    try:
        return function(*arguments)
    except BaseException as error:
        # A context manager that has missed its exit would make up for it at some later collection.
        for frame, _ in traceback.walk_tb(error.__traceback__):
            if frame.f_globals is vars(contextlib):
                frame.clear()
        raise


def call_apart(context: Context, seeds: bool, function: Callable[..., T], *arguments: Any) -> T:
    """Makes a batch on the caller's thread, and leaves its context variables as they were, whatever happens.

    Args:
        seeds: Whether the global generators are put back too.
    """
    call = partial(context.run, _call_and_exit_blocks, function, *arguments)
    return call_with_cleanup(call, GeneratorStates.capture().restore) if seeds else call()
