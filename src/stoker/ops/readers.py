"""Readers of data sets."""

from stoker._calls import operator_class
from stoker._operators import readers

File = operator_class(readers.file, "File")

__all__ = ["File"]
