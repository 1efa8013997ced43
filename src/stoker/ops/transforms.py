"""Affine matrices, for `warp_affine` and `coord_transform`."""

from stoker._frontends.dali.graph.calls import operator_class
from stoker._frontends.dali.operators.geometry import matrices as _matrices

Combine = operator_class(_matrices.combine, "Combine")
Crop = operator_class(_matrices.crop, "Crop")
Rotation = operator_class(_matrices.rotation, "Rotation")
Scale = operator_class(_matrices.scale, "Scale")
Shear = operator_class(_matrices.shear, "Shear")
Translation = operator_class(_matrices.translation, "Translation")

__all__ = [
    "Combine",
    "Crop",
    "Rotation",
    "Scale",
    "Shear",
    "Translation",
]
