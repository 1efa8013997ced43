"""Random parameters from torch's generator."""

import bisect
import itertools
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from stoker._core.batch import Array
from stoker._frontends.vision.tracing.recording import is_exporting, is_recording
from stoker._ir.columns import Computed, Condition, Planned, PlannedInt
from stoker._lazy.draws import Draws
from stoker._lazy.trace import current_trace

_MAX_BUFFERED = 512
_NUMBERS = (int, float)


def as_public(value: Planned | Sequence[Planned]) -> Any:
    """The value, for one of torchvision's signatures. They name Python's numbers, but carry columns while tracing."""
    return value


class _Buffers(threading.local):
    """Refilling a tensor gives the numbers of `torch.rand`, in a third of the time."""

    def __init__(self) -> None:
        self.by_count: dict[int, tuple[torch.Tensor, Array]] = {}

    def add(self, count: int) -> tuple[torch.Tensor, Array]:
        with torch.inference_mode(False):
            self.by_count[count] = torch.from_numpy(array := np.empty((1, count))), array
        return self.by_count[count]


_buffers = _Buffers()


def draw_from_torch(rows: int, count: int) -> Array:
    """Uniform numbers. A program takes the same ones as its transforms would one by one, so fusing changes no draw."""
    if is_recording():
        return np.array([draw_number() for _ in range(rows * count)]).reshape(rows, count)
    if rows != 1 or count > _MAX_BUFFERED:
        return torch.rand(rows, count, dtype=torch.float64, device="cpu").numpy()
    tensor, array = _buffers.by_count.get(count) or _buffers.add(count)
    tensor.uniform_()
    return array.copy()


def _draw_recorded_number() -> float:
    """torch's tracers must not get hold of a buffer, and `vmap` has rules of its own for random calls."""
    if is_exporting():
        raise RuntimeError(
            "stoker cannot export a random transform, whose draw would become a constant. Apply it outside the model"
        )
    return float(torch.rand((), dtype=torch.float64, device="cpu").item())


def draw_number() -> float:
    if is_recording():
        return _draw_recorded_number()
    tensor, array = _buffers.by_count.get(1) or _buffers.add(1)
    tensor.uniform_()
    number: float = array.item()
    return number


def skip_draws(count: int | None) -> None:
    """A program also takes the draws of the branches that it passes over, so a run on real values must too."""
    if count and (is_recording() or count > _MAX_BUFFERED):
        draw_from_torch(1, count)
    elif count:
        (_buffers.by_count.get(count) or _buffers.add(count))[0].uniform_()


_draws = Draws(draw_from_torch)
plan_draw = _draws.plan


# These give the numbers of `Draws`. For Python's own numbers they do without NumPy, which takes five times as long.


def uniform(low: Planned = 0.0, high: Planned = 1.0) -> Planned:
    if type(low) in _NUMBERS and type(high) in _NUMBERS and current_trace() is None:
        return low + (high - low) * draw_number()
    return _draws.uniform(low, high)


def index_below(count: Planned) -> PlannedInt:
    """An integer from 0 to `count` - 1."""
    return int(draw_number() * count) if type(count) is int and current_trace() is None else _draws.index_below(count)


def chance(probability: float) -> Condition:
    return draw_number() < probability if current_trace() is None else _draws.chance(probability)


def weighted_index(weights: Sequence[float]) -> PlannedInt:
    if current_trace() is not None:
        return _draws.weighted_index(weights)
    sums = [*itertools.accumulate(weights)]
    return bisect.bisect(sums, draw_number() * sums[-1])


def permutation(count: int) -> Computed:
    return draw_from_torch(1, count).argsort(1) if count > 1 and current_trace() is None else _draws.permutation(count)
