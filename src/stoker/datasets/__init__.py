"""Data sets, as in `torchvision.datasets`. They decode only the part of an image that their transform uses.

The other classes of that module, such as `CIFAR10`, are taken from an installed torchvision when they are first used.
"""

from stoker import transforms as _transforms  # noqa: F401 (it publishes the classes that samples are made of)
from stoker._core.public import publish as _publish
from stoker._frontends.vision.datasets.base import VisionDataset
from stoker._frontends.vision.datasets.coco import CocoCaptions, CocoDetection
from stoker._frontends.vision.datasets.folder import DatasetFolder, ImageFolder
from stoker._frontends.vision.datasets.image_list import ImageList
from stoker._frontends.vision.datasets.installed import find_dataset_class as _find_dataset_class
from stoker._frontends.vision.datasets.video import VideoFolder
from stoker._frontends.vision.datasets.wrapping import wrap_dataset_for_transforms_v2
from stoker.datasets import folder

__all__ = [
    "CocoCaptions",
    "CocoDetection",
    "DatasetFolder",
    "ImageFolder",
    "ImageList",
    "VideoFolder",
    "VisionDataset",
    "folder",
    "wrap_dataset_for_transforms_v2",
]

__getattr__ = _find_dataset_class

_publish(__name__)
