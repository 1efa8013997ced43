"""Beta numbers, choices and crop windows. They match DALI in distribution, not draw for draw."""

import numpy as np
import pytest

import stoker
from tests.support.distributions import COUNT, assert_same_distribution, draws
from tests.support.parity import random_images, real_dali, require, run


@pytest.mark.parametrize(
    "arguments",
    [{}, {"alpha": 0.4, "beta": 0.4}, {"alpha": 2.0, "beta": 50.0}, {"alpha": 3.0, "beta": 0.5, "dtype": "FLOAT64"}],
)
def test_beta_matches_dali(arguments):
    assert_same_distribution(draws("beta", **arguments), draws("beta", real_dali(), **arguments))


def test_beta_with_extreme_parameters_for_each_sample():
    alphas = [np.float32(alpha) for alpha in (1e-30, 1e30)]
    ends, narrow = run(lambda lib, a: lib.fn.random.beta(alpha=a, beta=a * 3, shape=COUNT), alphas)[0].samples
    assert set(ends) == {0, 1} and ends.mean() == pytest.approx(0.25, abs=0.015)
    np.testing.assert_allclose(narrow, 0.25, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["FLOAT", "FLOAT64"])
def test_normal_numbers_follow_from_the_uniform_ones(dtype, instruction_set):
    """Box and Muller's transform, at a length that ends inside a pair, a vector and a tile."""

    def graph(lib):
        options = {"seed": 5, "dtype": getattr(lib.types, dtype)}
        return [lib.fn.random.uniform(range=[0, 1], shape=5002, **options), lib.fn.random.normal(shape=5001, **options)]

    uniform, normal = (output.samples[0].astype(np.float64) for output in run(graph, batch_size=1))
    if dtype == "FLOAT":
        uniform = (np.floor(uniform * 2**24) + 1) / 2**24  # undoes the scaling that keeps draws below the high end
    radius, angle = np.sqrt(-2 * np.log(1 - uniform[::2])), 2 * np.pi * uniform[1::2]
    expected = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1).ravel()[:-1]
    np.testing.assert_allclose(normal, expected, rtol=0, atol=2e-6)
    assert require("scipy.stats").kstest(normal, "norm").pvalue > 1e-4


@pytest.mark.parametrize(
    ("a", "p"),
    [
        (np.uint8(7), None),
        (np.int64(3), [0.5, 0.0, 0.5]),
        (np.float32([1.5, -2, 9]), None),
        (np.int16([4, 3, 2, 1]), [0.1, 0.2, 0.7, 0.0]),
    ],
)
def test_choice_matches_dali(a, p):
    def graph(lib, x):
        return lib.fn.random.choice(x, p=p, shape=[COUNT])

    ours, theirs = (run(graph, [a], lib=lib)[0].samples[0] for lib in (stoker, real_dali()))
    assert_same_distribution(ours, theirs)
    assert set(ours) == set(theirs)


def test_choice_takes_lists_and_chances_of_any_length_for_each_sample():
    lists = [np.arange(length) * 10 for length in (1, 3, 40)]
    chances = [np.float32(values == values[-1]) for values in lists]
    (got,) = run(lambda lib, a, p: lib.fn.random.choice(a, a, p=p), lists, chances)
    assert [sample.tolist() for sample in got.samples] == [[0], [20] * 3, [390] * 40]


def test_choice_among_rows_has_dalis_shapes():
    def graph(lib, x):
        return [lib.fn.random.choice(x), lib.fn.random.choice(x, shape=[2, 5])]

    images = random_images()
    for ours, theirs in zip(run(graph, images), run(graph, images, lib=real_dali()), strict=True):
        assert ours.layout == theirs.layout
        for image, a, b in zip(images, ours.samples, theirs.samples, strict=True):
            assert (a.shape, a.dtype) == (b.shape, b.dtype)
            assert {row.tobytes() for row in a.reshape(-1, *image.shape[1:])} <= {row.tobytes() for row in image}


def test_a_choice_of_filters_is_an_argument():
    def graph(lib, x):
        filters = [lib.types.INTERP_NN, lib.types.INTERP_CUBIC]
        chosen = [lib.fn.random.choice(filters), *filters]
        return [lib.fn.resize(x, size=[9, 9], interp_type=kind) for kind in chosen]

    chosen, nearest, cubic = run(graph, random_images(shapes=[(5, 5)]), batch_size=30)
    seen = {sample.tobytes() for sample in chosen.samples}
    assert seen == {nearest.samples[0].tobytes(), cubic.samples[0].tobytes()}


@pytest.mark.parametrize("shape", [[300, 400], [90, 50, 3]])
def test_crop_windows_match_dali(shape):
    def graph(lib, x):
        return lib.fn.random_crop_generator(x, random_area=[0.2, 0.9])

    ours, theirs = (run(graph, [np.int64(shape)], lib=lib, batch_size=2000) for lib in (stoker, real_dali()))
    for a, b in zip(ours, theirs, strict=True):
        for axis in (0, 1):
            assert_same_distribution(np.array(a.samples)[:, axis], np.array(b.samples)[:, axis])
    assert (np.add(ours[0].samples, ours[1].samples) <= shape[:2]).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fn, x: fn.random.beta(alpha=0), "alpha must be between"),
        (lambda fn, x: fn.random.beta(beta=-x[0]), "beta must be between"),
        (lambda fn, x: fn.random.beta(dtype=np.int32), "FLOAT or FLOAT64"),
        (lambda fn, x: fn.random.choice(0), "0 choices"),
        (lambda fn, x: fn.random.choice(2.5), "must be an integer"),
        (lambda fn, x: fn.random.choice(3, p=[0.5, 0.5]), "each of the 3 choices, not 2"),
        (lambda fn, x: fn.random.choice(2, p=[0.2, 0.2]), "add up to 1, not 0.4"),
        (lambda fn, x: fn.random.choice(2, p=x), "add up to 1, not 3"),
        (lambda fn, x: fn.random.choice(2, p=[2, -1]), "p must be at least 0"),
        (lambda fn, x: fn.random_crop_generator([5]), "2 or 3 numbers"),
        (lambda fn, x: fn.random_crop_generator([5, 0]), "the input shape must be between 1"),
        (lambda fn, x: fn.random_crop_generator(x), "must hold integers"),
    ],
)
def test_errors(call, message):
    with pytest.raises((ValueError, TypeError, RuntimeError), match=message):
        run(lambda lib, x: call(lib.fn, x), [np.float32([1, 2])])


def test_uniform_chooses_among_values_of_any_shape():
    for values in (np.float32(4), np.float32([[1, 2, 3], [4, 5, 6]])):
        (got,) = run(lambda lib, x: lib.fn.random.uniform(values=x, shape=200), [values])
        assert set(got.samples[0]) == set(values.ravel())
