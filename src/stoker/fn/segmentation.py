"""Operators on masks and polygons."""

from stoker._frontends.dali.graph.calls import make_function
from stoker._frontends.dali.graph.exports import export_functions
from stoker._frontends.dali.operators.boxes import segmentation as _segmentation

random_mask_pixel = make_function(_segmentation.random_mask_pixel)
random_object_bbox = make_function(_segmentation.random_object_bbox)
select_masks = make_function(_segmentation.select_masks)

__all__ = export_functions(__name__)
