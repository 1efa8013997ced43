"""Choices that each sample makes for itself."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from stoker._core.batch import Array
from stoker._ir.columns import Column, Condition, PlannedInt, equal, is_same, where
from stoker._ir.primitives import Select, make
from stoker._ir.scope import current_scope
from stoker._lazy.planning import for_sample
from stoker._lazy.tracers import GraphBreak, ImageTracer, PointsTracer
from stoker._lazy.trees import flatten, unflatten

T = TypeVar("T")

_UNLIKE = "its branches give results of different types, channels or structure"


@contextmanager
def preserve_placement() -> Iterator[None]:
    """All that is traced after a move asks for the GPU. That must not reach another branch or view."""
    scope = current_scope()
    before = scope.on_gpu
    try:
        yield
    finally:
        scope.on_gpu = before


@contextmanager
def _enter_branch(condition: Condition) -> Iterator[None]:
    scope = current_scope()
    outer = scope.guard
    scope.guard = outer & condition
    try:
        with preserve_placement():
            yield
    finally:
        scope.guard = outer


def _pick(condition: bool, if_true: Array, if_false: Array) -> Array:
    return if_true if condition else if_false


def _agree(first: Any, second: Any, *names: str) -> bool:
    return all(getattr(first, name) == getattr(second, name) for name in ("type", "like", "dtype", "gpu", *names))


def _merge(condition: Column, yes: Any, no: Any) -> Any:
    if yes is no:
        return yes
    if isinstance(yes, PointsTracer) and isinstance(no, PointsTracer) and _agree(yes, no, "format", "clamping_mode"):
        size = tuple(where(condition, *sides) for sides in zip(yes.size, no.size, strict=True))
        return yes.replace(values=for_sample(_pick, condition, yes.values, no.values), size=size)
    if not (isinstance(yes, ImageTracer) and isinstance(no, ImageTracer) and _agree(yes, no, "flat", "mode")):
        raise GraphBreak(_UNLIKE)
    if yes.tensor.ndim != no.tensor.ndim or not is_same(yes.channels, no.channels):
        raise GraphBreak(_UNLIKE)
    current_scope().on_gpu |= no.gpu is not None
    with _enter_branch(condition):
        yes = yes.with_layout(no.interleaved)
    shape = [where(condition, *sizes) for sizes in zip(yes.tensor.shape, no.tensor.shape, strict=True)]
    return no.with_tensor(make(Select(condition, yes.tensor, no.tensor), no.tensor.dtype, shape, no.tensor.layout))


def cond(condition: Condition, if_true: Callable[[], T], if_false: Callable[[], T]) -> T:
    """The result of one of two functions, which give samples. Only its own rows pay for a branch, or can fail in it."""
    if not isinstance(condition, Column):
        return if_true() if condition else if_false()
    with _enter_branch(condition):
        yes, structure = flatten(if_true())
    with _enter_branch(np.logical_not(condition)):
        no, other_structure = flatten(if_false())
    if structure != other_structure:
        raise GraphBreak(_UNLIKE)
    merged: T = unflatten([_merge(condition, *sides) for sides in zip(yes, no, strict=True)], structure)
    return merged


def apply_if(condition: Condition, change: Callable[[T], T], sample: T) -> T:
    return cond(condition, lambda: change(sample), lambda: sample)


def switch(index: PlannedInt, options: Sequence[Callable[[], T]], first: int = 0) -> T:
    """The result of `options[index - first]`."""
    if not isinstance(index, Column):
        return options[int(index) - first]()
    if len(options) <= 2:
        return cond(equal(index, first) if options[1:] else True, options[0], options[-1])
    half = len(options) // 2
    return cond(
        index < first + half,
        lambda: switch(index, options[:half], first),
        lambda: switch(index, options[half:], first + half),
    )
