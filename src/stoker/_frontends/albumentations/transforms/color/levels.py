"""Transforms that map each level to another."""

import random

import numpy as np

from stoker._core.batch import Shape
from stoker._frontends.albumentations.arguments import to_range
from stoker._frontends.albumentations.base import Data, ImageOnlyTransform, Params
from stoker._ir.columns import Column
from stoker._ir.primitives import Tensor
from stoker._ir.tensors import tensor_of
from stoker._ir.terms import evaluate_term
from stoker._lazy.arrays.array import LazyArray
from stoker._ops.color.levels import apply_table
from stoker._ops.tensor.elementwise import combine

_SHARES = np.arange(256) * (1 / 255)


def _look_up(image: Tensor, table: Column) -> Tensor:
    return apply_table(image, tensor_of(table, np.uint8, (256,)))


def _raise_to_power(image: Tensor, exponent: Column) -> Tensor:
    return evaluate_term(combine("power", image, exponent))


class RandomGamma(ImageOnlyTransform):
    """Raises the levels, as shares of white, to a power.

    Args:
        gamma_limit: The range of the exponent, times 100.
    """

    def __init__(self, gamma_limit: tuple[float, float] | float = (80, 120), p: float = 0.5) -> None:
        super().__init__(p)
        self.gamma_limit = to_range("gamma_limit", gamma_limit, 1, lone="same")

    def _draw(self, rng: random.Random, shape: Shape, data: Data) -> Params:
        return {"gamma": rng.uniform(*self.gamma_limit) / 100}

    def _apply(self, image: LazyArray, params: Params) -> LazyArray:
        if image.dtype == np.uint8:
            return image.then(_look_up, (_SHARES ** params["gamma"] * 255).astype(np.uint8))
        return image.then(_raise_to_power, params["gamma"])
