"""Files."""

from stoker._calls import operator_class
from stoker._operators import files as _files

Read = operator_class(_files.read, "Read")

__all__ = [
    "Read",
]
