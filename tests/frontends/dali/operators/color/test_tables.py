"""Operators that map levels, and the rewrite that joins runs of them into one table."""

import itertools
from collections import Counter

import numpy as np
import pytest

import stoker
from stoker import fn, types
from tests.support.parity import SHAPES, assert_matches_dali, assert_same_bytes, random_images, require, run

IMAGES = random_images()
RNG = np.random.default_rng(0)


def assert_samples(output, expected):
    for got, wanted in zip(output.samples, expected, strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
def test_single_adjustments_match_dali(dtype):
    def graph(lib, x, amount):
        return [
            lib.fn.brightness(x, brightness=amount, brightness_shift=0.1),
            lib.fn.brightness(x, brightness=0.5, dtype=lib.types.FLOAT),
            lib.fn.contrast(x, contrast=amount),
            lib.fn.contrast(x, contrast=1.5, contrast_center=amount * 50),
            lib.fn.hue(x, hue=amount * 100),
            lib.fn.saturation(x, saturation=amount),
            lib.fn.saturation(x, saturation=0.3, dtype=lib.types.FLOAT),
        ]

    assert_matches_dali(graph, random_images(dtype), list(np.linspace(0, 2, len(SHAPES), dtype=np.float32)))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int32, np.uint64])
def test_lookup_table_matches_dali(dtype, instruction_set):
    keys = [*range(0, 256, 2), 255, 4, 700]
    table = {"keys": keys, "values": RNG.uniform(-50, 300, len(keys)).tolist(), "default_value": 7.7}

    def graph(lib, x):
        kinds = lib.types.FLOAT, lib.types.UINT8, lib.types.INT16, lib.types.INT64, lib.types.FLOAT16
        return [lib.fn.lookup_table(x), *(lib.fn.lookup_table(x, dtype=kind, **table) for kind in kinds)]

    inputs = [RNG.integers(-200, 800, (*shape, 3)).astype(dtype) for shape in SHAPES]
    assert_matches_dali(graph, inputs, exact=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.int64])
def test_apply_table_by_sample_and_by_channel(dtype, instruction_set):
    images = [image for channels in range(1, 6) for image in random_images(channels=channels)]
    tables = [RNG.integers(0, 256, (image.shape[2], 256)).astype(dtype) for image in images]

    def graph(lib, x, table):
        planar = fn.apply_table(fn.transpose(x, perm=[2, 0, 1]), table)
        return [fn.apply_table(x, table[0]), fn.apply_table(x, table), fn.transpose(planar, perm=[1, 2, 0])]

    shared, *by_channel = run(graph, images, tables)
    assert_samples(shared, [table[0][image] for image, table in zip(images, tables, strict=True)])
    for output in by_channel:
        assert_samples(output, [t[np.arange(len(t)), image] for image, t in zip(images, tables, strict=True)])


def test_apply_table_to_sixteen_bits():
    images, table = random_images(np.uint16), RNG.random((3, 65536), np.float32)
    (output,) = run(lambda lib, x, t: fn.apply_table(x, t), images, [table] * len(images))
    assert_samples(output, [table[np.arange(3), image] for image in images])


def test_invert_solarize_and_posterize_match_pillow():
    image_ops, pillow = require("PIL.ImageOps"), require("PIL.Image")
    thresholds, bits = [0, 1, 127, 127.5, 128, 200, 254, 255, 256, -3], [1, 2, 3, 4, 5, 6, 7, 8, 2, 1]
    inverted, solarized, posterized = run(
        lambda lib, x, t, b: [fn.invert(x), fn.solarize(x, threshold=t), fn.posterize(x, bits=b)],
        IMAGES,
        list(np.float32(thresholds)),
        list(np.int32(bits)),
    )
    pictures = [pillow.fromarray(image) for image in IMAGES]
    assert_samples(inverted, map(np.asarray, map(image_ops.invert, pictures)))
    assert_samples(solarized, map(np.asarray, map(image_ops.solarize, pictures, thresholds)))
    assert_samples(posterized, map(np.asarray, map(image_ops.posterize, pictures, bits)))
    assert_samples(run(lambda lib, x: fn.posterize(x, bits=0), IMAGES)[0], map(np.zeros_like, IMAGES))


