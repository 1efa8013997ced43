"""The transform that gives PyTorch's tensors. This module imports torch."""

from stoker._core.public import publish as _publish
from stoker._frontends.albumentations.borrowing import borrow_missing_names as _borrow_missing_names
from stoker._frontends.albumentations.pytorch import ToTensorV2

__all__ = ["ToTensorV2"]

_publish(__name__)
_borrow_missing_names(__name__)
