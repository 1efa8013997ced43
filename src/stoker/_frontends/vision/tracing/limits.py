"""Says which calls go without a program. The limits are where `benchmarks/transforms.py` finds programs to win."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import PIL.Image
import torch

from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._frontends.vision.tracing.recording import find_need_for_torch, is_recording
from stoker._lazy.image.image import LazyImage
from stoker._lazy.kinds import cache_by_class

C = TypeVar("C", bound=type)

# In elements of an image or a batch.
TINY, SMALL, MEDIUM = 3 * 48 * 48, 3 * 96 * 96, 3 * 256 * 256
_HUGE, ANY_SIZE = 3 * 2048 * 2048, math.inf


def suits_pillow(image: PIL.Image.Image, limit: float) -> bool:
    width, height = image.size
    return width * height * len(image.mode) <= limit


def is_tiny(image: PIL.Image.Image) -> bool:
    return suits_pillow(image, TINY)


def is_huge(image: PIL.Image.Image) -> bool:
    """Whether copying it for a program, and the result back, takes longer than Pillow needs to apply a table."""
    return not suits_pillow(image, _HUGE)


def suits_torch(tensor: torch.Tensor, limit: float) -> bool:
    return is_recording() or (tensor.is_cpu and tensor.numel() <= limit) or find_need_for_torch(tensor) is not None


def one_call(draws: int | None = 0, *, only_moves: bool = False) -> Callable[[C], C]:
    """Marks a transform that draws and then calls one functional, which can choose for itself how to compute.

    On real values it must take the draws that it takes when traced, so that seeding twice moves an image and its mask
    alike whichever way each goes.
    """

    def decorate(cls: C) -> C:
        for name, value in (("_direct_size", ANY_SIZE), ("_parameter_draws", draws), ("_only_moves", only_moves)):
            if name not in vars(cls):
                setattr(cls, name, value)
        return cls

    return decorate


@cache_by_class
def choose_size_test(cls: type) -> Callable[[Any, float], bool] | None:
    """None unless the class is that of tensors, or of PIL images that are not lazy."""
    if issubclass(cls, torch.Tensor):
        return suits_torch if cls is torch.Tensor else lambda tensor, limit: suits_torch(as_plain_tensor(tensor), limit)
    return suits_pillow if issubclass(cls, PIL.Image.Image) and not issubclass(cls, LazyImage) else None
