"""Decoders."""

from stoker._frontends.dali.graph.calls import operator_class
from stoker._frontends.dali.graph.unsupported import refusing
from stoker._frontends.dali.operators.io import decoders
from stoker._frontends.dali.operators.io import files as _files
from stoker._frontends.dali.operators.io import numpy_files as _numpy_files
from stoker._frontends.dali.operators.video import decoder as _video_decoder

Image = operator_class(decoders.image, "Image")
ImageCrop = operator_class(decoders.image_crop, "ImageCrop")
ImageRandomCrop = operator_class(decoders.image_random_crop, "ImageRandomCrop")
ImageSlice = operator_class(decoders.image_slice, "ImageSlice")
Numpy = operator_class(_numpy_files.decode_numpy, "Numpy")
Inflate = operator_class(_files.inflate, "Inflate")
Video = operator_class(_video_decoder.video, "Video")

__getattr__ = refusing(__name__)

__all__ = ["Image", "ImageCrop", "ImageRandomCrop", "ImageSlice", "Inflate", "Numpy", "Video"]
