"""Runs a compiled program on a batch: plan, execute, and plan again."""

from array import array
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from stoker import _native
from stoker._backends.cpu.launcher import Launcher
from stoker._compiler.frames import ByFrame
from stoker._compiler.program import Program, Segment
from stoker._core.batch import Batch
from stoker._core.context import BatchContext
from stoker._core.profile import PLANNING, call_timed
from stoker._ir.columns import CONTEXT, Column
from stoker._ir.primitives import sources_of

if TYPE_CHECKING:
    from stoker._backends.triton.device import Device


def _make_launcher(segment: Segment, device: "Device | None") -> Any:
    if device is None or not (segment.on_gpu or segment.uploaded):
        return Launcher(segment)
    from stoker._backends.triton import launcher, uploads  # most programs never need them

    return (launcher.GpuLauncher if segment.on_gpu else uploads.UploadingLauncher)(segment, device)


def _find_unused_columns(program: Program, launchers: Sequence[Any]) -> set[Any]:
    """The columns that GPU kernels do not need, such as host addresses, whose computation would download a batch."""
    unused = {
        source for segment in program.segments if segment.on_gpu for t in segment.tensors for source in t.sources()
    }
    unused -= {column for launcher in launchers if launcher for column in launcher.columns}
    return unused.difference(*(sources_of(column) for segment in program.segments for column in segment.columns))


class Call(NamedTuple):
    """A function, and the slots that hold its arguments and get its result."""

    function: Callable[..., Any]
    arguments: Sequence[int]
    result: int | slice


def _encode(calls: Sequence[Call]) -> bytes:
    """For `_native.run_calls`."""
    code = array("i")
    for _, arguments, result in calls:
        code.extend([len(arguments), *arguments, *((True, result.start) if type(result) is slice else (False, result))])
    return code.tobytes()


class Schedule:
    """A flat list of calls over numbered slots. The first slots get the context and the inputs.

    Attributes:
        start: What the slots hold at first: a constant, or None.
    """

    def __init__(self, start: list[Any], calls: list[Call], outputs: list[int]) -> None:
        self.start, self.calls, self.outputs = start, calls, outputs
        self.functions, self.code = tuple([call.function for call in calls]), _encode(calls)

    # Rows that have failed, or take another branch, hold arbitrary numbers.
    @np.errstate(all="ignore")
    def fill_slots(self, context: BatchContext, inputs: Sequence[Any]) -> list[Any]:
        values = self.start.copy()
        values[: len(inputs) + 1] = context, *inputs
        _native.run_calls(self.functions, self.code, values)
        return values

    def run(self, context: BatchContext, inputs: Sequence[Any]) -> list[Any]:
        values = self.fill_slots(context, inputs)
        return [values[slot] for slot in self.outputs]


def _make_schedule(program: Program, device: "Device | None") -> Schedule:
    launchers = [_make_launcher(segment, device) if segment.tensors else None for segment in program.segments]
    unread = _find_unused_columns(program, launchers) if device else ()
    slots = {column: number for number, column in enumerate([CONTEXT, *program.inputs])}
    start: list[Any] = [None] * len(slots)
    calls: list[Call] = []

    def add_slot(value: object = None) -> int:
        start.append(value)
        return len(start) - 1

    def find_slots(arguments: Sequence[Any]) -> list[int]:
        return [slots[value] if isinstance(value, Column) else add_slot(value) for value in arguments]

    for segment, launcher in zip(program.segments, launchers, strict=True):
        for column in (column for column in segment.columns if column not in unread):
            assert column.function is not None
            slots[column] = add_slot()
            function = column.function
            if isinstance(function, ByFrame):
                function = partial(function, Runnable(function.program))
            calls.append(Call(function, find_slots(column.arguments), slots[column]))
        if launcher is not None:
            first = len(start)
            slots.update((column, add_slot()) for column in segment.outputs.values())
            calls.append(Call(launcher, find_slots([CONTEXT, *launcher.columns]), slice(first, len(start))))
    return Schedule(start, calls, [slots[column] if column is not None else add_slot() for column in program.outputs])


class Runnable:
    """A program, ready to be called with a batch's context and inputs."""

    def __init__(self, program: Program, device: "Device | None" = None) -> None:
        self.program, self._schedule = program, _make_schedule(program, device)

    def __call__(self, context: BatchContext, inputs: Sequence[Batch | None]) -> list[Batch | None]:
        return call_timed(PLANNING, self._run, context, inputs)

    def _run(self, context: BatchContext, inputs: Sequence[Any]) -> list[Any]:
        return self._schedule.run(context, inputs)
