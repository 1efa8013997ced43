import cv2
import numpy as np

from operator_cases import Case


def median(size):
    return Case(
        f"median_blur, {size}x{size}",
        "rank",
        lambda lib, x, h, w: lib.fn.experimental.median_blur(x, window_size=size),
        dali=False,
        opencv=lambda image: cv2.medianBlur(image, size),
    )


def extreme(name, size):
    mask = np.ones((size, size), np.uint8)
    return Case(
        f"{name}, {size}x{size}",
        "rank",
        lambda lib, x, h, w: getattr(lib.fn.experimental, name)(x, mask_size=size),
        dali=False,
        opencv=lambda image: getattr(cv2, name)(image, mask),
    )


CASES = [median(3), median(5), median(9), extreme("erode", 3), extreme("dilate", 9)]
