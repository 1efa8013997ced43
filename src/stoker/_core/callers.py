"""Adds the user's file and line to messages. Only their text depends on the call stack, and no behaviour."""

import functools
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from stoker._core.display import make_showable
from stoker._core.errors import DataError

PACKAGE_FOLDER = Path(__file__).parents[1]
_PREFIX = f"{PACKAGE_FOLDER}/"
# Packages that call stoker on the user's behalf. A line in them is not one that the user can change.
_CARRIERS = ("PIL", "numpy", "torch", "multiprocessing")


def _is_ours(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_PREFIX) or frame.f_globals.get("__name__") == "contextlib"


def _find_user_frame() -> tuple[FrameType, int]:
    frame, depth = sys._getframe(1), 1
    while frame.f_back and _is_ours(frame):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def find_user_line() -> str:
    frame, _ = _find_user_frame()
    while frame.f_back and (_is_ours(frame) or frame.f_globals.get("__name__", "").partition(".")[0] in _CARRIERS):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def warn_user(message: str | Warning, category: type[Warning] = UserWarning) -> None:
    message = make_showable(message) if isinstance(message, str) else message
    warnings.warn(message, category, stacklevel=_find_user_frame()[1])


def describe_call(operator: str, location: str, problem: object) -> str:
    return make_showable(f"{operator}: {problem}" + (f" (called at {location})" if location else ""))


@contextmanager
def annotate_call(name: str) -> Iterator[None]:
    """Adds the name of what the user called, and the line, to an error about its arguments."""
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(describe_call(name, find_user_line(), error)) from None


@functools.cache
def report_no_gpu(what_runs: str, reason: str, required: bool) -> None:
    """For code that asks for a GPU where none can be used: raises if one is `required`, and otherwise warns once."""
    if required:
        raise RuntimeError(f"require_gpu=True, and a GPU is asked for, but {reason}")
    warn_user(f"{what_runs} on the CPU: a GPU is asked for, but {reason}. require_gpu=True makes this an error.")


def report_skipped(errors: Sequence[DataError], reported: dict[str, None]) -> None:
    """Warns of each source that is not in `reported` yet, and adds it."""
    for error in errors:
        if error.source not in reported:
            reported[error.source] = None
            warn_user(f"Skipped {error}")
