"""Data sets, as in `torchvision.datasets`. They decode only the part of an image that their transform uses."""

from stoker import transforms as _transforms  # noqa: F401 (it publishes the classes that samples are made of)
from stoker._core.public import publish as _publish
from stoker.datasets import folder
from stoker.datasets._coco import CocoCaptions, CocoDetection
from stoker.datasets._video import VideoFolder
from stoker.datasets._vision import VisionDataset
from stoker.datasets._wrapping import wrap_dataset_for_transforms_v2
from stoker.datasets.folder import DatasetFolder, ImageFolder

__all__ = [
    "CocoCaptions",
    "CocoDetection",
    "DatasetFolder",
    "ImageFolder",
    "VideoFolder",
    "VisionDataset",
    "folder",
    "wrap_dataset_for_transforms_v2",
]

_publish(__name__)
