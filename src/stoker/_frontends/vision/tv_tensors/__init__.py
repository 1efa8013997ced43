"""The typed tensors, which `stoker.tv_tensors` exports."""

from stoker._core.public import publish_as
from stoker._frontends.vision.tv_tensors.base import TVTensor, set_return_type
from stoker._frontends.vision.tv_tensors.formats import BoundingBoxFormat, is_rotated_bounding_format
from stoker._frontends.vision.tv_tensors.kinds import BoundingBoxes, Image, KeyPoints, Label, Mask, Video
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

# Tracing recognizes these classes by their public path, so they need it even if the public module is not imported yet.
for _name in __all__:
    publish_as("stoker.tv_tensors", _name, globals()[_name])
