"""Keeps an exception from holding a pipeline's threads and memory until the next collection."""

import contextlib
import functools
import inspect
import traceback
from collections.abc import Callable
from types import FrameType
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# An interrupt in contextlib leaves a context manager's generator suspended. Its `finally` runs when the frame lets go.
_OURS = ("stoker.", "concurrent.futures.", "contextlib")
# Clearing such a frame would end its generator.
_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def clear_our_frames(error: BaseException) -> None:
    """Breaks reference cycles: errors are stored in variables here, which their tracebacks refer back to.

    It clears the variables of stoker's stack frames. The traceback's lines stay, and so do the user's variables.
    """
    seen: set[FrameType] = set()
    for start, _ in traceback.walk_tb(error.__traceback__):
        frame: FrameType | None = start
        while frame is not None and frame not in seen:  # a frame also holds its callers, in the traceback or not
            seen.add(frame)
            frame = frame.f_back
    for frame in seen:
        if frame.f_globals.get("__name__", "").startswith(_OURS) and not frame.f_code.co_flags & _RESUMABLE:
            with contextlib.suppress(RuntimeError):  # it is still running
                frame.clear()


def clear_frames_on_error(function: Callable[P, T]) -> Callable[P, T]:
    """Decorates a function so that `clear_our_frames` is called on any exception that it raises.

    An interrupt can land after the function has returned, so it must not be one that commits a batch.
    """

    @functools.wraps(function)
    def call(*arguments: P.args, **named: P.kwargs) -> T:
        try:
            return function(*arguments, **named)
        except BaseException as error:
            clear_our_frames(error)
            raise

    return call
