"""Compiles and caches the programs of lazy arrays."""

import itertools
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from stoker._compiler.cache import ProgramCache
from stoker._compiler.compile import compile
from stoker._compiler.program import Graph
from stoker._core.batch import Array, Batch, Shape
from stoker._core.enums import DType
from stoker._ir.columns import Column, array_in, number_in
from stoker._ir.primitives import Copy, Load, Tensor
from stoker._ir.scope import Scope
from stoker._lazy.arrays.steps import (
    Feed,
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
from stoker._lazy.contexts import allocate_result, make_batch_context, make_sample_context
from stoker._lazy.image.recipes import list_names, lower_recipe, run_program
from stoker._lazy.report import current_report, report_fused
from stoker._lazy.trace import Trace
from stoker._lazy.tracers import GraphBreak
from stoker._runtime.planner import Runnable
from stoker._runtime.scalar_planner import ScalarRunnable
from stoker._runtime.single_launch import SingleLaunch

# Ten transforms that each apply by chance give a thousand lists of steps, and compiling one takes as long as a few
# samples do. So only the first few of a family get a program of their own, and the others share one.
_MAX_OWN_PROGRAMS = 32
_MAX_SLOTS = 96
_MAX_REMEMBERED = 4096
# Lists that still do not fit in after this many refusals run one step at a time.
_MAX_REFUSALS = 3
# A data set that puts a new pipeline together for each sample would compile in every call. So after this many families,
# a new one runs a step at a time until it has shown that it lasts.
_MAX_TRUSTED_FAMILIES = 512
_TRIAL_CALLS = 8

Places = tuple[int | None, ...]


def _load_array(details: tuple[DType, int], holder: Column, feed: Feed) -> Tensor:
    """Its address and size follow it as numbers, which is quicker than making a `Batch`."""
    address, height, width = feed(0), feed(0), feed(0)
    return Tensor(Load(holder, address), details[0], (height, width, details[1]), "HWC")


class ArrayProgram:
    """Runs slots on an array, on each array of a stack, or on a lazy image.

    Args:
        source: Its kind, and then a recipe's structure, or else the element type and channels if there is a source.
    """

    def __init__(self, source: tuple[str, Any], slots: tuple[Slot, ...]) -> None:
        (kind, details), first = source, Column(None, from_data=True)
        self.slots, self._inputs = slots, [first]
        self._names = [*list_names([details] if kind == "recipe" else []), *(name_step(slot.step) for slot in slots)]
        with Scope(share_tensors=True).enter() as scope, Trace().enter() as trace:
            pixels: Tensor | None = None
            if kind == "recipe":
                pixels = lower_recipe(details, first, trace)
            elif details is not None:
                pixels = load_source(details, first) if kind == "stack" else _load_array(details, first, self._feed)
            pixels = lower_slots(slots, pixels, self._feed, trace)
            if isinstance(pixels.primitive, Load):
                pixels = Tensor(Copy(pixels, (0,) * pixels.ndim), pixels.dtype, pixels.shape, pixels.layout)
            program = compile(Graph(self._inputs, [pixels], scope.checks))
        self.runnable = Runnable(program) if kind == "stack" else ScalarRunnable(program)
        self._launch: SingleLaunch | None = None
        self._is_untried = kind == "array"

    def _feed(self, example: Any) -> Column:
        self._inputs.append(holder := Column(None))
        if isinstance(example, Batch):
            return holder
        if isinstance(example, np.ndarray):
            return array_in(holder)
        assert isinstance(example, int | float), f"a value must be Python's number or an array, not {type(example)}"
        return number_in(holder)

    def __call__(
        self, inputs: list[Any], shape: Shape, dtype: DType, is_result: bool, path: str | None = None
    ) -> Array:
        """`shape` is the whole result's. Only the user's result may go straight to a loader's batch."""
        if current_report() is not None:
            report_fused(self, self._names.copy)
        if self._launch is not None and self._launch(inputs, output := allocate_result(shape, dtype, is_result)):
            return output
        runnable = self.runnable
        is_sample = isinstance(runnable, ScalarRunnable)
        context = make_sample_context() if is_sample else make_batch_context(np.zeros(shape[0], np.int64), 1)
        if not is_result:
            context.allocate = None
        rows = run_program(runnable, context, inputs, path).dense()
        assert rows.dtype == dtype, f"{self._names} give {rows.dtype}, but {dtype} was noted"
        if self._is_untried and isinstance(runnable, ScalarRunnable):
            self._is_untried, self._launch = False, SingleLaunch.try_make(runnable)
        return rows.reshape(shape)


_programs: ProgramCache[ArrayProgram] = ProgramCache()


_family_numbers = itertools.count()


class _Family:
    """The programs of one pipeline for one kind of source."""

    def __init__(self, source: tuple[str, Any]) -> None:
        self._source = source
        self._own: dict[tuple[Step, ...], ArrayProgram] = {}
        self._slots: tuple[Slot, ...] = ()
        self._trials = 0 if next(_family_numbers) < _MAX_TRUSTED_FAMILIES else _TRIAL_CALLS
        self._refusals = 0
        # One attribute, since places belong to their program and threads may be at work here.
        self._shared: tuple[ArrayProgram | None, dict[tuple[Step, ...], Places | None]] = None, {}

    def find(self, steps: tuple[Step, ...], values: Sequence[Any]) -> tuple[ArrayProgram | None, Places | None]:
        if (program := self._own.get(steps)) is not None:
            return program, None
        if self._trials > 0 and current_report() is None:  # a report shows how a lasting pipeline runs
            self._trials -= 1
            return None, None
        if len(self._own) < _MAX_OWN_PROGRAMS:
            program = self._own[steps] = ArrayProgram(self._source, make_slots(steps, values))
            self._slots = merge_slots(self._slots, program.slots) if self._slots else program.slots
            return program, None
        if steps not in self._shared[1]:
            self._admit(steps, values)
        shared, known = self._shared
        return (None, None) if (places := known.get(steps)) is None else (shared, places)

    def _admit(self, steps: tuple[Step, ...], values: Sequence[Any]) -> None:
        shared, known = self._shared
        if len(known) >= _MAX_REMEMBERED:
            known.clear()
        places = None if shared is None else match_slots(shared.slots, steps)
        if places is None and self._refusals < _MAX_REFUSALS:
            slots = merge_slots(self._slots, make_slots(steps, values))
            try:
                if len(slots) <= _MAX_SLOTS:
                    self._shared = _, known = ArrayProgram(self._source, slots), {}
                    self._slots, places = slots, match_slots(slots, steps)
            except GraphBreak:
                pass  # a step that changes the type cannot be optional
            self._refusals += places is None
        known[steps] = places


_families: ProgramCache[_Family] = ProgramCache()


def _compile_lone_program(source: tuple[str, Any], steps: tuple[Step, ...], values: Sequence[Any]) -> ArrayProgram:
    return _programs.get((source, steps), lambda: ArrayProgram(source, make_slots(steps, values)))


def prepare_call(
    family: Hashable,
    source: tuple[str, Any],
    steps: tuple[Step, ...],
    values: Sequence[tuple[Any, ...]],
    inputs: list[Any],
) -> ArrayProgram | None:
    """Finds the program for these steps, and adds its other inputs to those for the source. None if they run apart."""
    program: ArrayProgram | None
    if family is None or not steps:
        program = _programs.find((source, steps)) or _compile_lone_program(source, steps, values)
    else:
        key = family, source
        program, places = (_families.find(key) or _families.get(key, partial(_Family, source))).find(steps, values)
        if program is not None and places is not None:
            inputs += list_values(program.slots, places, values)
            return program
    for group in values:
        inputs += group
    return program
