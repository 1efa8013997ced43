"""Transforms that read each pixel at a position of its own: by a matrix, or by maps."""

from stoker._frontends.albumentations.transforms.warps.affine import Affine, ShiftScaleRotate
from stoker._frontends.albumentations.transforms.warps.distortions import (
    ElasticTransform,
    GridDistortion,
    OpticalDistortion,
)
from stoker._frontends.albumentations.transforms.warps.perspective import Perspective
from stoker._frontends.albumentations.transforms.warps.rotation import Rotate, SafeRotate

__all__ = [
    "Affine",
    "ElasticTransform",
    "GridDistortion",
    "OpticalDistortion",
    "Perspective",
    "Rotate",
    "SafeRotate",
    "ShiftScaleRotate",
]
