"""Tensors whose type tells a transform what they hold, as in `torchvision.tv_tensors`."""

from stoker._frontends.vision.borrowing import borrow_missing_names as _borrow_missing_names
from stoker._frontends.vision.tv_tensors import (
    BoundingBoxes,
    BoundingBoxFormat,
    Image,
    KeyPoints,
    Label,
    Mask,
    TVTensor,
    Video,
    is_rotated_bounding_format,
    set_return_type,
    wrap,
)
from stoker._frontends.vision.tv_tensors.old_files import allow_old_paths as _allow_old_paths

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

_allow_old_paths(__name__)
_borrow_missing_names(__name__)
