"""Tensors whose type tells a transform what they hold, as in `torchvision.tv_tensors`."""

from stoker.tv_tensors._base import TVTensor, set_return_type
from stoker.tv_tensors._formats import BoundingBoxFormat, is_rotated_bounding_format
from stoker.tv_tensors._kinds import BoundingBoxes, Image, KeyPoints, Label, Mask, Video
from stoker.tv_tensors._wrapping import wrap

__all__ = [
    "BoundingBoxFormat",
    "BoundingBoxes",
    "Image",
    "KeyPoints",
    "Label",
    "Mask",
    "TVTensor",
    "Video",
    "is_rotated_bounding_format",
    "set_return_type",
    "wrap",
]
