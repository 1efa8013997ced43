import collections
from pathlib import Path

import numpy as np
import pytest

import stoker
from stoker import DataError, fn, pipeline_def
from tests.support import images
from tests.support.parity import assert_matches_dali, random_images, real_dali, run


def permutations(size, batches, lib=stoker, seed=1, **arguments):
    pipe = lib.pipeline_def(lambda: lib.fn.batch_permutation(**arguments))
    pipe = pipe(batch_size=size, num_threads=1, device_id=None, seed=seed)
    drawn = np.array([np.array(pipe.run()[0].as_array()) for _ in range(batches)])
    assert (drawn.dtype, drawn.shape) == (np.int32, (batches, size))
    return list(map(tuple, drawn.tolist()))


@pytest.mark.parametrize("allow_repetitions", [False, True])
@pytest.mark.parametrize("no_fixed_points", [False, True])
@pytest.mark.parametrize("size", [1, 3])
def test_permutations_are_dalis_and_equally_likely(size, allow_repetitions, no_fixed_points):
    arguments = {"allow_repetitions": allow_repetitions, "no_fixed_points": no_fixed_points}
    counts = collections.Counter(permutations(size, 500, **arguments))
    assert set(counts) == set(permutations(size, 500, real_dali(), **arguments))
    expected = 500 / len(counts)
    assert all(abs(count - expected) < 4 * np.sqrt(expected) for count in counts.values())


def test_permutations_depend_on_the_seed_alone():
    assert permutations(20, 3) == permutations(20, 3) != permutations(20, 3, seed=2)


@pytest.mark.parametrize("shapes", [[(4, 5)] * 4, [(1, 1), (4, 5), (2, 9), (3, 3)]])
def test_permute_batch_matches_dali(shapes):
    def graph(lib, x, indices):
        return [lib.fn.permute_batch(x, indices=[3, 0, 0, 1]), lib.fn.permute_batch(x + 1, indices=indices) * 2]

    assert_matches_dali(graph, random_images(shapes=shapes), list(np.int32([2, 3, 1, 1])), exact=True)


def test_a_branch_is_permuted_on_its_own():
    def graph(lib, x):
        if x > 3:
            x = lib.fn.permute_batch(x, indices=lib.fn.batch_permutation(no_fixed_points=True))
        return x

    (got,) = run(graph, list(np.int32([1, 5, 2, 7])), conditionals=True)
    assert np.array(got.samples).tolist() == [1, 7, 2, 5]


def test_a_sample_that_is_skipped_before_leaves_a_permutation():
    def graph(lib, x):
        order = fn.batch_permutation(no_fixed_points=True)
        quotient = 600 // x[:1]
        return [order, quotient, fn.permute_batch(quotient, indices=order)]

    samples = [np.full(20, value, np.int32) for value in (1, 2, 0, 3, 0, 4, 5, 6)]
    order, values, permuted = (np.array(output.samples) for output in run(graph, samples, on_error="skip"))
    assert sorted(order) == list(range(8)) and (order != np.arange(8)).all()
    np.testing.assert_array_equal(permuted, values[order])


def test_a_sample_that_is_skipped_afterwards_keeps_its_label():
    def graph(lib, x, label):
        order = fn.batch_permutation(no_fixed_points=True)
        return [600 // fn.permute_batch(x + 0, indices=order), fn.permute_batch(label, indices=order)]

    labels = list(np.int32([1, 2, 0, 3, 0, 4, 5, 6]))
    values, labels = run(graph, [np.full(20, label) for label in labels], labels, on_error="skip")
    np.testing.assert_array_equal(np.array(values.samples)[:, 0], 600 // np.array(labels.samples))


@pytest.mark.parametrize(
    ("indices", "message"),
    [
        (lambda x: [0], "1 numbers, but the batch has 2"),
        (lambda x: [0, 2], "between 0 and 1, not 2"),
        (lambda x: -x[0], "between 0 and 1, not -1"),
        (lambda x: x, "a single number"),
        (lambda x: x[0] * 0.5, "must hold integers"),
    ],
)
def test_errors(indices, message):
    with pytest.raises((ValueError, TypeError), match=message):
        run(lambda lib, x: fn.permute_batch(x, indices=indices(x)), [np.int32([1, 1])] * 2)


@pytest.mark.filterwarnings("ignore:Skipped")
@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize("on_error", ["raise", "skip"])
def test_a_moved_sample_keeps_its_name(on_error, debug, tmp_path):
    names = [str(tmp_path / f"{number}.jpg") for number in range(4)]
    for number, name in enumerate(names):
        Path(name).write_bytes(images.jpeg(images.picture(9, 9 + number))[: 300 if number == 1 else None])

    @pipeline_def(batch_size=4, seed=1, on_error=on_error, debug=debug)
    def shifted_twice():
        files, _ = fn.readers.file(files=names)
        for _ in range(2):
            files = fn.permute_batch(files, indices=[1, 2, 3, 0])
        return fn.decoders.image(files)

    pipe = shifted_twice()
    if on_error == "raise":
        with pytest.raises(DataError, match=r"1\.jpg"):
            pipe.run()
        return
    (decoded,) = pipe.run()
    assert pipe.skipped == [names[1]]
    assert [sample.source_info() for sample in decoded] == [names[width - 9] for _, width, _ in decoded.shape()]
