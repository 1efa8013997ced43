import numpy as np
import pytest

from tests.support.albumentations import assert_matches, assert_same_draws, assert_same_interface, make_targets


@pytest.mark.parametrize(("channels", "dtype"), [(3, np.uint8), (None, np.uint8), (5, np.float32)])
def test_gamma_matches(channels, dtype):
    assert_matches("RandomGamma", {"gamma_limit": (50, 200)}, make_targets(channels=channels, dtype=dtype))


def test_gamma_has_the_same_interface_and_draws():
    assert_same_interface("RandomGamma", (50, 200))
    assert_same_draws("RandomGamma", {}, lambda params, results: params["gamma"])
