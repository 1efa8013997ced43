import numpy as np
import pytest

import stoker
from tests.support.parity import SHAPES, assert_matches_dali, assert_same_bytes, random_images, run


def tensors(*shapes, dtype=np.float32):
    rng = np.random.default_rng(0)
    return [rng.uniform(0, 255, shape).astype(dtype) for shape in shapes]


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
def test_resize_crop_mirror(dtype):
    rng = np.random.default_rng(0)
    mirrors = [np.int32(row % 4) for row in range(len(SHAPES))]
    xs, ys = (list(rng.random(len(SHAPES), np.float32)) for _ in range(2))

    def graph(lib, images, mirror, x, y):
        options = [
            {"size": [20, 30]},
            {"resize_shorter": 24, "crop": [20, 18], "crop_pos_x": x, "crop_pos_y": y},
            {"size": [-17.3, 25.6], "crop_w": 11, "crop_h": 8, "rounding": "truncate", "dtype": lib.types.FLOAT},
            {"size": [10, 12], "crop": [14, 20], "interp_type": lib.types.INTERP_CUBIC},
            {"size": [30, 30], "crop": [9, 8], "roi_start": [0.9, 0.1], "roi_end": [0.2, 0.8], "roi_relative": True},
        ]
        return [lib.fn.resize_crop_mirror(images, mirror=mirror, **option) for option in options]

    assert_matches_dali(graph, random_images(dtype), mirrors, xs, ys)


@pytest.mark.parametrize("layout", ["CHW", "FHWC", "FCHW", "CFHW", "DHWC", "CDHW"])
def test_resize_crop_mirror_in_other_layouts(layout):
    crop = [5, 7, 8][-2 - ("D" in layout) :]

    def graph(lib, images, mirror):
        if lib is stoker:
            return lib.fn.resize_crop_mirror(images, size=12, crop=crop, mirror=mirror)
        # DALI's own flips the wrong axes unless the layout starts with the spatial ones.
        window = lib.fn.slice(
            lib.fn.resize(images, size=12),
            start=[(13 - n) // 2 for n in crop],
            shape=crop,
            axis_names="DHW"[-len(crop) :],
        )
        steps = {name: 1 - 2 * ((mirror & bit) != 0) for name, bit in (("W", 1), ("H", 2), ("D", 4))}
        return window[tuple(slice(None, None, steps.get(name)) for name in layout)]

    images = tensors(*[(4, 5, 9, 6)[-len(layout) :]] * 8)
    assert_matches_dali(graph, images, list(np.arange(8, dtype=np.int32)), layouts=[layout, ""])


@pytest.mark.filterwarnings("ignore:.*is now deprecated")
def test_fast_resize_crop_mirror_does_not_antialias():
    def graph(lib, images):
        return lib.fn.fast_resize_crop_mirror(images, size=[9, 11], crop=[7, 8], mirror=1)

    assert_matches_dali(graph, random_images())


def test_experimental_resize_is_resize():
    def graph(name):
        return lambda lib, x: name(x, resize_shorter=9, interp_type=lib.types.INTERP_CUBIC, save_attrs=True)

    images = random_images()
    assert_same_bytes(run(graph(stoker.fn.experimental.resize), images), run(graph(stoker.fn.resize), images))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_tensor_resize_of_images(dtype):
    options = [
        {"sizes": [20, 30, 3]},
        {"sizes": [20, 30, 5]},
        {"scales": [2, 0.6, 1]},
        {"scales": [1, 1, 1]},
        {"scales": [1.3], "axes": [-2]},
        {"sizes": [-13, 8.4], "axis_names": "WH"},
        {"sizes": [7, 2], "axis_names": "HC"},
        {"sizes": [9, 0], "axes": [0, 1], "mode": "stretch"},
        {"scales": [3, 3], "axes": [0, 1], "max_size": [40, 50]},
        {"sizes": [9, 8], "axes": [1, 0], "roi_start": [0.1, 0.9], "roi_end": [0.7, 0.2], "roi_relative": True},
    ]
    assert_matches_dali(lambda lib, x: [lib.fn.tensor_resize(x, **o) for o in options], random_images(dtype))


@pytest.mark.parametrize("rounding", ["round", "truncate", "ceil"])
def test_tensor_resize_rounds_and_aligns(rounding):
    rng = np.random.default_rng(1)
    scales, alignments = (list(rng.uniform(*r, (len(SHAPES), 2)).astype(np.float32)) for r in [(0.6, 2.5), (0, 1)])

    def graph(lib, x, scales, alignment):
        common = {"size_rounding": rounding, "alignment": alignment}
        return [
            lib.fn.tensor_resize(x, scales=scales, **common),
            lib.fn.tensor_resize(x, scales=scales, subpixel_scale=False, **common),
            lib.fn.tensor_resize(x, sizes=[-7.6, 9.2], **common),
            lib.fn.tensor_resize(x, sizes=[300, 350], mode="not_larger", **common),
        ]

    assert_matches_dali(graph, tensors(*SHAPES), scales, alignments)


@pytest.mark.parametrize(
    ("shape", "sizes"),
    [((9,), [20]), ((3, 4, 5, 6), [3, 7, 9, 6]), ((3, 4, 5, 6), [3, 4, 5, 2]), ((2, 3, 4, 5, 2), [2, 5, 4, 7, 2])],
)
def test_tensor_resize_with_any_number_of_axes(shape, sizes):
    def graph(lib, x):
        return lib.fn.tensor_resize(x, sizes=sizes, dtype=lib.types.FLOAT)

    assert_matches_dali(graph, tensors(shape, shape, dtype=np.uint8), layouts=[""])


def test_tensor_resize_leaves_the_axes_that_are_not_named():
    def graph(lib, x):
        return lib.fn.tensor_resize(x, sizes=[8, 8], axis_names="HW", mode="not_smaller")

    assert run(graph, tensors((4, 6, 3)))[0].samples[0].shape == (8, 12, 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either sizes or scales"),
        ({"sizes": 1, "scales": 1}, "either sizes or scales"),
        ({"sizes": [1, 2]}, "sizes must have 1 or 4 numbers"),
        ({"scales": 2}, "within a run of three"),
        ({"scales": 2, "axes": [0, 3]}, "within a run of three"),
        ({"scales": 2, "mode": "not_larger"}, "cannot be given together"),
        ({"scales": 2, "axes": [4]}, "axes must be"),
    ],
)
def test_tensor_resize_refuses(options, message):
    with pytest.raises((TypeError, ValueError, stoker.DataError), match=message):
        run(lambda lib, x: lib.fn.tensor_resize(x, **options), tensors((2, 3, 4, 5)))
