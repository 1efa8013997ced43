# Written by scripts/write_stubs.py. Do not edit.
"""DALI's second set of image decoders. Here they are the same as `decoders`."""

from stoker.ops.decoders import Image as Image
from stoker.ops.decoders import ImageCrop as ImageCrop
from stoker.ops.decoders import ImageRandomCrop as ImageRandomCrop
from stoker.ops.decoders import ImageSlice as ImageSlice
from stoker.ops.decoders import Video as Video

__all__ = ["Image", "ImageCrop", "ImageRandomCrop", "ImageSlice", "Video"]
