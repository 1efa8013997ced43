import albumentations as real
import numpy as np
import pytest

import stoker.albumentations as A
from tests.support.albumentations import (
    assert_matches,
    assert_same_draws,
    assert_same_image,
    assert_same_interface,
    make_image,
)

NAMES = ["Blur", "GaussianBlur", "MedianBlur", "MotionBlur", "Sharpen"]


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        *((name, {}) for name in NAMES),
        ("Blur", {"blur_limit": 9}),
        ("GaussianBlur", {"blur_limit": 6, "sigma_limit": 2}),
        ("GaussianBlur", {"blur_limit": [7, 3], "sigma_limit": (3, 1)}),
        ("MotionBlur", {"blur_limit": [5, 9], "allow_shifted": False, "angle_range": [10, 20]}),
        ("Sharpen", {"alpha": [0.5, 0.1], "kernel_size": 4}),
    ],
)
def test_interface(name, keywords):
    assert_same_interface(name, **keywords)


@pytest.mark.filterwarnings("ignore:blur_limit")
@pytest.mark.parametrize("limit", [2, (0, 4), (9, 5)])
def test_sizes_that_cannot_be_used_are_adjusted_with_a_warning(limit):
    with pytest.warns(UserWarning, match="is taken as"):
        assert A.Blur(limit).blur_limit == real.Blur(limit).blur_limit


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("channels", "dtype"), [(3, np.uint8), (None, np.uint8), (5, np.float32)])
def test_pixels(name, channels, dtype):
    assert_matches(name, data={"image": make_image(channels=channels, dtype=dtype)}, seeds=3)


@pytest.mark.parametrize("name", NAMES)
def test_a_stack_and_images_smaller_than_the_kernel(name):
    assert_matches(name, data={"images": np.stack([make_image(seed=seed) for seed in range(2)])})
    for size in (1, 1), (2, 9), (9, 1):
        assert_matches(name, data={"image": make_image(*size)})


@pytest.mark.parametrize("name", ["Blur", "MedianBlur"])
@pytest.mark.parametrize("size", [3, 5, 7, 9, 13, 15, 17, 41, 127, 255])
def test_medians_and_small_means_of_bytes_are_exact(name, size):
    noise = np.random.default_rng(size).integers(0, 256, (23, 47, 3), np.uint8)
    for image in noise, noise // 128 * 255, make_image(50, 101), make_image(5, 4):
        expected = getattr(real, name)().apply(image, kernel=size)
        got = getattr(A, name)().apply_with_params({"kernel": size}, image=image)["image"]
        assert_same_image(got, expected, allowed=int(name == "Blur" and size > 15))


@pytest.mark.parametrize("size", [13, 23, 129])
def test_wide_boxes_of_other_types(size):
    for image in make_image(dtype=np.float32), make_image(2, 1, dtype=np.float32), make_image().astype(np.uint16) * 257:
        assert_matches("Blur", {"blur_limit": (size, size)}, {"images": np.stack([image, image[::-1]])}, seeds=1)


def test_a_nan_spoils_only_the_boxes_that_hold_it():
    image = make_image(dtype=np.float32)
    image[10, 20, 1] = np.nan
    expected = np.zeros(image.shape, bool)
    expected[4:17, 14:27, 1] = True
    np.testing.assert_array_equal(np.isnan(A.Blur((13, 13), p=1)(image=image)["image"]), expected)


def test_a_box_of_even_size_reaches_further_up_and_left():
    image = make_image()
    assert_same_image(A.Blur().apply_with_params({"kernel": 4}, image=image)["image"], real.Blur().apply(image, 4))


@pytest.mark.parametrize("name", ["Blur", "GaussianBlur", "MotionBlur", "Sharpen"])
def test_floats_beyond_white_are_clipped_where_the_peer_clips(name):
    assert_matches(name, data={"image": make_image(channels=5, dtype=np.float32) * 3 - 1})


@pytest.mark.parametrize(("size", "sigma"), [(3, 0.7), (5, 1.0), (15, 2.5)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_sharpening_by_a_gaussian(size, sigma, dtype):
    keywords = {"method": "gaussian", "kernel_size": size, "sigma": sigma}
    assert_matches("Sharpen", keywords, {"image": make_image(dtype=dtype)})


def test_a_sigma_of_zero_changes_nothing():
    image = make_image()
    np.testing.assert_array_equal(A.GaussianBlur((5, 5), 0, p=1)(image=image)["image"], image)


def _measure_kernel(params, _):
    kernel = np.atleast_2d(params["kernel"] if "kernel" in params else params["sharpening_matrix"])
    y, x = np.indices(kernel.shape)
    moments = [(kernel * power).sum() for power in (1, y, x, x * y)]
    return np.round([kernel.size, np.count_nonzero(kernel), kernel.max(), kernel.min(), *moments], 3)


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("Blur", {"blur_limit": (3, 9)}),
        ("GaussianBlur", {}),
        ("GaussianBlur", {"blur_limit": 6}),
        ("MotionBlur", {"blur_limit": (5, 11)}),
        ("MotionBlur", {"allow_shifted": False, "angle_range": (10, 80), "direction_range": (0.2, 1)}),
        ("Sharpen", {}),
    ],
)
def test_draws(name, keywords):
    assert_same_draws(name, keywords, _measure_kernel, count=300)


@pytest.mark.parametrize(("angle", "direction"), [(0, 0), (33, 0.7), (115, -0.4), (290, -1)])
def test_a_line_that_is_not_shifted_is_the_peers(angle, direction):
    ours, theirs = (lib.MotionBlur((11, 11), False, (angle, angle), (direction, direction), p=1) for lib in (A, real))
    ours(image=make_image()), theirs(image=make_image())
    np.testing.assert_allclose(ours.params["kernel"], theirs.params["kernel"], rtol=1e-6)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: A.Blur((3, 5, 7)), "blur_limit must be a pair"),
        (lambda: A.GaussianBlur(sigma_limit=(-1, 2)), "sigma_limit must be at least 0"),
        (lambda: A.MotionBlur(angle_range=(-45, 45)), "angle_range must be between 0 and 360"),
        (lambda: A.Sharpen(sigma=0), "sigma must be above 0"),
        (lambda: A.Sharpen(method="gaussian", kernel_size=4, p=1)(image=make_image()), "kernel_size must be odd"),
        (lambda: A.MedianBlur((257, 257), p=1)(image=make_image()), "at most 255"),
        (lambda: A.MedianBlur(p=1)(image=make_image().astype(np.uint16)), "must be uint8 or float32"),
    ],
)
def test_refusals(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()
