import cv2
import numpy as np
from torchvision.transforms.v2 import functional

from operator_cases import Case


def gaussian(sigma, dtype):
    size = 6 * sigma + 1
    return Case(
        f"gaussian_blur, sigma {sigma}, {dtype}",
        "convolve",
        lambda lib, x, h, w: lib.fn.gaussian_blur(x, sigma=sigma),
        opencv=lambda image: cv2.GaussianBlur(image, (size, size), sigma),
        dtype=dtype,
    )


def box(size):
    return Case(
        f"box_blur, {size}x{size}",
        "convolve",
        lambda lib, x, h, w: lib.fn.box_blur(x, window_size=size),
        dali=False,
        opencv=lambda image: cv2.blur(image, (size, size)),
    )


def matrix(size):
    weights = np.random.default_rng(0).uniform(0, 2 / size**2, (size, size)).astype(np.float32)
    return Case(
        f"filter, {size}x{size}",
        "correlate",
        lambda lib, x, h, w: lib.fn.filter(x, weights),
        opencv=lambda image: cv2.filter2D(image, -1, weights),
    )


SMOOTHING = np.float32([[1, 1, 1], [1, 5, 1], [1, 1, 1]]) / 13

CASES = [
    *(gaussian(sigma, dtype) for dtype in ("uint8", "float32") for sigma in (1, 3)),
    box(3),
    box(11),
    matrix(3),
    matrix(7),
    Case(
        "laplacian",
        "correlate",
        lambda lib, x, h, w: lib.fn.laplacian(x, dtype=lib.types.FLOAT),
        opencv=lambda image: cv2.Laplacian(image, cv2.CV_32F, ksize=3),
    ),
    Case(
        "sharpen",
        "correlate",
        lambda lib, x, h, w: lib.fn.sharpen(x, factor=1.7),
        dali=False,
        opencv=lambda image: cv2.addWeighted(image, 1.7, cv2.filter2D(image, -1, SMOOTHING), -0.7, 0),
        torchvision=lambda image: functional.adjust_sharpness(image, 1.7),
    ),
]
