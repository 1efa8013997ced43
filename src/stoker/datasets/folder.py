"""Data sets with a folder for each class. Hidden files and folders are neither samples nor classes."""

from stoker._core.public import publish as _publish
from stoker._frontends.vision.borrowing import borrow_missing_names as _borrow_missing_names
from stoker._frontends.vision.datasets import folder as _folder
from stoker._frontends.vision.datasets.base import VisionDataset as VisionDataset
from stoker._frontends.vision.datasets.folder import (
    IMG_EXTENSIONS,
    DatasetFolder,
    ImageFolder,
    default_loader,
    find_classes,
    has_file_allowed_extension,
    is_image_file,
    make_dataset,
    pil_loader,
)
from stoker._frontends.vision.patching import forward_patches as _forward_patches

__all__ = [
    "IMG_EXTENSIONS",
    "DatasetFolder",
    "ImageFolder",
    "default_loader",
    "find_classes",
    "has_file_allowed_extension",
    "is_image_file",
    "make_dataset",
    "pil_loader",
]

_publish(__name__, skip=["DatasetFolder", "ImageFolder"])
# The data sets recognize the real `pil_loader`, and decode without calling it. They must not take a user's for it.
_forward_patches(__name__, _folder, skip=["pil_loader"])
_borrow_missing_names(__name__)
