import numpy as np
import pytest

import stoker.albumentations as A
from tests.support.albumentations import assert_matches, assert_same_draws, assert_same_interface, make_image


@pytest.mark.parametrize(("dtype", "count"), [(np.uint8, 3), (np.float32, 1)])
@pytest.mark.parametrize("method", ["weighted_average", "from_lab", "desaturation", "average", "max", "pca"])
def test_grey_matches(method, dtype, count):
    channels = 3 if method in ("weighted_average", "from_lab") or count == 3 else 5
    data = {"image": make_image(channels=channels, dtype=dtype)}
    assert_matches("ToGray", {"method": method, "num_output_channels": count}, data, seeds=1)


def test_the_principal_component_has_the_same_sign_in_each_image_of_a_stack():
    rng = np.random.default_rng(0)
    images = np.clip(rng.normal(size=(12, 9, 11, 3)) @ rng.normal(size=(12, 1, 3, 3)) * 25 + 128, 0, 255)
    assert_matches("ToGray", {"method": "pca"}, {"images": np.uint8(images)}, seeds=1)


def test_grey_stays_and_other_channels_need_another_method():
    grey = make_image(channels=None)
    with pytest.warns(UserWarning, match="already gray"):
        np.testing.assert_array_equal(A.ToGray(p=1)(image=grey)["image"], grey, strict=True)
    with pytest.raises(TypeError, match="must have 3 channels, but has 4"):
        A.ToGray(p=1)(image=make_image(channels=4))


@pytest.mark.parametrize(("channels", "dtype"), [(3, np.uint8), (None, np.uint8), (7, np.float32)])
def test_shuffled_channels_match(channels, dtype):
    assert_matches("ChannelShuffle", {}, {"image": make_image(channels=channels, dtype=dtype)}, allowed=0)


def test_interfaces_and_draws_match():
    assert_same_interface("ToGray", 1, "max")
    assert_same_interface("ChannelShuffle")
    assert_same_draws("ChannelShuffle", {}, lambda params, results: params["channels_shuffled"], count=200)
