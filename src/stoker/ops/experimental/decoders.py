"""DALI's second set of image decoders. Here they are the same as `decoders`."""

from stoker._frontends.dali.graph.calls import operator_class
from stoker._frontends.dali.graph.unsupported import refusing
from stoker._frontends.dali.operators.io import decoders as _decoders
from stoker._frontends.dali.operators.video import decoder as _video_decoder

# DALI's old names.
Image = operator_class(_decoders.image, "Image")
ImageCrop = operator_class(_decoders.image_crop, "ImageCrop")
ImageRandomCrop = operator_class(_decoders.image_random_crop, "ImageRandomCrop")
ImageSlice = operator_class(_decoders.image_slice, "ImageSlice")
Video = operator_class(_video_decoder.video, "Video")

__getattr__ = refusing(__name__)

__all__ = [
    "Image",
    "ImageCrop",
    "ImageRandomCrop",
    "ImageSlice",
    "Video",
]
