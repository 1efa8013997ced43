"""Files."""

from stoker._frontends.dali.graph.calls import operator_class
from stoker._frontends.dali.operators.io import files as _files

Read = operator_class(_files.read, "Read")

__all__ = [
    "Read",
]
