"""Operators on masks and polygons."""

from stoker._frontends.dali.graph.calls import operator_class
from stoker._frontends.dali.operators.boxes import segmentation as _segmentation

RandomMaskPixel = operator_class(_segmentation.random_mask_pixel, "RandomMaskPixel")
RandomObjectBBox = operator_class(_segmentation.random_object_bbox, "RandomObjectBBox")
SelectMasks = operator_class(_segmentation.select_masks, "SelectMasks")

__all__ = [
    "RandomMaskPixel",
    "RandomObjectBBox",
    "SelectMasks",
]
