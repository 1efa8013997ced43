"""Decoders."""

from stoker._calls import function
from stoker._operators import decoders
from stoker._operators import files as _files
from stoker._operators import numpy_files as _numpy_files
from stoker._operators import video_decoder as _video_decoder
from stoker._unsupported import refusing

image = function(decoders.image)
image_crop = function(decoders.image_crop)
image_random_crop = function(decoders.image_random_crop)
image_slice = function(decoders.image_slice)
numpy = function(_numpy_files.decode_numpy)
inflate = function(_files.inflate)
video = function(_video_decoder.video)

__getattr__ = refusing(__name__)

__all__ = ["image", "image_crop", "image_random_crop", "image_slice", "inflate", "numpy", "video"]
