import itertools

import numpy as np
import pytest

from stoker import fn, pipeline_def, types
from tests.support.parity import SHAPES, assert_matches_dali, random_images, require, run

AXES = [{}, {"axis_names": "HW"}, {"axes": [-1], "keep_dims": True}, {"axes": 0}, {"axes": [0, 2]}, {"axes": [1]}]


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int32, np.float32])
def test_reductions_match_dali(dtype, instruction_set):
    def graph(lib, x):
        r = lib.fn.reductions
        simple = [f(x, **along) for f in (r.sum, r.min, r.max, r.mean, r.mean_square, r.rms) for along in AXES]
        spreads = [f(x, r.mean(x, **along), **along) for f in (r.std_dev, r.variance) for along in AXES]
        return [*simple, *spreads, r.sum(x, axes=[]), r.sum(x, dtype=lib.types.FLOAT)]

    # DALI squares integers in 32 bits, which overflows for larger ones.
    images, excess = random_images(dtype), {np.uint16: 1, np.int32: 17}.get(dtype)
    assert_matches_dali(graph, [image >> excess for image in images] if excess else images)


def test_types_and_degrees_of_freedom_match_dali():
    def graph(lib, x):
        r = lib.fn.reductions
        return [
            r.sum(x, axes=[0, 1], dtype=lib.types.UINT8),
            r.mean_square(x, axes=[0, 1], dtype=lib.types.UINT64),
            r.variance(x, 100.0, ddof=1),
            r.std_dev(x, r.mean(x, axes=[0, 1], keep_dims=True), axes=[0, 1], ddof=1),
        ]

    assert_matches_dali(graph, random_images(shapes=SHAPES[1:]))


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.uint32, np.float16, np.float64, bool])
def test_every_choice_of_axes_matches_numpy(dtype):
    rng = np.random.default_rng(0)
    inputs = [rng.integers(0, 256, shape).astype(dtype) for shape in [(2, 3, 4, 5), (3, 1, 70, 1), (2, 9, 2, 500)]]
    choices = [axes for count in range(1, 5) for axes in itertools.combinations(range(4), count)]
    names = list(itertools.product(["sum", "min", "max"], choices))
    outputs = run(lambda lib, x: [getattr(fn.reductions, name)(x[:, ::-1], axes=axes) for name, axes in names], inputs)
    for (name, axes), output in zip(names, outputs, strict=True):
        for got, x in zip(output.samples, inputs, strict=True):
            np.testing.assert_array_equal(got, getattr(np, name)(x[:, ::-1].astype(np.int64), axes))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int32])
def test_moments_of_the_whole_range_match_numpy(dtype, instruction_set):
    images = [image for channels in range(1, 6) for image in random_images(dtype, channels)]
    squares, around_one_number = run(
        lambda lib, x: [fn.reductions.mean_square(x, axes=[0, 1]), fn.reductions.variance(x, 99.5, axes=[0, 1])], images
    )
    for output, center in (squares, 0.0), (around_one_number, 99.5):
        for got, image in zip(output.samples, images, strict=True):
            np.testing.assert_allclose(got, np.mean((image - center) ** 2, (0, 1)), 1e-6)


def test_long_sums_neither_overflow_nor_drift():
    white = np.full((1000, 1100, 3), 255, np.uint8)
    r = fn.reductions
    total, byte, rms, tenth = run(
        lambda lib, x: [r.sum(x), r.mean(x, dtype=types.UINT8), r.rms(x), r.mean(x * 0.1)], [white]
    )
    assert (total.samples[0], byte.samples[0], rms.samples[0]) == (255 * white.size, 255, 255)
    assert tenth.samples[0] == pytest.approx(25.5, rel=1e-6)


def test_empty_axes_scalars_and_not_a_number():
    def graph(lib, x):
        return [f(x, axes=[0]) for f in (fn.reductions.sum, fn.reductions.mean, fn.reductions.max)]

    total, mean, largest = run(graph, [np.zeros((0, 2), np.float32), np.float32([[np.nan, 1], [2, np.nan]])])
    np.testing.assert_array_equal(total.samples, [[0, 0], [np.nan, np.nan]])
    assert np.isnan(mean.samples).all()
    np.testing.assert_array_equal(largest.samples, [[-np.inf, -np.inf], [2, 1]])
    assert_matches_dali(lambda lib, x: lib.fn.reductions.rms(x), [np.float32(-3)])


