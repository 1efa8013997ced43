# Written by scripts/write_stubs.py. Do not edit.
"""DALI's second set of image decoders. Here they are the same as `decoders`."""

from stoker.fn.decoders import image as image
from stoker.fn.decoders import image_crop as image_crop
from stoker.fn.decoders import image_random_crop as image_random_crop
from stoker.fn.decoders import image_slice as image_slice
from stoker.fn.decoders import video as video

__all__ = ["image", "image_crop", "image_random_crop", "image_slice", "video"]
