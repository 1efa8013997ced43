"""TrivialAugment (arXiv:2103.10158): each sample takes one random augmentation, of a random strength."""

from stoker._core.public import publish as _publish
from stoker._frontends.dali.auto_aug.trivial_augment import (
    apply_trivial_augment,
    get_trivial_augment_wide_suite,
    trivial_augment_wide,
)

__all__ = ["apply_trivial_augment", "get_trivial_augment_wide_suite", "trivial_augment_wide"]

_publish(__name__)
