"""Random parameters from torch's generator."""

from collections.abc import Sequence
from typing import Any

import torch

from stoker._core.batch import Array
from stoker._ir.columns import Planned
from stoker._lazy.draws import Draws


def as_public(value: Planned | Sequence[Planned]) -> Any:
    """The value, for one of torchvision's signatures. They name Python's numbers, but carry columns while tracing."""
    return value


def draw_from_torch(rows: int, count: int) -> Array:
    """Uniform numbers. A program takes the same ones as its transforms would one by one, so fusing changes no draw."""
    return torch.rand(rows, count, dtype=torch.float64, device="cpu").numpy()


_draws = Draws(draw_from_torch)
plan_draw, uniform, index_below = _draws.plan, _draws.uniform, _draws.index_below
chance, weighted_index, permutation = _draws.chance, _draws.weighted_index, _draws.permutation
