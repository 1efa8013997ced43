"""The ways in which fused expressions read their operands and chain their operations."""

import numpy as np
import pytest

import stoker
from tests.support.parity import assert_same_bytes, random_images, run


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, np.int64])
def test_every_pattern_of_broadcasting(dtype, instruction_set):
    rng = np.random.default_rng(0)
    shapes = [(61, 47, channels) for channels in (2, 3, 4, 5)] + [(3, 70, 81), (2, 3, 4099), (1, 1, 1)]
    patterns = [(shape, kept) for shape in shapes for kept in np.ndindex(2, 2, 2)]
    whole = [rng.integers(0, 100, shape).astype(dtype) for shape, _ in patterns]
    parts = [rng.integers(0, 100, np.where(kept, shape, 1)).astype(dtype) for shape, kept in patterns]
    got = run(lambda lib, x, y: [x - y, y * y - x, x < y[::-1, ::-1], y[:, :, :1] - x[:1]], whole, parts)
    for row, (x, y) in enumerate(zip(whole, parts, strict=True)):
        for output, expected in zip(got, [x - y, y * y - x, x < y[::-1, ::-1], y[:, :, :1] - x[:1]], strict=True):
            np.testing.assert_array_equal(output.samples[row], expected, strict=True)


def operations(dtype, minimum, maximum):
    shared = [lambda a, b: a + b, lambda a, b: a - b, lambda a, b: a * b, minimum, maximum]
    if np.dtype(dtype).kind == "f":
        return [*shared, lambda a, b: a / b]
    return [*shared, lambda a, b: a & b, lambda a, b: a | b, lambda a, b: a ^ b]


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int32, np.uint64, np.float32, np.float64])
def test_random_chains_match_numpy(dtype, instruction_set):
    def compute(choices, x, y, number):
        results = []
        for seed in range(8):
            rng, values = np.random.default_rng(seed), [x, y, number, number, x]
            for _ in range(12):
                pair = [values[-1], values[rng.integers(len(values))]]
                values.append(choices[rng.integers(len(choices))](*pair[:: rng.choice([1, -1])]))
            results.append(values[-1])
        return results

    rng = np.random.default_rng(1)
    x, y = ([rng.integers(1, 250, size).astype(dtype) for size in (1, 31, 300, 4096 + 293)] for _ in range(2))
    numbers = [dtype(number) for number in (3, 5, 7, 101)]
    # As in DALI, the right operand wins if either is not a number.
    plain = operations(dtype, lambda a, b: np.where(a < b, a, b), lambda a, b: np.where(a > b, a, b))
    got = run(lambda lib, *nodes: compute(operations(dtype, lib.math.min, lib.math.max), *nodes), x, y, numbers)
    for row, operands in enumerate(zip(x, y, numbers, strict=True)):
        with np.errstate(all="ignore"):
            for output, expected in zip(got, compute(plain, *operands), strict=True):
                np.testing.assert_array_equal(output.samples[row], expected)


@pytest.mark.parametrize(("dtype", "factor"), [(np.float32, np.float32(1.01)), (np.uint8, np.uint8(3))])
def test_sixty_multiplications_are_one_pass(dtype, factor):
    image = np.random.default_rng(0).integers(0, 256, (40, 50, 3)).astype(dtype)

    def multiplied(x):
        for _ in range(60):
            x = x * factor
        return x

    got = run(lambda lib, x: multiplied(x), [image])
    assert_same_bytes(got, run(lambda lib, x: multiplied(x), [image], optimize=False))
    np.testing.assert_array_equal(got[0].samples[0], multiplied(image), strict=True)
    define = stoker.pipeline_def(lambda: multiplied(stoker.fn.external_source(lambda: [image], layout="HWC")))
    pipe = define(batch_size=1, num_threads=1)
    pipe.run()
    assert sum("expression" in line for line in pipe.explain().splitlines()) == 1


def test_results_of_many_megabytes(instruction_set):
    """They are written past the caches. The second sample starts at an odd address."""
    images = random_images(shapes=[(1201, 1167), (1171, 1201)])

    def graph(lib, x):
        return [lib.fn.invert(x), x * 0.5 + 1, lib.fn.erase(x, anchor=[5, 7], shape=[900, 11])]

    inverted, scaled, erased = run(graph, images)
    for i, image in enumerate(images):
        assert np.array_equal(inverted.samples[i], ~image)
        assert np.array_equal(scaled.samples[i], image * np.float32(0.5) + 1)
        expected = image.copy()
        expected[5:905, 7:18] = 0
        assert np.array_equal(erased.samples[i], expected)
