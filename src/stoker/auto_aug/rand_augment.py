"""RandAugment (arXiv:1909.13719): each sample takes a few random augmentations, all of one strength."""

from stoker._core.public import publish as _publish
from stoker._frontends.dali.auto_aug.rand_augment import (
    apply_rand_augment,
    get_rand_augment_non_monotonic_suite,
    get_rand_augment_suite,
    rand_augment,
)

__all__ = ["apply_rand_augment", "get_rand_augment_non_monotonic_suite", "get_rand_augment_suite", "rand_augment"]

_publish(__name__)
