"""The random operators. They match DALI in distribution, not draw for draw."""

import numpy as np
import pytest

import stoker
from stoker import _native, fn, ops
from tests.support.distributions import COUNT, assert_same_distribution, drawing, draws
from tests.support.parity import assert_same_bytes, random_images, real_dali, run

OPERATORS = ["coin_flip", "uniform", "normal"]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *[(name, {}) for name in OPERATORS],
        ("coin_flip", {"probability": 0.2, "dtype": "BOOL"}),
        ("coin_flip", {"probability": 0.9, "dtype": "UINT8"}),
        ("uniform", {"range": [256, 480]}),
        ("uniform", {"range": [2**24, 2**24 + 4]}),
        *[("uniform", {"range": [2, 6], "dtype": dtype}) for dtype in ["UINT8", "INT8", "UINT16", "INT32", "INT64"]],
        *[("uniform", {"range": ends, "dtype": "INT32"}) for ends in [[-2, 3], [0.6, 2.9], [-2.7, -0.6], [0, 0.9]]],
        ("uniform", {"range": [0, 1e-3], "dtype": "FLOAT64"}),
        ("uniform", {"values": [7]}),
        ("uniform", {"values": [0, 90, 90, 270]}),
        ("uniform", {"values": [1.5, -2.5, 300], "dtype": "UINT8"}),
        ("normal", {"mean": 5, "stddev": 0}),
        *[("normal", {"mean": 100, "stddev": 90, "dtype": dtype}) for dtype in ["UINT8", "INT32", "FLOAT64"]],
    ],
)
def test_distribution_matches_dali(name, arguments):
    assert_same_distribution(draws(name, **arguments), draws(name, real_dali(), **arguments))


@pytest.mark.parametrize("name", OPERATORS)
def test_single_numbers_match_dali_across_samples(name):
    ours, theirs = (run(drawing(name), lib=lib, batch_size=4000)[0].samples for lib in (stoker, real_dali()))
    assert_same_distribution(np.array(ours), np.array(theirs))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("coin_flip", {"probability": [0.1, 0.7, 1]}),
        ("uniform", {"range": [[0, 1], [-5, 5], [100, 101]]}),
        ("uniform", {"values": [[1, 2], [3, 4], [5, 5]]}),
        ("uniform", {"values": [[1], [3, 4, 5], [6, 7]]}),
        ("normal", {"mean": [0, 10, -3], "stddev": [1, 5, 0.1]}),
    ],
)
def test_arguments_vary_by_sample(name, arguments):
    def graph(lib, *nodes):
        return drawing(name, shape=[COUNT], **dict(zip(arguments, nodes, strict=True)))(lib)

    inputs = [[np.float32(value) for value in values] for values in arguments.values()]
    ours, theirs = (run(graph, *inputs, lib=lib)[0].samples for lib in (stoker, real_dali()))
    for pair in zip(ours, theirs, strict=True):
        assert_same_distribution(*pair)


@pytest.mark.parametrize("name", OPERATORS)
def test_shapes_and_layouts_match_dali(name):
    def graph(lib, images, shapes, lengths):
        draw = getattr(lib.fn.random, name)
        return [draw(), draw(images), *[draw(shape=shape) for shape in ([], 3, [2, 0], [4, 1, 5], shapes, lengths)]]

    images = random_images(shapes=[(2, 3), (5, 1), (4, 4)])
    inputs = images, list(np.int32([[1, 2], [0, 3], [7, 5]])), list(np.int32([3, 1, 2]))
    ours, theirs = (
        [(out.layout, [(s.dtype, s.shape) for s in out.samples]) for out in run(graph, *inputs, lib=lib)]
        for lib in (stoker, real_dali())
    )
    assert ours == theirs


@pytest.mark.parametrize(("probability", "expected"), [(0, 0), (1, 1), (-0.5, 0), (1.5, 1)])
def test_certain_coins(probability, expected):
    assert (draws("coin_flip", probability=probability) == expected).all()


@pytest.mark.parametrize(
    ("dtype", "low", "high"), [("FLOAT", 2**24, 2**24 + 4), ("FLOAT16", 1024, 1026), ("FLOAT64", 2**53, 2**53 + 4)]
)
def test_the_high_end_is_never_drawn(dtype, low, high):
    assert np.unique(draws("uniform", range=[low, high], dtype=dtype)).tolist() == [low, (low + high) / 2]


def test_a_range_beyond_the_type_is_clamped():
    assert np.unique(draws("uniform", range=[0, 256], dtype="UINT8")).tolist() == list(range(256))
    assert np.unique(draws("uniform", range=[-2, 2], dtype="UINT8")).tolist() == [0, 1, 2]


def test_wide_types_get_all_their_bits():
    assert (draws("uniform", range=[0, 2**31 - 1], dtype="INT32") % 2).mean() == pytest.approx(0.5, abs=0.02)
    for name in "uniform", "normal":
        values = draws(name, dtype="FLOAT64")
        assert (values != values.astype(np.float32)).mean() > 0.99


