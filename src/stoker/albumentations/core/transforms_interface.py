"""The base classes of transforms."""

from stoker._core.public import publish as _publish
from stoker._frontends.albumentations.base import BasicTransform, DualTransform, ImageOnlyTransform
from stoker._frontends.albumentations.borrowing import borrow_missing_names as _borrow_missing_names
from stoker._frontends.albumentations.custom import NoOp, to_tuple

__all__ = ["BasicTransform", "DualTransform", "ImageOnlyTransform", "NoOp", "to_tuple"]

_publish(__name__)
_borrow_missing_names(__name__)
