import numpy as np
import pytest

import stoker
from tests.support.boxes import assert_same_distribution, scalars
from tests.support.parity import assert_matches_dali, real_dali, require, run

MASK = np.int32(
    [
        [1, 0, 1, 0, 2, 2, 0, 3],
        [1, 1, 1, 0, 0, 2, 0, 0],
        [0, 0, 0, 1, 0, 2, 2, 0],
        [3, 3, 0, 0, 1, 1, 0, 0],
        [3, 3, 2, 0, 1, 1, 0, 1],
    ]
)


def assert_same_outcomes(graph, *inputs, draws=1500):
    """The same results occur as in DALI, about as often."""
    outcomes = []
    for lib in (stoker, real_dali()):
        outputs = run(graph, *inputs, lib=lib, batch_size=draws)
        kinds = tuple((output.samples[0].dtype.name, output.samples[0].shape, output.layout) for output in outputs)
        rows = np.hstack([np.reshape(output.samples, (draws, -1)) for output in outputs]).tolist()
        outcomes.append([(kinds, *row) for row in rows])
    assert set(outcomes[0]) == set(outcomes[1])
    numbers = {outcome: number for number, outcome in enumerate(sorted(set(outcomes[0])))}
    assert_same_distribution(*([numbers[outcome] for outcome in side] for side in outcomes))


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        (np.uint8, {}),
        (np.uint8, {"foreground": 1}),
        (bool, {"foreground": 1}),
        (np.int16, {"foreground": 1, "threshold": 1.5}),
        (np.float32, {"foreground": 1, "threshold": 2.0}),
        (np.int64, {"foreground": 1, "value": 2}),
        (np.int32, {"foreground": 1, "value": 9}),
        (np.int32, {"foreground": 1, "threshold": -1.0}),
    ],
)
def test_random_mask_pixel(dtype, options):
    assert_same_outcomes(lambda lib, mask: lib.fn.segmentation.random_mask_pixel(mask, **options), [MASK.astype(dtype)])


def test_unusual_masks():
    def graph(lib, halves, empty):
        pixel = lib.fn.segmentation.random_mask_pixel(halves, foreground=1, threshold=0.5)
        any_pixel = lib.fn.segmentation.random_mask_pixel(empty[:0].shape(), foreground=1, threshold=float("nan"))
        no_classes = lib.fn.segmentation.random_object_bbox(
            lib.fn.cast(halves, dtype=np.int8), classes=[], format="box"
        )
        return pixel, any_pixel, no_classes, lib.fn.segmentation.random_object_bbox(empty, format="box")

    outputs = run(graph, [np.float16([0.25, 0.75, np.nan])], [MASK[:, :0]])
    pixel, any_pixel, no_classes, box = (output.samples[0].tolist() for output in outputs)
    assert (pixel, no_classes, box) == ([1], [0, 3], [0, 0, 5, 0]) and any_pixel in ([0], [1])


def test_random_mask_pixel_finds_rare_values_in_a_large_mask():
    mask = np.zeros((3, 70, 91), np.uint8)
    places = [0, 4095, 4096, 12289, mask.size - 1]
    mask.flat[places] = [1, 1, 2, 1, 2]

    def graph(lib, mask, value):
        return lib.fn.segmentation.random_mask_pixel(mask, foreground=1, value=value)

    (found,) = run(graph, [mask], scalars([1, 2], np.int32), batch_size=200)
    indices = np.ravel_multi_index(np.transpose(found.samples), mask.shape)
    assert (set(indices[::2]), set(indices[1::2])) == ({0, 4095, 12289}, {4096, mask.size - 1})


@pytest.mark.parametrize(
    "options",
    [
        {"cache_objects": True},
        {"format": "box", "ignore_class": True},
        {"format": "start_end", "output_class": True, "foreground_prob": 0.6},
        {"output_class": True, "background": 1},
        {"output_class": True, "classes": [3, 0, 9], "foreground_prob": 0.8},
        {"output_class": True, "classes": [3, 1, 2], "class_weights": [5.0, 1.0, 0.0]},
        {"output_class": True, "class_weights": [1.0, 3.0]},
        {"output_class": True, "class_weights": [1.0, 2.0, 3.0], "background": 2},
        {"output_class": True, "k_largest": 1},
        {"ignore_class": True, "k_largest": 2},
        {"output_class": True, "threshold": [2, 3]},
        {"ignore_class": True, "threshold": [1, 2], "k_largest": 2},
        {"output_class": True, "threshold": [9, 9]},
    ],
)
def test_random_object_bbox(options):
    assert_same_outcomes(lambda lib, mask: lib.fn.segmentation.random_object_bbox(mask, **options), [MASK])


