"""Data sets, as in `torchvision.datasets`. They decode only the part of an image that their transform uses.

The other names of that module, such as `CIFAR10`, are taken from an installed torchvision when they are first used.
"""

import typing as _typing

from stoker import transforms as _transforms  # noqa: F401 (it publishes the classes that samples are made of)
from stoker._core.public import publish as _publish
from stoker._frontends.vision import borrowing as _borrowing
from stoker._frontends.vision.datasets.base import VisionDataset
from stoker._frontends.vision.datasets.coco import CocoCaptions, CocoDetection
from stoker._frontends.vision.datasets.folder import DatasetFolder, ImageFolder
from stoker._frontends.vision.datasets.image_list import ImageList
from stoker._frontends.vision.datasets.records.parquet import Parquet
from stoker._frontends.vision.datasets.records.tfrecord import TFRecord
from stoker._frontends.vision.datasets.records.webdataset import WebDataset
from stoker._frontends.vision.datasets.video import VideoFolder
from stoker._frontends.vision.datasets.wrapping import wrap_dataset_for_transforms_v2
from stoker.datasets import folder

__all__ = [
    "CocoCaptions",
    "CocoDetection",
    "DatasetFolder",
    "ImageFolder",
    "ImageList",
    "Parquet",
    "TFRecord",
    "VideoFolder",
    "VisionDataset",
    "WebDataset",
    "folder",
    "wrap_dataset_for_transforms_v2",
]


def __getattr__(name: str) -> _typing.Any:
    return _borrowing.borrow(__name__, name)


_publish(__name__)
_borrowing.list_borrowed_names(__name__)
