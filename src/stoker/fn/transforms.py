"""Affine matrices, for `warp_affine` and `coord_transform`."""

from stoker._frontends.dali.graph.calls import function
from stoker._frontends.dali.graph.exports import export_functions
from stoker._frontends.dali.operators.geometry import matrices as _matrices

combine = function(_matrices.combine)
crop = function(_matrices.crop)
rotation = function(_matrices.rotation)
scale = function(_matrices.scale)
shear = function(_matrices.shear)
translation = function(_matrices.translation)

__all__ = export_functions(__name__)
