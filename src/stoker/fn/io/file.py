"""Files."""

from stoker._calls import function
from stoker._operators import files as _files

read = function(_files.read)

__all__ = [
    "read",
]
