"""Random parameters from torch's generator."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from stoker._core.batch import Array
from stoker._ir.columns import Planned
from stoker._lazy.draws import Draws

_MAX_BUFFERED = 512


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
    if rows != 1 or count > _MAX_BUFFERED:
        return torch.rand(rows, count, dtype=torch.float64, device="cpu").numpy()
    tensor, array = _buffers.by_count.get(count) or _buffers.add(count)
    tensor.uniform_()
    return array.copy()


_draws = Draws(draw_from_torch)
plan_draw, uniform, index_below = _draws.plan, _draws.uniform, _draws.index_below
chance, weighted_index, permutation = _draws.chance, _draws.weighted_index, _draws.permutation
