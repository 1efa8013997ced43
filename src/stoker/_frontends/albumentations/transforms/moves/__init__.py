"""Transforms that only move pixels: flips, turns, crops and padding."""

from stoker._frontends.albumentations.transforms.moves.crops import (
    CenterCrop,
    Crop,
    CropNonEmptyMaskIfExists,
    RandomCrop,
)
from stoker._frontends.albumentations.transforms.moves.flips import (
    D4,
    HorizontalFlip,
    RandomRotate90,
    SquareSymmetry,
    Transpose,
    VerticalFlip,
)
from stoker._frontends.albumentations.transforms.moves.pads import Pad, PadIfNeeded

__all__ = [
    "D4",
    "CenterCrop",
    "Crop",
    "CropNonEmptyMaskIfExists",
    "HorizontalFlip",
    "Pad",
    "PadIfNeeded",
    "RandomCrop",
    "RandomRotate90",
    "SquareSymmetry",
    "Transpose",
    "VerticalFlip",
]
