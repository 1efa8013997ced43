import functools

import cv2
import numpy as np
from torchvision.transforms.v2 import functional

from operator_cases import Case


def add_normal(image):
    noise = np.empty(image.shape, np.float32)
    cv2.randn(noise, (0, 0, 0), (25, 25, 25))
    return cv2.add(image, noise, dtype=cv2.CV_8U)


def kept_pixels(image):
    draws = np.empty(image.shape[:2], np.float32)
    cv2.randu(draws, 0, 1)
    return cv2.compare(draws, 0.1, cv2.CMP_GE)


def invert_some(image):
    return cv2.copyTo(image, kept_pixels(image), cv2.bitwise_not(image))


CASES = [
    Case(
        "noise.gaussian",
        "random",
        lambda lib, x, h, w: lib.fn.noise.gaussian(x, stddev=25.0),
        opencv=add_normal,
        torchvision=functools.partial(functional.gaussian_noise, sigma=0.1),
    ),
    Case("noise.salt_and_pepper", "random", lambda lib, x, h, w: lib.fn.noise.salt_and_pepper(x)),
    Case("noise.shot", "random_poisson", lambda lib, x, h, w: lib.fn.noise.shot(x)),
    Case(
        "noise.dropout",
        "random",
        lambda lib, x, h, w: lib.fn.noise.dropout(x, prob=0.1),
        dali=False,
        opencv=lambda image: cv2.copyTo(image, kept_pixels(image)),
    ),
    Case(
        "noise.invert", "random", lambda lib, x, h, w: lib.fn.noise.invert(x, prob=0.1), dali=False, opencv=invert_some
    ),
]
