import cv2
import numpy as np
import torch
from torchvision.transforms.v2 import functional as tv

from operator_cases import Case

MEAN, STD = [123.7, 116.3, 103.5], [58.4, 57.1, 57.4]


def resize(name, share, filter_name, mode, opencv_flag=None):
    """OpenCV does not antialias, so it does the same work only when enlarging."""

    def size(height, width):
        return [round(height * share), round(width * share)]

    return Case(
        name,
        "resample",
        lambda lib, x, h, w: lib.fn.resize(x, size=size(h, w), interp_type=getattr(lib.types, filter_name)),
        opencv=opencv_flag and (lambda x: cv2.resize(x, size(*x.shape[:2])[::-1], interpolation=opencv_flag)),
        torchvision=lambda x: tv.resize(x, size(*x.shape[1:]), mode),
    )


def middle(height, width):
    return slice(height // 8, height // 8 + height * 3 // 4), slice(width // 8, width // 8 + width * 3 // 4)


CASES = [
    resize("resize down, linear", 0.6, "INTERP_LINEAR", tv.InterpolationMode.BILINEAR),
    resize("resize down, cubic", 0.6, "INTERP_CUBIC", tv.InterpolationMode.BICUBIC),
    resize("resize up, linear", 1.4, "INTERP_LINEAR", tv.InterpolationMode.BILINEAR, cv2.INTER_LINEAR),
    resize("resize, nearest", 0.6, "INTERP_NN", tv.InterpolationMode.NEAREST_EXACT, cv2.INTER_NEAREST_EXACT),
    Case(
        "flip",
        "slice",
        lambda lib, x, h, w: lib.fn.flip(x),
        opencv=lambda x: cv2.flip(x, 1),
        torchvision=tv.horizontal_flip,
    ),
    Case(
        "crop",
        "slice",
        lambda lib, x, h, w: lib.fn.crop(x, crop=[h * 3 // 4, w * 3 // 4]),
        opencv=lambda x: np.array(x[middle(*x.shape[:2])]),
        torchvision=lambda x: x[:, *middle(*x.shape[1:])].clone(),
    ),
    Case(
        "transpose to CHW",
        "slice",
        lambda lib, x, h, w: lib.fn.transpose(x, perm=[2, 0, 1]),
        opencv=cv2.split,
    ),
    Case(
        "crop_mirror_normalize",
        "copy",
        lambda lib, x, h, w: lib.fn.crop_mirror_normalize(x, mean=MEAN, std=STD, mirror=1),
        torchvision=lambda x: tv.normalize(tv.horizontal_flip(x).to(torch.float32), MEAN, STD, inplace=True),
    ),
]
