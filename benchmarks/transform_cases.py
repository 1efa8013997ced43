"""The arguments with which `transforms.py` calls each transform and functional that takes one image alone."""

import torch

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def list_transform_arguments(T, height, width):
    """By class, and after a space a variant's name. A probability is 1, or too small ever to apply."""
    half, flip = [height // 2, width // 2], T.RandomHorizontalFlip(1)
    sometimes = ["HorizontalFlip", "VerticalFlip", "Grayscale", "Invert", "Autocontrast", "Equalize", "Erasing"]
    plain = ["AugMix", "AutoAugment", "RandAugment", "TrivialAugmentWide", "ElasticTransform", "GaussianNoise"]
    plain += ["Grayscale", "Identity", "PILToTensor", "RGB", "RandomChannelPermutation", "RandomPhotometricDistort"]
    plain += ["ToImage", "ToPILImage", "ToPureTensor", "ToTensor"]
    return {
        **{name: [] for name in plain},
        **{f"Random{name}": [1] for name in sometimes},
        **{f"Random{name} skipped": [1e-9] for name in sometimes},
        **{name: [half] for name in ("CenterCrop", "FiveCrop", "TenCrop", "RandomCrop", "Resize", "RandomResizedCrop")},
        "RandomCrop padded": [[height, width], 4],
        "Resize bicubic": [half, T.InterpolationMode.BICUBIC],
        "Resize nearest": [half, T.InterpolationMode.NEAREST],
        "Pad": [4],
        "Pad reflect": [4, 0, "reflect"],
        "RandomRotation": [30],
        "RandomRotation bilinear": [30, T.InterpolationMode.BILINEAR],
        "RandomAffine": [30, (0.1, 0.1), (0.9, 1.1), 5],
        "RandomPerspective": [0.5, 1],
        "RandomPerspective skipped": [0.5, 1e-9],
        "RandomResize": [half[0], half[0] + 2],
        "RandomShortestSize": [half[0]],
        "ScaleJitter": [half[::-1], (0.9, 1.1)],
        "RandomZoomOut": [0, (1.2, 1.3), 1],
        "ColorJitter": [0.4, 0.4, 0.4, 0.1],
        "ColorJitter brightness": [0.4],
        "RandomAdjustSharpness": [2, 1],
        "RandomPosterize": [4, 1],
        "RandomSolarize": [0.5, 1],
        "GaussianBlur": [5],
        "JPEG": [75],
        "Normalize": [MEAN, STD],
        "ConvertImageDtype": [torch.float32],
        "ToDtype": [torch.float32, True],
        "Lambda": [lambda image: image],
        "LinearTransformation": [torch.eye(3 * 28 * 28), torch.zeros(3 * 28 * 28)] if height == 28 else None,
        "Compose": [[flip]],
        "Compose two": [[flip, T.Pad(4)]],
        "Compose normalizing": [[T.ToTensor(), T.Normalize(MEAN, STD)]],
        "RandomApply": [[flip], 1],
        "RandomApply skipped": [[T.RandomRotation(30)], 1e-9],
        "RandomChoice": [[flip, T.RandomVerticalFlip(1)]],
        "RandomOrder": [[flip, T.RandomVerticalFlip(1)]],
    }


def list_functional_arguments(T, height, width):
    half, window = [height // 2, width // 2], [2, 3, height // 2, width // 2]
    corners = [[0, 0], [width - 1, 0], [width - 1, height - 1], [0, height - 1]]
    moved = [[width // 8, height // 9], [width - 3, 1], [width * 7 // 8, height - 2], [2, height * 8 // 9]]
    plain = ["autocontrast", "equalize", "invert", "hflip", "vflip", "horizontal_flip", "vertical_flip"]
    plain += ["gaussian_noise", "grayscale_to_rgb", "rgb_to_grayscale", "to_grayscale", "convert_image_dtype"]
    plain += ["pil_to_tensor", "to_image", "to_pil_image", "to_tensor", "is_pure_tensor", "get_dimensions", "get_size"]
    plain += ["get_image_num_channels", "get_image_size", "get_num_channels"]
    field = torch.full((1, height, width, 2), 0.01)
    return {
        **{name: [] for name in plain},
        **{f"adjust_{name}": [1.3] for name in ("brightness", "contrast", "saturation", "sharpness", "gamma")},
        **{name: [half] for name in ("center_crop", "five_crop", "ten_crop", "resize")},
        "resize bicubic": [half, T.InterpolationMode.BICUBIC],
        "resize nearest": [half, T.InterpolationMode.NEAREST],
        "adjust_hue": [0.1],
        "affine": [20.0, [2, 3], 1.1, [5.0, 0.0]],
        "crop": window,
        "resized_crop": [*window, [height // 3, width // 3]],
        "elastic": [field],
        "elastic_transform": [field],
        "erase": [*window, torch.zeros(3, 1, 1)],
        "gaussian_blur": [[5, 5], [1.0, 1.0]],
        "jpeg": [75],
        "normalize": [MEAN, STD],
        "pad": [[4]],
        "pad reflect": [[4], 0, "reflect"],
        "permute_channels": [[2, 0, 1]],
        "perspective": [corners, moved],
        "posterize": [4],
        "solarize": [0.5],
        "rotate": [20.0],
        "rotate bilinear": [20.0, T.InterpolationMode.BILINEAR],
        "rotate quarter": [90.0, T.InterpolationMode.NEAREST, True],
        "to_dtype": [torch.float32, True],
    }
