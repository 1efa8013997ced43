"""Gaussian blur, against DALI."""

import numpy as np
import pytest

from stoker import fn, types
from tests.support.parity import SHAPES, assert_matches_dali, assert_same_bytes, random_images, run

LAYOUTS = ["W", "CW", "FW", "HW", "CHW", "FHW", "FHWC", "FCHW", "CFHW", "DHW", "DHWC", "CDHW", "FDHWC", "FCDHW"]
WINDOWS = [
    {"sigma": 0.1},
    {"sigma": 1},
    {"sigma": 1 / 3},
    {"sigma": 12.5},
    {"sigma": [0.7, 2.2]},
    {"window_size": 1},
    {"window_size": 3},
    {"window_size": [9, 5]},
    {"sigma": 0.3, "window_size": 23},
    {"sigma": 50, "window_size": [3, 7]},
    {"sigma": [0, 1.5], "window_size": [5, 0]},
]


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_windows(channels, instruction_set):
    def graph(lib, images):
        return [lib.fn.gaussian_blur(images, dtype=t, **window) for window in WINDOWS for t in (None, lib.types.FLOAT)]

    assert_matches_dali(graph, random_images(channels=channels))


@pytest.mark.parametrize("dtype", ["i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
def test_types(dtype, instruction_set):
    def graph(lib, images):
        return [lib.fn.gaussian_blur(images, sigma=1.3, window_size=21, dtype=t) for t in (None, lib.types.FLOAT)]

    # Float32 arithmetic holds no more than 24 bits.
    drawn = dtype[0] + "2" if dtype in ("u4", "i4", "u8", "i8") else dtype
    assert_matches_dali(graph, [image.astype(dtype) for image in random_images(np.dtype(drawn))])


def test_float16_is_rounded_once(instruction_set):
    """DALI's own float16 blur is less exact, so its float32 one is the reference."""
    halves = random_images(np.float16)

    def graph(lib, images):
        return lib.fn.gaussian_blur(images, sigma=1.3)

    [floats] = assert_matches_dali(graph, [image.astype(np.float32) for image in halves])
    for ours, exact in zip(run(graph, halves)[0].samples, floats.samples, strict=True):
        np.testing.assert_array_equal(ours, exact.astype(np.float16), strict=True)


def test_result_types_that_dali_lacks():
    def graph(lib, images):
        return [fn.gaussian_blur(images, sigma=1, dtype=t) for t in (types.FLOAT, types.UINT16, types.FLOAT16)]

    for floats, words, halves in zip(*(out.samples for out in run(graph, random_images())), strict=True):
        np.testing.assert_array_equal(words, np.floor(floats.astype(float) + 0.5).astype(np.uint16), strict=True)
        np.testing.assert_array_equal(halves, floats.astype(np.float16), strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_white_stays_white(dtype):
    sigmas = list(np.linspace(0.1, 3, 200, dtype=np.float32))
    white = np.full((4, 5, 3), np.iinfo(dtype).max, dtype)
    [result] = run(lambda lib, x, sigma: fn.gaussian_blur(x, sigma=sigma, window_size=41), [white] * 200, sigmas)
    assert (np.array(result.samples) == white).all()


@pytest.mark.parametrize(("layout", "ndim"), [("", 1), ("", 2), ("", 3), *[(name, len(name)) for name in LAYOUTS]])
def test_layouts(layout, ndim):
    rng = np.random.default_rng(0)
    shapes = [(1,) * ndim, *rng.integers(1, 9, (8, ndim)), (2,) * (ndim - 1) + (70,)]
    axes = ndim - layout.count("F") - layout.count("C")

    def graph(lib, data):
        return [lib.fn.gaussian_blur(data, sigma=sigma) for sigma in (1.1, [0.5, 2.0, 1.0][:axes])]

    assert_matches_dali(graph, [rng.integers(256, size=shape, dtype=np.uint8) for shape in shapes], layouts=[layout])


def test_one_axis_with_channels():
    lines = [image[0] for image in random_images()]
    [ours] = run(lambda lib, x: fn.gaussian_blur(x, sigma=2), lines, layouts=["WC"])
    [planar] = assert_matches_dali(
        lambda lib, x: lib.fn.gaussian_blur(x, sigma=2), [line.T.copy() for line in lines], layouts=["CW"]
    )
    assert all(np.array_equal(a, b.T) for a, b in zip(ours.samples, planar.samples, strict=True))


@pytest.mark.parametrize("shape", [(), (1,), (2,)])
def test_arguments_vary_by_sample(shape, instruction_set):
    rng = np.random.default_rng(0)
    sigmas = rng.uniform(0.1, 4, (len(SHAPES), *shape)).astype(np.float32)
    sizes = rng.integers(12, size=sigmas.shape, dtype=np.int32) * 2 + 1

    def graph(lib, images, sigma, size):
        choices = [(sigma, None), (None, size), (sigma, size), (sigma, 23), ([1.0, 2.0], size)]
        return [lib.fn.gaussian_blur(images, sigma=sigma, window_size=size) for sigma, size in choices]

    assert_matches_dali(graph, random_images(), list(sigmas), list(sizes))


def test_a_sample_does_not_depend_on_its_batch():
    images, sigmas = random_images(np.float32, shapes=[(20, 30)] * 2), list(np.float32([1.7, 40]))

    def graph(lib, images, sigma):
        return fn.gaussian_blur(images, sigma=sigma)

    [together] = run(graph, images, sigmas)
    together.samples.pop()
    assert_same_bytes([together], run(graph, images[:1], sigmas[:1]))


def test_empty_images():
    [result] = run(lambda lib, x: fn.gaussian_blur(x, sigma=1), random_images(shapes=[(0, 4), (3, 0)]))
    assert [image.shape for image in result.samples] == [(0, 4, 3), (3, 0, 3)]


@pytest.mark.parametrize(
    ("arguments", "layout", "message"),
    [
        ({}, "HWC", "sigma or window_size must be positive"),
        ({"sigma": [1, 0]}, "HWC", "sigma or window_size must be positive"),
        ({"sigma": -1}, "HWC", "sigma must be between 0 and 2000"),
        ({"sigma": [1, 2, 3]}, "HWC", "sigma must have 1 or 2 numbers"),
        ({"window_size": 4}, "HWC", "window_size must be odd"),
        ({"sigma": 1}, "HCW", "not HCW"),
        ({"sigma": 1}, "HWF", "not HWF"),
    ],
)
def test_wrong_constants(arguments, layout, message):
    with pytest.raises(ValueError, match=message):
        run(lambda lib, x: fn.gaussian_blur(x, **arguments), random_images(), layouts=[layout])


def test_four_spatial_axes_are_refused():
    with pytest.raises(ValueError, match="1 to 3 axes"):
        run(lambda lib, x: fn.gaussian_blur(x, sigma=1), [np.zeros((2, 2, 2, 2), np.uint8)])


@pytest.mark.parametrize(
    ("name", "value"),
    [("sigma", value) for value in (1e12, np.inf, np.nan, -1.0, 0.0)]
    + [("window_size", v) for v in (2**40 + 1, 2, -3)],
)
def test_a_wrong_value_in_one_sample(name, value):
    with pytest.raises(RuntimeError, match=f"sample 1.*{name}.* must be"):
        run(lambda lib, x, node: fn.gaussian_blur(x, **{name: node}), random_images()[:2], list(np.array([3, value])))


def test_wrong_values_in_a_branch_not_taken_do_no_harm():
    def graph(lib, images, sigma):
        if sigma < 10:
            images = fn.gaussian_blur(images, sigma=sigma)
        if sigma < 0:
            images = fn.gaussian_blur(images, sigma=types.Constant(np.array(1e12, np.float32), device="cpu"))
        return images

    images = random_images(shapes=[(7, 9)] * 3)
    [result] = run(graph, images, list(np.float32([1, 1e12, np.nan])), conditionals=True)
    assert list(map(np.array_equal, result.samples, images)) == [False, True, True]
