"""Transforms for code written for `torchvision.transforms`. New code should use `stoker.transforms.v2`."""

from stoker import tv_tensors as _tv_tensors  # noqa: F401 (it publishes the classes that transforms return)
from stoker._core.public import publish as _publish
from stoker._frontends.vision.borrowing import borrow_missing_names as _borrow_missing_names
from stoker._frontends.vision.tv_tensors.old_files import allow_old_paths as _allow_old_paths
from stoker.transforms import autoaugment, functional, transforms
from stoker.transforms import v2 as v2
from stoker.transforms.autoaugment import *  # noqa: F403
from stoker.transforms.transforms import *  # noqa: F403

__all__ = ["functional"]
__all__ += autoaugment.__all__
__all__ += transforms.__all__

_publish(__name__)
_allow_old_paths(__name__, v2.__name__)
_borrow_missing_names(__name__)
