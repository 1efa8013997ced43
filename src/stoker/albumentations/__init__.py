"""The transforms of Albumentations 2.0.8, with no need for it or for OpenCV.

Its other names come from an installed Albumentations. `ToTensorV2` imports torch when it is first used.
"""

import importlib as _importlib
import typing as _typing

from stoker._core.public import publish as _publish
from stoker._frontends.albumentations import borrowing as _borrowing
from stoker._frontends.albumentations import compiled as _compiled  # noqa: F401 (it lets data sets take a Compose)
from stoker._frontends.albumentations.base import BasicTransform, DualTransform, ImageOnlyTransform
from stoker._frontends.albumentations.base_compose import BaseCompose
from stoker._frontends.albumentations.compose import Compose
from stoker._frontends.albumentations.containers import (
    OneOf,
    OneOrOther,
    RandomOrder,
    SelectiveChannelTransform,
    Sequential,
    SomeOf,
)
from stoker._frontends.albumentations.custom import Lambda, NoOp
from stoker._frontends.albumentations.legacy import Cutout, Flip, JpegCompression, RandomBrightness, RandomContrast
from stoker._frontends.albumentations.peer import VERSION as __version__  # noqa: F401
from stoker._frontends.albumentations.replay import ReplayCompose
from stoker._frontends.albumentations.serialization import from_dict, load, save, to_dict
from stoker._frontends.albumentations.targets import BboxParams, KeypointParams
from stoker._frontends.albumentations.transforms.color import (
    CLAHE,
    ChannelShuffle,
    ColorJitter,
    Equalize,
    FromFloat,
    HueSaturationValue,
    InvertImg,
    Normalize,
    Posterize,
    RandomBrightnessContrast,
    RandomGamma,
    RGBShift,
    Solarize,
    ToFloat,
    ToGray,
)
from stoker._frontends.albumentations.transforms.dropout import (
    ChannelDropout,
    CoarseDropout,
    Erasing,
    GridDropout,
    PixelDropout,
)
from stoker._frontends.albumentations.transforms.filters import (
    Blur,
    GaussianBlur,
    GaussNoise,
    ImageCompression,
    ISONoise,
    MedianBlur,
    MotionBlur,
    MultiplicativeNoise,
    SaltAndPepper,
    Sharpen,
)
from stoker._frontends.albumentations.transforms.moves import (
    D4,
    CenterCrop,
    Crop,
    CropNonEmptyMaskIfExists,
    HorizontalFlip,
    Pad,
    PadIfNeeded,
    RandomCrop,
    RandomRotate90,
    SquareSymmetry,
    Transpose,
    VerticalFlip,
)
from stoker._frontends.albumentations.transforms.resizing import (
    BBoxSafeRandomCrop,
    Downscale,
    LongestMaxSize,
    RandomResizedCrop,
    RandomScale,
    RandomSizedBBoxSafeCrop,
    RandomSizedCrop,
    Resize,
    SmallestMaxSize,
)
from stoker._frontends.albumentations.transforms.warps import (
    Affine,
    ElasticTransform,
    GridDistortion,
    OpticalDistortion,
    Perspective,
    Rotate,
    SafeRotate,
    ShiftScaleRotate,
)

if _typing.TYPE_CHECKING:
    from stoker.albumentations.pytorch import ToTensorV2 as ToTensorV2

    def __getattr__(name: str) -> _typing.Any: ...


__all__ = [
    "CLAHE",
    "D4",
    "Affine",
    "BBoxSafeRandomCrop",
    "BaseCompose",
    "BasicTransform",
    "BboxParams",
    "Blur",
    "CenterCrop",
    "ChannelDropout",
    "ChannelShuffle",
    "CoarseDropout",
    "ColorJitter",
    "Compose",
    "Crop",
    "CropNonEmptyMaskIfExists",
    "Cutout",
    "Downscale",
    "DualTransform",
    "ElasticTransform",
    "Equalize",
    "Erasing",
    "Flip",
    "FromFloat",
    "GaussNoise",
    "GaussianBlur",
    "GridDistortion",
    "GridDropout",
    "HorizontalFlip",
    "HueSaturationValue",
    "ISONoise",
    "ImageCompression",
    "ImageOnlyTransform",
    "InvertImg",
    "JpegCompression",
    "KeypointParams",
    "Lambda",
    "LongestMaxSize",
    "MedianBlur",
    "MotionBlur",
    "MultiplicativeNoise",
    "NoOp",
    "Normalize",
    "OneOf",
    "OneOrOther",
    "OpticalDistortion",
    "Pad",
    "PadIfNeeded",
    "Perspective",
    "PixelDropout",
    "Posterize",
    "RGBShift",
    "RandomBrightness",
    "RandomBrightnessContrast",
    "RandomContrast",
    "RandomCrop",
    "RandomGamma",
    "RandomOrder",
    "RandomResizedCrop",
    "RandomRotate90",
    "RandomScale",
    "RandomSizedBBoxSafeCrop",
    "RandomSizedCrop",
    "ReplayCompose",
    "Resize",
    "Rotate",
    "SafeRotate",
    "SaltAndPepper",
    "SelectiveChannelTransform",
    "Sequential",
    "Sharpen",
    "ShiftScaleRotate",
    "SmallestMaxSize",
    "Solarize",
    "SomeOf",
    "SquareSymmetry",
    "ToFloat",
    "ToGray",
    "Transpose",
    "VerticalFlip",
    "from_dict",
    "load",
    "save",
    "to_dict",
]

_publish(__name__)
_borrowing.install()
# Pipelines hold processors, whose public paths these give them.
_importlib.import_module(f"{__name__}.core.bbox_utils")
_importlib.import_module(f"{__name__}.core.keypoints_utils")
