"""Affine matrices, for `warp_affine` and `coord_transform`."""

from stoker._frontends.dali.graph.calls import make_function
from stoker._frontends.dali.graph.exports import export_functions
from stoker._frontends.dali.operators.geometry import matrices as _matrices

combine = make_function(_matrices.combine)
crop = make_function(_matrices.crop)
rotation = make_function(_matrices.rotation)
scale = make_function(_matrices.scale)
shear = make_function(_matrices.shear)
translation = make_function(_matrices.translation)

__all__ = export_functions(__name__)
