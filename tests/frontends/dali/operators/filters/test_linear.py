"""fn.filter and fn.laplacian against DALI, fn.box_blur against SciPy, and fn.sharpen against Pillow."""

import numpy as np
import pytest
from PIL import Image, ImageEnhance

from tests.support.parity import SHAPES, assert_matches_dali, assert_same_bytes, random_images, require, run

BORDERS = ["reflect_101", "reflect_1001", "wrap", "clamp", "constant"]
FILTER_SHAPES = [(3, 3), (1, 1), (2, 5), (4, 1), (7, 7), (1, 6), (3, 2), (5, 5), (9, 4), (3, 3)]
LAYOUTS = {"HW": (9, 70), "CHW": (3, 9, 70), "FHWC": (2, 9, 30, 2), "FCHW": (2, 3, 9, 11), "": (9, 70)}


def random_filters(shapes=FILTER_SHAPES):
    rng = np.random.default_rng(1)
    return [(rng.uniform(-0.5, 1, shape) * 4 / np.prod(shape)).astype(np.float32) for shape in shapes]


def noise(shape):
    return [np.random.default_rng(2).integers(0, 256, shape, np.uint8)]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.float32])
def test_filter_matches_dali(dtype, instruction_set):
    def graph(lib, images, filters):
        outputs = [lib.fn.filter(images, filters, border=border) for border in BORDERS]
        return [*outputs, lib.fn.filter(images, filters, dtype=lib.types.FLOAT)]

    assert_matches_dali(graph, random_images(dtype), random_filters())


@pytest.mark.parametrize("channels", [1, 2, 3])
def test_filter_takes_an_anchor_and_a_fill_value_for_each_sample(channels):
    rng = np.random.default_rng(0)
    anchors = [rng.integers(-1, shape).astype(np.int32) for shape in FILTER_SHAPES]
    fills = list(rng.integers(0, 256, len(SHAPES), np.uint8))

    def graph(lib, images, filters, anchor, fill):
        return lib.fn.filter(images, filters, fill, anchor=anchor, border="constant")

    assert_matches_dali(graph, random_images(channels=channels), random_filters(), anchors, fills)


def test_filter_rounds_halves_as_a_sum_in_order_does():
    """Adding the bytes of one weight first would move some of them."""
    weights, [image] = np.float32([[0.3, 0.2, 0.3, 0.2]]), noise((20, 70, 1))
    [got] = run(lambda lib, x: lib.fn.filter(x, weights, mode="valid"), [image])
    [sums] = run(lambda lib, x: lib.fn.filter(x, weights, mode="valid", dtype=lib.types.FLOAT), [image])
    np.testing.assert_array_equal(got.samples[0], np.floor(sums.samples[0] + 0.5))


def test_a_wide_box_blur_of_bytes_rounds_to_the_nearest_level():
    [image] = noise((70, 90, 1))
    [got] = run(lambda lib, x: lib.fn.box_blur(x, window_size=51), [image])
    windows = np.lib.stride_tricks.sliding_window_view(image, (51, 51), axis=(0, 1))
    np.testing.assert_array_equal(got.samples[0][25:-25, 25:-25], np.rint(windows.mean((-2, -1))))


def test_filter_fills_every_channel():
    """On the CPU, DALI fills only the first three."""
    [got] = run(
        lambda lib, x: lib.fn.filter(x, np.float32([[1, 0, 0]]), np.uint8(7), border="constant"), noise((1, 1, 5))
    )
    assert got.samples[0].tolist() == [[[7] * 5]]


def test_filter_keeps_only_whole_windows_in_valid_mode():
    images = random_images(shapes=[(3, 3), (1, 37), (20, 33), (4, 90)])
    assert_matches_dali(lambda lib, x, f: lib.fn.filter(x, f, mode="valid"), images, random_filters()[:4])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_match_dali(layout):
    def graph(lib, images):
        return [lib.fn.filter(images, random_filters()[2]), lib.fn.laplacian(images, dtype=lib.types.FLOAT)]

    assert_matches_dali(graph, noise(LAYOUTS[layout]), layouts=[layout])


