import random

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
from tests.support.distributions import assert_same_distribution

WITH_ARRAYS = [
    ("GaussNoise", {}),
    ("GaussNoise", {"per_channel": False, "noise_scale_factor": 0.3, "mean_range": (-0.2, 0.2)}),
    ("MultiplicativeNoise", {}),
    ("MultiplicativeNoise", {"per_channel": True, "multiplier": (0.5, 2)}),
    ("MultiplicativeNoise", {"elementwise": True}),
    ("MultiplicativeNoise", {"elementwise": True, "per_channel": True}),
    ("SaltAndPepper", {"amount": (0.1, 1)}),
]


@pytest.mark.parametrize(("name", "keywords"), [*WITH_ARRAYS, ("ISONoise", {"intensity": [1, 2]})])
def test_interface(name, keywords):
    assert_same_interface(name, **keywords)


@pytest.mark.parametrize(("name", "keywords"), WITH_ARRAYS)
@pytest.mark.parametrize(("channels", "dtype"), [(3, np.uint8), (None, np.uint8), (5, np.float32)])
def test_pixels_for_the_same_noise(name, keywords, channels, dtype):
    assert_matches(name, keywords, {"image": make_image(channels=channels, dtype=dtype)}, allowed=1e-6)


@pytest.mark.parametrize(("name", "keywords"), [WITH_ARRAYS[0], WITH_ARRAYS[3], WITH_ARRAYS[-1]])
def test_a_stack_shares_its_noise(name, keywords):
    assert_matches(name, keywords, {"images": np.stack([make_image(seed=seed) for seed in range(2)])})


@pytest.mark.parametrize("per_channel", [False, True])
def test_noise_far_beyond_the_levels_saturates(per_channel):
    image = make_image()
    for mean, level in (1e6, 255), (-1e6, 0):
        transform = A.GaussNoise(per_channel=per_channel, p=1)
        transform.mean_range = mean, mean
        assert (transform(image=image)["image"] == level).all()
        assert (transform.apply_with_params(transform.params, image=image)["image"] == level).all()


def _measure_change(_, results):
    change = results["image"].astype(float) - 100
    return change.mean(), change.std(), np.diff(change, axis=1).std(), np.diff(change, axis=2).std(), change[3, 4, 1]


@pytest.mark.parametrize(("name", "keywords"), [*WITH_ARRAYS, ("GaussNoise", {"std_range": (0.002, 0.01)})])
def test_draws(name, keywords):
    assert_same_draws(name, keywords, _measure_change, {"image": np.full((12, 16, 3), 100, np.uint8)}, count=200)


def test_salt_and_pepper_have_exact_counts_and_fall_anywhere():
    random.seed(0)
    transform, grey = A.SaltAndPepper((0.3, 0.3), (0.25, 0.25), p=1), np.full((8, 10), 100, np.uint8)
    results = np.stack([transform(image=grey)["image"] for _ in range(1000)])
    for level, count in (255, 6), (0, 18):
        assert ((results == level).sum((1, 2)) == count).all()
        np.testing.assert_allclose((results == level).mean(0), count / 80, atol=0.05)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_iso_noise_without_intensity_changes_nothing(dtype):
    image = make_image(dtype=dtype)
    assert_same_image(A.ISONoise(intensity=(0, 0), p=1)(image=image)["image"], image, allowed=1e-5)


@pytest.mark.parametrize(("color_shift", "intensity"), [(0.0, 0.6), (1.0, 0.9), (90.0, 0.5)])
def test_iso_noise_changes_each_colour_as_the_peers_does(color_shift, intensity):
    colours = np.float32([[0.9, 0.1, 0.2], [0.1, 0.3, 0.05], [0.6, 0.7, 1], [0.4, 0.4, 0.4], [0, 0, 0]])
    image, params = colours[:, None].repeat(4000, 1), {"color_shift": color_shift, "intensity": intensity}
    ours, theirs = (lib.ISONoise().apply_with_params(params | {"random_seed": 1}, image=image) for lib in (A, real))
    for pair in zip(*(side["image"].transpose(0, 2, 1).reshape(15, -1) for side in (ours, theirs)), strict=True):
        assert_same_distribution(*(np.floor(values * 997 + 0.37) for values in pair))


def test_iso_noise_draws():
    assert_same_draws("ISONoise", {}, lambda p, results: (p["color_shift"], p["intensity"], results["image"].mean()))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: A.GaussNoise(std_range=(5, 20)), "std_range must be between 0 and 1"),
        (lambda: A.GaussNoise(noise_scale_factor=0), "noise_scale_factor must be above 0"),
        (lambda: A.ISONoise(p=1)(image=make_image(channels=None)), "must have 3 channels"),
        (lambda: A.GaussNoise().apply_with_params({"noise_map": np.zeros((2, 2))}, image=make_image()), "not fit"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(ValueError, match=message):
        make()
