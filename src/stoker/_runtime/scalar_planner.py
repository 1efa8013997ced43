"""Runs a program on a single sample, with its columns in Python's numbers wherever their functions allow it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stoker._backends.cpu.launcher import Launcher
from stoker._compiler.program import Program
from stoker._core.batch import Array
from stoker._core.context import BatchContext
from stoker._ir.columns import add_rows_axis
from stoker._ir.scalar_forms import ARITHMETIC, find_scalar_form
from stoker._runtime.planner import Call, Runnable, Schedule

_PYTHON_TYPES = frozenset(map(np.dtype, (np.bool, np.int64, np.float64)))
_MAX_NUMBERS = 128  # in a row that is worth turning into a list


def _unbox(column: Array) -> Any:
    if column.dtype not in _PYTHON_TYPES:
        raise ValueError("a column has changed its type")
    (row,) = column.tolist()
    return row


def _box(row: Any) -> Array:
    column = np.array([row])
    if column.dtype not in _PYTHON_TYPES:
        raise OverflowError
    return column


def _can_unbox(value: Any, takes_vectors: bool) -> bool:
    """What is no array, such as the context, is passed as it is."""
    if not isinstance(value, np.ndarray):
        return True
    fits = 0 < value.size <= _MAX_NUMBERS if takes_vectors else value.ndim == 1
    return fits and value.shape[:1] == (1,) and value.dtype in _PYTHON_TYPES


class _Specializer:
    """Rewrites a schedule, given the values that one of its runs has left in the slots."""

    def __init__(self, schedule: Schedule, examples: list[Any]) -> None:
        self._examples, self._start, self._outputs = examples, schedule.start.copy(), schedule.outputs
        self._calls: list[Call] = []
        self._unboxed: set[int] = set()  # the slots in which scalar forms leave numbers
        self._twins: dict[int, int] = {}  # from a slot to the one with its value in the other form
        self.computes_arrays = False
        for call in schedule.calls:
            self._add(call)

    def _convert(self, slot: int, unboxed: bool) -> int:
        if (slot in self._unboxed) == unboxed or not isinstance(self._examples[slot], np.ndarray):
            return slot
        if slot not in self._twins:
            twin = self._twins[slot] = len(self._start)
            constant = self._start[slot]
            self._start.append(None if constant is None else _unbox(constant))
            if constant is None:
                self._calls.append(Call(_unbox if unboxed else _box, (slot,), twin))
        return self._twins[slot]

    def _choose_form(self, call: Call) -> Callable[..., Any] | None:
        form, arguments = find_scalar_form(call.function), [self._examples[slot] for slot in call.arguments]
        if form is None or (call.function in ARITHMETIC and all(value.dtype == bool for value in arguments)):
            return None
        result = self._examples[call.result]
        fits = _can_unbox(result, True) and all(_can_unbox(value, form.takes_vectors) for value in arguments)
        return form.function if fits else None

    def _add(self, call: Call) -> None:
        if isinstance(call.function, Launcher):  # it takes numbers and arrays alike
            vectors = {slot for slot in call.arguments if getattr(self._examples[slot], "ndim", 0) > 1}
            slots = [self._convert(slot, False) if slot in vectors else slot for slot in call.arguments]
            self._calls.append(call._replace(arguments=slots))
            return
        form = self._choose_form(call)
        self.computes_arrays |= form is None and call.function is not add_rows_axis
        slots = [self._convert(slot, form is not None) for slot in call.arguments]
        self._calls.append(Call(form or call.function, slots, call.result))
        if form is not None and isinstance(call.result, int):
            self._unboxed.add(call.result)

    def finish(self) -> Schedule:
        return Schedule(self._start, self._calls, self._outputs)


class ScalarRunnable(Runnable):
    """For programs that always have one row, and no effect but their results, so that a run can be repeated.

    Attributes:
        specialized: The schedule in Python's numbers, after the first run.
        computes_arrays: Whether NumPy still computes some of its columns.
    """

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.specialized: Schedule | None = None
        self.computes_arrays = True

    def _run(self, context: BatchContext, inputs: Sequence[Any]) -> list[Any]:
        if self.specialized is not None:
            try:
                return self.specialized.run(context, inputs)
            except (ArithmeticError, ValueError):
                pass  # NumPy has an answer for a division by zero, or else raises the right error
            return super()._run(context, inputs)
        values = self._schedule.fill_slots(context, inputs)
        if not context.failures:
            specializer = _Specializer(self._schedule, values)
            self.computes_arrays, self.specialized = specializer.computes_arrays, specializer.finish()
        return [values[slot] for slot in self._schedule.outputs]
