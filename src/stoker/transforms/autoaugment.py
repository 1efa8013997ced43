"""AutoAugment and its successors, for one image. `stoker.transforms.v2` describes their arguments."""

from stoker._core.public import publish as _publish
from stoker._frontends.vision.borrowing import borrow_missing_names as _borrow_missing_names
from stoker._frontends.vision.interpolation import InterpolationMode as InterpolationMode
from stoker._frontends.vision.v1.auto_augment import AugMix, AutoAugment, RandAugment, TrivialAugmentWide
from stoker._frontends.vision.v2.auto_augment import AutoAugmentPolicy

__all__ = ["AugMix", "AutoAugment", "AutoAugmentPolicy", "RandAugment", "TrivialAugmentWide"]

_publish(__name__, skip=["AutoAugmentPolicy"])
_borrow_missing_names(__name__)
