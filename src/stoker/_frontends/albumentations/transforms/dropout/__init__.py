"""Transforms that overwrite holes, pixels or channels."""

from stoker._frontends.albumentations.transforms.dropout.elements import ChannelDropout, PixelDropout
from stoker._frontends.albumentations.transforms.dropout.holes import CoarseDropout, Erasing, GridDropout

__all__ = ["ChannelDropout", "CoarseDropout", "Erasing", "GridDropout", "PixelDropout"]
