"""Readers of data sets."""

from stoker._calls import function
from stoker._operators import readers

file = function(readers.file)

__all__ = ["file"]
