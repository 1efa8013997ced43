"""Transforms that change colours and element types."""

from stoker._frontends.albumentations.transforms.color.brightness import RandomBrightnessContrast, RGBShift
from stoker._frontends.albumentations.transforms.color.conversions import FromFloat, ToFloat
from stoker._frontends.albumentations.transforms.color.levels import InvertImg, Posterize, RandomGamma, Solarize
from stoker._frontends.albumentations.transforms.color.normalization import Normalize

__all__ = [
    "FromFloat",
    "InvertImg",
    "Normalize",
    "Posterize",
    "RGBShift",
    "RandomBrightnessContrast",
    "RandomGamma",
    "Solarize",
    "ToFloat",
]
