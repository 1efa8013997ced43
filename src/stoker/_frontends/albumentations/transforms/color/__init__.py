"""Transforms that change colours and element types."""

from stoker._frontends.albumentations.transforms.color.brightness import RandomBrightnessContrast, RGBShift
from stoker._frontends.albumentations.transforms.color.channels import ChannelShuffle, ToGray
from stoker._frontends.albumentations.transforms.color.conversions import FromFloat, ToFloat
from stoker._frontends.albumentations.transforms.color.histograms import CLAHE, Equalize
from stoker._frontends.albumentations.transforms.color.hues import ColorJitter, HueSaturationValue
from stoker._frontends.albumentations.transforms.color.levels import InvertImg, Posterize, RandomGamma, Solarize
from stoker._frontends.albumentations.transforms.color.normalization import Normalize

__all__ = [
    "CLAHE",
    "ChannelShuffle",
    "ColorJitter",
    "Equalize",
    "FromFloat",
    "HueSaturationValue",
    "InvertImg",
    "Normalize",
    "Posterize",
    "RGBShift",
    "RandomBrightnessContrast",
    "RandomGamma",
    "Solarize",
    "ToFloat",
    "ToGray",
]
