"""Data sets whose samples tell which they are, for tests of the DataLoader."""

import numpy as np
import torch

from stoker import datasets
from stoker.transforms import v2 as T
from tests.support.images import encode

# Where batches are made: by the engine, by calls on the caller's thread, or by calls in worker processes.
WAYS = ["engine", "caller", "processes"]


def write_numbered(root, count=10, size=(24, 32)):
    """Image `n` is in class `n`, and its red channel is `10 * n`. The others differ from pixel to pixel."""
    for number in range(count):
        pixels = np.random.default_rng(number).integers(0, 256, (*size, 3), np.uint8)
        pixels[..., 0] = 10 * number
        (root / f"{number:02}").mkdir(parents=True)
        (root / f"{number:02}" / f"image{number}.png").write_bytes(encode(pixels, "PNG"))
    return root


def unchanged(image):
    return image


def numbered_set(root, way):
    steps = [T.RandomCrop(8), T.RandomHorizontalFlip(), T.ToImage()]
    return datasets.ImageFolder(root, T.Compose(steps if way == "engine" else [*steps, unchanged]))


def options_for(way):
    return {"num_workers": 0 if way == "caller" else 2}


def labels_of(batches):
    """Also checks that each image belongs to its label."""
    listed = []
    for images, labels in batches:
        assert torch.equal(images[:, 0, 0, 0].long(), 10 * labels)
        listed.append(labels.tolist())
    return listed


def bytes_of(batches):
    return [[tensor.numpy().tobytes() for tensor in batch] for batch in batches]
