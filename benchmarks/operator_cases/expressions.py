import cv2
import numpy as np
import torch

from operator_cases import Case

GAINS = np.float32([0.9, 1.0, 1.1])


def sixty_times(multiply, x):
    for _ in range(60):
        x = multiply(x)
    return x


def multiplications(dtype, factor):
    return Case(
        f"60 multiplications, {dtype}",
        "expression",
        lambda lib, x, h, w: sixty_times(lambda y: y * np.dtype(dtype).type(factor), x),
        torchvision=lambda image: sixty_times(lambda y: y.mul_(factor), image.clone()),
        dtype=dtype,
    )


CASES = [
    multiplications("float32", 1.01),
    multiplications("uint8", 3),
    Case(
        "multiply each channel, float32",
        "expression",
        lambda lib, x, h, w: x * GAINS,
        opencv=lambda image: cv2.multiply(image, (*GAINS.tolist(), 0)),
        torchvision=lambda image: image * torch.from_numpy(GAINS)[:, None, None],
        dtype="float32",
    ),
    Case(
        "multiply by a mask of one channel",
        "expression",
        lambda lib, x, h, w: x * (np.arange(h * w).reshape(h, w, 1) % 5 > 0).astype(np.uint8),
    ),
    Case("full_like", "copy", lambda lib, x, h, w: lib.fn.full_like(x, 7), opencv=lambda image: np.full_like(image, 7)),
    Case("one_hot, 2 classes", "expression", lambda lib, x, h, w: lib.fn.one_hot(x, num_classes=2)),
]
