import numpy as np
import pytest

import stoker.albumentations as A
from stoker._lazy.arrays.array import LazyArray, Placeholder
from tests.support.albumentations import assert_matches, assert_same_draws, assert_same_interface, make_image


@pytest.mark.parametrize(("channels", "dtype"), [(3, np.uint8), (None, np.uint8), (5, np.float32), (3, np.uint16)])
def test_brightness_and_contrast_match(channels, dtype):
    image = make_image(channels=channels).astype(dtype) * 257 if dtype == np.uint16 else None
    data = {"image": make_image(channels=channels, dtype=dtype) if image is None else image}
    assert_matches("RandomBrightnessContrast", {}, data, **{"allowed": 0} if dtype == np.uint8 else {})


def test_a_large_image_gets_the_same_bytes():
    """Its table is computed as a line."""
    data = {"image": np.resize(np.arange(256, dtype=np.uint8), (111, 101, 3))}
    assert_matches("RandomBrightnessContrast", {"brightness_limit": 1, "contrast_limit": 2}, data, seeds=20, allowed=0)


@pytest.mark.parametrize(("by_max", "safe"), [(False, False), (False, True), (True, True)])
def test_the_mean_and_the_safe_range_match(by_max, safe):
    options = {"brightness_by_max": by_max, "ensure_safe_range": safe}
    data = {"image": make_image(), "images": np.stack([make_image(seed=1), make_image(seed=2)])}
    assert_matches("RandomBrightnessContrast", {"brightness_limit": 1, "contrast_limit": 2, **options}, data, seeds=6)
    assert_same_draws(
        "RandomBrightnessContrast",
        {"brightness_limit": 1.5, "contrast_limit": 2, **options},
        lambda params, results: (params["alpha"], params["beta"]),
        count=200,
    )


def test_the_mean_is_measured_inside_the_program():
    transform, image = (
        A.RandomBrightnessContrast(brightness_by_max=False),
        LazyArray(Placeholder((4, 5, 3), np.dtype("u1"))),
    )
    params = transform._draw(np.random.default_rng(0), image.shape, {"image": image})
    assert len(transform._apply(image, params).steps) == 1


@pytest.mark.parametrize(("channels", "dtype"), [(3, np.uint8), (None, np.uint8), (2, np.float32)])
def test_shifts_match(channels, dtype):
    data = {"image": make_image(channels=channels, dtype=dtype)}
    keywords = {"r_shift_limit": 255, "g_shift_limit": (-0.5, 0.1)}
    assert_matches("RGBShift", keywords, data, allowed=0 if dtype == np.uint8 else 1e-6)


def test_interface_and_draws_match():
    assert_same_interface("RandomBrightnessContrast", 0.3, (0.5, -0.1))
    keywords = {"r_shift_limit": 1, "g_shift_limit": (30, 2)}
    assert_same_draws("RGBShift", keywords, lambda params, results: params["noise_map"], count=200)


def test_bad_images_are_refused():
    with pytest.raises(ValueError, match="RGBShift: the image must have at most 3 channels"):
        A.RGBShift(p=1)(image=make_image(channels=4))
    with pytest.raises(TypeError, match=r"RandomBrightnessContrast: the image must be uint8, .* not int64"):
        A.RandomBrightnessContrast(p=1)(image=make_image().astype(np.int64))
