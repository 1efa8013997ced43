import numpy as np
import pytest
from PIL import Image

import stoker
from stoker import fn
from tests.support.parity import SHAPES, assert_matches_dali, random_images, run


def each(values, dtype):
    return [np.array(value, dtype) for value in values]


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int64, np.float16, np.float32])
def test_pad(dtype):
    options = [
        {},
        {"fill_value": 7.7, "axes": [1]},
        {"fill_value": -1, "axis_names": "WH", "align": [4, 5]},
        {"axes": [-1, 0], "shape": [4, -1]},
        {"axis_names": "HW", "shape": 1, "align": 32},
        {"axis_names": "HW", "shape": [40, 0], "fill_value": 3},
        {"axes": [], "shape": [20, 30, 5], "align": [3]},
    ]
    assert_matches_dali(lambda lib, x: [lib.fn.pad(x, **o) for o in options], random_images(dtype), exact=True)


def test_pad_with_arguments_for_each_sample():
    rng = np.random.default_rng(0)
    count = len(SHAPES)
    axes = each([rng.permutation(3)[:2] for _ in range(count)], np.int32)
    shapes, aligns = each(rng.integers(-9, 30, (count, 2)), np.int32), each(rng.integers(1, 6, (count, 2)), np.int32)

    def graph(lib, images, axes, shape, align, fill):
        return lib.fn.pad(images, axes=axes, shape=shape, align=align, fill_value=fill)

    assert_matches_dali(graph, random_images(), axes, shapes, aligns, each(range(count), np.float32), exact=True)


def test_pad_boxes_of_which_some_samples_have_none():
    boxes = [np.ones((count, 4), np.float32) for count in (0, 3, 1, 0)]
    assert_matches_dali(lambda lib, x: lib.fn.pad(x, fill_value=-1), boxes, exact=True)


def test_pad_in_a_branch_sees_only_the_samples_that_take_it():
    def graph(lib, values, chosen):
        if chosen:
            values = lib.fn.pad(values, fill_value=9)
        return values

    values = [np.arange(count, dtype=np.int32) for count in (1, 8, 3, 2)]
    assert_matches_dali(graph, values, each([1, 0, 1, 0], bool), conditionals=True, exact=True)


@pytest.mark.parametrize("padded", ["images", "bytes"])
def test_pad_takes_the_largest_after_bad_samples_are_replaced(tmp_path, padded):
    files = [str(tmp_path / f"{index}.jpg") for index in range(8)]
    for path, image in zip(files, random_images(shapes=[(16 + 8 * i, 24) for i in range(8)]), strict=True):
        Image.fromarray(image).save(path)
    # Its header is sound and promises the largest image, so it fails only while it is decoded.
    Image.fromarray(random_images(shapes=[(400, 300)])[0]).save(files[1])
    (tmp_path / "1.jpg").write_bytes((tmp_path / "1.jpg").read_bytes()[:20000])

    @stoker.pipeline_def(batch_size=4, num_threads=2, device_id=None, seed=1, on_error="skip")
    def define():
        encoded, _ = fn.readers.file(files=files)
        images = fn.decoders.image(encoded)
        source = images if padded == "images" else encoded
        return fn.pad(source), source, images

    with pytest.warns(match="1.jpg"):
        result, source, _ = define().run()
    largest = max(np.array(source.at(row)).shape for row in range(4))
    assert [np.array(result.at(row)).shape for row in range(4)] == [largest] * 4


def test_pad_to_a_given_shape_stays_in_one_program():
    @stoker.pipeline_def(batch_size=2, num_threads=1, device_id=None)
    def define(**options):
        return fn.pad(fn.flip(fn.external_source(lambda: random_images()[:2], layout="HWC")), **options)

    assert "settle" in define().explain()
    assert "settle" not in define(shape=[8, 8, 3]).explain()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axes": [3]}, "axes must be from -3 to 2"),
        ({"axes": [0, -3]}, "named twice"),
        ({"axes": [0], "axis_names": "H"}, "cannot both be given"),
        ({"axis_names": "D"}, "must be in the input's layout"),
        ({"align": 0}, "align must be"),
        ({"shape": [1, 2]}, "shape must have 1 or 3 numbers"),
        ({"fill_value": np.inf}, "fill_value must be finite"),
    ],
)
def test_pad_refuses(options, message):
    with pytest.raises(ValueError, match=message):
        run(lambda lib, x: lib.fn.pad(x, **options), random_images())


