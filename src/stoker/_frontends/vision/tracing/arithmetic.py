"""Operands for the element-wise arithmetic of functionals."""

from collections.abc import Sequence
from typing import Any

import torch

from stoker._ir.columns import Planned, stack
from stoker._ir.primitives import Tensor
from stoker._lazy.tracers import ImageTracer
from stoker._ops.tensor.elementwise import align_with_axis


def white(dtype: torch.dtype) -> int:
    return 1 if dtype.is_floating_point or dtype is torch.bool else torch.iinfo(dtype).max


def to_channel_tensor(values: Sequence[Planned], pixels: ImageTracer, dtype: Any) -> Tensor:
    """Makes a tensor that broadcasts to the pixels, from one number or from one for each channel."""
    return align_with_axis(stack(*values), dtype, len(values), pixels.tensor, pixels.channel_axis)
