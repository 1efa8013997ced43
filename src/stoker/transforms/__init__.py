"""Transforms for code written for `torchvision.transforms`. New code should use `stoker.transforms.v2`."""

from stoker.transforms import autoaugment, functional, transforms
from stoker.transforms.autoaugment import *  # noqa: F403
from stoker.transforms.transforms import *  # noqa: F403

__all__ = ["functional"]
__all__ += autoaugment.__all__
__all__ += transforms.__all__
