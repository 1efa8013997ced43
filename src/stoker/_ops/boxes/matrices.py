"""Matrices that move the four numbers of a box, flat and for each row, as `tensors.apply_affine` takes them.

They are applied natively in float32, so their results differ in the last digits from those of `coordinates`.
"""

import numpy as np

from stoker._core.batch import Array

CORNERS_TO_CENTER_AND_SIZE = np.kron([[0.5, 0.5], [-1, 1]], np.eye(2))


def make_flip(horizontal: Array, vertical: Array, corners: bool) -> Array:
    """Mirrors boxes whose coordinates run from 0 to 1. They are XYXY if `corners`, and else XYWH."""
    matrices = np.tile(np.eye(4, 5), (max(len(horizontal), len(vertical)), 1, 1))
    for axis, flips in enumerate((horizontal, vertical)):
        # The rows of the start and of the end or size, from those two and 1.
        flipped = [[0, -1, 1], [-1, 0, 1]] if corners else [[-1, -1, 1], [0, 1, 0]]
        part = np.where(flips[:, None, None] != 0, flipped, np.eye(2, 3))
        matrices[:, axis::2, [axis, axis + 2, 4]] = part
    return matrices.reshape(len(matrices), -1)


def make_scaling(*entries: Array) -> Array:
    """`entries` are a factor for each coordinate, and then an offset for each."""
    width = len(entries) // 2
    matrices = np.zeros((max(map(len, entries)), width, width + 1))
    for index in range(width):
        matrices[:, index, index], matrices[:, index, width] = entries[index], entries[width + index]
    return matrices.reshape(len(matrices), -1)


def make_rotation(angle: Array, image: Array, canvas: Array, growth: float, relative: bool) -> Array:
    """Maps a box's center and size to its corners, after a counter-clockwise rotation of the image onto a canvas.

    Args:
        angle: In degrees.
        image: The image's width and height.
        canvas: The result's width and height.
        growth: From 0, which keeps the box's sides, to 1, which encloses all of the rotated box.
        relative: Whether coordinates run from 0 to 1, instead of counting pixels.
    """
    cosine, sine = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    turn = np.stack([cosine, sine, -sine, cosine], axis=1).reshape(-1, 2, 2)
    on_its_side = np.abs(angle % 180 - 90) < 45
    same_size = np.where(on_its_side[:, None, None], 1 - np.eye(2), np.eye(2))
    half_size = (growth * np.abs(turn) + (1 - growth) * same_size) / 2
    matrices = np.empty((max(len(angle), len(image), len(canvas)), 2, 2, 5))
    matrices[..., :2] = turn[:, None]
    matrices[:, 0, :, 2:4], matrices[:, 1, :, 2:4] = -half_size, half_size
    matrices[..., 4] = (canvas - (turn * image[:, None]).sum(axis=2))[:, None] / 2
    if relative:
        matrices[..., :4] *= np.tile(image, 2)[:, None, None]
        matrices /= canvas[:, None, :, None]
    return matrices.reshape(len(matrices), -1)
