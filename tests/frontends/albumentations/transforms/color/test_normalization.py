import numpy as np
import pytest

import stoker.albumentations as A
from tests.support.albumentations import assert_matches, assert_same_interface, make_image

OWN = ["image", "image_per_channel", "min_max", "min_max_per_channel"]


@pytest.mark.parametrize(
    ("keywords", "channels", "dtype"),
    [
        ({}, 3, np.uint8),
        ({}, None, np.uint8),
        ({}, 4, np.uint8),
        ({"mean": 0.5, "std": [0.1, 0.2, 0.3], "max_pixel_value": 1}, 2, np.float32),
    ],
)
def test_given_statistics_match(keywords, channels, dtype):
    assert_matches("Normalize", keywords, {"image": make_image(channels=channels, dtype=dtype)}, seeds=1)


@pytest.mark.parametrize(("channels", "dtype"), [(3, np.uint8), (3, np.float32), (None, np.float32)])
@pytest.mark.parametrize("kind", OWN)
def test_own_statistics_match(kind, channels, dtype):
    image = make_image(channels=channels, dtype=dtype)
    dim = image // 16 if dtype == np.uint8 else image / 16
    assert_matches("Normalize", {"normalization": kind}, {"image": dim, "images": np.stack([dim, image])}, seeds=1)


@pytest.mark.parametrize("kind", OWN)
def test_a_flat_image_becomes_zero(kind):
    assert not A.Normalize(normalization=kind)(image=np.full((4, 5, 3), 0.5, np.float32))["image"].any()


def test_assigned_statistics_are_used():
    transform = A.Normalize()
    transform.mean, transform.std = [1, 2, 3], np.ones(3)
    assert transform(image=np.zeros((1, 1, 3), np.uint8))["image"].ravel().tolist() == [-1, -2, -3]


@pytest.mark.parametrize(
    ("image", "white"), [(make_image(), None), (make_image().astype(np.uint16), 1023), (make_image() / 7, 3)]
)
def test_to_float_matches(image, white):
    assert_matches("ToFloat", {"max_value": white}, {"image": image}, seeds=1, allowed=1e-7)


@pytest.mark.parametrize(("dtype", "white"), [("uint8", None), ("uint16", None), ("uint32", 510)])
def test_from_float_rounds_halves_alike(dtype, white):
    image = np.float32(np.arange(-20, 1060).reshape(20, 18, 3) / 1020)
    assert_matches("FromFloat", {"dtype": dtype, "max_value": white}, {"image": image}, seeds=1, allowed=0)


def test_interfaces_match():
    assert_same_interface("Normalize", [1, 2], 3)
    assert_same_interface("ToFloat", 100)
    assert_same_interface("FromFloat", "uint16")
    with pytest.raises(ValueError, match="Normalize: mean must be a number"):
        A.Normalize(mean=None)
    with pytest.raises(RuntimeError, match="max_value must be given for an image of int16"):
        A.ToFloat()(image=np.zeros((2, 2), np.int16))
