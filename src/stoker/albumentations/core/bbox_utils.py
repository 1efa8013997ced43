"""Converts and checks boxes."""

from stoker._core.public import publish as _publish
from stoker._frontends.albumentations.borrowing import borrow_missing_names as _borrow_missing_names
from stoker._frontends.albumentations.targets.bboxes import (
    BboxParams,
    BboxProcessor,
    check_bboxes,
    convert_bboxes_from_albumentations,
    convert_bboxes_to_albumentations,
    filter_bboxes,
)
from stoker._frontends.albumentations.targets.geometry import denormalize_bboxes, normalize_bboxes

__all__ = [
    "BboxParams",
    "BboxProcessor",
    "check_bboxes",
    "convert_bboxes_from_albumentations",
    "convert_bboxes_to_albumentations",
    "denormalize_bboxes",
    "filter_bboxes",
    "normalize_bboxes",
]

_publish(__name__)
_borrow_missing_names(__name__)
