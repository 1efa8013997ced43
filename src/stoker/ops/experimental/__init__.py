"""Operators that DALI calls experimental."""

from stoker._frontends.dali.graph.calls import operator_class
from stoker._frontends.dali.graph.unsupported import refusing
from stoker._frontends.dali.operators.color import camera as _camera
from stoker._frontends.dali.operators.color import histograms as _histograms
from stoker._frontends.dali.operators.filters import linear as _filters
from stoker._frontends.dali.operators.filters import morphology as _morphology
from stoker._frontends.dali.operators.geometry import resize_variants as _resize_variants
from stoker._frontends.dali.operators.geometry import warping as _warping
from stoker._frontends.dali.operators.io import decoders as _decoders
from stoker._frontends.dali.operators.io import files as _files
from stoker.ops.experimental import decoders, readers

WarpPerspective = operator_class(_warping.warp_perspective, "WarpPerspective")
Remap = operator_class(_warping.remap, "Remap")
MedianBlur = operator_class(_morphology.median_blur, "MedianBlur")
Erode = operator_class(_morphology.erode, "Erode")
Dilate = operator_class(_morphology.dilate, "Dilate")
Resize = operator_class(_resize_variants.resize, "Resize")

# DALI's old names.
Debayer = operator_class(_camera.debayer, "Debayer")
Equalize = operator_class(_histograms.equalize, "Equalize")
Filter = operator_class(_filters.filter_, "Filter")
Inflate = operator_class(_files.inflate, "Inflate")
TensorResize = operator_class(_resize_variants.tensor_resize, "TensorResize")
PeekImageShape = operator_class(_decoders.peek_image_shape, "PeekImageShape")

__getattr__ = refusing(__name__)

__all__ = [
    "Debayer",
    "Dilate",
    "Equalize",
    "Erode",
    "Filter",
    "Inflate",
    "MedianBlur",
    "PeekImageShape",
    "Remap",
    "Resize",
    "TensorResize",
    "WarpPerspective",
    "decoders",
    "readers",
]
