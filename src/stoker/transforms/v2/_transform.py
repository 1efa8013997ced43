"""The bases of transforms, under torchvision's path. Its own bases cannot call stoker's functionals as kernels."""

from stoker._frontends.vision.borrowing import borrow_missing_names as _borrow_missing_names
from stoker._frontends.vision.v2.transform import Transform, _RandomApplyTransform

__all__ = ["Transform", "_RandomApplyTransform"]

_borrow_missing_names(__name__)
