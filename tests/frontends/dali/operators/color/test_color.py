"""The colour operators, against DALI."""

import itertools

import numpy as np
import pytest

from stoker import fn, types
from tests.support.parity import SHAPES, assert_matches_dali, random_images, run

ADJUSTMENTS = {
    "color_twist": {"hue": 37.0, "saturation": 1.3, "brightness": 0.9, "contrast": 1.2},
    "hsv": {"hue": -400.0, "saturation": 0.4, "value": 1.1},
    "brightness_contrast": {"brightness": 0.8, "brightness_shift": 0.1, "contrast": 1.4},
}
SPACES = ["RGB", "BGR", "GRAY", "YCbCr"]


def adjusted(lib, images, name, dtype=None, **arguments):
    return getattr(lib.fn, name)(images, dtype=dtype and getattr(lib.types, dtype), **ADJUSTMENTS[name] | arguments)


def converted(lib, images, source, target):
    spaces = {"image_type": getattr(lib.types, source), "output_type": getattr(lib.types, target)}
    return lib.fn.color_space_conversion(images, **spaces)


def every_operator(lib, images):
    conversions = [converted(lib, images, "RGB", target) for target in SPACES[1:]]
    return [adjusted(lib, images, name) for name in ADJUSTMENTS] + conversions


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int32, np.float16, np.float32])
def test_twists_of_every_type(dtype, instruction_set):
    def graph(lib, images):
        results = [None, "UINT8", "INT16", "INT32", "FLOAT16", "FLOAT"]
        return [adjusted(lib, images, name, result) for name in ("color_twist", "hsv") for result in results]

    # Small enough for float16, which DALI overflows to infinity where stoker saturates.
    wide = dtype in (np.int16, np.int32)
    images = [(image // 2).astype(dtype) for image in random_images(np.int16)] if wide else random_images(dtype)
    assert_matches_dali(graph, images)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_brightness_contrast_of_every_type(dtype, channels, instruction_set):
    def graph(lib, images):
        return [
            adjusted(lib, images, "brightness_contrast", result, contrast_center=center)
            for result in (None, "UINT8", "INT16", "FLOAT")
            for center in (None, 0.5, 100)
        ] + [adjusted(lib, images, "brightness_contrast", "INT32", brightness_shift=1e-5)]

    assert_matches_dali(graph, random_images(dtype, channels))


def test_brightness_contrast_of_int32():
    def graph(lib, images):
        return [
            lib.fn.brightness_contrast(images, contrast=0),
            adjusted(lib, images, "brightness_contrast", contrast_center=9, brightness_shift=0),
            adjusted(lib, images, "brightness_contrast", "FLOAT"),
        ]

    assert_matches_dali(graph, [image.astype(np.int32) for image in random_images(np.int16)])


@pytest.mark.parametrize("name", ADJUSTMENTS)
def test_types_that_dali_lacks(name):
    def graph(lib, images):
        shift = {"brightness_shift": 0} if name == "brightness_contrast" else {}
        return [adjusted(lib, images, name, result, **shift) for result in ("FLOAT", "UINT16", "FLOAT16")]

    exact, words, halves = (out.samples for out in run(graph, random_images()))
    for floats, word, half in zip(exact, words, halves, strict=True):
        np.testing.assert_array_equal(word, np.floor(floats.astype(float).clip(0) + 0.5).astype(np.uint16), strict=True)
        np.testing.assert_array_equal(half, floats.astype(np.float16), strict=True)


@pytest.mark.parametrize("name", ["color_twist", "brightness_contrast"])
def test_uint16_is_centred_on_half_its_range(name):
    [result] = run(lambda lib, images: getattr(fn, name)(images, contrast=0), random_images(np.uint16))
    assert all(image.dtype == np.uint16 and (image == 32768).all() for image in result.samples)


@pytest.mark.parametrize("name", ADJUSTMENTS)
def test_defaults_change_nothing(name):
    [result] = assert_matches_dali(lambda lib, images: getattr(lib.fn, name)(images), random_images(), exact=True)
    assert all(map(np.array_equal, result.samples, random_images()))


@pytest.mark.parametrize("name", ADJUSTMENTS)
def test_arguments_vary_by_sample(name, instruction_set):
    names = [*ADJUSTMENTS[name], *["contrast_center"] * (name == "brightness_contrast")]
    ranges = {"hue": (-720, 720), "brightness_shift": (-0.3, 0.3), "contrast_center": (0, 255)}
    rng = np.random.default_rng(0)
    values = [list(rng.uniform(*ranges.get(key, (0, 2)), len(SHAPES)).astype(np.float32)) for key in names]

    def graph(lib, images, *nodes):
        every = dict(zip(names, nodes, strict=True))
        return [adjusted(lib, images, name, **some) for some in (every, *({key: every[key]} for key in names))]

    assert_matches_dali(graph, random_images(), *values)


@pytest.mark.parametrize("source", SPACES)
def test_every_pair_of_spaces(source, instruction_set):
    def graph(lib, images):
        return [converted(lib, images, source, target) for target in SPACES if target != source]

    channels = 1 if source == "GRAY" else 3
    levels = range(256) if source == "GRAY" else [0, 1, 15, 16, 17, 127, 128, 235, 240, 254, 255]
    grid = np.uint8([list(itertools.product(levels, repeat=channels))])
    images = [*random_images(channels=channels), grid]
    assert_matches_dali(graph, images)
    [same] = run(lambda lib, images: converted(lib, images, source, source), images)
    assert all(map(np.array_equal, same.samples, images))


@pytest.mark.parametrize(("layout", "leading"), [("", ()), ("", (2,)), ("FHWC", (3,)), ("DHWC", (2,))])
def test_layouts(layout, leading):
    images = random_images(shapes=[leading + shape for shape in SHAPES])
    assert_matches_dali(every_operator, images, layouts=[layout])


def test_views_are_read_in_place(instruction_set):
    def graph(lib, images):
        return every_operator(lib, converted(lib, images, "BGR", "RGB"))

    assert_matches_dali(graph, random_images())


def test_empty_images():
    for output in run(every_operator, random_images(shapes=[(0, 4), (3, 0), (2, 2)])):
        assert [image.shape[:2] for image in output.samples] == [(0, 4), (3, 0), (2, 2)]


@pytest.mark.parametrize(
    ("graph", "images", "layout", "message"),
    [
        (fn.color_twist, random_images(channels=4), "HWC", "must have 3 channel.*has 4"),
        (fn.hsv, random_images(channels=1), "HWC", "must have 3 channel.*has 1"),
        (fn.color_twist, random_images(), "HCW", "channels last.*HCW"),
        (fn.hsv, [np.zeros((4, 3), np.uint8)], "", "channels last.*2 axes"),
        (lambda x: fn.hsv(x, hue=np.nan), random_images(), "HWC", "hue must be finite"),
        (lambda x: fn.brightness_contrast(x, contrast=x), random_images(), "HWC", "contrast must be a single number"),
    ],
)
def test_wrong_adjustments(graph, images, layout, message):
    with pytest.raises((ValueError, RuntimeError), match=message):
        run(lambda lib, images: graph(images), images, layouts=[layout])


@pytest.mark.parametrize(
    ("source", "target", "dtype", "message"),
    [
        (types.GRAY, types.RGB, np.uint8, "must have 1 channel.*has 3"),
        (types.RGB, types.ANY_DATA, np.uint8, "output_type must be RGB, BGR, YCbCr or GRAY"),
        (types.RGB, types.GRAY, np.float32, "must be uint8, not float32"),
        (types.RGB, None, np.uint8, "output_type is required"),
    ],
)
def test_wrong_conversions(source, target, dtype, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        run(lambda lib, x: fn.color_space_conversion(x, image_type=source, output_type=target), random_images(dtype))