def test_each_sample_may_have_its_own_number_of_classes():
    def graph(lib, mask, classes, weights):
        return lib.fn.segmentation.random_object_bbox(mask, classes=classes, class_weights=weights, output_class=True)

    classes, weights = [np.int32([2]), np.int32([1, 3, 2])], [np.float32([1]), np.float32([1, 1, 0])]
    labels = np.ravel(run(graph, [MASK], classes, weights, batch_size=100)[2].samples)
    assert (set(labels[::2]), set(labels[1::2])) == ({2}, {1, 3})


@pytest.mark.parametrize(
    ("shape", "stretch", "dtype"),
    [
        ((30,), 5, np.int64),
        ((9, 11), 1, bool),
        ((8, 7), 19, np.uint8),
        ((4, 5, 4), 9, np.int16),
        ((3,) * 4, 1, np.uint32),
    ],
)
def test_objects_are_the_connected_components(shape, stretch, dtype):
    ndimage = require("scipy.ndimage")
    mask = np.random.default_rng(0).choice([0, 1, 2], shape, p=[0.3, 0.45, 0.25]).astype(dtype).repeat(stretch, -1)
    expected = {
        (*(part.start for part in box), *(part.stop for part in box))
        for label in (1, 2)
        for box in ndimage.find_objects(ndimage.label(mask[..., ::-1] == label)[0])
    }

    def graph(lib, mask):
        mirrored = mask[(*[slice(None)] * (len(shape) - 1), slice(None, None, -1))]
        return lib.fn.segmentation.random_object_bbox(mirrored, format="box", ignore_class=True)

    assert set(map(tuple, run(graph, [mask], batch_size=600)[0].samples)) == expected


POLYGONS = np.int32([[4, 0, 3], [0, 3, 7], [2, 7, 12]])
VERTICES = np.arange(24, dtype=np.float32).reshape(12, 2)


@pytest.mark.parametrize("reindex", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_select_masks(reindex, dtype):
    def graph(lib, *inputs):
        return lib.fn.segmentation.select_masks(*inputs, reindex_masks=reindex)

    ids = [np.int32(chosen) for chosen in ([0], [2, 4], [], [0, 2, 4], [])]
    polygons, vertices = [POLYGONS] * 4 + [POLYGONS[:0]], [VERTICES.astype(dtype)] * 4 + [VERTICES[:0].astype(dtype)]
    assert_matches_dali(graph, ids, polygons, vertices, exact=True)


def test_select_masks_keeps_every_polygon_of_a_mask():
    """DALI keeps only the last."""
    inputs = [np.int32([1])], [np.int32([[1, 0, 3], [0, 3, 7], [1, 7, 12]])], [VERTICES]
    polygons, vertices = run(lambda lib, *inputs: lib.fn.segmentation.select_masks(*inputs), *inputs)
    assert polygons.samples[0].tolist() == [[1, 0, 3], [1, 3, 8]]
    np.testing.assert_array_equal(vertices.samples[0], np.delete(VERTICES, range(3, 7), axis=0))


@pytest.mark.parametrize(
    ("name", "inputs", "arguments", "message"),
    [
        ("random_mask_pixel", [MASK[:0]], {}, "the mask is empty"),
        ("random_mask_pixel", [MASK], {"value": 1, "threshold": 1}, "cannot both"),
        ("random_object_bbox", [MASK / 2], {}, "must hold integers"),
        ("random_object_bbox", [MASK], {"classes": [1, 2], "background": 2}, "holds 2, which is the background"),
        ("random_object_bbox", [MASK], {"classes": [1, 2], "class_weights": [1]}, "classes has 2 numbers"),
        ("random_object_bbox", [MASK], {"class_weights": [1, -1]}, "class_weights must be finite and at least 0"),
        ("random_object_bbox", [MASK], {"ignore_class": True, "output_class": True}, "cannot be combined"),
        ("random_object_bbox", [MASK], {"threshold": [1, 2, 3]}, "threshold must have 1 or 2 numbers"),
        ("select_masks", [np.int32([0, 0]), POLYGONS, VERTICES], {}, "holds 0 twice"),
        ("select_masks", [np.int32([1]), POLYGONS, VERTICES], {}, "no polygon belongs"),
        ("select_masks", [np.int32([2]), POLYGONS, VERTICES[:9]], {}, "from vertex 7 to 12, but there are 9"),
        ("select_masks", [np.int32([2]), POLYGONS[:, :2], VERTICES], {}, r"shape \(N, 3\)"),
    ],
)
def test_errors(name, inputs, arguments, message):
    with pytest.raises((ValueError, TypeError, RuntimeError), match=message):
        run(lambda lib, *nodes: getattr(lib.fn.segmentation, name)(*nodes, **arguments), *([one] for one in inputs))
