"""How transforms choose among branches, so that a run on real values takes the same draws as a program.

A program takes the draws of all its branches, in order. Where a count is not known, nothing is skipped.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import torch

from stoker._frontends.vision.tracing.chains import Fusable, apply
from stoker._frontends.vision.tracing.draws import chance, draw_number, permutation, skip_draws, weighted_index
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._frontends.vision.tracing.limits import MEDIUM
from stoker._frontends.vision.tracing.outputs import wrap_like
from stoker._ir.columns import PlannedInt, entry
from stoker._lazy.branches import apply_if, switch
from stoker._lazy.kinds import PIXELS, kind_of_class
from stoker._lazy.trace import current_trace

T = TypeVar("T")

# A random order traces every transform at every position, so its program grows with the square of their number.
_MAX_ORDERED = 6


def count_draws(steps: Sequence[Any]) -> int | None:
    total = 0
    for step in steps:
        if not isinstance(step, Fusable) or (count := step._count_draws()) is None:
            return None
        total += count
    return total


def find_direct_size(steps: Sequence[Any]) -> float:
    """Up to what size steps in sequence gain nothing from being fused."""
    for step in steps:
        if not isinstance(step, Fusable):
            return 0
        if len(steps) == 1:
            return step._direct_size
        if not step._only_moves:
            return 0
    return MEDIUM


def _copy_pixels(value: Any) -> Any:
    """Only of a tensor. Copying a large PIL image would take as long as Pillow needs to change it."""
    if type(value) is torch.Tensor:
        return value.clone()
    is_typed = isinstance(value, torch.Tensor) and kind_of_class(type(value)) in PIXELS
    return wrap_like(as_plain_tensor(value).clone(), type(value), value) if is_typed else value


class Sometimes(Fusable):
    """A transform that applies with probability `p`."""

    p: float

    def _count_draws(self) -> int | None:
        return None if (count := self._parameter_draws) is None else 1 + count * (self.p > 0)

    def _apply_sometimes(self, change: Callable[[T], T], sample: T, directly: bool = False) -> T:
        """`directly` tells that it stands in for a program, whose result is a copy even if it skips the change."""
        if current_trace() is not None:
            return apply_if(chance(self.p), change, sample)
        if draw_number() < self.p:
            return change(sample)
        if (count := self._parameter_draws) and self.p > 0:
            skip_draws(count)
        return _copy_pixels(sample) if directly and self.p > 0 and not vars(self).get("inplace") else sample


def _apply_one(steps: Sequence[Any], index: PlannedInt, sample: Any, several: bool) -> Any:
    if current_trace() is not None:
        return switch(index, [partial(apply, step, sample, several) for step in steps])
    at, steps = int(index), [*steps]  # type: ignore[arg-type]
    if before := steps[:at]:
        skip_draws(count_draws(before))
    result = apply(steps[at], sample, several)
    if after := steps[at + 1 :]:
        skip_draws(count_draws(after))
    return result


def apply_random_choice(steps: Sequence[Any], weights: Sequence[float], sample: Any, several: bool) -> Any:
    return _apply_one(steps, weighted_index(weights), sample, several)


def apply_in_random_order(steps: Sequence[Any], sample: Any, several: bool) -> Any:
    order: Any = permutation(len(steps))
    for index in (entry(order, at) for at in range(len(steps))) if current_trace() else order.tolist()[0]:
        sample = _apply_one(steps, index, sample, several)
    return sample


class Choosing(Fusable):
    """A container that applies one of its parts."""

    @property
    def _direct_size(self) -> float:
        return 0 if count_draws(parts := self._parts()) is None else min([step._direct_size for step in parts] or [0])

    @property
    def _parameter_draws(self) -> int | None:
        return None if (count := count_draws(self._parts())) is None else 1 + count


class Ordering(Fusable):
    """A container that applies its parts in a random order."""

    @property
    def _direct_size(self) -> float:
        return 0 if count_draws(parts := self._parts()) is None else find_direct_size(parts)

    @property
    def _parameter_draws(self) -> int | None:
        count, length = count_draws(self._parts()), len(self._parts())
        return None if count is None else length * (count + (length > 1))

    def _graph_break(self) -> str | None:
        return f"it orders more than {_MAX_ORDERED} transforms" if len(self._parts()) > _MAX_ORDERED else None


class InOrder(Fusable):
    """A container that applies its parts in order."""

    @property
    def _direct_size(self) -> float:
        return size if (size := find_direct_size(self._parts())) and self._parameter_draws is not None else 0

    @property
    def _parameter_draws(self) -> int | None:
        return count_draws(self._parts())

    def _apply_in_order(self, sample: Any, several: bool = False) -> Any:
        for step in self._parts():
            sample = apply(step, sample, several)
        return sample
