"""AutoAugment (arXiv:1805.09501): each sample takes one of a policy's short sequences of augmentations."""

from stoker._core.public import publish as _publish
from stoker._frontends.dali.auto_aug.auto_augment import (
    apply_auto_augment,
    auto_augment,
    auto_augment_image_net,
    get_image_net_policy,
    get_reduced_cifar10_policy,
    get_reduced_image_net_policy,
    get_svhn_policy,
)
from stoker.auto_aug.core import Policy

__all__ = [
    "Policy",
    "apply_auto_augment",
    "auto_augment",
    "auto_augment_image_net",
    "get_image_net_policy",
    "get_reduced_cifar10_policy",
    "get_reduced_image_net_policy",
    "get_svhn_policy",
]

_publish(__name__)
