"""Operators as classes: arguments go to the constructor, and inputs to the call."""

from stoker._calls import operator_class
from stoker._operators import blur as _blur
from stoker._operators import color as _color
from stoker._operators import cropping as _cropping
from stoker._operators import decoders as _decoders
from stoker._operators import external as _external
from stoker._operators import python as _python
from stoker._operators import random as _random
from stoker._operators import readers as _readers
from stoker._operators import resizing as _resizing
from stoker._operators import shaping as _shaping
from stoker.ops import decoders, random, readers

Resize = operator_class(_resizing.resize, "Resize")
RandomResizedCrop = operator_class(_resizing.random_resized_crop, "RandomResizedCrop")
Crop = operator_class(_cropping.crop, "Crop")
Slice = operator_class(_cropping.slice_, "Slice")
Flip = operator_class(_cropping.flip, "Flip")
CropMirrorNormalize = operator_class(_cropping.crop_mirror_normalize, "CropMirrorNormalize")
ColorTwist = operator_class(_color.color_twist, "ColorTwist")
Hsv = operator_class(_color.hsv, "Hsv")
BrightnessContrast = operator_class(_color.brightness_contrast, "BrightnessContrast")
ColorSpaceConversion = operator_class(_color.color_space_conversion, "ColorSpaceConversion")
GaussianBlur = operator_class(_blur.gaussian_blur, "GaussianBlur")
Cast = operator_class(_shaping.cast, "Cast")
Cat = operator_class(_shaping.cat, "Cat")
Stack = operator_class(_shaping.stack, "Stack")
Transpose = operator_class(_shaping.transpose, "Transpose")
Reshape = operator_class(_shaping.reshape, "Reshape")
PeekImageShape = operator_class(_decoders.peek_image_shape, "PeekImageShape")
ExternalSource = operator_class(_external.external_source, "ExternalSource")
PythonFunction = operator_class(_python.python_function, "PythonFunction")
DLTensorPythonFunction = operator_class(_python.dl_tensor_python_function, "DLTensorPythonFunction")

# DALI's old names.
FileReader = operator_class(_readers.file, "FileReader")
ImageDecoder = operator_class(_decoders.image, "ImageDecoder")
ImageDecoderCrop = operator_class(_decoders.image_crop, "ImageDecoderCrop")
ImageDecoderRandomCrop = operator_class(_decoders.image_random_crop, "ImageDecoderRandomCrop")
ImageDecoderSlice = operator_class(_decoders.image_slice, "ImageDecoderSlice")
CoinFlip = operator_class(_random.coin_flip, "CoinFlip")
Uniform = operator_class(_random.uniform, "Uniform")
NormalDistribution = operator_class(_random.normal, "NormalDistribution")

__all__ = [
    "BrightnessContrast",
    "Cast",
    "Cat",
    "CoinFlip",
    "ColorSpaceConversion",
    "ColorTwist",
    "Crop",
    "CropMirrorNormalize",
    "DLTensorPythonFunction",
    "ExternalSource",
    "FileReader",
    "Flip",
    "GaussianBlur",
    "Hsv",
    "ImageDecoder",
    "ImageDecoderCrop",
    "ImageDecoderRandomCrop",
    "ImageDecoderSlice",
    "NormalDistribution",
    "PeekImageShape",
    "PythonFunction",
    "RandomResizedCrop",
    "Reshape",
    "Resize",
    "Slice",
    "Stack",
    "Transpose",
    "Uniform",
    "decoders",
    "random",
    "readers",
]
