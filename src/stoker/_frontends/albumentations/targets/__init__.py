"""Boxes, key points and their labels."""

from stoker._frontends.albumentations.targets.bboxes import BboxParams, BboxProcessor
from stoker._frontends.albumentations.targets.keypoints import KeypointParams, KeypointsProcessor

__all__ = ["BboxParams", "BboxProcessor", "KeypointParams", "KeypointsProcessor"]
