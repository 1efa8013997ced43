"""Batches that are too large for the caches are written in pieces, out of order."""

import numpy as np
import pytest

from tests.support.parity import random_images, run

# Rows that are shorter and longer than a piece. Odd sizes make the later samples start anywhere in a cache line.
SHAPES = [(301, 67), (97, 225), (31, 1001), (5, 9)]
COLOR = np.uint8([250, 30, 90])


def place(image, shape, top, left, fill):
    canvas = np.full((*shape, 3), fill, image.dtype)
    canvas[top : top + image.shape[0], left : left + image.shape[1]] = image
    return canvas


def erase(image):
    erased = image.copy()
    erased[2:22, 3:53] = 0
    return erased


CASES = {
    "crop": (lambda fn, x: x[1:-1, 2:-3], lambda a: a[1:-1, 2:-3]),
    "whole rows": (lambda fn, x: x[1:], lambda a: a[1:]),
    "upside down": (lambda fn, x: x[::-1], lambda a: a[::-1]),
    "mirror": (lambda fn, x: x[:, ::-1], lambda a: a[:, ::-1]),
    "fill": (lambda fn, x: fn.full_like(x, 7), lambda a: np.full(a.shape, 7)),
    "fill with a colour": (lambda fn, x: fn.full_like(x, COLOR), lambda a: np.broadcast_to(COLOR, a.shape)),
    "pad": (
        lambda fn, x: fn.pad(x, axis_names="HW", shape=[1, 1], align=16, fill_value=9),
        lambda a: place(a, [-(-size // 16) * 16 for size in a.shape[:2]], 0, 0, 9),
    ),
    "paste": (
        lambda fn, x: fn.paste(x, ratio=2.0, fill_value=COLOR.tolist()),
        lambda a: place(a, [2 * size for size in a.shape[:2]], a.shape[0] // 2, a.shape[1] // 2, COLOR),
    ),
    "erase": (lambda fn, x: fn.erase(x, anchor=[2, 3], shape=[20, 50]), erase),
    "invert": (lambda fn, x: fn.invert(x), lambda a: 255 - a),
    "gains": (lambda fn, x: x * np.float32([0.5, 2, 3]), lambda a: a * np.float32([0.5, 2, 3])),
    "one channel's mask": (lambda fn, x: x * (x[:, :, :1] > 99), lambda a: a * (a[:, :, :1] > 99)),
}


@pytest.mark.parametrize("name", CASES)
def test_a_large_batch_of_small_images(name):
    graph, expected = CASES[name]
    images = random_images(shapes=SHAPES)
    (result,) = run(lambda lib, x: graph(lib.fn, x), images, batch_size=192)
    for row, sample in enumerate(result.samples):
        assert np.array_equal(sample, expected(images[row % len(images)])), f"sample {row}"


def test_rows_of_several_frames():
    clips = [np.stack(random_images(shapes=[(41, 71)] * 5, seed=seed)) for seed in range(3)]

    def graph(lib, x):
        return x[1:, 3:, :-2], lib.fn.pad(x, axis_names="FHW", shape=[6, 43, 80])

    cropped, padded = run(graph, clips, layouts=["FHWC"], batch_size=300)
    for row in range(300):
        assert np.array_equal(cropped.samples[row], clips[row % 3][1:, 3:, :-2])
        assert np.array_equal(padded.samples[row], np.pad(clips[row % 3], [(0, 1), (0, 2), (0, 9), (0, 0)]))


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("pixels", [2801, 8500, 50177])
def test_long_runs_of_bytes_are_reduced_in_parts(pixels, channels):
    """Each sample has its one largest byte in another place."""
    images = [image // 2 for image in random_images(channels=channels, shapes=[(1, pixels)] * 24)]
    for image, place in zip(images, np.linspace(0, pixels - 1, len(images), dtype=int), strict=True):
        image[0, place] = 255

    def graph(lib, x):
        reductions = lib.fn.reductions
        squares = reductions.mean_square(x, axes=[0, 1], dtype=lib.types.FLOAT64)
        return reductions.max(x, axes=[0, 1]), reductions.sum(x, axes=[0, 1]), squares

    largest, sums, squares = (np.stack(output.samples) for output in run(graph, images))
    values = np.stack(images).astype(np.int64)
    assert (largest == 255).all()
    np.testing.assert_array_equal(sums, values.sum(axis=(1, 2)))
    np.testing.assert_array_equal(squares, (values**2).sum(axis=(1, 2)) / pixels)
