"""Puts the caller's state back after a batch was made on its thread, wherever an interrupt lands."""

import contextlib
import threading
import traceback
from collections.abc import Callable
from contextvars import Context
from functools import partial
from typing import Any, TypeVar

from stoker._frontends.vision.loading.seeding import GeneratorStates
from stoker._runtime.interrupts import call_with_cleanup
from stoker._runtime.user_code.context import current

T = TypeVar("T")


class _Caller(threading.local):
    generators: GeneratorStates | None = None  # while a batch is made with others


_caller = _Caller()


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
    if not seeds:
        return call_with_cleanup(call, partial(setattr, current, "place", current.place))
    generators, outer = GeneratorStates.capture(), _caller.generators
    try:
        _caller.generators = generators
        return call_with_cleanup(call, generators.restore)
    finally:
        _caller.generators = outer


def call_as_caller(function: Callable[[], T]) -> T:
    """With the caller's generators, also from a signal's handler that runs in the middle of `call_apart`."""
    if (generators := _caller.generators) is None:
        return function()

    def call() -> T:
        generators.restore()
        return function()

    return call_with_cleanup(call, GeneratorStates.capture().restore)
