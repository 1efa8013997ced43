import numpy as np
import pytest

import stoker.albumentations as A
from tests.support.albumentations import (
    assert_matches,
    assert_same_draws,
    assert_same_interface,
    make_image,
    make_targets,
)


@pytest.mark.parametrize(
    ("name", "keywords", "channels", "dtype"),
    [
        ("PixelDropout", {"dropout_prob": 0.2, "drop_value": (1, 2, 3), "mask_drop_value": 7}, 3, np.uint8),
        ("PixelDropout", {"dropout_prob": 0.2, "drop_value": None, "per_channel": True}, 5, np.float32),
        ("PixelDropout", {"dropout_prob": 0.2, "drop_value": (9, 8)}, None, np.uint8),
        ("ChannelDropout", {"fill": 77}, 3, np.uint8),
        ("ChannelDropout", {"channel_drop_range": (2, 4), "fill": 0.5}, 5, np.float32),
    ],
)
def test_elements_are_dropped_as_by_albumentations(name, keywords, channels, dtype):
    assert_same_interface(name, **keywords)
    assert_matches(name, keywords, make_targets(channels=channels, dtype=dtype), allowed=0)


def test_draws():
    def measure_pixels(params, results):
        return params["drop_mask"].any(2).sum(), params["drop_values"][0, 0, 1]

    def measure_channels(params, results):
        return len(params["channels_to_drop"]), params["channels_to_drop"][-1]

    for per_channel in False, True:
        keywords = {"dropout_prob": 0.1, "drop_value": None, "per_channel": per_channel}
        assert_same_draws("PixelDropout", keywords, measure_pixels, count=200)
    assert_same_draws("ChannelDropout", {"channel_drop_range": (1, 2)}, measure_channels, count=200)


def test_a_mask_loses_the_pixels_that_its_image_loses():
    ones = np.ones((20, 30, 3), np.uint8)
    results = A.PixelDropout(0.3, mask_drop_value=0, p=1)(image=ones, mask=ones[..., 0] > 0)
    assert 0 < results["mask"].mean() < 1
    np.testing.assert_array_equal(results["mask"], results["image"][..., 2])


def test_a_channel_must_be_left():
    with pytest.raises(NotImplementedError, match="at least 2 channels"):
        A.ChannelDropout(p=1)(image=make_image(channels=None))
    with pytest.raises(ValueError, match="must leave one"):
        A.ChannelDropout((1, 3), p=1)(image=make_image())
