import cv2
import numpy as np
import torch
from torchvision.transforms.v2 import functional as tv

from operator_cases import Case

TABLE = np.random.default_rng(0).permutation(256).astype(np.uint8)
TABLES = np.stack([TABLE, TABLE[::-1], np.sort(TABLE)])
INTERLEAVED_TABLES = np.ascontiguousarray(TABLES.T[None])
SOLARIZED = np.uint8([level if level < 128 else 255 - level for level in range(256)])
CLAHE = cv2.createCLAHE(2.0, (8, 8))


def call(name, **arguments):
    def graph(lib, x, height, width):
        function = lib.fn
        for part in name.split("."):
            function = getattr(function, part)
        return function(x, **arguments)

    return graph


def by_channel(function):
    return lambda x: cv2.merge([function(plane) for plane in cv2.split(x)])


def clahe_of_lightness(image):
    lightness, a, b = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2LAB))
    return cv2.cvtColor(cv2.merge([CLAHE.apply(lightness), a, b]), cv2.COLOR_LAB2RGB)


def reordered(image):
    result = np.empty_like(image)
    cv2.mixChannels([image], [result], [1, 0, 2, 1, 0, 2])
    return result


CASES = [
    Case(
        "color_twist",
        "color_matrix",
        call("color_twist", hue=20, saturation=1.2, contrast=0.9, brightness=1.1),
        opencv=lambda x: cv2.transform(x, np.float32([[0.9, 0.2, -0.1, 5], [0.1, 0.8, 0.1, 5], [-0.2, 0.3, 0.9, 5]])),
    ),
    Case(
        "saturation",
        "color_matrix",
        call("saturation", saturation=1.4),
        torchvision=lambda x: tv.adjust_saturation(x, 1.4),
    ),
    Case(
        "color_space_conversion to GRAY",
        "color_matrix",
        lambda lib, x, h, w: lib.fn.color_space_conversion(x, image_type=lib.types.RGB, output_type=lib.types.GRAY),
        opencv=lambda x: cv2.cvtColor(x, cv2.COLOR_RGB2GRAY),
        torchvision=tv.rgb_to_grayscale,
    ),
    Case(
        "brightness_contrast",
        "lookup",
        call("brightness_contrast", brightness=1.1, contrast=0.8),
        opencv=lambda x: cv2.convertScaleAbs(x, alpha=0.88, beta=28.16),
    ),
    Case(
        "cast to float",
        "expression",
        lambda lib, x, h, w: lib.fn.cast(x, dtype=lib.types.FLOAT),
        torchvision=lambda x: x.to(torch.float32),
    ),
    Case(
        "lookup_table",
        "lookup",
        lambda lib, x, h, w: lib.fn.lookup_table(x, keys=[*range(256)], values=TABLE.tolist(), dtype=lib.types.UINT8),
        opencv=lambda x: cv2.LUT(x, TABLE),
    ),
    Case(
        "lookup_table to float",
        "lookup",
        call("lookup_table", keys=[*range(256)], values=TABLE.tolist()),
        opencv=lambda x: cv2.LUT(x, np.float32(TABLE)),
    ),
    Case(
        "apply_table by channel",
        "lookup",
        lambda lib, x, h, w: lib.fn.apply_table(x, TABLES),
        dali=False,
        opencv=lambda x: cv2.LUT(x, INTERLEAVED_TABLES),
    ),
    Case("invert", "expression", call("invert"), dali=False, opencv=cv2.bitwise_not, torchvision=tv.invert),
    Case(
        "solarize",
        "lookup",
        call("solarize", threshold=128),
        dali=False,
        opencv=lambda x: cv2.LUT(x, SOLARIZED),
        torchvision=lambda x: tv.solarize(x, 128),
    ),
    Case("posterize", "expression", call("posterize", bits=4), dali=False, torchvision=lambda x: tv.posterize(x, 4)),
    Case(
        "permute_channels",
        "take",
        call("permute_channels", order=[1, 2, 0]),
        dali=False,
        opencv=reordered,
        torchvision=lambda x: tv.permute_channels(x, [1, 2, 0]),
    ),
    Case("equalize", "histogram", call("equalize"), opencv=by_channel(cv2.equalizeHist), torchvision=tv.equalize),
    Case(
        "clahe by channel",
        "blended_lookup",
        call("clahe", tiles_x=8, tiles_y=8, clip_limit=2.0, luma_only=False),
        opencv=by_channel(CLAHE.apply),
    ),
    Case("clahe of lightness", "lab", call("clahe", tiles_x=8, tiles_y=8, clip_limit=2.0), opencv=clahe_of_lightness),
    Case("reductions.mean by channel", "reduce", call("reductions.mean", axis_names="HW"), opencv=cv2.mean),
    Case("reductions.max", "reduce", call("reductions.max"), torchvision=torch.amax),
    Case(
        "reductions.rms",
        "reduce",
        call("reductions.rms"),
        opencv=lambda x: cv2.norm(x) / x.size**0.5,
    ),
    Case("normalize by channel", "reduce", call("normalize", axis_names="HW")),
]
