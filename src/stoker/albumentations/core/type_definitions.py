"""The names of the kinds of targets."""

from stoker._core.public import publish as _publish
from stoker._frontends.albumentations.borrowing import borrow_missing_names as _borrow_missing_names
from stoker._frontends.albumentations.custom import Targets

__all__ = ["Targets"]

_publish(__name__)
_borrow_missing_names(__name__)
