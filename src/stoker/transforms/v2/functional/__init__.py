"""The transforms as functions without randomness, as in `torchvision.transforms.v2.functional`."""

from stoker.transforms._interpolation import InterpolationMode
from stoker.transforms.v2._queries import is_pure_tensor
from stoker.transforms.v2.functional._conversion import (
    convert_image_dtype,
    normalize,
    normalize_image,
    normalize_video,
    pil_to_tensor,
    to_dtype,
    to_dtype_image,
    to_dtype_video,
    to_image,
    to_pil_image,
    to_tensor,
)
from stoker.transforms.v2.functional._registry import register_kernel

__all__ = [
    "InterpolationMode",
    "convert_image_dtype",
    "is_pure_tensor",
    "normalize",
    "normalize_image",
    "normalize_video",
    "pil_to_tensor",
    "register_kernel",
    "to_dtype",
    "to_dtype_image",
    "to_dtype_video",
    "to_image",
    "to_pil_image",
    "to_tensor",
]
