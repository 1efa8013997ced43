"""The table from which AutoAugment draws."""

from stoker._core.public import publish as _publish
from stoker._frontends.dali.auto_aug.augmentation import Augmentation as Augmentation  # as in DALI
from stoker._frontends.dali.auto_aug.policy import Policy

__all__ = ["Policy"]

_publish(__name__)
