"""Pipelines that note steps on lazy arrays, as the data sets and the loader of another front end see them."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
import PIL.Image

from stoker._core.batch import Array
from stoker._lazy.arrays.array import LazyArray
from stoker._lazy.arrays.steps import Slot
from stoker._lazy.image.image import get_recipe


class Survey(NamedTuple):
    """What a pipeline is expected to note, and an example of its result."""

    slots: tuple[Slot, ...]
    result: LazyArray


class Objects(NamedTuple):
    """What is marked in an image.

    Attributes:
        boxes: Rows of x_min, y_min, x_max and y_max in pixels.
        masks: One for each object.
        kept: In a result, the numbers of the objects that are left, or None for all.
        size: The image's height and width.
    """

    boxes: Array | None
    masks: Any
    size: tuple[int, int]
    kept: list[int] | None = None


class ArrayPipeline(Protocol):
    """Two are equal if they will always do the same."""

    def __call__(self, image: Any) -> Any:
        """The result for an array, which may be lazy."""

    def call_with_objects(self, image: Any, objects: Objects) -> tuple[Any, Objects]: ...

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


def to_pixels(image: Any) -> Any:
    """What a data set has read, for a pipeline. A lazy image stays lazy, so that a crop runs inside its decoder."""
    if (recipe := get_recipe(image)) is not None:
        return LazyArray.from_recipe(recipe)
    return np.array(image) if isinstance(image, PIL.Image.Image) else image
