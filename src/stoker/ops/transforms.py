"""Affine matrices, for `warp_affine` and `coord_transform`."""

from stoker._frontends.dali.graph.exports import export_classes
from stoker.fn import transforms as _functions

__all__ = export_classes(__name__, _functions)
