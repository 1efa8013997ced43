"""Converts key points."""

from stoker._core.public import publish as _publish
from stoker._frontends.albumentations.borrowing import borrow_missing_names as _borrow_missing_names
from stoker._frontends.albumentations.targets.keypoints import (
    KeypointParams,
    KeypointsProcessor,
    convert_keypoints_from_albumentations,
    convert_keypoints_to_albumentations,
)

__all__ = [
    "KeypointParams",
    "KeypointsProcessor",
    "convert_keypoints_from_albumentations",
    "convert_keypoints_to_albumentations",
]

_publish(__name__)
_borrow_missing_names(__name__)
