"""Notices when a function that runs on one thread holds a pipeline back."""

import time
from collections.abc import Sequence

from stoker._runtime.function_step import FunctionStep

_FEWEST_BATCHES = 3
_SHORTEST_WAIT = 0.2  # seconds in all: less is not worth a warning
_CHEAPEST_CALL = 1e-4  # seconds a sample: less gains nothing from more threads
_BUSY_SHARE = 0.7
_WAITING_SHARE = 0.3


class SerialWatch:
    def __init__(self, functions: Sequence[FunctionStep]) -> None:
        self._functions = functions
        self._started: float | None = None
        self._waited = 0.0
        self._batches = 0

    def advice_after(self, wait_began: float) -> str | None:
        """Notes the caller's wait for a batch. It gives advice at most once."""
        now = time.perf_counter()
        self._started = self._started or wait_began
        self._waited += now - wait_began
        self._batches += 1
        elapsed = now - self._started
        if self._batches < _FEWEST_BATCHES or self._waited < max(_SHORTEST_WAIT, _WAITING_SHARE * elapsed):
            return None
        if sum(step.serial_seconds for step in self._functions) < _BUSY_SHARE * elapsed:
            return None
        slowest = max(self._functions, key=lambda step: step.serial_seconds)
        if (cost := slowest.serial_seconds / slowest.serial_samples) < _CHEAPEST_CALL:
            return None
        self._functions = ()
        return slowest.node.describe(
            f"{slowest.name} takes {1000 * cost:.2g} ms a sample on one thread, and the pipeline waits for it. If it "
            'keeps no state, pass parallel="threads", or parallel="processes" if it holds the GIL'
        )
