"""The values of one call, while transforms work on them."""

import random
from collections.abc import Hashable, Mapping
from contextvars import ContextVar
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np

from stoker._core.batch import Array, Shape
from stoker._frontends.albumentations.conversions import (
    PIXELS,
    ROWS,
    Conversion,
    MissingTargetError,
    Unusable,
    check_pixels,
    convert_rows,
    drop_channel,
    is_plain,
    split_volumes,
)
from stoker._lazy.arrays.array import LazyArray
from stoker._lazy.arrays.copying import make_contiguous

NOTHING: Mapping[str, Any] = MappingProxyType({})


class Sample:
    """Holds the call's keyword arguments, with lazy arrays for images and masks.

    Attributes:
        aliases: The additional targets.
        targets: For each key of `data` that transforms change: "image", "mask", "bboxes" or "keypoints".
        main: The key of the image that transforms draw for.
        processors: By kind, for the rows that a `Compose` has prepared.
        filters: The processors that drop rows after each transform.
        generator: NumPy's, once user code has asked for it.
        applied: Where transforms list their parameters, if the user wants that.
        lists: The keys of the stacks that were given as lists.
        is_touched: Whether a built-in transform has been applied.
    """

    __slots__ = (
        *("_filtered", "aliases", "applied", "conversions", "data", "family"),
        *("filters", "generator", "is_touched", "lists", "main", "processors", "rng", "targets"),
    )

    def __init__(
        self,
        data: dict[str, Any],
        aliases: Mapping[str, str],
        rng: random.Random,
        family: Hashable,
        processors: Mapping[str, Any] = NOTHING,
    ) -> None:
        self.aliases, self.rng, self.family = aliases, rng, family
        self.processors = processors
        self.filters: tuple[Any, ...] = ()
        self.applied: list[tuple[str, dict[str, Any]]] | None = None
        self.generator: np.random.Generator | None = None
        self.lists: tuple[str, ...] = ()
        self.is_touched = False
        self._load(data)

    def _load(self, data: dict[str, Any]) -> None:
        targets: dict[str, str] = {}
        aliases, family = self.aliases, self.family
        self.data, self.targets, self.main = data, targets, "image"
        self.conversions: Mapping[str, Conversion] = NOTHING
        self._filtered: Mapping[str, tuple[Array, Shape]] = NOTHING
        for key, value in data.items():
            name = key if aliases is NOTHING else aliases.get(key, key)
            if (name == "image" or name == "mask") and is_plain(value):
                data[key], targets[key] = LazyArray(value, family and (family, name)), name
            elif (name in PIXELS or name in ROWS) and value is not None:
                self._admit(key, name, value)
        if "image" not in targets or "volume" in targets:
            self.main = next((key for key in ("volume", "volumes", "images") if key in targets), "image")

    def _admit(self, key: str, name: str, value: Any) -> None:
        kind, axes = PIXELS.get(name, (name, ""))
        if len(axes) == 1 and isinstance(value, list | tuple):
            self.lists += (key,)
            if not value:
                return
        self.targets[key], family = kind, self.family and (self.family, kind)
        try:
            if type(value) is LazyArray:
                value.family = value.family or family
            elif name == "mask" and isinstance(value, np.ndarray) and value.shape[2:] == (0,):  # one for each object
                blank = check_pixels(key, np.zeros((*value.shape[:2], 1), value.dtype), axes)
                self._convert(key, Conversion(value, LazyArray(blank, family), drop_channel))
            elif name in PIXELS:
                array = check_pixels(key, value, axes)
                restore = partial(split_volumes, array.shape[:2]) if len(axes) == 2 else None
                array = array.reshape(array.shape[0] * array.shape[1], *array.shape[2:]) if restore else array
                self._convert(key, Conversion(value, LazyArray(array, family, bool(axes)), restore))
            elif name not in self.processors and not (
                type(value) is np.ndarray
                and value.ndim == 2
                and value.shape[1] >= ROWS[name]
                and value.dtype.kind == "f"
            ):
                self._convert(key, convert_rows(key, name, value))
        except (TypeError, ValueError) as error:
            self.refuse(key, error)

    def _convert(self, key: str, conversion: Conversion) -> None:
        self.conversions = {**self.conversions, key: conversion}
        self.data[key] = conversion.made

    def refuse(self, key: str, error: Exception) -> None:
        """Lets the first built-in transform that wants this target raise the error."""
        given = self.conversions[key].given if key in self.conversions else self.data[key]
        self._convert(key, Conversion(given, Unusable(given, error)))

    def hand_rows_to(self, processors: Mapping[str, Any]) -> None:
        """A processor gets rows as the user would see them, and rows that lose theirs are checked again."""
        before, self.processors = self.processors, processors
        for key, kind in list(self.targets.items()):
            if kind in processors and key in self.conversions:
                given, made, restore = self.conversions[key]
                self.data[key] = given if self.data[key] is made or restore is None else restore(self.data[key])
                self.conversions = {other: one for other, one in self.conversions.items() if other != key}
            elif kind in before and kind not in processors:
                self._admit(key, kind, self.data[key])

    def list_keys(self, kind: str) -> list[str]:
        return [key for key, other in self.targets.items() if other == kind]

    @property
    def shape(self) -> Shape:
        """The image's, as HW or HWC, also once it is a tensor."""
        if (image := self.data.get(self.main)) is None:
            raise MissingTargetError(f"the call must have image, images or a volume, but has only {[*self.data]}")
        if type(image) is LazyArray:
            return image.shape if image.deliver is None else (*image.shape[1:], image.shape[0])
        if type(tensor := image.value).__name__ == "Tensor" and tensor.ndim > 1:
            return (*tensor.shape[-2:], *tensor.shape[-3:-2])
        raise image.error

    def filter(self) -> None:
        """Drops the boxes and key points that break their processors' rules."""
        data, size, filtered = self.data, self.shape[:2], dict(self._filtered)
        for processor in self.filters:
            for key, kind in self.targets.items():
                if kind == processor.default_data_name:
                    last = filtered.get(key)
                    if last is None or last[0] is not data[key] or last[1] != size:
                        data[key] = processor.filter(data[key], size)
                        filtered[key] = data[key], size
        self._filtered = filtered

    def compute(self) -> dict[str, Any]:
        """The call's values as user code gets them. Lists of images are stacks."""
        data = dict(self.data)
        for key in self.targets:
            if type(value := data[key]) is LazyArray:
                data[key] = value.compute() if value.deliver is None else value.deliver(value.compute())
        for key, (given, made, restore) in self.conversions.items():
            if self.data[key] is made and type(made) is not LazyArray:
                data[key] = given
            elif restore is not None:
                data[key] = restore(data[key])
        return data

    def replace(self, data: Mapping[str, Any]) -> None:
        """Goes on with what user code has made of `compute`'s values."""
        refused = {key: one for key, one in self.conversions.items() if type(one.made) is Unusable}
        self._load(dict(data))
        for key, kind in self.targets.items():
            if key in refused and data[key] is refused[key].given:
                self._convert(key, refused[key])
            elif kind in self.processors and isinstance(data[key], list | tuple):
                self.data[key] = convert_rows(key, kind, data[key]).made

    def finish(self) -> dict[str, Any]:
        """The call's results. A value that no transform has changed is the user's own object.

        But a view is copied once any transform is applied, since `torch.from_numpy` refuses one that is reversed.
        """
        data, conversions = self.data, self.conversions
        for key in self.targets:
            value = data[key]
            if conversions is not NOTHING and key in conversions:
                given, made, restore = conversions[key]
                is_lazy = type(value) is LazyArray
                if value is made and not (is_lazy and value.deliver):
                    data[key] = make_contiguous(given) if self.is_touched and type(given) is np.ndarray else given
                else:
                    value = value.finish() if is_lazy else value
                    data[key] = value if restore is None else restore(value)
            elif type(value) is LazyArray:
                data[key] = value.finish()
        return data


# While user code runs, the sample of the pipeline that called it.
calling_sample: ContextVar[Sample | None] = ContextVar("calling_sample", default=None)
