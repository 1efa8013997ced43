import numpy as np
import pytest

import stoker
from tests.support.parity import SHAPES, assert_matches_dali, random_images, run

CANVAS = np.array([260, 310])


def random_regions(rng):
    """From none to four regions a sample: ids, anchors in the sources, shapes and anchors on the canvas."""
    columns = [], [], [], []
    for row in range(len(SHAPES)):
        ids = rng.integers(0, len(SHAPES), (row + 1) % 5)
        extents = np.array(SHAPES)[ids]
        starts = rng.integers(0, extents)
        shapes = rng.integers(0, extents - starts + 1)
        for column, values in zip(columns, (ids, starts, shapes, rng.integers(0, CANVAS - extents + 1)), strict=True):
            column.append(values.astype(np.int32))
    return columns


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int32, np.float32])
def test_regions_of_other_samples(dtype):
    def graph(lib, images, ids, starts, shapes, places):
        common = {"in_ids": ids, "output_size": CANVAS.tolist(), "out_anchors": places}
        return [
            lib.fn.multi_paste(images, **common),
            lib.fn.multi_paste(images, in_anchors=starts, dtype=lib.types.FLOAT, **common),
            lib.fn.multi_paste(lib.fn.flip(images), in_anchors=starts, shapes=shapes, dtype=lib.types.UINT8, **common),
        ]

    images = [image * 300 if dtype == np.float32 else image for image in random_images(dtype)]
    assert_matches_dali(graph, images, *random_regions(np.random.default_rng(0)), exact=True)


def test_a_region_from_each_input_in_shares():
    rng = np.random.default_rng(1)
    inputs = [random_images(channels=2, seed=seed) for seed in (0, 1)]
    shares = [list(rng.uniform(0, high, (len(SHAPES), 2, 2)).astype(np.float32)) for high in (0.4, 0.5, 0.3)]

    def graph(lib, first, second, starts, shapes, places):
        options = {"in_anchors_rel": starts, "shapes_rel": shapes, "out_anchors_rel": places}
        return lib.fn.multi_paste(first, lib.fn.flip(second), output_size=[300, 333], **options)

    (stills,) = assert_matches_dali(graph, *inputs, *shares, exact=True)
    sequences = [[np.stack([image // 2, image]) for image in images] for images in inputs]
    (frames,) = run(graph, *sequences, *shares, layouts=["FHWC", "FHWC", "", "", ""])
    for sequence, still in zip(frames.samples, stills.samples, strict=True):
        np.testing.assert_array_equal(sequence, np.stack([still // 2, still]), strict=True)


@pytest.mark.parametrize("last", [(4, 5), (0, 0), (3, 5)], ids=["tiles", "same area but a gap", "overlap"])
def test_mosaic(last):
    def graph(lib, images):
        places = np.int32([(0, 0), (0, 5), (4, 0), last])
        return lib.fn.multi_paste(images, in_ids=[3, 2, 1, 0], out_anchors=places, shapes=np.int32([(4, 5)] * 4))

    assert_matches_dali(graph, random_images(shapes=[(8, 10)] * 4), exact=True)


def test_the_first_source_decides_the_shape():
    images = [np.full((row + 1, 2, 3, 3 - row), row, np.uint8) for row in range(3)]
    ids = [np.int32([2]), np.int32([0, 0]), np.int32([1])]
    (output,) = run(lambda lib, images, ids: lib.fn.multi_paste(images, in_ids=ids), images, ids, layouts=["FHWC", ""])
    for sample, row in zip(output.samples, (2, 0, 1), strict=True):
        np.testing.assert_array_equal(sample, images[row], strict=True)


def test_ids_in_a_branch_count_the_samples_that_take_it():
    def graph(lib, images, chosen):
        if chosen:
            images = lib.fn.multi_paste(images, in_ids=[1])
        return images

    chosen = [np.array(flag) for flag in (False, True, False, True)]
    assert_matches_dali(graph, random_images(shapes=[(3, 4)] * 4), chosen, conditionals=True, exact=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"in_ids": [2]}, "in_ids must be from 0 to 1, not 2"),
        ({"in_ids": [-1]}, "in_ids must be from 0 to 1, not -1"),
        ({"in_ids": [0, 1]}, "region 1 must have as many channels"),
        ({"in_ids": [0, 0], "shapes": [1, 1]}, "2 numbers for each of the 2 regions"),
        ({"in_anchors": [1, 1], "shapes": [4, 4]}, r"inside its source of \(4, 4\), but starts at \(1, 1\)"),
        ({"shapes": [-1, 1]}, "inside its source"),
        ({"output_size": [3, 3]}, "inside the output"),
        ({"out_anchors": [-1, 0], "shapes": [1, 1]}, "inside the output"),
        ({"shapes_rel": [np.nan, 1]}, "a coordinate must be"),
        ({"shapes": [1, 1], "shapes_rel": [1, 1]}, "cannot both be given"),
        ({"output_size": [3]}, "output_size must have 2 numbers"),
    ],
)
def test_refuses(options, message):
    images = [np.ones((4, 4, channels), np.uint8) for channels in (3, 1)]
    with pytest.raises((ValueError, stoker.DataError), match=message):
        run(lambda lib, x: lib.fn.multi_paste(x, **options), images)


def test_refuses_inputs():
    with pytest.raises(TypeError, match="with in_ids it takes one input"):
        run(lambda lib, x: lib.fn.multi_paste(x, x, in_ids=[0]), random_images())
    with pytest.raises(TypeError, match="one type"):
        run(lambda lib, x, y: lib.fn.multi_paste(x, y), random_images(), random_images(np.int16))
    with pytest.raises(ValueError, match="must be HWC or FHWC"):
        run(lambda lib, x: lib.fn.multi_paste(x), random_images(), layouts=["HCW"])


def test_a_late_substitute_is_made_of_its_own_regions():
    def graph(lib, images, divisors):
        places = np.int32([(0, 0), (0, 1)])
        return lib.fn.multi_paste(images, in_ids=[3, 0], out_anchors=places, output_size=[1, 2]) // divisors

    images = [np.full((1, 1, 1), row, np.uint8) for row in range(4)]
    with pytest.warns(match="divided by zero"):
        (output,) = run(graph, images, list(np.uint8([1, 0, 1, 1])), on_error="skip")
    assert [sample.ravel().tolist() for sample in output.samples] == [[3, 0], [2, 2], [3, 0], [3, 0]]
