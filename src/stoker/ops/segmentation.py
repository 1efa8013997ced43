"""Operators on masks and polygons."""

from stoker._frontends.dali.graph.exports import export_classes
from stoker.fn import segmentation as _functions

__all__ = export_classes(__name__, _functions)
