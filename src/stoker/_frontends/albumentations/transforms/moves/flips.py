"""Flips, transposition and quarter turns: the eight symmetries of a square."""

import math
import random
from typing import NamedTuple

import numpy as np

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.base import Data, DualTransform, Params
from stoker._ir.columns import Column
from stoker._ir.primitives import Tensor
from stoker._lazy.arrays.array import LazyArray
from stoker._lazy.arrays.copying import copy_view
from stoker._lazy.arrays.steps import direct_form
from stoker._ops.geometry.windows import flip, transpose_if


class Symmetry(NamedTuple):
    """Flips, and then a transposition. Before that, a key point's angle becomes `sign * angle + turn`."""

    flips_x: bool
    flips_y: bool
    transposes: bool
    sign: int
    turn: float


# By Albumentations' names.
SYMMETRIES = {
    "e": Symmetry(False, False, False, 1, 0),
    "r90": Symmetry(True, False, True, 1, -math.pi / 2),
    "r180": Symmetry(True, True, False, 1, -math.pi),
    "r270": Symmetry(False, True, True, 1, math.pi / 2),
    "v": Symmetry(False, True, False, -1, 0),
    "hvt": Symmetry(True, True, True, 1, -math.pi),
    "h": Symmetry(True, False, False, -1, math.pi),
    "t": Symmetry(False, False, True, 1, 0),
}
_NAMES = tuple(SYMMETRIES)


@direct_form(lambda image: copy_view(image[:, ::-1]))
def _flip_horizontally(image: Tensor) -> Tensor:
    return flip(image, {1: 1})


@direct_form(lambda image: image[::-1].copy())
def _flip_vertically(image: Tensor) -> Tensor:
    return flip(image, {0: 1})


@direct_form(lambda image: copy_view(image.swapaxes(0, 1)))
def _transpose(image: Tensor) -> Tensor:
    return transpose_if(image, True)


def _turn_array(image: Array, flips_x: bool, flips_y: bool, transposes: bool) -> Array:
    flipped = image[:: 1 - 2 * flips_y, :: 1 - 2 * flips_x]
    return copy_view(flipped.swapaxes(0, 1) if transposes else flipped)


@direct_form(_turn_array)
def _turn(image: Tensor, flips_x: Column, flips_y: Column, transposes: Column) -> Tensor:
    return transpose_if(flip(image, {0: flips_y, 1: flips_x}), transposes)


def _swap_sides(shape: Shape) -> Shape:
    return (shape[1], shape[0], *shape[2:])


def _turn_bboxes(bboxes: Array, symmetry: Symmetry) -> Array:
    moved = bboxes.copy()
    if symmetry.flips_x:
        moved[:, 0:3:2] = 1 - bboxes[:, 2::-2]
    if symmetry.flips_y:
        moved[:, 1:4:2] = 1 - bboxes[:, 3::-2]
    if symmetry.transposes:
        moved[:, :4] = moved.take((1, 0, 3, 2), 1)
    return moved


def _turn_keypoints(keypoints: Array, symmetry: Symmetry, shape: Shape) -> Array:
    flips_x, flips_y, transposes, sign, turn = symmetry
    moved = keypoints.astype(np.float32 if flips_x or flips_y else keypoints.dtype)
    if flips_x:
        moved[:, 0] = shape[1] - 1 - keypoints[:, 0]
    if flips_y:
        moved[:, 1] = shape[0] - 1 - keypoints[:, 1]
    angles = moved[:, 3]
    if flips_x or flips_y:
        angles[:] = turn + keypoints[:, 3] if sign > 0 else turn - keypoints[:, 3]
        angles %= math.tau
    if transposes:
        moved[:, :2] = moved[:, 1::-1]
        if flips_x == flips_y:  # a mirror image about a diagonal, where Albumentations turns angles above 180 around
            axes = np.where(angles > math.pi, 1.5 * math.pi, 0.5 * math.pi).astype(angles.dtype)
            angles[:] = (axes - angles) % math.tau
    return moved


class BaseSymmetry(DualTransform):
    def _name_symmetry(self, params: Params) -> str:
        """A key of `SYMMETRIES`."""
        raise NotImplementedError

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        if (name := self._name_symmetry(params)) == "e":
            return image
        flips_x, flips_y, transposes, _, _ = SYMMETRIES[name]
        return image.then(_turn, flips_x, flips_y, transposes, shape=_swap_sides(image.shape) if transposes else None)

    def _apply_to_bboxes(self, bboxes: Array, params: Params) -> Array:
        return _turn_bboxes(bboxes, SYMMETRIES[self._name_symmetry(params)])

    def _apply_to_keypoints(self, keypoints: Array, params: Params) -> Array:
        return _turn_keypoints(keypoints, SYMMETRIES[self._name_symmetry(params)], params["shape"])


class HorizontalFlip(BaseSymmetry):
    """Swaps left and right."""

    def _name_symmetry(self, params: Params) -> str:
        return "h"

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        return image.then(_flip_horizontally)


class VerticalFlip(BaseSymmetry):
    """Swaps top and bottom."""

    def _name_symmetry(self, params: Params) -> str:
        return "v"

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        return image.then(_flip_vertically)


class Transpose(BaseSymmetry):
    """Swaps rows and columns."""

    def _name_symmetry(self, params: Params) -> str:
        return "t"

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        return image.then(_transpose, shape=_swap_sides(image.shape))


class RandomRotate90(BaseSymmetry):
    """Turns counter-clockwise by 0, 90, 180 or 270 degrees, each as likely."""

    def __init__(self, p: float = 1) -> None:
        super().__init__(p)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        return {"factor": rng.getrandbits(2)}

    def _name_symmetry(self, params: Params) -> str:
        return _NAMES[int(params["factor"]) % 4]


class D4(BaseSymmetry):
    """One of the eight symmetries of a square, each as likely: no change, three turns and four mirror images."""

    def __init__(self, p: float = 1) -> None:
        super().__init__(p)

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        return {"group_element": _NAMES[rng.getrandbits(3)]}

    def _name_symmetry(self, params: Params) -> str:
        name: str = params["group_element"]
        if name not in SYMMETRIES:
            raise ValueError(f"group_element must be one of {', '.join(SYMMETRIES)}, not {name!r}")
        return name


class SquareSymmetry(D4):
    """Another name for `D4`."""
