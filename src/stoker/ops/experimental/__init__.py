"""Operators that DALI calls experimental."""

from stoker._frontends.dali.graph.exports import export_classes
from stoker.fn import experimental as _functions
from stoker.ops.experimental import decoders, readers

__all__ = ["decoders", "readers"]
__all__ += export_classes(__name__, _functions)
