"""Pipelines that note steps on lazy arrays, as the data sets and the loader of another front end see them."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from stoker._lazy.arrays.array import LazyArray
from stoker._lazy.arrays.steps import Slot
from stoker._lazy.image.image import get_recipe


class Survey(NamedTuple):
    """What a pipeline is expected to note, and an example of its result."""

    slots: tuple[Slot, ...]
    result: LazyArray


class ArrayPipeline(Protocol):
    def __call__(self, image: Any) -> Any:
        """The result for an array, which may be lazy."""

    def note(self, image: LazyArray) -> LazyArray:
        """Makes the draws of one call, and computes nothing that it need not."""

    def survey(self, image: LazyArray) -> Survey:
        """Tries every part. Raises `GraphBreak` if the pipeline cannot be one program for all samples."""


Translator = Callable[[Any], ArrayPipeline | None]

# Each knows some classes of transforms, and gives None for all others.
TRANSLATORS: list[Translator] = []


def find_pipeline(transform: Any) -> ArrayPipeline | None:
    for translate in TRANSLATORS:
        if (pipeline := translate(transform)) is not None:
            return pipeline
    return None


def call_pipeline(pipeline: ArrayPipeline, image: Any) -> Any:
    """For what a data set has read. A lazy image stays lazy, so that a crop runs inside its decoder."""
    if (recipe := get_recipe(image)) is not None:
        return pipeline(LazyArray.from_recipe(recipe))
    return pipeline(np.array(image) if hasattr(image, "getbands") else image)
