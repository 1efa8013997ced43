"""The values of one call, while transforms work on them."""

import random
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from stoker._core.batch import Shape
from stoker._lazy.arrays.array import LazyArray

_PIXELS = {"image": "image", "images": "image", "mask": "mask", "masks": "mask"}


class Sample:
    """Holds the call's keyword arguments, with lazy arrays for images and masks.

    Attributes:
        targets: For each key of `data` that transforms change: "image", "mask", "bboxes" or "keypoints".
    """

    __slots__ = ("data", "main", "rng", "targets")

    def __init__(self, data: dict[str, Any], aliases: Mapping[str, str], rng: random.Random, family: Hashable) -> None:
        self.data, self.rng, self.main = data, rng, "image" if "image" in data else "images"
        self.targets: dict[str, str] = {}
        for key, value in data.items():
            name = aliases.get(key, key)
            if value is None:
                continue
            if kind := _PIXELS.get(name):
                if type(value) is not LazyArray:
                    data[key] = LazyArray(np.asarray(value), family and (family, kind), kind != name)
                self.targets[key] = kind
            elif name in ("bboxes", "keypoints"):
                self.targets[key] = name

    @property
    def shape(self) -> Shape:
        shape: Shape = self.data[self.main].shape
        return shape

    def finish(self) -> dict[str, Any]:
        data = self.data
        for key in self.targets:
            if type(value := data[key]) is LazyArray:
                data[key] = value.finish()
        return data
