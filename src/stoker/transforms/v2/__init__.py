"""Transforms of images, videos, masks, boxes and key points, as in `torchvision.transforms.v2`."""

from stoker.transforms._interpolation import InterpolationMode
from stoker.transforms.v2 import functional
from stoker.transforms.v2._containers import Compose, MultiView, RandomApply, RandomChoice, RandomOrder
from stoker.transforms.v2._conversion import (
    ConvertImageDtype,
    Identity,
    Lambda,
    Normalize,
    PILToTensor,
    ToDtype,
    ToImage,
    ToPILImage,
    ToPureTensor,
    ToTensor,
)
from stoker.transforms.v2._queries import (
    check_type,
    get_bounding_boxes,
    get_keypoints,
    has_all,
    has_any,
    query_chw,
    query_size,
)
from stoker.transforms.v2._transform import Transform

__all__ = [
    "Compose",
    "ConvertImageDtype",
    "Identity",
    "InterpolationMode",
    "Lambda",
    "MultiView",
    "Normalize",
    "PILToTensor",
    "RandomApply",
    "RandomChoice",
    "RandomOrder",
    "ToDtype",
    "ToImage",
    "ToPILImage",
    "ToPureTensor",
    "ToTensor",
    "Transform",
    "check_type",
    "functional",
    "get_bounding_boxes",
    "get_keypoints",
    "has_all",
    "has_any",
    "query_chw",
    "query_size",
]
