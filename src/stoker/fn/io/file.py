"""Files."""

from stoker._frontends.dali.graph.calls import function
from stoker._frontends.dali.operators.io import files as _files

read = function(_files.read)

__all__ = [
    "read",
]
