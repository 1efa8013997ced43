"""One program for a pipeline's whole batch. Planning makes each row's draws in Python, as a call would."""

import itertools
import operator
import random
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stoker._core.batch import Array, Batch
from stoker._core.context import BatchContext, Failure
from stoker._core.trouble import is_machine_trouble
from stoker._ir.columns import CONTEXT, Column, as_rows
from stoker._ir.nodes import Node
from stoker._ir.primitives import Tensor
from stoker._ir.scope import current_scope
from stoker._lazy.arrays.array import LazyArray, Placeholder
from stoker._lazy.arrays.pipelines import ArrayPipeline, Survey
from stoker._lazy.arrays.steps import Slot, Step, list_values, lower_slots, make_slots, match_slots, merge_slots
from stoker._lazy.trace import Trace
from stoker._lazy.tracers import GraphBreak
from stoker._runtime.interrupts import is_interrupt
from stoker._runtime.steps.stage import StaleProgramError
from stoker._runtime.user_code.context import Place, SampleKey, current

# Gets a row's epoch and position.
MakePlace = Callable[[int, int], Place]

# A survey takes the first of these that the pipeline accepts. No usual setting leaves them as they are.
_TRIAL_SIZES = (487, 613), (1531, 2053), (6007, 8191), (29, 37)
_MAX_SLOTS = 96
_MAX_REMEMBERED = 4096
_UINT8 = np.dtype(np.uint8)


def _make_image(height: int, width: int, channels: int) -> LazyArray:
    return LazyArray(Placeholder((height, width, channels) if channels > 1 else (height, width), _UINT8))


def _call_at(place: Place, function: Callable[[LazyArray], Any], image: LazyArray) -> Any:
    outer = current.place
    try:
        current.place = place
        return function(image)
    finally:
        current.place = outer


def _is_pipelines_fault(error: Exception) -> bool:
    return not (is_interrupt(error) or is_machine_trouble(error))


def _survey(pipeline: ArrayPipeline, channels: int) -> Survey:
    problems = []
    for size in _TRIAL_SIZES:
        place = Place(SampleKey(0, 0, 0, 0), python=random.Random(0))
        try:
            survey: Survey = _call_at(place, pipeline.survey, _make_image(*size, channels))
        except Exception as error:
            if isinstance(error, GraphBreak) or not _is_pipelines_fault(error):
                raise
            problems.append(f"{type(error).__name__}: {error}")
            continue
        if len(survey.slots) > _MAX_SLOTS:
            raise GraphBreak(f"the transform may take more than {_MAX_SLOTS} different steps")
        return survey
    raise GraphBreak(f"a trial of the transform failed with {problems[0]}")


def _describe_result(result: LazyArray) -> tuple[Any, ...]:
    return result.dtype, result.ndim, result.deliver is None


def _stack(values: Sequence[Any]) -> Array | Batch:
    """One value of all rows."""
    first = values[0]
    if isinstance(first, Batch):
        return Batch.from_samples([value.sample(0) for value in values], first.layout)
    if not isinstance(first, np.ndarray) or len(shapes := {value.shape for value in values}) == 1:
        return np.array(values)
    stacked = np.zeros((len(values), *map(max, *shapes)), first.dtype)
    for row, value in zip(stacked, values, strict=True):
        row[tuple(map(slice, value.shape))] = value
    return stacked


class BatchedPipeline:
    """A pipeline for uint8 images with these channels. Raises `GraphBreak` if it has to be called for each.

    A step that the survey has not met, or the lack of one, changes the slots, and the program is compiled again. Two
    objects are equal if one program serves both.

    Attributes:
        result: An example, which has the element type and the form of every row's.
    """

    def __init__(self, pipeline: ArrayPipeline, channels: int, make_place: MakePlace) -> None:
        self.pipeline, self.channels, self.make_place = pipeline, channels, make_place
        self.slots, self.result = _survey(pipeline, channels)
        self._lock = threading.Lock()
        self._outline = pipeline, [slot.step for slot in self.slots], channels, _describe_result(self.result)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BatchedPipeline) and self._outline == other._outline

    def admit(self, noted: LazyArray) -> None:
        with self._lock:
            if match_slots(self.slots, noted.steps) is None:
                self.slots = merge_slots(self.slots, make_slots(noted.steps, noted.values))

    def lower(self, pixels: Tensor, trace: Trace) -> Tensor:
        """`pixels` is HWC."""
        scope, slots, numbers = current_scope(), self.slots, itertools.count()
        known = [value if isinstance(value, Column) else as_rows(value) for value in (scope.guard, *pixels.shape[:2])]
        with trace.attribute_to("the transform"):
            assert scope.origin is not None
            drawn = Column(_Rows(self, slots, scope.origin).draw, CONTEXT, *known, from_data=True)
        scope.checks.append(drawn)  # a pipeline without values may still refuse a row
        return lower_slots(slots, pixels, lambda _: Column(operator.itemgetter(next(numbers)), drawn), trace)


class _Rows:
    """Plans for one program, which has these slots."""

    def __init__(self, owner: BatchedPipeline, slots: tuple[Slot, ...], origin: Node) -> None:
        self._owner, self._slots, self._origin = owner, slots, origin
        self._places: dict[tuple[Step, ...], tuple[int | None, ...] | None] = {}
        self._idle = list_values(slots, [None] * len(slots), ())

    def _note(self, height: int, width: int, epoch: int, position: int) -> LazyArray:
        owner = self._owner
        image = _make_image(height, width, owner.channels)
        source = image.source
        noted: LazyArray = _call_at(owner.make_place(epoch, position), owner.pipeline.note, image)
        if noted.source is not source or _describe_result(noted) != _describe_result(owner.result):
            raise GraphBreak("it gives another kind of result than when the loop began")
        return noted

    def _find_places(self, steps: tuple[Step, ...]) -> tuple[int | None, ...] | None:
        try:
            return self._places[steps]
        except KeyError:
            if len(self._places) >= _MAX_REMEMBERED:
                self._places = {}
            places = self._places[steps] = match_slots(self._slots, steps)
            return places

    def draw(self, context: BatchContext, guard: Array, heights: Array, widths: Array) -> list[Array | Batch]:
        """The columns that `lower_slots` has asked for."""
        rows, is_stale = [self._idle] * context.rows, False
        facts = np.column_stack(np.broadcast_arrays(heights, widths, context.epochs, context.positions)).tolist()
        for row in np.flatnonzero(context.active & guard).tolist():
            try:
                noted = self._note(*facts[row])
            except Exception as error:
                if not _is_pipelines_fault(error):
                    raise
                is_rows_own = not isinstance(error, GraphBreak)
                cause = f"{type(error).__name__}: {error}" if is_rows_own else f"it cannot stay compiled: {error}"
                context.fail(row, Failure(self._origin, self._origin.describe(cause), is_rows_own))
                continue
            if (places := self._find_places(noted.steps)) is None:
                self._owner.admit(noted)
                is_stale = True
            else:
                rows[row] = list_values(self._slots, places, noted.values)
        if is_stale:
            raise StaleProgramError
        return [_stack(values) for values in zip(*rows, strict=True)]
