"""Input and output."""

from stoker.ops.io import file

__all__ = [
    "file",
]
