"""What has a twin. This module imports nothing, so that it can be read while a peer is being imported."""

TESTED_VERSIONS = {"torchvision": ("0.29",), "timm": ("1.0",)}

V1, V2 = "torchvision.transforms", "torchvision.transforms.v2"
PRESETS, TIMM = "torchvision.transforms._presets", "timm.data.transforms"

_FIXED = """
    CenterCrop Compose ConvertImageDtype FiveCrop Grayscale Normalize PILToTensor Pad Resize TenCrop ToPILImage ToTensor
"""
_FIXED_IN_V2 = """
    ClampBoundingBoxes ClampKeyPoints ConvertBoundingBoxFormat Identity RGB SanitizeBoundingBoxes SanitizeKeyPoints
    SetClampingMode ToDtype ToImage ToPureTensor
"""
_RANDOM = """
    AugMix AutoAugment ColorJitter ElasticTransform GaussianBlur RandAugment RandomAdjustSharpness RandomAffine
    RandomApply RandomAutocontrast RandomCrop RandomEqualize RandomErasing RandomGrayscale RandomHorizontalFlip
    RandomInvert RandomPerspective RandomPosterize RandomResizedCrop RandomRotation RandomSolarize RandomVerticalFlip
    TrivialAugmentWide
"""
_RANDOM_IN_V2 = """
    CutMix GaussianNoise JPEG MixUp RandomChannelPermutation RandomChoice RandomIoUCrop RandomOrder
    RandomPhotometricDistort RandomResize RandomShortestSize RandomZoomOut ScaleJitter
"""

# By the module that exports them. What draws from `random` or from NumPy has no twin, since twins draw from torch and
# the user may seed only the former to move an image and its mask alike. It is fused through the lazy image.
RANDOM_TRANSFORMS = {V1: _RANDOM.split(), V2: (_RANDOM + _RANDOM_IN_V2).split()}
FIXED_TRANSFORMS = {
    V1: _FIXED.split(),
    V2: (_FIXED + _FIXED_IN_V2).split(),
    PRESETS: ["ImageClassification", "ObjectDetection", "SemanticSegmentation"],
    TIMM: ["MaybePILToTensor", "MaybeToTensor"],
}
CONTAINERS = ("Compose", "RandomApply", "RandomChoice", "RandomOrder")

_FUNCTIONALS = """
    adjust_brightness adjust_contrast adjust_gamma adjust_hue adjust_saturation adjust_sharpness affine autocontrast
    center_crop crop equalize erase five_crop gaussian_blur invert normalize pad perspective posterize resize
    resized_crop rgb_to_grayscale rotate solarize ten_crop
"""
_FUNCTIONALS_IN_V1 = "convert_image_dtype elastic_transform hflip to_grayscale to_tensor vflip"
_FUNCTIONALS_IN_V2 = (
    "elastic gaussian_noise grayscale_to_rgb horizontal_flip jpeg permute_channels to_dtype vertical_flip"
)

FUNCTIONALS = {
    f"{V1}.functional": (_FUNCTIONALS + _FUNCTIONALS_IN_V1).split(),
    f"{V2}.functional": (_FUNCTIONALS + _FUNCTIONALS_IN_V2).split(),
}
# Torch flips a tensor as fast, and its crop is a view, which costs nothing and which the user may write through.
PIL_ONLY = {"crop", "center_crop", "five_crop", "ten_crop", "hflip", "vflip", "horizontal_flip", "vertical_flip"}


def find_call_reason() -> str | None:
    """Why no loader may compile a peer's transform, if so. `stoker.accel` replaces it."""
    return None


def get_home(function: object) -> str:
    """The package whose code a function is. A wrapper can copy a function's names, but not its globals."""
    names = getattr(getattr(function, "__func__", function), "__globals__", {})
    return str(names.get("__name__", "")).partition(".")[0]
