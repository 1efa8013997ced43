"""Mixes each image of a batch with the one before it, which is read in place."""

from typing import Any

import numpy as np
import torch

from stoker._core.batch import Batch
from stoker._frontends.vision.tracing.functionals import functional
from stoker._frontends.vision.tracing.limits import TINY, suits_torch
from stoker._ir.columns import Planned, attribute, calculate
from stoker._ir.primitives import Concatenate, Load, Tensor, make
from stoker._ir.tensors import crop_view, materialize
from stoker._ir.terms import evaluate_term, term
from stoker._lazy.kinds import PICTURES, Kind
from stoker._lazy.trace import is_batched
from stoker._ops.tensor.elementwise import combine


def _roll_batch(batch: Batch) -> Batch:
    return batch.take(np.roll(np.arange(batch.rows), 1))


def _load_previous(tensor: Tensor) -> Tensor:
    if not is_batched():
        return tensor  # the batch is empty
    batch = calculate(_roll_batch, materialize(tensor))
    previous = Tensor(Load(batch, attribute(batch, "addresses")), tensor.dtype, tensor.shape, tensor.layout)
    previous.on_gpu = tensor.on_gpu
    return previous


def _mix_up_by_torch(batch: torch.Tensor, own_share: float) -> torch.Tensor | None:
    return batch.roll(1, 0).mul_(1 - own_share).add_(batch, alpha=own_share) if suits_torch(batch, TINY) else None


@functional(PICTURES & ~Kind.PIL, varying=("own_share",), by_torch=_mix_up_by_torch, by_peer=None)
def mix_up(inpt: Any, own_share: float) -> Any:
    other = combine("multiply", _load_previous(inpt.tensor), 1.0 - own_share)
    return inpt.with_tensor(evaluate_term(term("add", other, combine("multiply", inpt.tensor, own_share))))


def _splice(outer: Tensor, inner: Tensor, axis: int, start: Planned, end: Planned) -> Tensor:
    """Replaces the part of `outer` from `start` to `end` along the axis with `inner`."""
    before, after = crop_view(outer, {axis: (0, start)}), crop_view(outer, {axis: (end, outer.shape[axis] - end)})
    return make(Concatenate((before, inner, after), axis), outer.dtype, outer.shape, outer.layout)


def _cut_mix_by_torch(batch: torch.Tensor, box: tuple[int, int, int, int]) -> torch.Tensor | None:
    if not suits_torch(batch, TINY):
        return None
    (left, top, right, bottom), result = box, batch.clone()
    result[..., top:bottom, left:right] = batch[..., top:bottom, left:right].roll(1, 0)
    return result


@functional(PICTURES & ~Kind.PIL, varying=("box",), by_torch=_cut_mix_by_torch, by_peer=None)
def cut_mix(inpt: Any, box: tuple[int, int, int, int]) -> Any:
    left, top, right, bottom = box
    rows = {inpt.axis: (top, bottom - top)}
    patch = crop_view(_load_previous(inpt.tensor), {**rows, inpt.axis + 1: (left, right - left)})
    band = _splice(crop_view(inpt.tensor, rows), patch, inpt.axis + 1, left, right)
    return inpt.with_tensor(_splice(inpt.tensor, band, inpt.axis, top, bottom))
