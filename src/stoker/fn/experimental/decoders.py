"""DALI's second set of image decoders. Here they are the same as `decoders`."""

from stoker._frontends.dali.graph.calls import function
from stoker._frontends.dali.graph.exports import export_functions
from stoker._frontends.dali.operators.io import decoders as _decoders
from stoker._frontends.dali.operators.video import decoder as _video_decoder

# DALI's old names.
image = function(_decoders.image)
image_crop = function(_decoders.image_crop)
image_random_crop = function(_decoders.image_random_crop)
image_slice = function(_decoders.image_slice)
video = function(_video_decoder.video)

__all__ = export_functions(__name__)
