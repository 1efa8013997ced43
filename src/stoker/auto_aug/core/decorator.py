"""Makes augmentations of functions."""

from stoker._core.public import publish as _publish
from stoker._frontends.dali.auto_aug.augmentation import Augmentation as Augmentation  # as in DALI
from stoker._frontends.dali.auto_aug.decorator import augmentation

__all__ = ["augmentation"]

_publish(__name__)
