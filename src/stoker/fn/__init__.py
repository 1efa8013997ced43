"""Operators as functions."""

from stoker._calls import function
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
from stoker.fn import decoders, random, readers

resize = function(_resizing.resize)
random_resized_crop = function(_resizing.random_resized_crop)
crop = function(_cropping.crop)
slice = function(_cropping.slice_)
flip = function(_cropping.flip)
crop_mirror_normalize = function(_cropping.crop_mirror_normalize)
color_twist = function(_color.color_twist)
hsv = function(_color.hsv)
brightness_contrast = function(_color.brightness_contrast)
color_space_conversion = function(_color.color_space_conversion)
gaussian_blur = function(_blur.gaussian_blur)
cast = function(_shaping.cast)
cat = function(_shaping.cat)
stack = function(_shaping.stack)
transpose = function(_shaping.transpose)
reshape = function(_shaping.reshape)
peek_image_shape = function(_decoders.peek_image_shape)
external_source = function(_external.external_source)
python_function = function(_python.python_function)
dl_tensor_python_function = function(_python.dl_tensor_python_function)

# DALI's old names.
file_reader = function(_readers.file, "file_reader")
image_decoder = function(_decoders.image, "image_decoder")
image_decoder_crop = function(_decoders.image_crop, "image_decoder_crop")
image_decoder_random_crop = function(_decoders.image_random_crop, "image_decoder_random_crop")
image_decoder_slice = function(_decoders.image_slice, "image_decoder_slice")
coin_flip = function(_random.coin_flip, "coin_flip")
uniform = function(_random.uniform, "uniform")
normal_distribution = function(_random.normal, "normal_distribution")

__all__ = [
    "brightness_contrast",
    "cast",
    "cat",
    "coin_flip",
    "color_space_conversion",
    "color_twist",
    "crop",
    "crop_mirror_normalize",
    "decoders",
    "dl_tensor_python_function",
    "external_source",
    "file_reader",
    "flip",
    "gaussian_blur",
    "hsv",
    "image_decoder",
    "image_decoder_crop",
    "image_decoder_random_crop",
    "image_decoder_slice",
    "normal_distribution",
    "peek_image_shape",
    "python_function",
    "random",
    "random_resized_crop",
    "readers",
    "reshape",
    "resize",
    "slice",
    "stack",
    "transpose",
    "uniform",
]
