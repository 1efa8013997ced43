"""The base classes, and tools for subclasses. Its other modules, such as `composition`, are made when imported."""

from stoker._frontends.albumentations.borrowing import borrow_missing_names as _borrow_missing_names

_borrow_missing_names(__name__)
