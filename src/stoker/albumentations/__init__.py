# ruff: noqa: F401
"""The transforms of Albumentations 2.0.8, with no need for it or for OpenCV.

Its other names come from an installed Albumentations. `ToTensorV2` imports torch when it is first used.
"""

import importlib as _importlib
import typing as _typing

from stoker._core.public import publish as _publish
from stoker._frontends.albumentations import borrowing as _borrowing
from stoker._frontends.albumentations import compiled as _compiled  # it lets data sets take a Compose
from stoker._frontends.albumentations.base import BasicTransform, DualTransform, ImageOnlyTransform
from stoker._frontends.albumentations.base_compose import BaseCompose
from stoker._frontends.albumentations.compose import Compose
from stoker._frontends.albumentations.containers import (
    OneOf,
    OneOrOther,
    RandomOrder,
    SelectiveChannelTransform,
    Sequential,
    SomeOf,
)
from stoker._frontends.albumentations.custom import Lambda, NoOp
from stoker._frontends.albumentations.legacy import *  # noqa: F403
from stoker._frontends.albumentations.peer import VERSION as __version__
from stoker._frontends.albumentations.replay import ReplayCompose
from stoker._frontends.albumentations.serialization import from_dict, load, save, to_dict
from stoker._frontends.albumentations.targets import *  # noqa: F403
from stoker._frontends.albumentations.transforms.color import *  # noqa: F403
from stoker._frontends.albumentations.transforms.dropout import *  # noqa: F403
from stoker._frontends.albumentations.transforms.filters import *  # noqa: F403
from stoker._frontends.albumentations.transforms.moves import *  # noqa: F403
from stoker._frontends.albumentations.transforms.resizing import *  # noqa: F403
from stoker._frontends.albumentations.transforms.warps import *  # noqa: F403

if _typing.TYPE_CHECKING:
    from stoker.albumentations.pytorch import ToTensorV2 as ToTensorV2

    def __getattr__(name: str) -> _typing.Any: ...


__all__ = [name for name in dir() if name[0].isupper()] + ["from_dict", "load", "save", "to_dict"]

_publish(__name__)
_borrowing.install()
# Pipelines hold processors, whose public paths these give them.
_importlib.import_module(f"{__name__}.core.bbox_utils")
_importlib.import_module(f"{__name__}.core.keypoints_utils")
