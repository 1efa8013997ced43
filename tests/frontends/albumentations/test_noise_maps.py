import numpy as np
import pytest

from stoker._frontends.albumentations.noise_maps import make_normal_noise, make_uniform_noise
from tests.support.distributions import assert_same_distribution


@pytest.mark.parametrize(("make", "name"), [(make_normal_noise, "normal"), (make_uniform_noise, "uniform")])
def test_numbers_are_independent_and_follow_the_seed(make, name):
    noise, again, other = (make(seed, (301, 333, 3), 2, 5).compute().ravel() for seed in (1, 1, 2))
    assert_same_distribution(noise, getattr(np.random.default_rng(0), name)(2, 5, noise.size).astype(np.float32))
    np.testing.assert_array_equal(noise, again)
    for second in other, np.roll(noise, 1), np.roll(noise, 2):
        for power in 1, 2:
            assert abs(np.corrcoef((noise - noise.mean()) ** power, (second - noise.mean()) ** power)[0, 1]) < 0.01


def test_normal_noise_has_its_tails():
    noise = make_normal_noise(3, (1000, 1000)).compute()
    assert noise.std() == pytest.approx(1, abs=0.003)
    assert (np.abs(noise) > 3.5).sum() == pytest.approx(465, abs=90)
