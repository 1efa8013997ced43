"""Turns images and masks into PyTorch's tensors."""

import numpy as np
import torch

from stoker._core.batch import Array
from stoker._frontends.albumentations.arguments import to_bool
from stoker._frontends.albumentations.base import BasicTransform, Params
from stoker._frontends.albumentations.sample import Sample
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import transpose_view
from stoker._lazy.arrays.array import LazyArray
from stoker._lazy.contexts import is_in_loader


def _to_planes(image: Tensor) -> Tensor:
    return transpose_view(image, (2, 0, 1))


def _make_tensor(array: Array) -> torch.Tensor:
    """torch takes neither negative strides nor read-only memory."""
    return torch.from_numpy(array if array.flags.carray else np.array(array, order="C"))


def _can_be_viewed(array: LazyArray) -> bool:
    """With nothing else to compute, a view is free. A loader would have to copy it into its batch."""
    is_ready = not array.steps and array.count is None and type(array.source) is np.ndarray
    return is_ready and array.source.flags.carray and not is_in_loader()


def _note_planes(array: LazyArray) -> LazyArray:
    if _can_be_viewed(array):
        planes = LazyArray(array.source.transpose(2, 0, 1) if array.ndim == 3 else array.source[None])
        planes.deliver = torch.from_numpy
    else:
        planes = array.then(_to_planes, shape=(array.channels, *array.shape[:2]))
        planes.deliver = _make_tensor
    return planes


class ToTensorV2(BasicTransform):
    """Gives images as CHW tensors of their own type, and masks as tensors. It must come last.

    They are contiguous, but outside a loader an image that needs no other work is a view of its array.

    Args:
        transpose_mask: Whether the channels of a mask, if it has any, come first too.
    """

    def __init__(self, transpose_mask: bool = False, p: float = 1.0) -> None:
        super().__init__(p)
        self.transpose_mask = to_bool("transpose_mask", transpose_mask)

    def _change(self, sample: Sample, params: Params) -> None:
        data = sample.data
        for key, kind in sample.targets.items():
            if sample.aliases.get(key, key) not in self._target_names:
                continue
            array = data[key]
            if kind == "image" and array.count is not None and array.ndim == 2:
                raise ValueError(f"ToTensorV2: {key} must have four axes, NHWC, but has three")
            if kind == "image" or (self.transpose_mask and array.ndim == 3):
                data[key] = _note_planes(array)
            else:
                array.deliver = _make_tensor
