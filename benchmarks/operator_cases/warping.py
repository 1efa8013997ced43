import functools

import cv2
import numpy as np
from torchvision.transforms.v2 import functional as tv

from operator_cases import Case

FILTERS = {
    "linear": ("INTERP_LINEAR", cv2.INTER_LINEAR, tv.InterpolationMode.BILINEAR),
    "nearest": ("INTERP_NN", cv2.INTER_NEAREST, tv.InterpolationMode.NEAREST),
    "cubic": ("INTERP_CUBIC", cv2.INTER_CUBIC, None),
}
SHEAR = np.float32([[0.9, 0.2, -5], [0.05, 0.95, 3]])


def extent(image):
    return image.shape[1::-1]


def shear(name, dtype="uint8"):
    return Case(
        name,
        "warp",
        lambda lib, x, h, w: lib.fn.warp_affine(x, matrix=SHEAR.ravel().tolist()),
        opencv=lambda x: cv2.warpAffine(
            x, SHEAR, extent(x), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REPLICATE
        ),
        dtype=dtype,
    )


def rotate(filter_name):
    member, flag, mode = FILTERS[filter_name]

    def with_opencv(x):
        matrix = cv2.getRotationMatrix2D(((x.shape[1] - 1) / 2, (x.shape[0] - 1) / 2), 30, 1)
        return cv2.warpAffine(x, matrix, extent(x), flags=flag)

    return Case(
        f"rotate, {filter_name}",
        "warp",
        lambda lib, x, h, w: lib.fn.rotate(
            x, angle=30, keep_size=True, fill_value=0, interp_type=getattr(lib.types, member)
        ),
        opencv=with_opencv,
        torchvision=lambda x: tv.rotate(x, 30, mode),
    )


def homography(height, width):
    return np.float32([[1.1, 0.1, -10], [0.05, 1.1, -10], [0.1 / width, 0.1 / height, 1]])


def perspective(filter_name, border="constant"):
    member, flag, _ = FILTERS[filter_name]
    options = {"flags": flag | cv2.WARP_INVERSE_MAP, "borderMode": getattr(cv2, "BORDER_" + border.upper())}
    return Case(
        f"warp_perspective, {filter_name}, {border}",
        "warp",
        lambda lib, x, h, w: lib.fn.experimental.warp_perspective(
            x, matrix=homography(h, w).ravel().tolist(), interp_type=getattr(lib.types, member), border_mode=border
        ),
        opencv=lambda x: cv2.warpPerspective(x, homography(*x.shape[:2]), extent(x), **options),
    )


@functools.cache
def maps(height, width):
    y, x = np.indices((height, width), np.float32)
    return x + 5 * np.sin(y / 20), y + 5 * np.cos(x / 20)


CASES = [
    shear("warp_affine"),
    shear("warp_affine, float", "float32"),
    rotate("linear"),
    rotate("nearest"),
    perspective("linear"),
    perspective("linear", "reflect_101"),
    perspective("cubic"),
    Case(
        "remap",
        "warp",
        lambda lib, x, h, w: lib.fn.experimental.remap(x, *map(lib.types.Constant, maps(h, w)), pixel_origin="center"),
        dali=False,
        opencv=lambda x: cv2.remap(x, *maps(*x.shape[:2]), cv2.INTER_LINEAR),
    ),
    Case("water", "warp", lambda lib, x, h, w: lib.fn.water(x)),
    Case("sphere", "warp", lambda lib, x, h, w: lib.fn.sphere(x)),
]
