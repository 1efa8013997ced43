"""Adds up where the time of the delivered batches went."""

import textwrap
import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, get_args

from stoker._core.display import Printable
from stoker._core.profile import Activity, Category, Totals, add_time
from stoker._core.stored import stored_as
from stoker._io.codecs.seek_index import count_lookups, keep_up_with_peers, report_lookups
from stoker._runtime.profiling.advice import Capacity, diagnose, find_serial_bottleneck

_MAX_LINES = 16
_MIN_BATCHES_TO_WARN = 3


@stored_as("pipeline/stats")
@dataclass(frozen=True)
class Stats(Printable):
    """Where the time went, in seconds. Print it for a table.

    Attributes:
        batches: How many were delivered, with `samples` in all.
        first_batch: The wait for the first, which `elapsed` and `waiting` leave out.
        elapsed: From the first batch to the latest.
        waiting: The part of `elapsed` in which the caller waited for a batch.
        seconds: For "reading", "decoding", "operators", "user code" and "planning", summed over threads and processes.
        parts: The same for each operator, transform and function, the largest first. The names may change.
        bottleneck: A key of `seconds`, or "model" if the caller hardly waits, or "unknown".
        advice: What to do about it.
        seek_index: Its "hits" and "misses" in this process and its workers, with how many "peers" it is shared, any
            "problem" in sharing it or else "", and whether this process's part "is_full".
    """

    batches: int
    samples: int
    first_batch: float
    elapsed: float
    waiting: float
    seconds: dict[str, float]
    parts: dict[str, float]
    bottleneck: str
    advice: str
    seek_index: dict[str, Any] = field(default_factory=report_lookups)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"seek_index": report_lookups()} | state)

    def __str__(self) -> str:
        lines = [f"{self.samples:,} samples in {self.batches:,} batch{'es' * (self.batches != 1)}."]
        if self.elapsed:
            lines[0] += (
                f" The first took {self.first_batch:.2f} s. The others took {self.elapsed:.2f} s, and the caller "
                f"waited for {self.waiting / self.elapsed:.0%} of that."
            )
        if total := sum(self.parts.values()):
            rows = list(self.parts.items())
            if rest := rows[_MAX_LINES:]:
                rows[_MAX_LINES:] = [(f"{len(rest)} others", sum(seconds for _, seconds in rest))]
            lines += ["", "ms a sample  share"]
            lines += (f"{1000 * cost / self.samples:11.3f}  {cost / total:5.0%}  {name}" for name, cost in rows)
        if self.seek_index["hits"] or self.seek_index["misses"]:
            lines += ["", *textwrap.wrap(_describe_seek_index(self.seek_index), 100)]
        return "\n".join([*lines, "", *textwrap.wrap(f"Bottleneck: {self.bottleneck}. {self.advice}", 100)])


def _describe_seek_index(index: dict[str, Any]) -> str:
    hits, lookups, peers = index["hits"], index["hits"] + index["misses"], index["peers"]
    text = f"The seek index answered {hits:,} of {lookups:,} lookups."
    if peers:
        text += f" It is shared with {peers} other process{'es' * (peers != 1)}."
    if index["is_full"]:
        text += " This process's part is full: raise STOKER_SEEK_INDEX_MIB."
    if index["problem"]:
        text += f" It cannot be shared with all of this machine's ranks: {index['problem']}."
    return text


def _format_title(activity: Activity) -> str:
    name = (
        activity.name
        if activity.kind in activity.name or activity.kind == "operators"
        else f"{activity.kind}: {activity.name}"
    )
    return f"{name} ({activity.location})" if activity.location else name


@stored_as("pipeline/timings")
class StatsCollector:
    """Adds up the times of the batches that one pipeline or loader delivers."""

    def __init__(self, capacity: Capacity | None = None) -> None:
        self.capacity = capacity or Capacity()
        self._warned = False
        self._clear()

    def _clear(self) -> None:
        self._totals: Totals = {}
        self._batches = self._samples = 0
        self._first = self._elapsed = self._waiting = 0.0
        self._delivered: float | None = None
        self._earlier_lookups = count_lookups()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_earlier_lookups"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _earlier_lookups=count_lookups())  # each process has its own count

    def pause(self) -> None:
        """Excludes the time until the next batch is requested."""
        self._delivered = None

    def record_batch(self, asked: float, samples: int, totals: Totals) -> None:
        """Records a batch that is delivered now. `asked` is the `perf_counter` time of its request."""
        keep_up_with_peers()
        now = time.perf_counter()
        if self._batches:
            self._waiting += now - asked
            self._elapsed += now - (self._delivered or asked)
        else:
            self._first = now - asked
        self._delivered = now
        for activity, (seconds, cpu) in totals.items():
            add_time(self._totals, activity, seconds, cpu)
        self._samples += samples
        self._batches += 1

    def take_warning(self) -> str | None:
        """A warning, at most once, if a function on one thread is the bottleneck."""
        if self._warned or self._batches < _MIN_BATCHES_TO_WARN or self.capacity.threads == 1:
            return None
        warning = find_serial_bottleneck(
            self._totals, self._samples, self._first + self._elapsed, self._first + self._waiting
        )
        self._warned = warning is not None
        return warning

    def stats(self, reset: bool) -> Stats:
        totals = self._totals.copy()
        seconds: dict[str, float] = dict.fromkeys(get_args(Category), 0.0)
        parts: dict[str, float] = defaultdict(float)
        for activity, (spent, _) in totals.items():
            seconds[activity.kind] += spent
            parts[_format_title(activity)] += spent
        ranked = dict(sorted(parts.items(), key=lambda item: -item[1]))
        verdict = diagnose(totals, self.capacity, self._elapsed, self._waiting)
        lookups = (now - then for now, then in zip(count_lookups(), self._earlier_lookups, strict=True))
        index = report_lookups(*lookups) if self._batches else report_lookups()
        stats = Stats(
            self._batches, self._samples, self._first, self._elapsed, self._waiting, seconds, ranked, *verdict, index
        )
        if reset:
            self._clear()
        return stats
