"""What `--report` and `--verify` collect in one process."""

import threading
from collections import Counter
from collections.abc import Callable, Hashable
from time import perf_counter
from typing import Any, TypeVar

from stoker._core.profile import add_time
from stoker._lazy.report import Event

T = TypeVar("T")

# A program that makes new transforms for each sample must not fill the memory.
_MAX_ENTRIES = 1024
_FIRST_CHECKS, _CHECK_INTERVAL = 8, 64


class _Thread(threading.local):
    inner = 0.0  # the time of the finished calls inside the current one


class Record:
    """Callers look at `reports` and `verifies` first, so that neither costs anything while it is off.

    Attributes:
        totals: For each event, its seconds and its number of calls.
        checks: For each thing that was compared with its original, how often.
        findings: How often each of those differed, and `examples` says how it did the first time.
    """

    def __init__(self) -> None:
        self.reports = self.verifies = False
        self._thread = _Thread()
        self.clear()

    def clear(self) -> None:
        self.totals: dict[Event, tuple[float, float]] = {}
        self.checks: Counter[str] = Counter()
        self.findings: Counter[str] = Counter()
        self.examples: dict[str, str] = {}
        self._calls: Counter[Hashable] = Counter()

    def count(self, event: Event, seconds: float = 0.0) -> None:
        """An event is `Event("fused", what, "")` or `Event("fallback", what, "", why)`."""
        if self.reports and (len(self.totals) < _MAX_ENTRIES or event in self.totals):
            add_time(self.totals, event, seconds, 1)

    def call(self, event: Event, function: Callable[..., T], /, *arguments: Any, **options: Any) -> T:
        """Counts the event with the time of the call, less that of the events inside it."""
        if not self.reports:
            return function(*arguments, **options)
        thread = self._thread
        before, thread.inner = thread.inner, 0.0
        start = perf_counter()
        try:
            return function(*arguments, **options)
        finally:
            seconds = perf_counter() - start
            self.count(event, seconds - thread.inner)
            thread.inner = before + seconds

    def wants_check(self, key: Hashable) -> bool:
        """Whether to compare this call with the original: the first few with each key, and then one now and again."""
        if not self.verifies or (len(self._calls) >= _MAX_ENTRIES and key not in self._calls):
            return False
        self._calls[key] += 1
        return self._calls[key] <= _FIRST_CHECKS or self._calls[key] % _CHECK_INTERVAL == 0

    def add_check(self, what: str, difference: str | None) -> None:
        """Notes a comparison. `difference` is None if it was within the documented bounds."""
        self.checks[what] += 1
        if difference is not None:
            self.findings[what] += 1
            self.examples.setdefault(what, difference)


record = Record()
