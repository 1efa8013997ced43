"""An instance of each class that has a twin, and a call of each functional that is replaced."""

import torch
from torchvision import tv_tensors

from stoker._frontends.vision.twins.names import V1, V2
from tests.support.vision import pil, tensor

MEAN, STD = (0.4, 0.5, 0.6), (0.2, 0.3, 0.25)


def floats():
    return tensor(dtype="f4")


def annotated():
    boxes = torch.tensor([[3.0, 4, 30, 20], [10, 12, 50, 36], [5, 5, 5.2, 9]])
    return tv_tensors.Image(tensor()), {
        "boxes": tv_tensors.BoundingBoxes(boxes, format="XYXY", canvas_size=(37, 53)),
        "labels": torch.tensor([7, 8, 9]),
        "mask": tv_tensors.Mask(tensor(channels=1)[0] // 64),
        "name": "a",
    }


def with_points():
    return pil(), torch.tensor([1, 2]), tv_tensors.KeyPoints(torch.tensor([[3.0, 4], [60, 20]]), canvas_size=(37, 53))


def batch():
    return tensor(dtype="f4", leading=(4,)), torch.tensor([0, 2, 1, 2])


# For each class: its sample, and its arguments. Where they depend on the library, they are a function of its module.
_BOTH = {
    "AugMix": (pil, {"severity": 5}),
    "AutoAugment": (pil, lambda T: {"policy": T.AutoAugmentPolicy.SVHN, "fill": 9}),
    "CenterCrop": (pil, {"size": (20, 60)}),
    "ColorJitter": (pil, {"brightness": 0.4, "contrast": 0.4, "saturation": 0.2, "hue": 0.1}),
    "Compose": (pil, lambda T: {"transforms": [T.RandomCrop(20), T.RandomInvert()]}),
    "ConvertImageDtype": (tensor, {"dtype": torch.float32}),
    "ElasticTransform": (floats, {"alpha": 20.0, "sigma": 3.0}),
    "FiveCrop": (pil, {"size": 9}),
    "GaussianBlur": (tensor, {"kernel_size": (3, 5)}),
    "Grayscale": (pil, {"num_output_channels": 3}),
    "Normalize": (floats, {"mean": MEAN, "std": STD}),
    "PILToTensor": (pil, {}),
    "Pad": (pil, {"padding": (1, 2, 3, 4), "fill": (9, 8, 7)}),
    "RandAugment": (tensor, {"num_ops": 3}),
    "RandomAdjustSharpness": (pil, {"sharpness_factor": 2}),
    "RandomAffine": (pil, {"degrees": 20, "translate": (0.1, 0.2), "scale": (0.8, 1.1), "shear": 5, "fill": 7}),
    "RandomApply": (pil, lambda T: {"transforms": torch.nn.ModuleList([T.RandomRotation(30)]), "p": 0.6}),
    "RandomAutocontrast": (pil, {}),
    "RandomCrop": (pil, {"size": (45, 20), "padding": (1, 2, 3, 4), "pad_if_needed": True, "fill": 3}),
    "RandomEqualize": (tensor, {}),
    "RandomErasing": (floats, {"p": 0.7, "value": "random"}),
    "RandomGrayscale": (pil, {"p": 0.5}),
    "RandomHorizontalFlip": (pil, {}),
    "RandomInvert": (tensor, {}),
    "RandomPerspective": (floats, {"fill": 1}),
    "RandomPosterize": (pil, {"bits": 3}),
    "RandomResizedCrop": (pil, lambda T: {"size": 24, "interpolation": T.InterpolationMode.BICUBIC}),
    "RandomRotation": (pil, {"degrees": 40, "expand": True}),
    "RandomSolarize": (pil, {"threshold": 100}),
    "RandomVerticalFlip": (tensor, {}),
    "Resize": (tensor, {"size": 20, "max_size": 25}),
    "TenCrop": (pil, {"size": 9, "vertical_flip": True}),
    "ToPILImage": (tensor, {}),
    "ToTensor": (pil, {}),
    "TrivialAugmentWide": (pil, {}),
}
_ONLY_V2 = {
    "ClampBoundingBoxes": (annotated, {}),
    "ClampKeyPoints": (with_points, {}),
    "ConvertBoundingBoxFormat": (annotated, {"format": "CXCYWH"}),
    "CutMix": (batch, {"num_classes": 3}),
    "GaussianNoise": (floats, {}),
    "Identity": (pil, {}),
    "JPEG": (tensor, {"quality": (20, 80)}),
    "MixUp": (batch, {"num_classes": 3, "alpha": 0.3}),
    "RGB": (lambda: pil(mode="L"), {}),
    "RandomChannelPermutation": (tensor, {}),
    "RandomChoice": (annotated, lambda T: {"transforms": [T.RandomCrop(9), T.Resize((9, 9))], "p": [1, 2]}),
    "RandomIoUCrop": (annotated, {"sampler_options": [0.1, 0.3]}),
    "RandomOrder": (pil, lambda T: {"transforms": [T.RandomCrop(20), T.Pad(3)]}),
    "RandomPhotometricDistort": (tensor, {}),
    "RandomResize": (annotated, {"min_size": 20, "max_size": 30}),
    "RandomShortestSize": (with_points, {"min_size": [20, 30], "max_size": 35}),
    "RandomZoomOut": (annotated, {"fill": {tv_tensors.Mask: 255, "others": 9}, "side_range": (1, 2)}),
    "SanitizeBoundingBoxes": (annotated, {}),
    "SanitizeKeyPoints": (with_points, {"labels_getter": "default"}),
    "ScaleJitter": (annotated, {"target_size": (40, 40), "scale_range": (0.5, 1.5)}),
    "SetClampingMode": (annotated, {"clamping_mode": "hard"}),
    "ToDtype": (annotated, {"dtype": {tv_tensors.Image: torch.float32, "others": None}, "scale": True}),
    "ToImage": (pil, {}),
    "ToPureTensor": (annotated, {}),
}
TRANSFORMS = {V1: _BOTH, V2: _BOTH | _ONLY_V2}


def make_transform(module, T, name):
    """Inside a `Compose`, since a lone transform that draws nothing only calls its functional."""
    arguments = TRANSFORMS[module][name][1]
    return T.Compose([getattr(T, name)(**(arguments(T) if callable(arguments) else arguments))])


_CORNERS = [[0, 0], [52, 0], [52, 36], [0, 36]], [[3, 2], [50, 5], [45, 33], [1, 30]]
_DISPLACEMENT = torch.linspace(-0.1, 0.1, 37 * 53 * 2).reshape(1, 37, 53, 2)
# For each functional: its input, and its other arguments.
CALLS = {
    **dict.fromkeys(["adjust_brightness", "adjust_contrast", "adjust_gamma"], (tensor, 1.3)),
    **dict.fromkeys(["adjust_hue", "adjust_saturation", "adjust_sharpness"], (pil, 0.3)),
    **dict.fromkeys(["autocontrast", "equalize", "invert", "rgb_to_grayscale", "to_grayscale", "to_tensor"], (pil,)),
    **dict.fromkeys(["hflip", "vflip", "horizontal_flip", "vertical_flip", "grayscale_to_rgb"], (pil,)),
    **dict.fromkeys(["center_crop", "five_crop", "ten_crop", "pad", "resize"], (pil, [12, 16])),
    **dict.fromkeys(["convert_image_dtype", "to_dtype"], (tensor, torch.float32)),
    **dict.fromkeys(["elastic", "elastic_transform"], (floats, _DISPLACEMENT)),
    "affine": (pil, 17.0, [2, 3], 0.9, [4.0, 0.0]),
    "crop": (pil, -2, 3, 20, 30),
    "erase": (floats, 2, 3, 10, 12, torch.tensor(0.5)),
    "gaussian_blur": (tensor, [3, 5]),
    "gaussian_noise": (floats, 0.1, 0.0),
    "jpeg": (tensor, 40),
    "normalize": (floats, MEAN, STD),
    "permute_channels": (tensor, [2, 0, 1]),
    "perspective": (floats, *_CORNERS),
    "posterize": (pil, 3),
    "resized_crop": (tensor, 2, 3, 20, 30, [12, 16]),
    "rotate": (pil, 17.0),
    "solarize": (pil, 100),
}
