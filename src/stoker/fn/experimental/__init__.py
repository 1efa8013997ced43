"""Operators that DALI calls experimental."""

from stoker._frontends.dali.graph.calls import make_function
from stoker._frontends.dali.graph.exports import export_functions
from stoker._frontends.dali.operators.color import camera as _camera
from stoker._frontends.dali.operators.color import histograms as _histograms
from stoker._frontends.dali.operators.filters import linear as _linear
from stoker._frontends.dali.operators.filters import morphology as _morphology
from stoker._frontends.dali.operators.geometry import resize_variants as _resize_variants
from stoker._frontends.dali.operators.geometry import warping as _warping
from stoker._frontends.dali.operators.io import decoders as _decoders
from stoker._frontends.dali.operators.io import files as _files
from stoker.fn.experimental import decoders, readers

warp_perspective = make_function(_warping.warp_perspective)
remap = make_function(_warping.remap)
median_blur = make_function(_morphology.median_blur)
erode = make_function(_morphology.erode)
dilate = make_function(_morphology.dilate)
resize = make_function(_resize_variants.resize)

# DALI's old names.
debayer = make_function(_camera.debayer)
equalize = make_function(_histograms.equalize)
filter = make_function(_linear.filter_)
inflate = make_function(_files.inflate)
tensor_resize = make_function(_resize_variants.tensor_resize)
peek_image_shape = make_function(_decoders.peek_image_shape)

__all__ = ["decoders", "readers"]
__all__ += export_functions(__name__)