def test_normal_has_tails_and_independent_neighbours():
    values = run(drawing("normal", shape=[1_000_001]), batch_size=1)[0].samples[0]
    assert (np.abs(values) > 3).mean() == pytest.approx(0.0027, rel=0.1)
    assert abs(np.corrcoef(values[1:] ** 2, values[:-1] ** 2)[0, 1]) < 0.005


def test_an_operators_seed_replaces_the_pipelines():
    def graph(lib):
        return [fn.random.uniform(shape=[8], seed=seed) for seed in (5, 5, 6, None)]

    first, second = ([np.array(out.samples) for out in run(graph, batch_size=4, seed=seed)] for seed in (1, 2))
    assert (first[0] == first[1]).all() and (first[0] == second[0]).all()
    assert (first[0] != first[2]).all() and (first[3] != second[3]).all()


def test_each_call_draws_anew():
    def graph(lib):
        uniform = ops.random.Uniform()
        return [uniform(), uniform(), fn.random.uniform(), fn.random.uniform()]

    values = np.array([out.samples for out in run(graph, batch_size=2000)])
    assert np.abs(np.corrcoef(values) - np.eye(4)).max() < 0.1


def stream(batch_size=4, num_threads=1, **options):
    @stoker.pipeline_def(batch_size=batch_size, num_threads=num_threads, device_id=None, seed=3, **options)
    def define():
        chance = fn.random.uniform(range=[0, 1])
        coins = fn.random.coin_flip(probability=chance, shape=[9])
        return chance, coins, fn.random.normal(shape=[3], seed=1), fn.random.uniform(values=[1, 2, 3])

    pipe = define()
    batches = [[np.array(out.as_array()) for out in pipe.run()] for _ in range(24 // batch_size)]
    return [np.concatenate(parts) for parts in zip(*batches, strict=True)]


@pytest.mark.parametrize(
    "options",
    [{"batch_size": 1}, {"batch_size": 12}, {"num_threads": 3}, {"prefetch_queue_depth": 4}, {"optimize": False}],
)
def test_draws_do_not_depend_on_how_they_are_computed(options):
    expected = stream()
    assert len(np.unique(expected[0])) == 24
    for ours, theirs in zip(stream(**options), expected, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_rewrites_keep_draws_that_feed_arithmetic():
    def graph(lib, images):
        return fn.brightness_contrast(images, brightness=fn.random.uniform(range=[0.5, 1.5]))

    assert_same_bytes(run(graph, random_images()), run(graph, random_images(), optimize=False))


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("coin_flip", {"probability": np.nan}, "probability must be finite"),
        ("coin_flip", {"shape": [2, -1]}, "shape must be at least 0"),
        ("uniform", {"range": [2, 2]}, "low end and then a higher"),
        ("uniform", {"range": [1, 2, 3]}, "range must have 2 numbers"),
        ("uniform", {"range": [-3e38, 3e38]}, "too wide for float32"),
        ("uniform", {"range": [0, 1e5], "dtype": "FLOAT16"}, "too wide for float16"),
        ("uniform", {"values": []}, "at least one number"),
        ("uniform", {"values": [1], "range": [0, 1]}, "cannot both be given"),
        ("normal", {"stddev": np.inf}, "stddev must be finite"),
        ("normal", {"dtype": "BOOL"}, "dtype cannot be BOOL"),
    ],
)
def test_wrong_constants(name, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        run(drawing(name, **arguments), batch_size=1)


@pytest.mark.parametrize(
    ("argument", "samples", "message"),
    [
        ("range", [[0.0, 1.0], [3.0, 2.0]], r"higher one, not \[3.0, 2.0\]"),
        ("values", [[1.0], []], "at least one number"),
        ("shape", [[1], [-4]], "shape must be at least 0"),
    ],
)
def test_wrong_values_in_one_sample(argument, samples, message):
    with pytest.raises(RuntimeError, match=message):
        run(lambda lib, node: fn.random.uniform(**{argument: node}), [np.array(sample) for sample in samples])


def test_shape_excludes_an_input():
    with pytest.raises(ValueError, match="shape cannot be given together"):
        run(drawing("normal", shape=[2]), random_images())


def philox(key, counter):
    """Philox4x32-10, from its paper."""
    for _ in range(10):
        (high0, low0), (high1, low1) = divmod(0xD2511F53 * counter[0], 2**32), divmod(0xCD9E8D57 * counter[2], 2**32)
        counter = high1 ^ counter[1] ^ key[0], low1, high0 ^ counter[3] ^ key[1], low0
        key = (key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32
    return counter


def test_the_generator_is_philox():
    # The known answers that come with Random123.
    ones = 2**32 - 1
    assert philox((0, 0), (0, 0, 0, 0)) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)
    assert philox((ones,) * 2, (ones,) * 4) == (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)
    assert _native.derive_key(2**64 - 1, 2**64 - 1) == 0x41C83B0E_408F276D
    for key, number in np.random.default_rng(0).integers(2**64, size=(50, 2), dtype=np.uint64).tolist():
        words = philox((key & ones, key >> 32), (number & ones, number >> 32, ones, ones))
        assert _native.derive_key(key, number) == words[1] << 32 | words[0]
