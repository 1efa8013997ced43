"""Runs a compiled program on a batch: plan, execute, and plan again."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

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


class Runnable:
    """A program as a flat list of calls over numbered slots, so that planning a batch of one is cheap too."""

    def __init__(self, program: Program, device: "Device | None" = None) -> None:
        self.program = program
        launchers = [_make_launcher(segment, device) if segment.tensors else None for segment in program.segments]
        unread = _find_unused_columns(program, launchers) if device else ()
        slots = {column: number for number, column in enumerate([CONTEXT, *program.inputs])}
        self._start: list[Any] = [None] * len(slots)
        self._calls: list[tuple[Callable[..., Any], Callable[[list[Any]], Any], int | slice]] = []

        def new_slot(value: object = None) -> int:
            self._start.append(value)
            return len(self._start) - 1

        def getter(arguments: Sequence[Any]) -> Callable[[list[Any]], Any]:
            numbers = [slots[value] if isinstance(value, Column) else new_slot(value) for value in arguments]
            return operator.itemgetter(*numbers if len(numbers) > 1 else [slice(numbers[0], numbers[0] + 1)])

        for segment, launcher in zip(program.segments, launchers, strict=True):
            for column in (column for column in segment.columns if column not in unread):
                assert column.function is not None
                slots[column] = new_slot()
                function = column.function
                if isinstance(function, ByFrame):
                    function = partial(function, Runnable(function.program))
                self._calls.append((function, getter(column.arguments), slots[column]))
            if launcher is not None:
                first = len(self._start)
                slots.update((column, new_slot()) for column in segment.outputs.values())
                results = slice(first, len(self._start))
                self._calls.append((launcher, getter([CONTEXT, *launcher.columns]), results))
        self._outputs = [slots[column] if column is not None else new_slot() for column in program.outputs]

    def __call__(self, context: BatchContext, inputs: Sequence[Batch | None]) -> list[Batch | None]:
        return call_timed(PLANNING, self._run, context, inputs)

    # Rows that have failed, or take another branch, hold arbitrary numbers.
    @np.errstate(all="ignore")
    def _run(self, context: BatchContext, inputs: Sequence[Batch | None]) -> list[Batch | None]:
        values = self._start.copy()
        values[: len(inputs) + 1] = context, *inputs
        for function, arguments, result in self._calls:
            values[result] = function(*arguments(values))
        return [values[slot] for slot in self._outputs]