@pytest.mark.parametrize("dtype", [np.int8, np.float16])
def test_filter_takes_the_types_that_dali_has_only_on_the_gpu(dtype):
    images = random_images(dtype)
    [got] = run(lambda lib, x: lib.fn.filter(x, np.float32([[1, 0, 0]]), border="wrap"), images)
    for ours, image in zip(got.samples, images, strict=True):
        np.testing.assert_array_equal(ours, np.roll(image, 1, axis=1), strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
def test_laplacian_matches_dali(dtype, instruction_set):
    def graph(lib, x):
        options = [
            {},
            {"smoothing_size": 1},
            {"window_size": [3, 5], "scale": [0.5, -0.25]},
            {"window_size": [7, 3], "smoothing_size": [1, 5], "normalized_kernel": True},
            {"window_size": 11, "normalized_kernel": True},
        ]
        outputs = [lib.fn.laplacian(x, dtype=dtype, **each) for each in options for dtype in (None, lib.types.FLOAT)]
        return [*outputs, lib.fn.laplacian(x, window_size=23, dtype=lib.types.FLOAT)]

    assert_matches_dali(graph, random_images(dtype, shapes=SHAPES[3:]))


def test_laplacian_takes_arguments_for_each_sample():
    rng = np.random.default_rng(0)
    sizes, smoothing = (list(2 * rng.integers(low, 6, (len(SHAPES), 2), np.int32) + 1) for low in (1, 0))

    def graph(lib, x, size, smoothing, scale):
        return [
            lib.fn.laplacian(x, window_size=size, smoothing_size=smoothing, scale=scale, dtype=lib.types.FLOAT),
            lib.fn.laplacian(x, window_size=size, normalized_kernel=True),
        ]

    assert_matches_dali(graph, random_images(), sizes, smoothing, list(rng.random(len(SHAPES), np.float32)))


@pytest.mark.parametrize(("layout", "shape"), [("", (50,)), ("DHWC", (6, 7, 9, 2)), ("", (6, 7, 9))])
def test_laplacian_of_signals_and_volumes(layout, shape):
    def graph(lib, x):
        return lib.fn.laplacian(x, window_size=5, normalized_kernel=True, dtype=lib.types.FLOAT)

    assert_matches_dali(graph, noise(shape), layouts=[layout])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_box_blur_is_the_mean(dtype, instruction_set):
    ndimage = require("scipy.ndimage")
    sizes = np.int32([(3, 3), (1, 5), (7, 1), (9, 9), (1, 1), (5, 3), (41, 27), (3, 15), (5, 5), (11, 11)])
    images = random_images(dtype)
    [got] = run(lambda lib, x, size: lib.fn.box_blur(x, window_size=size), images, list(sizes))
    for ours, image, size in zip(got.samples, images, sizes, strict=True):
        assert ours.dtype == dtype
        mean = ndimage.uniform_filter(image.astype(np.float64), (*size, 1), mode="mirror")
        np.testing.assert_allclose(ours, mean, 0, 1e-5 if dtype == np.float32 else 0.6)


@pytest.mark.parametrize("channels", [1, 3])
def test_sharpen_gives_pillows_bytes(channels, instruction_set):
    images = random_images(channels=channels, shapes=SHAPES * 2)
    factors = np.linspace(-1, 8.5, len(images), dtype=np.float32) * np.float32(0.7)
    [got] = run(lambda lib, x, factor: lib.fn.sharpen(x, factor=factor), images, list(factors))
    for ours, image, factor in zip(got.samples, images, factors, strict=True):
        picture = Image.fromarray(image if channels == 3 else image[..., 0])
        expected = np.asarray(ImageEnhance.Sharpness(picture).enhance(float(factor)))
        np.testing.assert_array_equal(ours, expected.reshape(image.shape), strict=True)


def test_sharpen_does_not_round_or_clip_floats():
    image = np.zeros((2, 3, 3), np.float32)
    image[:, 1, 1] = 1
    [got] = run(lambda lib, x: lib.fn.sharpen(x), [image], layouts=["CHW"])
    np.testing.assert_allclose(got.samples[0], image * (2 - 5 / 13), 1e-6)


ONES = np.ones((3, 3), np.float32)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fn, x: fn.filter(x, ONES, border="mirror"), "border must be one of"),
        (lambda fn, x: fn.filter(x, ONES, mode="full"), "mode must be 'same' or 'valid'"),
        (lambda fn, x: fn.filter(x, ONES, mode="valid"), "must fit in the input"),
        (lambda fn, x: fn.filter(x, ONES, anchor=[0, 3]), "anchor must be -1 or lie inside"),
        (lambda fn, x: fn.filter(x, ONES[0]), "must have 2 axes, but has 1"),
        (lambda fn, x: fn.filter(x, ONES[:0]), "must not be empty"),
        (lambda fn, x: fn.filter(x, ONES, ONES, border="constant"), "fill_value must be a single number"),
        (lambda fn, x: fn.sharpen(fn.reshape(x, layout="DHW")), "volumes are not supported"),
        (lambda fn, x: fn.sharpen(x, factor=float("nan")), "factor must be finite"),
        (lambda fn, x: fn.laplacian(x, window_size=4), "must be odd"),
        (lambda fn, x: fn.laplacian(x, window_size=25), "between 3 and 23"),
        (lambda fn, x: fn.laplacian(x, scale=2, normalized_kernel=True), "scale cannot be given"),
        (lambda fn, x: fn.box_blur(x, window_size=2), "must be odd"),
        (lambda fn, x: fn.box_blur(x, window_size=[3, 3, 3]), "1 or 2 numbers"),
    ],
)
def test_wrong_arguments_are_named(call, message):
    with pytest.raises((ValueError, RuntimeError), match=message):
        run(lambda lib, x: call(lib.fn, x), random_images(shapes=[(2, 8)]))


def test_views_and_empty_images_give_what_copies_do():
    def graph(lib, images):
        fn, x = lib.fn, lib.fn.flip(images, horizontal=0, vertical=1)[:, 2:, :]
        windows = [fn.filter(x, ONES / 9), fn.laplacian(x), fn.box_blur(x), fn.sharpen(x), fn.experimental.erode(x)]
        medians = [fn.experimental.median_blur(x, window_size=size) for size in (3, 5)]
        return [*windows, *medians, fn.jpeg_compression_distortion(x)]

    images = random_images(shapes=[(0, 5), (4, 2), (9, 50), (20, 3)])
    assert_same_bytes(run(graph, images), run(graph, images, optimize=False))
