"""Flips, transposition and quarter turns."""

import numpy as np

from stoker._core.batch import Array
from stoker._frontends.albumentations.base import DualTransform, Params
from stoker._ir.primitives import Tensor
from stoker._lazy.arrays.array import LazyArray
from stoker._ops.geometry.windows import flip


def _flip(image: Tensor, *, axis: int) -> Tensor:
    return flip(image, {axis: 1})


class HorizontalFlip(DualTransform):
    """Swaps left and right."""

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        return image.then(_flip, axis=1)

    def _apply_to_bboxes(self, bboxes: Array, params: Params) -> Array:
        flipped = bboxes.copy()
        flipped[:, 0:3:2] = 1 - bboxes[:, 2::-2]
        return flipped

    def _apply_to_keypoints(self, keypoints: Array, params: Params) -> Array:
        flipped = keypoints.astype(np.float32)
        flipped[:, 0] = params["shape"][1] - 1 - keypoints[:, 0]
        flipped[:, 3] = (np.pi - keypoints[:, 3]) % (2 * np.pi)
        return flipped
