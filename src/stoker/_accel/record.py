"""What `--report` and `--verify` collect: in each process, and in the end from all of them."""

import os
import shutil
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from time import perf_counter
from typing import Any, TypeVar

from stoker._accel.journal import Journal, Key, read_journals
from stoker._core.profile import Activity, add_time, call_timed
from stoker._lazy.report import Event

T = TypeVar("T")

# A program that makes new transforms for each sample must not fill the memory.
_MAX_ENTRIES = 1024
_FIRST_CHECKS, _CHECK_INTERVAL = 8, 64
# It keeps the events' time out of what a loader's profile calls user code.
_RECORDED = Activity("operators", "calls under stoker.accel")
_CHECK = "check"


class _Thread(threading.local):
    inner = 0.0  # the time of the finished calls inside the current one
    is_paused = False


class Record:
    """Callers look at `reports` and `verifies` first, so that neither costs anything while it is off.

    Attributes:
        totals: For each event, its seconds and its number of calls.
        checks: For each thing that was compared with its original, how often.
        findings: How often each of those differed, and `examples` says how it did the first time.
        folder: Where the other processes keep their journals.
        is_collector: Whether this is the process that reads them.
        workers: How many processes' counts have been collected.
    """

    def __init__(self) -> None:
        self.reports = self.verifies = False
        self._thread = _Thread()
        self.folder: str | None
        self.join(None)
        os.register_at_fork(after_in_child=lambda: self.join(self.folder))

    def clear(self) -> None:
        self.totals: dict[Event, tuple[float, float]] = {}
        self.checks: Counter[str] = Counter()
        self.findings: Counter[str] = Counter()
        self.examples: dict[str, str] = {}
        self.workers = 0
        self._calls: Counter[Hashable] = Counter()

    def start_collecting(self) -> None:
        self.folder, self.is_collector = tempfile.mkdtemp(prefix="stoker-accel-"), True

    def join(self, folder: str | None) -> None:
        """Starts the record of a process whose counts another will collect."""
        self.folder, self.is_collector = folder, False
        self._journal: Journal | None = None
        self._lock = threading.RLock()
        self.clear()

    def collect(self) -> None:
        """Adds the other processes' counts so far, and ends the collection."""
        assert self.folder is not None
        for (kind, *key), first, second in read_journals(self.folder):
            if kind != _CHECK:
                add_time(self.totals, Event(kind, *key), first, second)
            elif len(key) == 1:
                self.checks[key[0]] += int(first)
                self.findings[key[0]] += int(second)
            else:
                self.examples.setdefault(*key)
        self.workers = len(os.listdir(self.folder)) if os.path.isdir(self.folder) else 0
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder, self.is_collector = None, False

    def _share(self, key: Key, first: float, second: float) -> None:
        if self.folder is not None and not self.is_collector:
            try:
                self._journal = self._journal or Journal(self.folder)
            except FileNotFoundError:
                self.folder = None  # the collection has ended
            else:
                self._journal.write(key, first, second)

    def count(self, event: Event, seconds: float = 0.0) -> None:
        """An event is `Event("fused", what, "")` or `Event("fallback", what, "", why)`."""
        if self.reports and not self._thread.is_paused and (len(self.totals) < _MAX_ENTRIES or event in self.totals):
            with self._lock:
                add_time(self.totals, event, seconds, 1)
                self._share(event, *self.totals[event])

    def call(self, event: Event, function: Callable[..., T], /, *arguments: Any, **options: Any) -> T:
        """Counts the event with the time of the call, less that of the events inside it. An error counts nothing."""
        if not self.reports:
            return function(*arguments, **options)
        thread = self._thread
        before, thread.inner = thread.inner, 0.0
        start = perf_counter()
        try:
            result = call_timed(_RECORDED, partial(function, *arguments, **options))
            self.count(event, perf_counter() - start - thread.inner)
            return result
        finally:
            thread.inner = before + perf_counter() - start

    @contextmanager
    def pause(self) -> Iterator[None]:
        """Keeps the calls of a comparison, which the program did not make, out of the report."""
        before, self._thread.is_paused = self._thread.is_paused, True
        try:
            yield
        finally:
            self._thread.is_paused = before

    def wants_check(self, key: Hashable) -> bool:
        """Whether to compare this call with the original: the first few with each key, and then one now and again."""
        if not self.verifies or (len(self._calls) >= _MAX_ENTRIES and key not in self._calls):
            return False
        self._calls[key] += 1
        return self._calls[key] <= _FIRST_CHECKS or self._calls[key] % _CHECK_INTERVAL == 0

    def add_check(self, what: str, difference: str | None) -> None:
        """Notes a comparison. `difference` is None if it was within the documented bounds."""
        with self._lock:
            self.checks[what] += 1
            if difference is not None:
                self.findings[what] += 1
                self._share((_CHECK, what, self.examples.setdefault(what, difference)), 0, 0)
            self._share((_CHECK, what), self.checks[what], self.findings[what])


record = Record()
