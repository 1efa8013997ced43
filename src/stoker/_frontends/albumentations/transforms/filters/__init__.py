"""Transforms that blur, sharpen, add noise or compress."""

from stoker._frontends.albumentations.transforms.filters.blurs import Blur, GaussianBlur, MedianBlur, MotionBlur
from stoker._frontends.albumentations.transforms.filters.compression import ImageCompression
from stoker._frontends.albumentations.transforms.filters.noise import (
    GaussNoise,
    ISONoise,
    MultiplicativeNoise,
    SaltAndPepper,
)
from stoker._frontends.albumentations.transforms.filters.sharpening import Sharpen

__all__ = [
    "Blur",
    "GaussNoise",
    "GaussianBlur",
    "ISONoise",
    "ImageCompression",
    "MedianBlur",
    "MotionBlur",
    "MultiplicativeNoise",
    "SaltAndPepper",
    "Sharpen",
]
