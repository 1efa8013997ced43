"""Compiles and caches the programs of lazy arrays."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from stoker._compiler.cache import ProgramCache
from stoker._compiler.compile import compile
from stoker._compiler.program import Graph
from stoker._core.batch import Array, Batch
from stoker._ir.columns import Column, number_in
from stoker._ir.primitives import Copy, Load, Tensor
from stoker._ir.scope import Scope
from stoker._lazy.arrays.steps import (
    Slot,
    Step,
    list_values,
    load_source,
    lower_slots,
    make_slots,
    match_slots,
    merge_slots,
    name_step,
)
from stoker._lazy.contexts import make_batch_context, make_sample_context
from stoker._lazy.image.recipes import list_names, lower_recipe, run_program
from stoker._lazy.report import report_fused
from stoker._lazy.trace import Trace
from stoker._lazy.tracers import GraphBreak
from stoker._runtime.planner import Runnable
from stoker._runtime.scalar_planner import ScalarRunnable

# Ten transforms that each apply by chance give a thousand lists of steps, and compiling one takes as long as a few
# samples do. So only the first few of a family get a program of their own, and the others share one.
_MAX_OWN_PROGRAMS = 32
_MAX_SLOTS = 96
_MAX_REMEMBERED = 4096

Places = tuple[int | None, ...]


def _add_rows_axis(array: Array) -> Array:
    return array[None]


class ArrayProgram:
    """Runs slots on an array, on each array of a stack, or on a lazy image.

    Args:
        source: Its kind, and then for an array or a stack the element type and channels, or a recipe's structure.
    """

    def __init__(self, source: tuple[str, Any], slots: tuple[Slot, ...]) -> None:
        (kind, details), first = source, Column(None, from_data=True)
        self.slots, self._inputs = slots, [first]
        self._names = [*list_names([details] if kind == "recipe" else []), *(name_step(slot.step) for slot in slots)]
        with Scope(share_tensors=True).enter() as scope, Trace().enter() as trace:
            pixels = (
                lower_recipe(details, first, trace) if kind == "recipe" else details and load_source(details, first)
            )
            pixels = lower_slots(slots, pixels, self._feed, trace)
            if isinstance(pixels.primitive, Load):
                pixels = Tensor(Copy(pixels, (0,) * pixels.ndim), pixels.dtype, pixels.shape, pixels.layout)
            program = compile(Graph(self._inputs, [pixels], scope.checks))
        self.runnable = Runnable(program) if kind == "stack" else ScalarRunnable(program)

    def _feed(self, example: Any) -> Column:
        self._inputs.append(holder := Column(None))
        if isinstance(example, Batch):
            return holder
        if isinstance(example, np.ndarray):
            return Column(_add_rows_axis, holder)
        assert isinstance(example, int | float), f"a value must be Python's number or an array, not {type(example)}"
        return number_in(holder)

    def __call__(self, inputs: list[Any], count: int | None, path: str | None, is_result: bool) -> Array:
        """All rows. Only a result may go straight to a loader's batch."""
        report_fused(self, self._names.copy)
        context = make_sample_context() if count is None else make_batch_context(np.zeros(count, np.int64), 1)
        if not is_result:
            context.allocate = None
        return run_program(self.runnable, context, inputs, path).dense()


_programs: ProgramCache[ArrayProgram] = ProgramCache()


class _Family:
    """The programs of one pipeline for one kind of source."""

    def __init__(self, source: tuple[str, Any]) -> None:
        self._source = source
        self._own: dict[tuple[Step, ...], ArrayProgram] = {}
        self._slots: tuple[Slot, ...] = ()
        # One attribute, since places belong to their program and threads may be at work here.
        self._shared: tuple[ArrayProgram | None, dict[tuple[Step, ...], Places | None]] = None, {}

    def find(self, steps: tuple[Step, ...], values: Sequence[Any]) -> tuple[ArrayProgram, Places | None]:
        if (program := self._own.get(steps)) is not None:
            return program, None
        if len(self._own) < _MAX_OWN_PROGRAMS:
            program = self._own[steps] = ArrayProgram(self._source, make_slots(steps, values))
            self._slots = merge_slots(self._slots, program.slots) if self._slots else program.slots
            return program, None
        if steps not in self._shared[1]:
            self._admit(steps, values)
        shared, known = self._shared
        if shared is None or (places := known.get(steps)) is None:
            return _find_lone_program(self._source, steps, values), None
        return shared, places

    def _admit(self, steps: tuple[Step, ...], values: Sequence[Any]) -> None:
        shared, known = self._shared
        if len(known) >= _MAX_REMEMBERED:
            known.clear()
        if (places := shared and match_slots(shared.slots, steps)) is None:
            slots = merge_slots(self._slots, make_slots(steps, values))
            try:
                if len(slots) <= _MAX_SLOTS:
                    self._shared = _, known = ArrayProgram(self._source, slots), {}
                    self._slots, places = slots, match_slots(slots, steps)
            except GraphBreak:
                pass  # these steps keep a program of their own
        known[steps] = places


_families: ProgramCache[_Family] = ProgramCache()


def _find_lone_program(source: tuple[str, Any], steps: tuple[Step, ...], values: Sequence[Any]) -> ArrayProgram:
    return _programs.get((source, steps), lambda: ArrayProgram(source, make_slots(steps, values)))


def prepare_call(
    family: Hashable, source: tuple[str, Any], steps: tuple[Step, ...], values: Sequence[tuple[Any, ...]]
) -> tuple[ArrayProgram, list[Any]]:
    """The program for these steps, and its inputs after the source."""
    if family is None:
        program = _find_lone_program(source, steps, values)
    else:
        program, places = _families.get((family, source), partial(_Family, source)).find(steps, values)
        if places is not None:
            return program, list_values(program.slots, places, values)
    return program, [value for group in values for value in group]
