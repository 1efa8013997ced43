"""DALI's second set of image decoders. Here they are the same as `decoders`."""

from stoker._frontends.dali.graph.calls import make_function
from stoker._frontends.dali.graph.exports import export_functions
from stoker._frontends.dali.operators.io import decoders as _decoders
from stoker._frontends.dali.operators.video import decoder as _video_decoder

# DALI's old names.
image = make_function(_decoders.image)
image_crop = make_function(_decoders.image_crop)
image_random_crop = make_function(_decoders.image_random_crop)
image_slice = make_function(_decoders.image_slice)
video = make_function(_video_decoder.video)

__all__ = export_functions(__name__)
