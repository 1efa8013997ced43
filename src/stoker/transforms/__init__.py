"""Transforms for code written for `torchvision.transforms`. New code should use `stoker.transforms.v2`."""

from stoker.transforms._interpolation import InterpolationMode

__all__ = ["InterpolationMode"]
