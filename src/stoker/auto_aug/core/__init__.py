"""The parts from which augmentations and schemes of one's own are made."""

from stoker._core.public import publish as _publish
from stoker._frontends.dali.auto_aug.augmentation import Augmentation as _Augmentation
from stoker._frontends.dali.auto_aug.bins import signed_bin
from stoker._frontends.dali.auto_aug.select import select
from stoker.auto_aug.core.decorator import augmentation
from stoker.auto_aug.core.policy import Policy

__all__ = ["Policy", "_Augmentation", "augmentation", "select", "signed_bin"]

_publish(__name__)
