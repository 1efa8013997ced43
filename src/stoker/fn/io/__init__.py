"""Input and output."""

from stoker.fn.io import file

__all__ = [
    "file",
]
