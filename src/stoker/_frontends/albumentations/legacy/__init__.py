"""The spellings of Albumentations 1.3.1. Importing this declares them."""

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
