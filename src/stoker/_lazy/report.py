"""Records, for `explain()`, what a data set's calls fused and what forced pixels."""

import sys
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Literal, NamedTuple

from stoker._core.callers import PACKAGE_FOLDER

# A data set that makes new transforms for each sample must not fill the memory.
_MAX_EVENTS = 256
_PACKAGE = f"{PACKAGE_FOLDER}/"
_CALLERS = ("contextlib", "functools", "torch.nn.modules.module")  # which stand between the user's code and ours


class Event(NamedTuple):
    kind: Literal["fused", "forced"]
    what: str
    location: str
    advice: str = ""


class Report:
    """Each distinct event, in the order of its first occurrence."""

    def __init__(self) -> None:
        self._seen: set[Hashable] = set()
        self._new: list[Event] = []

    def add(self, key: Hashable, describe: Callable[[], Event]) -> None:
        if key not in self._seen and len(self._seen) < _MAX_EVENTS:
            self._seen.add(key)
            self._new.append(describe())

    def take_new(self) -> list[Event]:
        new, self._new = self._new, []
        return new


_current: ContextVar[Report | None] = ContextVar("report", default=None)
current_report = _current.get


@contextmanager
def report_to(report: Report) -> Iterator[None]:
    token = _current.set(report)
    try:
        yield
    finally:
        _current.reset(token)


def _find_call() -> tuple[str, str]:
    """The user's line, and the function of Pillow's that it called, if any. Only the report's text depends on them."""
    frame: FrameType = sys._getframe(1)
    called = ""
    while frame.f_back:
        module = frame.f_globals.get("__name__", "")
        if module.startswith("PIL."):
            called = f"{module.removeprefix('PIL.')}.{frame.f_code.co_name}()"
        elif not (frame.f_code.co_filename.startswith(_PACKAGE) or module in _CALLERS):
            break
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}", called


def report_fused(program: Hashable, names: Callable[[], list[str]]) -> None:
    if (report := current_report()) is not None:
        report.add(program, lambda: Event("fused", ", ".join(names()), _find_call()[0]))


def report_forced(what: str, advice: str) -> None:
    if (report := current_report()) is not None:
        location, called = _find_call()
        event = Event("forced", f"{what}, in {called}" if called else what, location, advice)
        report.add(event, lambda: event)
