"""The spellings of Albumentations 1.3.1. Importing this declares them."""

from collections.abc import Mapping
from typing import Any

from stoker._frontends.albumentations.base import BasicTransform
from stoker._frontends.albumentations.construction import SPELLINGS
from stoker._frontends.albumentations.legacy import colors, dropout, filters, moves, warps  # noqa: F401
from stoker._frontends.albumentations.legacy.removed import (
    Cutout,
    Flip,
    JpegCompression,
    RandomBrightness,
    RandomContrast,
)
from stoker._frontends.albumentations.transforms.filters import ImageCompression
from stoker._frontends.albumentations.transforms.moves import PadIfNeeded
from stoker._frontends.albumentations.transforms.resizing import Downscale

__all__ = ["Cutout", "Flip", "JpegCompression", "RandomBrightness", "RandomContrast"]

Downscale.Interpolation = filters.Interpolation
ImageCompression.ImageCompressionType = filters.ImageCompressionType
PadIfNeeded.PositionType = moves.PositionType


def translate(name: str, arguments: Mapping[str, Any]) -> BasicTransform | None:
    """The transform that 1.3.1's class of that name is with these arguments. None if stoker has no such class."""
    if name == "ToTensorV2":
        from stoker._frontends.albumentations import pytorch  # noqa: F401
    classes = [BasicTransform] if name in SPELLINGS else []
    for cls in classes:
        if cls.__name__ == name:
            # That keyword selects 1.3.1's meaning even where 2.0.8 has all the others.
            return cls(**{"always_apply": SPELLINGS[name].defaults["always_apply"], **arguments})
        classes += [derived for derived in cls.__subclasses__() if derived.__module__.startswith("stoker.")]
    return None
