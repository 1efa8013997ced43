import albumentations as real
import numpy as np
import pytest

import stoker.albumentations as A
from tests.support.albumentations import assert_matches, assert_same_draws, assert_same_interface, make_image, make_mask


@pytest.mark.parametrize(
    ("keywords", "channels", "dtype"),
    [
        ({}, 3, np.uint8),
        ({"mode": "pil"}, 3, np.float32),
        ({"by_channels": False}, 3, np.uint8),
        ({"by_channels": False, "mode": "pil", "mask": make_mask()}, 3, np.uint8),
        ({"mask": make_mask() > 7}, None, np.uint8),
        ({"mask": np.dstack([make_mask(seed=seed) for seed in range(3)])}, 3, np.uint8),
    ],
)
def test_equalizing_matches(keywords, channels, dtype):
    data = {"image": make_image(channels=channels, dtype=dtype)}
    assert_matches("Equalize", keywords, data, seeds=1, allowed=1e-6)


def test_a_function_makes_the_mask_from_real_arrays():
    keywords = {"mask": lambda image, mask: (image.max(axis=2) > 90) & (mask > 0), "mask_params": ["mask"], "p": 1}
    data = {"image": make_image(), "mask": make_mask()}
    got, expected = (lib.Equalize(**keywords)(**data)["image"] for lib in (A, real))
    np.testing.assert_array_equal(got, expected)
    with pytest.raises(ValueError, match="mask"):
        A.Equalize(**keywords)(image=data["image"])


def test_an_empty_mask_changes_nothing():
    image = make_image()
    np.testing.assert_array_equal(A.Equalize(mask=make_mask() * 0, p=1)(image=image)["image"], image)


@pytest.mark.parametrize(("mask", "by_channels"), [(make_mask(5, 5), True), (make_image(), False)])
def test_a_mask_must_fit(mask, by_channels):
    with pytest.raises(ValueError, match=r"Equalize: the mask must have the image's size, \(37, 53\)"):
        A.Equalize(by_channels=by_channels, mask=mask, p=1)(image=make_image())


@pytest.mark.parametrize(
    "image", [np.random.default_rng(0).random((90, 120, 3), np.float32), make_image(channels=1), make_image(2, 2)]
)
def test_clahe_matches_to_the_byte(image):
    assert_matches("CLAHE", {"clip_limit": 9, "tile_grid_size": (3, 5)}, {"image": image}, allowed=1e-6)


def test_interfaces_and_draws_match():
    assert_same_interface("Equalize", "pil", False)
    assert_same_interface("CLAHE", (5, 2), [4, 2])
    assert_same_draws("CLAHE", {}, lambda params, results: params["clip_limit"], count=200)
