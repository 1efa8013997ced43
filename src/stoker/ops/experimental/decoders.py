"""DALI's second set of image decoders. Here they are the same as `decoders`."""

from stoker._frontends.dali.graph.exports import export_classes
from stoker.fn.experimental import decoders as _functions

__all__ = export_classes(__name__, _functions)
