"""Decoders."""

from stoker._frontends.dali.graph.calls import function
from stoker._frontends.dali.graph.unsupported import refusing
from stoker._frontends.dali.operators.io import decoders
from stoker._frontends.dali.operators.io import files as _files
from stoker._frontends.dali.operators.io import numpy_files as _numpy_files
from stoker._frontends.dali.operators.video import decoder as _video_decoder

image = function(decoders.image)
image_crop = function(decoders.image_crop)
image_random_crop = function(decoders.image_random_crop)
image_slice = function(decoders.image_slice)
numpy = function(_numpy_files.decode_numpy)
inflate = function(_files.inflate)
video = function(_video_decoder.video)

__getattr__ = refusing(__name__)

__all__ = ["image", "image_crop", "image_random_crop", "image_slice", "inflate", "numpy", "video"]
