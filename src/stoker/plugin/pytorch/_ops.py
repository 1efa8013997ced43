"""PyTorch's operators as classes."""

from stoker._frontends.dali.graph.exports import export_classes
from stoker.plugin.pytorch import fn as _functions

__all__ = export_classes(__name__, _functions)
