"""Tensors whose type tells a transform what they hold, as in `torchvision.tv_tensors`."""

from stoker._core.public import publish as _publish
from stoker._frontends.vision.tv_tensors.base import TVTensor, set_return_type
from stoker._frontends.vision.tv_tensors.formats import BoundingBoxFormat, is_rotated_bounding_format
from stoker._frontends.vision.tv_tensors.kinds import BoundingBoxes, Image, KeyPoints, Label, Mask, Video
from stoker._frontends.vision.tv_tensors.old_files import allow_old_paths as _allow_old_paths
from stoker._frontends.vision.tv_tensors.wrapping import wrap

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

_publish(__name__)
_allow_old_paths(__name__)