@pytest.mark.parametrize("dtype", [np.uint16, np.int16, np.uint32, np.float16, np.float32])
def test_other_types_use_their_own_range(dtype):
    images, is_float = [np.abs(image) for image in random_images(dtype)], np.dtype(dtype).kind == "f"
    white = 1 if is_float else np.iinfo(dtype).max
    inverted, solarized, posterized = run(
        lambda lib, x: [fn.invert(x), fn.solarize(x, threshold=white / 4), fn.posterize(x, bits=3)], images
    )
    step = 1 / 8 if is_float else (white + 1) // 8
    assert_samples(inverted, [white - x for x in images])
    assert_samples(solarized, [np.where(x >= white / 4, white - x, x) for x in images])
    assert_samples(posterized, [np.minimum(x // step, 7) * step for x in images])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32, np.float64])
def test_permute_channels_takes_the_order(dtype, instruction_set):
    def graph(lib, x, order):
        planar = fn.permute_channels(fn.transpose(x, perm=[2, 0, 1]), order=order)
        return [fn.permute_channels(x, order=order), planar, fn.permute_channels(x, order=[2, 2, 0, 1])]

    images, orders = random_images(dtype), [RNG.permutation(3) for _ in SHAPES]
    interleaved, planar, repeated = run(graph, images, orders)
    assert_samples(interleaved, [x[..., order] for x, order in zip(images, orders, strict=True)])
    assert_samples(planar, [x.transpose(2, 0, 1) for x in interleaved.samples])
    assert_samples(repeated, [x[..., [2, 2, 0, 1]] for x in images])


def test_random_orders_are_equally_likely():
    pixels = [np.arange(channels, dtype=np.uint8).reshape(1, 1, -1) for channels in (3, 2)]
    (output,) = run(lambda lib, x: fn.permute_channels(x), pixels, batch_size=1200)
    counts = Counter(tuple(sample.ravel().tolist()) for sample in output.samples)
    assert set(counts) == {*itertools.permutations(range(3)), (0, 1), (1, 0)}
    assert all(abs(count - (100 if len(order) == 3 else 300)) < 45 for order, count in counts.items())


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: fn.lookup_table(x, keys=[1, 2], values=[1]), "equally long"),
        (lambda x: fn.lookup_table(x, keys=[65536], values=[1]), "between 0 and 65535"),
        (lambda x: fn.lookup_table(x * 0.5), "must hold integers"),
        (lambda x: fn.apply_table(x, np.zeros(255, np.uint8)), "256 entries, but has 255"),
        (lambda x: fn.apply_table(x, np.zeros((2, 256), np.uint8)), "2 tables for 3 channels"),
        (lambda x: fn.apply_table(x * 0.5, np.zeros(256, np.uint8)), "uint8 or uint16"),
        (lambda x: fn.invert(x > 3), "not bool"),
        (lambda x: fn.posterize(x, bits=9), "between 0 and 8 for uint8, not 9"),
        (lambda x: fn.solarize(x, threshold=np.nan), "finite"),
        (lambda x: fn.permute_channels(x, order=[0, 1, 3]), r"from 0 to 2, but is \[0, 1, 3\]"),
        (lambda x: fn.permute_channels(x[:, :, 0]), "axis of channels"),
    ],
)
def test_errors(graph, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        run(lambda lib, x: graph(x), IMAGES)


GAINS = np.float32([[[0.7, 1.1, 1.4]]])
POINT_OPERATIONS = [
    fn.invert,
    lambda x: fn.solarize(x, threshold=fn.random.uniform(range=[0, 255])),
    lambda x: fn.posterize(x, bits=5),
    lambda x: fn.contrast(x, contrast=1.3),
    lambda x: fn.cast(x * GAINS, dtype=types.UINT8),
    lambda x: fn.lookup_table(x, keys=range(256), values=[7 * i % 256 for i in range(256)], dtype=types.UINT8),
    lambda x: fn.apply_table(x, np.arange(768).reshape(3, 256).T.astype(np.uint8).reshape(3, 256)),
    lambda x: fn.cast(fn.lookup_table(x, keys=[5, 9], values=[0.25, 0.5]) * 200, dtype=types.UINT8),
]


def explained(graph):
    @stoker.pipeline_def(batch_size=len(IMAGES), num_threads=1, device_id=None)
    def define():
        return graph(fn.external_source(lambda: IMAGES, layout="HWC"))

    pipe = define()
    pipe.run()
    return pipe.explain()


def test_a_run_of_point_operations_is_one_pass():
    def graph(x):
        x = fn.equalize(x)
        for operation in POINT_OPERATIONS:
            x = operation(x)
        return x

    passes = [line for line in explained(graph).splitlines() if "[?, ?, " in line and "load(" not in line]
    assert len(passes) == 1
    assert "lookup(" in passes[0]


def test_statistics_that_feed_pixels_end_no_segment():
    def graph(x):
        low, high = (f(x, axis_names="HW", keep_dims=True) for f in (fn.reductions.min, fn.reductions.max))
        x = fn.cast((x - low) * (255 / (high - low + 1.0)), dtype=types.UINT8)
        center = fn.reductions.mean(x)
        x = fn.equalize(fn.cast((x - center) * 1.5 + center, dtype=types.UINT8))
        return fn.normalize(x, mean=fn.reductions.mean(x, axis_names="HW", keep_dims=True))

    text = explained(graph)
    assert text.count("for each sample") == 1
    assert not any("expression(" in line and "uint8[?, ?, " in line for line in text.splitlines())


@pytest.mark.parametrize("seed", range(12))
def test_tables_change_no_byte(seed):
    choices = [*POINT_OPERATIONS, fn.equalize, lambda x: x ^ fn.reductions.max(x, axes=[0, 1]), lambda x: x ^ x[:1]]

    def graph(lib, x):
        rng, outputs = np.random.default_rng(seed), []
        for index in rng.integers(len(choices), size=8):
            x = choices[index](x)
            outputs += [x] * (rng.random() < 0.2)
        return [*outputs, fn.normalize(x, axes=[0, 1])]

    assert_same_bytes(run(graph, IMAGES), run(graph, IMAGES, optimize=False))


def test_tables_inside_branches_and_after_a_new_segment():
    def graph(lib, x):
        x = fn.contrast(x, contrast=1.2)
        if fn.random.coin_flip():
            x = fn.solarize(fn.equalize(x), threshold=100)
        return fn.brightness(fn.posterize(x, bits=6), brightness=fn.reductions.mean(x) / 100)

    assert_same_bytes(run(graph, IMAGES, conditionals=True), run(graph, IMAGES, conditionals=True, optimize=False))


def test_a_table_for_each_channel_can_widen_a_grey_image():
    images = random_images(channels=1)
    (output,) = run(lambda lib, x: stoker.math.floor(x * GAINS), images)
    assert_samples(output, [np.floor(x * GAINS) for x in images])


def test_an_operand_may_turn_out_to_have_one_channel():
    gains = [GAINS[..., : 1 + 2 * (row % 2)] for row in range(len(IMAGES))]
    (output,) = run(lambda lib, x, gain: stoker.math.floor(x * fn.reductions.max(gain, axes=[0, 1])), IMAGES, gains)
    assert_samples(output, [np.floor(x * gain) for x, gain in zip(IMAGES, gains, strict=True)])