def test_a_reduction_can_decide_a_branch():
    def graph(lib, x):
        if lib.fn.reductions.mean(x) > 127.5:
            return x * 2
        return x + 1

    assert_matches_dali(graph, random_images(), conditionals=True, exact=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
def test_normalize_matches_dali(dtype):
    def graph(lib, x):
        normalize, r = lib.fn.normalize, lib.fn.reductions
        means, spreads = np.float32([[[1, 2, 3]]]), np.float32([[[0, -2, 3]]])
        return [
            normalize(x),
            normalize(x, axis_names="HW", ddof=1),
            normalize(x, axes=[1], epsilon=0.5, ddof=2),
            normalize(x, axes=[0, 1], scale=64, shift=128, dtype=lib.types.UINT8),
            normalize(x, mean=0.25),
            normalize(x, stddev=-2.0, axes=[0]),
            normalize(x, mean=1.0, stddev=2.0, epsilon=5),
            normalize(x, mean=means),
            normalize(x, mean=means, stddev=spreads),
            normalize(x, mean=r.mean(x, axes=[0], keep_dims=True) * 0.5, axes=[0]),
            normalize(x, stddev=r.rms(x, axes=[0, 1], keep_dims=True)),
            normalize(x, batch=True),
            normalize(x, batch=True, axis_names="HW", ddof=1, epsilon=0.1, scale=9, shift=99, dtype=lib.types.UINT8),
            normalize(x, batch=True, axes=[0, 1], mean=0.5),
            normalize(x, batch=True, axes=[0, 1], stddev=3.0),
            normalize(x, batch=True, mean=1.0, stddev=3.0),
        ]

    assert_matches_dali(graph, random_images(dtype))


def test_normalize_gives_the_shift_for_a_flat_image():
    def graph(lib, x):
        return [lib.fn.normalize(x, shift=3), lib.fn.normalize(x, shift=3, batch=True)]

    assert_matches_dali(graph, [np.full((40, 50, 3), 9, np.uint8)], exact=True)


def test_a_batch_in_a_branch_is_the_samples_that_take_it():
    def graph(lib, x, chosen):
        if chosen:
            return lib.fn.normalize(x, batch=True)
        return x * 1.0

    assert_matches_dali(graph, random_images(), list(np.arange(len(SHAPES)) % 3 == 0), conditionals=True)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: fn.reductions.sum(x, axes=[3]), "between -3 and 2"),
        (lambda x: fn.reductions.sum(x, axes=[0, -3]), "named twice"),
        (lambda x: fn.reductions.max(x, axis_names="D"), "layout 'HWC'"),
        (lambda x: fn.reductions.mean(x, axes=0, axis_names="H"), "cannot both be given"),
        (lambda x: fn.reductions.variance(x, np.float32([1, 2]), axes=[0, 1]), r"broadcast to the shape \[1, 1, 3\]"),
        (lambda x: fn.normalize(x, mean=np.float32([[[1, 2]]])), "mean must broadcast"),
        (lambda x: fn.normalize(x, mean=np.float32([[[1, 2, 3]]]), axes=[2]), "mean must broadcast"),
        (lambda x: fn.normalize(x, epsilon=-1), "epsilon must be at least 0"),
        (lambda x: fn.normalize(x, mean="a"), "mean must be"),
        (lambda x: fn.normalize(x, axes=[]), "at least one axis"),
        (lambda x: fn.normalize(x, batch=True, axes=[0]), "must agree in the axes that are not reduced"),
        (lambda x: fn.normalize(x, batch=True, mean=fn.reductions.mean(x)), "single constant"),
    ],
)
def test_errors(graph, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        run(lambda lib, x: graph(x), random_images())


def test_skipped_samples_are_replaced_before_the_batch_is_measured(tmp_path):
    pillow = require("PIL.Image")
    for index, image in enumerate(random_images(shapes=[(8, 8)] * 6)):
        pillow.fromarray(image // (index + 1)).save(tmp_path / f"{index}.png")
    (tmp_path / "2.png").write_bytes(b"not an image")

    @pipeline_def(batch_size=6, num_threads=2, device_id=None, seed=1, on_error="skip")
    def define():
        images = fn.decoders.image(fn.readers.file(files=sorted(map(str, tmp_path.iterdir())))[0])
        return images, fn.normalize(images, batch=True)

    with pytest.warns(UserWarning, match="2.png"):
        images, normalized = (output.as_array() for output in define().run())
    np.testing.assert_allclose(normalized, (images - images.mean()) / images.std(), atol=1e-5)
