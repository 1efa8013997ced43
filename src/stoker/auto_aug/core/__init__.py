"""The parts from which augmentations and schemes of one's own are made."""

from stoker._core.public import publish as _publish
from stoker.auto_aug.core._augmentation import Augmentation as _Augmentation
from stoker.auto_aug.core._bins import signed_bin
from stoker.auto_aug.core._select import select
from stoker.auto_aug.core.decorator import augmentation
from stoker.auto_aug.core.policy import Policy

__all__ = ["Policy", "_Augmentation", "augmentation", "select", "signed_bin"]

_publish(__name__)
