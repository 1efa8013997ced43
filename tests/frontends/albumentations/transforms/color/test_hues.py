import itertools

import albumentations as real
import numpy as np
import pytest

import stoker.albumentations as A
from tests.support.albumentations import assert_matches, assert_same_draws, assert_same_interface, make_image

# Its rows have a whole block of OpenCV's, and pixels that are left over.
NOISE = np.random.default_rng(0).integers(0, 256, (50, 45, 3), np.uint8)
NOISE[0, :, 1:] = NOISE[0, :, :1]
NOISE[1, :2] = [[0] * 3, [255] * 3]


@pytest.mark.parametrize("image", [NOISE, NOISE[:, :32], np.float32(NOISE / 256)])
def test_shifts_in_hsv_match(image):
    limits = {"hue_shift_limit": 400, "sat_shift_limit": 100, "val_shift_limit": 60}
    assert_matches("HueSaturationValue", limits, {"image": image}, seeds=4, allowed=1e-6)


def test_no_shift_changes_no_byte():
    np.testing.assert_array_equal(A.HueSaturationValue(0, 0, 0, p=1)(image=NOISE)["image"], NOISE)


def test_grey_has_only_a_value():
    data = {"image": make_image(channels=None)}
    assert_matches("HueSaturationValue", {"hue_shift_limit": 0, "sat_shift_limit": 0}, data, allowed=0)
    with pytest.warns(UserWarning, match="no hue or saturation"):
        A.HueSaturationValue(p=1)(**data)


@pytest.mark.parametrize("image", [NOISE, np.float32(NOISE / 255), make_image(channels=1)])
def test_jitter_matches_in_every_order(image):
    ours, theirs = A.ColorJitter(), real.ColorJitter()
    for order in itertools.permutations(range(4)):
        params = {"brightness": 1.25, "contrast": 0.7123, "saturation": 1.5, "hue": -0.21, "order": list(order)}
        got, expected = (one.apply_with_params(params, image=image)["image"] for one in (ours, theirs))
        np.testing.assert_allclose(got, expected, rtol=0, atol=1e-4, strict=True)


@pytest.mark.parametrize("factor", [0, 0.5, 0.8371, 1.1, 300])
def test_the_saturation_of_bytes_is_exact(factor):
    keywords = {"brightness": 0, "contrast": 0, "hue": 0, "saturation": (factor, factor)}
    assert_matches("ColorJitter", keywords, {"image": NOISE}, seeds=1, allowed=0)


def test_jitter_leaves_out_what_is_neutral():
    assert_matches("ColorJitter", {"brightness": 0, "hue": 0, "contrast": (0, 0)}, {"image": NOISE}, allowed=0)
    assert_matches("ColorJitter", {"contrast": 0, "hue": 0, "saturation": 0}, {"image": NOISE}, allowed=0)


def test_interfaces_and_draws_match():
    assert_same_interface("HueSaturationValue", 10, (3, 1))
    assert_same_interface("ColorJitter", 2, [1, 2], 0, 0.7)
    assert_same_draws(
        "HueSaturationValue", {}, lambda p, _: (p["hue_shift"], p["sat_shift"], p["val_shift"]), count=200
    )
    assert_same_draws("ColorJitter", {"contrast": 2}, lambda p, _: (p["contrast"], p["hue"], *p["order"]), count=200)


@pytest.mark.parametrize("name", ["HueSaturationValue", "ColorJitter"])
def test_other_channels_and_types_are_refused(name):
    with pytest.raises(TypeError, match=f"{name}: the image must have 1 or 3 channels, but has 4"):
        getattr(A, name)(p=1)(image=make_image(channels=4))
    with pytest.raises(TypeError, match="must be uint8 or float32, not float64"):
        getattr(A, name)(p=1)(image=NOISE / 255)


@pytest.mark.parametrize("keywords", [{"hue": (0, 0.6)}, {"contrast": -1}, {"brightness": (2, 1)}])
def test_bad_ranges_are_refused(keywords):
    with pytest.raises(ValueError, match=f"ColorJitter: {next(iter(keywords))} must"):
        A.ColorJitter(**keywords)