@pytest.mark.parametrize("channels", [1, 3, 5])
def test_paste(channels):
    rng = np.random.default_rng(0)
    images = random_images(channels=channels, shapes=SHAPES * 3)
    ratio, x, y, least = (each(rng.uniform(*r, len(images)), np.float32) for r in [(1, 3), (0, 1), (0, 1), (0, 50)])

    def graph(lib, images, ratio, x, y, least):
        color = {"fill_value": list(range(10, 10 + channels)), "n_channels": channels}
        return [
            lib.fn.paste(images, ratio=1, **color),
            lib.fn.paste(images, ratio=1.7, fill_value=200, n_channels=channels, paste_x=1, paste_y=0),
            lib.fn.paste(images, ratio=ratio, paste_x=x, paste_y=y, min_canvas_size=least, **color),
        ]

    assert_matches_dali(graph, images, ratio, x, y, least, exact=True)


def test_paste_takes_other_layouts_and_types():
    images = [np.ones((2, 3, 4, 6), np.float32)]
    (output,) = run(lambda lib, x: lib.fn.paste(x, ratio=2, fill_value=[4, 5, 6]), images, layouts=["FCHW"])
    expected = np.broadcast_to(np.float32([4, 5, 6])[:, None, None], (2, 3, 8, 12)).copy()
    expected[..., 2:6, 3:9] = 1
    np.testing.assert_array_equal(output.samples[0], expected, strict=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ratio": 0.5}, "ratio must be"),
        ({"paste_x": 2}, "paste_x must be"),
        ({"n_channels": 1}, "n_channels=1, but the input has 3"),
        ({"fill_value": [1, 2]}, "fill_value must have 1 number"),
    ],
)
def test_paste_refuses(options, message):
    with pytest.raises((ValueError, stoker.DataError), match=message):
        run(lambda lib, x: lib.fn.paste(x, **{"ratio": 2, "fill_value": 0} | options), random_images())


def test_a_sample_that_fails_after_pad_is_replaced_by_one_of_the_same_size():
    def graph(lib, values, divisors):
        return lib.fn.pad(values) // divisors

    values = [np.ones(count, np.int32) for count in (2, 5, 3, 9)]
    with pytest.warns(match="divided by zero"):
        (output,) = run(graph, values, each([1, 0, 1, 1], np.int32), on_error="skip")
    assert [sample.shape for sample in output.samples] == [(9,)] * 4
    assert output.samples[1].sum() == 3


def test_pad_in_debug_mode():
    (output,) = run(lambda lib, x: lib.fn.pad(x), [np.ones(count, np.uint8) for count in (1, 2)], debug=True)
    assert [sample.tolist() for sample in output.samples] == [[1, 0], [1, 1]]


@pytest.mark.parametrize("layout", ["HWC", "FHWC", "CHW"])
def test_padding_rows_that_are_partly_or_wholly_outside(layout):
    rng = np.random.default_rng(0)
    images = [rng.integers(0, 256, [{"H": 9, "W": 30}.get(name, 3) for name in layout], np.uint8) for _ in range(60)]
    starts = each(rng.integers([-14, -90], [12, 35], (len(images), 2)), np.int32)

    def graph(lib, images, start):
        window = {"start": start, "shape": [12, 80], "axis_names": "HW", "out_of_bounds_policy": "pad"}
        return [lib.fn.slice(images, fill_values=fill, **window) for fill in (7, [1, 2, 3])]

    assert_matches_dali(graph, images, starts, layouts=[layout, ""], exact=True)
