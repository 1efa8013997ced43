"""Transforms that resize, and the crops that go with them."""

from stoker._frontends.albumentations.transforms.resizing.crops import RandomResizedCrop, RandomSizedCrop
from stoker._frontends.albumentations.transforms.resizing.downscale import Downscale
from stoker._frontends.albumentations.transforms.resizing.safe_crops import BBoxSafeRandomCrop, RandomSizedBBoxSafeCrop
from stoker._frontends.albumentations.transforms.resizing.sizes import (
    LongestMaxSize,
    RandomScale,
    Resize,
    SmallestMaxSize,
)

__all__ = [
    "BBoxSafeRandomCrop",
    "Downscale",
    "LongestMaxSize",
    "RandomResizedCrop",
    "RandomScale",
    "RandomSizedBBoxSafeCrop",
    "RandomSizedCrop",
    "Resize",
    "SmallestMaxSize",
]
