"""DALI's second set of image decoders. Here they are the same as `decoders`."""

from stoker._calls import function
from stoker._operators import decoders as _decoders
from stoker._operators import video_decoder as _video_decoder
from stoker._unsupported import refusing

# DALI's old names.
image = function(_decoders.image, "image")
image_crop = function(_decoders.image_crop, "image_crop")
image_random_crop = function(_decoders.image_random_crop, "image_random_crop")
image_slice = function(_decoders.image_slice, "image_slice")
video = function(_video_decoder.video, "video")

__getattr__ = refusing(__name__)

__all__ = [
    "image",
    "image_crop",
    "image_random_crop",
    "image_slice",
    "video",
]
