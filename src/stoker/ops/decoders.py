"""Decoders."""

from stoker._frontends.dali.graph.exports import export_classes
from stoker.fn import decoders as _functions

__all__ = export_classes(__name__, _functions)
