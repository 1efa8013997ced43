"""Records, for `explain()`, what a data set's calls fused and what forced pixels."""

import traceback
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple, TypeVar

from stoker._core.callers import find_user_line

T = TypeVar("T")

# A data set that makes new transforms for each sample must not fill the memory.
_MAX_EVENTS = 256


class Event(NamedTuple):
    kind: Literal["fused", "forced", "fallback"]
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
_timer: Callable[..., Any] | None = None


def set_timer(timer: Callable[..., Any] | None) -> None:
    """`timer(event, function, *arguments)` then makes the call of every event in the process, not only the first."""
    global _timer
    _timer = timer


def call_reported(describe: Callable[[], Event], function: Callable[..., T], *arguments: Any) -> T:
    result: T = function(*arguments) if _timer is None else _timer(describe(), function, *arguments)
    return result


@contextmanager
def report_to(report: Report) -> Iterator[None]:
    token = _current.set(report)
    try:
        yield
    finally:
        _current.reset(token)


def _find_pillow_call() -> str:
    """The outermost function of Pillow's on the way here from the user's line. Only the report's text depends on it."""
    called = ""
    for frame, _ in traceback.walk_stack(None):
        package, _, module = frame.f_globals.get("__name__", "").partition(".")
        if package == "PIL":
            called = f"{module}.{frame.f_code.co_name}()"
        elif package != "stoker":
            break
    return called


def report_fused(program: Hashable, names: Callable[[], list[str]]) -> None:
    if (report := current_report()) is not None:
        report.add(program, lambda: Event("fused", ", ".join(names()), find_user_line()))


def report_forced(what: str, advice: str, force: Callable[[], object] = lambda: None) -> None:
    """Calls `force`, which does the work."""
    if (report := current_report()) is None and _timer is None:
        force()
        return
    location, called = find_user_line(), _find_pillow_call()
    event = Event("forced", f"{what}, in {called}" if called else what, location, advice)
    if report is not None:
        report.add(event, lambda: event)
    call_reported(lambda: event, force)


def report_fallback(what: str, library: str, reason: str) -> None:
    if (report := current_report()) is not None:
        report.add((what, library, reason), lambda: Event("fallback", f"{what} by {library}", find_user_line(), reason))
