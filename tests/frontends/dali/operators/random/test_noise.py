"""The noise operators. They match DALI in distribution, not draw for draw."""

import numpy as np
import pytest

import stoker
from tests.support.distributions import assert_same_distribution
from tests.support.parity import assert_matches_dali, assert_same_bytes, random_images, real_dali, require, run


def noisy(name, image, lib=stoker, layout="HWC", **arguments):
    (got,) = run(lambda lib, x: getattr(lib.fn.noise, name)(x, **arguments), [image], lib=lib, layouts=[layout])
    assert (got.layout, got.samples[0].dtype, got.samples[0].shape) == (layout, image.dtype, image.shape)
    return got.samples[0]


def flat(value, dtype=np.uint8):
    return np.full((101, 99, 3), value, dtype)


@pytest.mark.parametrize(
    ("name", "image", "arguments"),
    [
        ("gaussian", flat(240), {"stddev": 25.5}),
        ("gaussian", flat(-7, np.int16), {"mean": 3}),
        ("gaussian", flat(0.5, np.float32), {"mean": -1, "stddev": 0.1}),
        ("shot", flat(100), {"factor": 20.0}),
        ("shot", flat(200), {"factor": 0.5}),
        ("shot", flat(0.5, np.float32), {"factor": 0.25}),
        ("shot", flat(-60, np.int16), {"factor": -4}),
        ("salt_and_pepper", flat(9), {"per_channel": True}),
        ("salt_and_pepper", flat(9, np.int16), {"prob": 0.5, "salt_vs_pepper": 0.2, "per_channel": True}),
        ("salt_and_pepper", flat(0.5, np.float32), {"prob": 0.4, "per_channel": True}),
        ("salt_and_pepper", flat(9), {"prob": 0.6, "salt_val": 30.5, "pepper_val": 2, "per_channel": True}),
    ],
)
def test_distribution_matches_dali(name, image, arguments, instruction_set):
    assert_same_distribution(*(noisy(name, image, lib, **arguments).ravel() for lib in (stoker, real_dali())))


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
def test_settings_without_chance_match_dali(dtype):
    def graph(lib, x, value):
        noise = lib.fn.noise
        return [
            noise.gaussian(x, mean=value, stddev=0.0),
            noise.salt_and_pepper(x, prob=0.0),
            noise.salt_and_pepper(x, prob=1.0, salt_vs_pepper=1.0, salt_val=value),
            noise.salt_and_pepper(x, prob=1.0, salt_vs_pepper=0.0),
        ]

    assert_matches_dali(graph, random_images(dtype), [np.float32(row * 2.5) for row in range(10)], exact=True)


@pytest.mark.parametrize("rate", [0.01, 1, 7.5, 15.99, 16, 40, 3000])
def test_shot_noise_is_poisson(rate, instruction_set):
    counts = noisy("shot", np.full((500, 500, 4), rate, np.float32), factor=1).astype(np.int64).ravel()
    seen = np.bincount(counts).cumsum() / counts.size
    expected = require("scipy.stats").poisson(rate)
    assert np.abs(seen - expected.cdf(np.arange(len(seen)))).max() < 2.7 / np.sqrt(counts.size)
    assert expected.sf(counts.max() - 1) > 1e-10


def test_shot_noise_with_a_factor_of_zero_changes_nothing():
    def graph(lib, x, factor):
        return [lib.fn.noise.shot(x, factor=0.0), lib.fn.noise.shot(x, factor=factor)]

    fixed, varied = run(graph, [flat(7)] * 2, list(np.float32([0, 5])))
    assert (np.array([*fixed.samples, varied.samples[0]]) == 7).all()
    assert set(varied.samples[1].ravel() % 5) == {0}


def test_shot_noise_on_odd_values():
    image = np.float32([[[0, -3, np.nan, np.inf, -np.inf]]])
    assert noisy("shot", image, factor=1).ravel().tolist() == [0, 0, 0, np.inf, 0]


@pytest.mark.parametrize("name", ["salt_and_pepper", "dropout", "invert"])
@pytest.mark.parametrize(("layout", "axis"), [("HWC", 2), ("CHW", 0), ("", 2), ("FCHW", 1)])
def test_channels_change_together_unless_told(name, layout, axis):
    image = np.moveaxis(flat(9).reshape(*[1] * (len(layout) - 3), 101, 99, 3), -1, axis).copy()
    changed = noisy(name, image, layout=layout, prob=0.3) != 9
    assert (changed.all(axis) == changed.any(axis)).all()
    assert changed.mean() == pytest.approx(0.3, abs=0.02)
    changed = noisy(name, image, layout=layout, prob=0.3, per_channel=True) != 9
    assert changed.all(axis).mean() == pytest.approx(0.3**3, abs=0.01)


def test_every_element_is_a_pixel_without_channels():
    changed = noisy("dropout", flat(9)[..., 0].copy(), layout="HW", prob=0.5) != 9
    assert changed.any(axis=1).all() and not changed.all(axis=1).any()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int32, np.float16, np.float32])
def test_dropout_and_invert_give_the_pixel_or_its_replacement(dtype, instruction_set):
    def graph(lib, x, fill):
        noise = lib.fn.noise
        dropped = [noise.dropout(x, prob=0.4, fill_value=value, seed=3) for value in (0, [1, 2, 3], fill)]
        return [*dropped, noise.invert(x, prob=0.4, seed=3), lib.fn.invert(x)]

    images = [np.where(image == 0, 1, image) for image in random_images(dtype)]
    fills = [np.float32([row, 7, 8]) for row in range(len(images))]
    got = run(graph, images, fills)
    assert_same_bytes(got, run(graph, images, fills, optimize=False))
    for image, fill, zeroed, colored, varied, speckled, inverse in zip(
        images, fills, *(output.samples for output in got), strict=True
    ):
        for result, value in [(colored, [1, 2, 3]), (varied, fill), (speckled, inverse), (zeroed, 0)]:
            np.testing.assert_array_equal(result, np.where(zeroed == 0, value, image))


def test_dropout_replaces_and_keeps_values_that_are_not_finite():
    image = flat(np.nan, np.float32)
    image[..., 1] = np.inf
    got = noisy("dropout", image, prob=0.5)
    assert 0.4 < (got == 0).all(axis=2).mean() < 0.6
    np.testing.assert_array_equal(got[got != 0], image[got != 0])


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("gaussian", {"stddev": np.nan}, "stddev must be finite"),
        ("shot", {"factor": np.inf}, "factor must be finite"),
        ("salt_and_pepper", {"prob": 5}, "prob must be between 0 and 1"),
        ("dropout", {"fill_value": [1, 2]}, "each of the 3 channels, not 2"),
    ],
)
def test_errors(name, arguments, message):
    with pytest.raises((ValueError, stoker.DataError), match=message):
        noisy(name, flat(1), **arguments)


def test_bools_are_refused():
    with pytest.raises(TypeError, match="not bools"):
        noisy("gaussian", flat(1, bool))
