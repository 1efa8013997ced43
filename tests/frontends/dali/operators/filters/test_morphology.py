"""DALI has these operators only for the GPU, so SciPy and OpenCV are the oracles."""

import numpy as np
import pytest

from tests.support.parity import SHAPES, random_images, require, run

TYPES = [np.uint8, np.uint16, np.int16, np.float32]
SCIPY_MODES = {
    "constant": "nearest",
    "replicate": "nearest",
    "reflect": "reflect",
    "reflect_101": "mirror",
    "wrap": "wrap",
}


def images_of(dtype, **options):
    images = random_images(dtype, **options)
    return [image - 0.5 for image in images] if dtype == np.float32 else images


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("size", [(3, 3), (5, 5), (1, 1), (7, 3), (1, 9), (15, 17), (19, 15)])
def test_median_blur(dtype, size, instruction_set):
    images = images_of(dtype, shapes=SHAPES[:-1] if max(size) < 10 else SHAPES[:6])
    [got] = run(lambda lib, x: lib.fn.experimental.median_blur(x, window_size=size), images)
    width, height = size
    for ours, image in zip(got.samples, images, strict=True):
        expected = require("scipy.ndimage").median_filter(image, (height, width, 1), mode="nearest")
        np.testing.assert_array_equal(ours, expected, strict=True)


def test_median_blur_takes_a_size_for_each_sample():
    images, sizes = random_images(channels=1), np.int32([3, 5, 7, 9, 21] * 2)
    [got] = run(lambda lib, x, size: lib.fn.experimental.median_blur(x, window_size=size), images, list(sizes))
    for ours, image, size in zip(got.samples, images, sizes, strict=True):
        np.testing.assert_array_equal(ours[..., 0], require("cv2").medianBlur(image, size).reshape(image.shape[:2]))


def test_the_median_of_infinities():
    image = np.float32([[-np.inf] * 4 + [1, -2] + [np.inf] * 4])
    [got] = run(lambda lib, x: lib.fn.experimental.median_blur(x, window_size=[3, 1]), [image])
    assert got.samples[0].tolist() == [[-np.inf] * 4 + [-2, 1] + [np.inf] * 4]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("border", SCIPY_MODES)
def test_erode_and_dilate_take_a_mask_for_each_sample(dtype, border, instruction_set):
    ndimage, rng = require("scipy.ndimage"), np.random.default_rng(0)
    images = images_of(dtype)
    sizes = rng.integers(1, 10, (len(images), 2), np.int32)
    anchors = rng.integers(-1, sizes).astype(np.int32)

    def graph(lib, x, size, anchor):
        operators = lib.fn.experimental.erode, lib.fn.experimental.dilate
        return [each(x, mask_size=size, anchor=anchor, border_mode=border) for each in operators]

    outputs = run(graph, images, list(sizes), list(anchors))
    for got, oracle in zip(outputs, (ndimage.minimum_filter, ndimage.maximum_filter), strict=True):
        for ours, image, size, anchor in zip(got.samples, images, sizes, anchors, strict=True):
            origin = np.where(anchor < 0, 0, anchor - size // 2)
            expected = oracle(image, (*size[::-1], 1), mode=SCIPY_MODES[border], origin=(*origin[::-1], 0))
            np.testing.assert_array_equal(ours, expected, strict=True)


@pytest.mark.parametrize("iterations", [0, 1, 3])
def test_iterations_match_opencv(iterations):
    images = random_images()
    [got] = run(lambda lib, x: lib.fn.experimental.erode(x, mask_size=[4, 3], iterations=iterations), images)
    for ours, image in zip(got.samples, images, strict=True):
        np.testing.assert_array_equal(ours, require("cv2").erode(image, np.ones((3, 4)), iterations=iterations))


@pytest.mark.parametrize("layout", ["HW", "CHW", "FHWC", "FCHW", "CFHW"])
def test_layouts(layout):
    ndimage = require("scipy.ndimage")
    image = np.random.default_rng(0).integers(0, 256, [{"H": 9, "W": 40}.get(axis, 2) for axis in layout], np.uint8)
    size = [3 if axis in "HW" else 1 for axis in layout]

    def graph(lib, x):
        return [lib.fn.experimental.median_blur(x), lib.fn.experimental.dilate(x)]

    outputs = run(graph, [image], layouts=[layout])
    for got, oracle in zip(outputs, (ndimage.median_filter, ndimage.maximum_filter), strict=True):
        assert got.layout == layout
        np.testing.assert_array_equal(got.samples[0], oracle(image, size, mode="nearest"))


@pytest.mark.parametrize(
    ("name", "arguments", "dtype", "message"),
    [
        ("median_blur", {"window_size": 4}, np.uint8, "must be odd"),
        ("median_blur", {"window_size": 257}, np.uint8, "between 1 and 255"),
        ("median_blur", {}, np.int32, "int16 or float32, not int32"),
        ("erode", {"mask_size": 0}, np.uint8, "between 1 and 4096"),
        ("erode", {"anchor": [3, 0]}, np.uint8, "anchor must be -1 or lie inside"),
        ("dilate", {"border_mode": "clamp"}, np.uint8, "border_mode must be one of"),
        ("dilate", {"mask_size": 99, "iterations": 99}, np.uint8, "span at most 4096"),
    ],
)
def test_wrong_arguments_are_named(name, arguments, dtype, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        run(lambda lib, x: getattr(lib.fn.experimental, name)(x, **arguments), random_images(dtype, shapes=[(4, 4)]))
