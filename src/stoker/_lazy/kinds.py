"""What a value in a sample is. Tensors are recognized by name, so that neither torch nor torchvision is imported."""

import enum
import functools
from collections.abc import Callable
from typing import TypeVar

import numpy as np
import PIL.Image

T = TypeVar("T")


class Kind(enum.Flag):
    PIL = enum.auto()
    ARRAY = enum.auto()  # NumPy's
    TENSOR = enum.auto()  # without a type
    IMAGE = enum.auto()
    VIDEO = enum.auto()
    MASK = enum.auto()
    BOXES = enum.auto()
    KEYPOINTS = enum.auto()
    TYPED = enum.auto()  # any other TVTensor
    OTHER = enum.auto()


PICTURES = Kind.PIL | Kind.TENSOR | Kind.IMAGE | Kind.VIDEO
PIXELS = PICTURES | Kind.MASK
POINTS = Kind.BOXES | Kind.KEYPOINTS
SPATIAL = PIXELS | POINTS
TENSORS = ~(Kind.PIL | Kind.ARRAY | Kind.OTHER)

_TYPED_PACKAGES = ("stoker.tv_tensors", "torchvision.tv_tensors")
_TYPED = {
    "Image": Kind.IMAGE,
    "Video": Kind.VIDEO,
    "Mask": Kind.MASK,
    "BoundingBoxes": Kind.BOXES,
    "KeyPoints": Kind.KEYPOINTS,
    "TVTensor": Kind.TYPED,
}


def cache_by_class(function: Callable[[type], T]) -> Callable[[type], T]:
    """Caches a function of a class, which every call of a transform needs."""
    return functools.lru_cache(maxsize=1024)(function)


def own_kind(cls: type) -> Kind | None:
    """The kind that this very class defines, if it is one of the typed tensors."""
    return _TYPED.get(cls.__name__) if cls.__module__.startswith(_TYPED_PACKAGES) else None


@cache_by_class
def kind_of_class(cls: type) -> Kind:
    if any((base.__module__, base.__name__) == ("torch", "Tensor") for base in cls.__mro__):
        return next(filter(None, map(own_kind, cls.__mro__)), Kind.TENSOR)
    if issubclass(cls, PIL.Image.Image):
        return Kind.PIL
    return Kind.ARRAY if issubclass(cls, np.ndarray) else Kind.OTHER
