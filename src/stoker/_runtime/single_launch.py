"""Runs a program that is one launch on one sample, without a batch's bookkeeping, which takes longer than a flip."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from stoker import _native
from stoker._backends.cpu.launcher import Launcher
from stoker._core.batch import Array
from stoker._core.context import BatchContext, Failure
from stoker._core.profile import call_timed, this_thread
from stoker._runtime.planner import Schedule
from stoker._runtime.scalar_planner import ScalarRunnable

_ZERO = np.zeros(1, np.int64)


class _Unrecorded(BatchContext):
    """Keeps no failure, so all calls can share it."""

    def fail(self, row: int, failure: Failure) -> NoReturn:
        raise ValueError


_CONTEXT = _Unrecorded(1, _ZERO, _ZERO, _ZERO, _native.Workers(0))


class SingleLaunch:
    """The caller knows the shape of the program's one output. If anything goes wrong, the ordinary run says what."""

    def __init__(self, schedule: Schedule, has_arrays: bool) -> None:
        *planning, (launcher, (_, *columns), _) = schedule.calls
        assert isinstance(launcher, Launcher)
        self._program, self._activities = launcher.program, launcher.activities
        self._planning = Schedule(schedule.start, planning, columns)
        # Branches that are not taken hold arbitrary numbers, of which NumPy would warn.
        self._run_calls: Callable[..., None] = _native.run_calls
        if has_arrays:
            self._run_calls = np.errstate(all="ignore")(_native.run_calls)

    @classmethod
    def try_make(cls, runnable: ScalarRunnable) -> "SingleLaunch | None":
        """After the runnable's first run."""
        if (schedule := runnable.specialized) is None:
            return None
        launchers = [call.function for call in schedule.calls if isinstance(call.function, Launcher)]
        if launchers != [schedule.calls[-1].function] or not launchers[0].is_self_contained:
            return None
        return cls(schedule, runnable.computes_arrays)

    def __call__(self, inputs: Sequence[Any], output: Array) -> bool:
        """Whether it has filled the output."""
        planning = self._planning
        values = planning.start.copy()
        values[: len(inputs) + 1] = _CONTEXT, *inputs
        try:
            self._run_calls(planning.functions, planning.code, values)
        except (ArithmeticError, ValueError):
            return False
        if (profile := this_thread.profile) is None:
            return _native.run_sample(self._program, values, planning.outputs, output, None)
        arguments = self._program, values, planning.outputs, output, profile.get_counters(self._activities)
        return call_timed(self._activities, _native.run_sample, *arguments)
