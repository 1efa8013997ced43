"""Lets data sets take a pipeline as it is, and the loader compile it."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from stoker._frontends.albumentations.base import BasicTransform
from stoker._frontends.albumentations.compose import Compose
from stoker._frontends.albumentations.containers import Sequential
from stoker._frontends.albumentations.parts import Part, is_overridden
from stoker._frontends.albumentations.sample import Sample
from stoker._frontends.albumentations.targets.bboxes import (
    convert_bboxes_from_albumentations,
    convert_bboxes_to_albumentations,
)
from stoker._frontends.albumentations.targets.geometry import denormalize_bboxes, normalize_bboxes
from stoker._lazy.arrays.array import LazyArray
from stoker._lazy.arrays.pipelines import TRANSLATORS, Objects, Survey
from stoker._lazy.arrays.steps import Slot, make_slots, merge_slots
from stoker._lazy.tracers import GraphBreak

_TRIALS = 12
# A transform with more lists of steps in its trials has a step for each value that it draws.
_MAX_VARIANTS = 8


def _only_notes_steps(part: Any) -> bool:
    is_fused = getattr(type(part), "_is_fused", False) and part._HOOKS.isdisjoint(vars(part))
    return is_fused and type(part).__name__ != "Lambda"


def _list_leaves(part: Any, is_certain: bool) -> Iterator[tuple[Any, bool]]:
    """The transforms in every order in which they may run, and whether each always does."""
    if not _only_notes_steps(part):
        name = getattr(part, "__name__", type(part).__name__)
        raise GraphBreak(f"the transform has {name}, which needs the pixels in Python")
    is_certain = is_certain and part.p >= 1
    if isinstance(part, BasicTransform):
        yield part, is_certain
        return
    for _ in range(getattr(part, "n", 1)):
        for child in part.transforms:
            yield from _list_leaves(child, is_certain and isinstance(part, Compose | Sequential))


def _describe_form(image: LazyArray) -> tuple[Any, ...]:
    return image.dtype, image.shape[2:], image.deliver is None


def _force(leaf: Any, image: LazyArray, rng: random.Random) -> LazyArray:
    sample = Sample({"image": image}, {}, rng, None)
    try:
        leaf._run(sample, True)
    except GraphBreak:
        raise GraphBreak(f"the transform has {type(leaf).__name__}, which needs the pixels in Python") from None
    result: LazyArray = sample.data["image"]
    if result.source is not image.source:
        raise GraphBreak(f"the transform has {type(leaf).__name__}, which replaces the image")
    return result


def _survey_leaf(leaf: Any, is_certain: bool, image: LazyArray, rng: random.Random) -> Survey:
    name, start = type(leaf).__name__, len(image.steps)
    results = [_force(leaf, image, rng) for _ in range(_TRIALS)]
    variants = {result.steps[start:]: result.values[start:] for result in results}
    if len(variants) > _MAX_VARIANTS:
        raise GraphBreak(f"the transform has {name}, whose steps change with its draws")
    if not is_certain:
        variants[()] = ()
        results.append(image)
    if len(set(map(_describe_form, results))) > 1 and len(variants) > 1:
        raise GraphBreak(f"the transform has {name}, which changes the type or the channels of only some images")
    slots, *others = (make_slots(*variant) for variant in variants.items())
    for other in others:
        slots = merge_slots(slots, other)
    return Survey(slots, results[-1])


@dataclass(frozen=True)
class Pipeline:
    """A transform or a container of stoker's, as an `ArrayPipeline`."""

    transform: Any

    def __call__(self, image: Any) -> Any:
        return self.transform(image=image)["image"]

    def call_with_objects(self, image: Any, objects: Objects) -> tuple[Any, Objects]:
        data: dict[str, Any] = {"image": image}
        if objects.masks is not None and len(objects.masks):
            data["masks"] = objects.masks
        processor: Any = getattr(self.transform, "processors", {}).get("bboxes")
        if (objects.boxes is None) != (processor is None):
            raise ValueError("the Compose must have bbox_params if the data set's targets have boxes, and only then")
        if objects.boxes is not None:
            numbers = np.arange(len(objects.boxes))
            shares = normalize_bboxes(np.column_stack([objects.boxes, numbers]), objects.size)
            data["bboxes"] = convert_bboxes_from_albumentations(shares, processor.params.format, objects.size)
            data |= dict.fromkeys(processor.params.label_fields or (), numbers)
        results = self.transform(**data)
        image, masks, boxes, kept = results["image"], results.get("masks"), None, None
        size = image.shape[:2] if isinstance(image, np.ndarray) else tuple(image.shape[-2:])
        if objects.boxes is not None:
            rows = np.reshape(results["bboxes"], (-1, 5))
            shares = convert_bboxes_to_albumentations(rows, processor.params.format, size)
            boxes, kept = denormalize_bboxes(shares, size)[:, :4], rows[:, 4].astype(int).tolist()
        if masks is None and objects.masks is not None:
            masks = np.zeros((0, *size), objects.masks.dtype)
        return image, Objects(boxes, masks, size, kept)

    def note(self, image: LazyArray) -> LazyArray:
        noted: LazyArray = self.transform._note({"image": image}).data["image"]
        return noted

    def survey(self, image: LazyArray) -> Survey:
        if not isinstance(self.transform, Compose):
            raise GraphBreak(f"the transform is a {type(self.transform).__name__} outside a Compose")
        slots: list[Slot] = []
        result, rng = image, random.Random(0)
        for leaf, is_certain in [*_list_leaves(self.transform, True)]:
            added, result = _survey_leaf(leaf, is_certain, result, rng)
            slots += added
        self.note(image)  # for what the containers themselves need or refuse
        return Survey(tuple(slots), result)


def _translate(transform: Any) -> Pipeline | None:
    """A subclass with a `__call__` of its own may take anything, so it is called like any other function."""
    cls = type(transform)
    is_known = Part in cls.__mro__ and not (cls._has_own_call and is_overridden(cls, "__call__"))
    return Pipeline(transform) if is_known else None


TRANSLATORS.append(_translate)
