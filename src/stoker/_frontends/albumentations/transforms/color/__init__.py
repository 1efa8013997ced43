"""Transforms that change colours and element types."""

from stoker._frontends.albumentations.transforms.color.levels import RandomGamma

__all__ = ["RandomGamma"]
