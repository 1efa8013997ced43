import numpy as np
import pytest

import stoker.albumentations as A
from tests.support.albumentations import assert_matches, assert_same_draws, assert_same_interface, make_image

KINDS = [(3, np.uint8), (None, np.uint8), (5, np.float32)]


@pytest.mark.parametrize(("channels", "dtype"), KINDS)
@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("RandomGamma", {"gamma_limit": (50, 200)}),
        ("InvertImg", {}),
        ("Solarize", {"threshold_range": (0.2, 0.8)}),
        ("Posterize", {"num_bits": (1, 7)}),
    ],
)
def test_levels_match(name, keywords, channels, dtype):
    data = {"image": make_image(channels=channels, dtype=dtype)}
    assert_matches(name, keywords, data, allowed=0 if dtype == np.uint8 else 1e-6)


def test_each_channel_keeps_its_own_bits():
    assert_matches("Posterize", {"num_bits": [(1, 2), (8, 8), (5, 3)]}, {"image": make_image()}, allowed=0)
    with pytest.raises(ValueError, match="num_bits has 3 entries, but the image 4 channels"):
        A.Posterize([(1, 2)] * 3, p=1)(image=make_image(channels=4))


def test_the_threshold_of_wide_integers_is_a_share_of_white():
    solarized = A.Solarize(p=1)(image=np.uint16([[0, 32767, 32768, 65535]]))["image"]
    assert solarized.tolist() == [[0, 32767, 32767, 0]]


@pytest.mark.parametrize(
    ("name", "argument", "key"),
    [("RandomGamma", 150, "gamma"), ("Solarize", (0.1, 0.6), "threshold"), ("Posterize", [6, 2], "num_bits")],
)
def test_interface_and_draws_match(name, argument, key):
    assert_same_interface(name, argument)
    keywords = {{"gamma": "gamma_limit", "threshold": "threshold_range"}.get(key, key): argument}
    assert_same_draws(name, keywords, lambda params, results: params[key], count=200)


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("RandomGamma", "gamma_limit", "steep"),
        ("Solarize", "threshold_range", (0.6, 0.5)),
        ("Posterize", "num_bits", 9),
    ],
)
def test_bad_arguments_are_refused(name, key, value):
    with pytest.raises(ValueError, match=f"{name}: {key} must"):
        getattr(A, name)(**{key: value})


@pytest.mark.parametrize("gamma", [0.01, 0.8, 1, 2, 7.3])
def test_gamma_of_floats_is_their_power_over_the_whole_range(gamma):
    odd = [0, 1, -0.5, 1e-42, 1e-30, 3e38, np.inf, -np.inf, np.nan]
    image = np.float32([[*np.geomspace(1e-4, 7e4, 500), *odd]])
    got = A.RandomGamma().apply_with_params({"gamma": gamma}, image=image)["image"]
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(got, image ** np.float32(gamma), rtol=1e-5, strict=True)
