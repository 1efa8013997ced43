"""The transforms as functions without randomness, as in `torchvision.transforms.functional`.

Each takes a PIL image, or a tensor of the shape (..., C, H, W). `stoker.transforms.v2.functional` describes the
arguments.
"""

from stoker._core.public import publish as _publish
from stoker._frontends.vision.borrowing import borrow_missing_names as _borrow_missing_names
from stoker._frontends.vision.interpolation import InterpolationMode
from stoker._frontends.vision.patching import forward_patches as _forward_patches
from stoker._frontends.vision.v1 import functional as _functional
from stoker._frontends.vision.v1.functional import (
    adjust_brightness,
    adjust_contrast,
    adjust_gamma,
    adjust_hue,
    adjust_saturation,
    adjust_sharpness,
    affine,
    autocontrast,
    center_crop,
    convert_image_dtype,
    crop,
    elastic_transform,
    equalize,
    erase,
    five_crop,
    gaussian_blur,
    get_dimensions,
    get_image_num_channels,
    get_image_size,
    hflip,
    invert,
    normalize,
    pad,
    perspective,
    pil_modes_mapping,
    pil_to_tensor,
    posterize,
    resize,
    resized_crop,
    rgb_to_grayscale,
    rotate,
    solarize,
    ten_crop,
    to_grayscale,
    to_pil_image,
    to_tensor,
    vflip,
)

__all__ = [
    "InterpolationMode",
    "adjust_brightness",
    "adjust_contrast",
    "adjust_gamma",
    "adjust_hue",
    "adjust_saturation",
    "adjust_sharpness",
    "affine",
    "autocontrast",
    "center_crop",
    "convert_image_dtype",
    "crop",
    "elastic_transform",
    "equalize",
    "erase",
    "five_crop",
    "gaussian_blur",
    "get_dimensions",
    "get_image_num_channels",
    "get_image_size",
    "hflip",
    "invert",
    "normalize",
    "pad",
    "perspective",
    "pil_modes_mapping",
    "pil_to_tensor",
    "posterize",
    "resize",
    "resized_crop",
    "rgb_to_grayscale",
    "rotate",
    "solarize",
    "ten_crop",
    "to_grayscale",
    "to_pil_image",
    "to_tensor",
    "vflip",
]

_publish(__name__, skip=["InterpolationMode"])
_forward_patches(__name__, _functional)
_borrow_missing_names(__name__)
