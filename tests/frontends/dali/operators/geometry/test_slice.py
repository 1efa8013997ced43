"""fn.slice and decoders.image_slice."""

import numpy as np
import pytest

from tests.support.images import as_array, encode, jpeg, picture
from tests.support.parity import SHAPES, assert_matches_dali, random_images, run

IMAGES = random_images()
LARGE_ENOUGH = random_images(shapes=[(7, 9), (10, 10), (16, 30), (33, 47), (120, 161)])
EXTENSIONS = ["constant", "edge", "reflect", "reflect_101", "wrap"]


def rows(values, dtype):
    return list(np.asarray(values, dtype))


def test_named_arguments():
    starts = [{}, {"start": (1, 2)}, {"start": 1}, {"rel_start": (0.035, 0.04)}]
    ends = [{}, {"end": (6, 5)}, {"rel_end": (0.75, 0.85)}, {"shape": (3, 0)}, {"rel_shape": (0.25, 0.35)}]

    def graph(lib, x):
        return [lib.fn.slice(x, **start, **end) for start in starts for end in ends if start or end]

    assert_matches_dali(graph, LARGE_ENOUGH, exact=True)


def test_ends_are_rounded_as_dali_does():
    cases = [(size, a / 20, b / 20) for size in (5, 10, 30, 50) for a in range(11) for b in range(1, 11)]
    ramps = [np.arange(size, dtype=np.uint8) for size, _, _ in cases]
    shares = [rows([case[i : i + 1] for case in cases], np.float32) for i in (1, 2)]
    ends = rows([[0.5 + b] for _, _, b in cases], np.float32)
    pixels = [rows([[case[i] * 5] for case in cases], np.float32) for i in (1, 2)]

    def graph(lib, x, start, length, end, start_pixels, length_pixels):
        options = {"axes": [0], "out_of_bounds_policy": "trim_to_shape"}
        return [
            lib.fn.slice(x, rel_start=start, rel_shape=length, **options),
            lib.fn.slice(x, rel_start=start, rel_end=end, **options),
            lib.fn.slice(x, rel_start=start, shape=[2], **options),
            lib.fn.slice(x, rel_start=[0.35], rel_shape=[0.1], **options),
            lib.fn.slice(x, start=[1], rel_shape=length, **options),
            lib.fn.slice(x, start, length, **options),
            lib.fn.slice(x, start_pixels, length, normalized_anchor=False, **options),
            lib.fn.slice(x, start, length_pixels, normalized_shape=False, **options),
            lib.fn.slice(x, start_pixels, length_pixels, normalized_anchor=False, normalized_shape=False, **options),
        ]

    assert_matches_dali(graph, ramps, *shares, ends, *pixels, exact=True)


def test_relative_shape_of_zero_is_empty_wherever_it_starts():
    starts = rows(np.arange(21) / 20, np.float32)
    (output,) = run(lambda lib, x, at: lib.fn.slice(x, rel_start=at, rel_shape=0, axes=0), [np.arange(10)] * 21, starts)
    assert {sample.shape for sample in output.samples} == {(0,)}


def test_result_too_large_for_any_memory():
    with pytest.raises(MemoryError):
        run(lambda lib, x: lib.fn.slice(x, shape=2**40, out_of_bounds_policy="pad"), IMAGES)


def test_fractions_are_dropped_and_not_a_number_stays():
    def graph(lib, x):
        return [lib.fn.slice(x, start=0, axes=0, dtype=dtype) for dtype in (lib.types.INT8, lib.types.FLOAT16)]

    integers, halves = run(graph, [np.float32([1.75, -1.75, 1e9, -np.inf, np.nan])])
    assert integers.samples[0][:4].tolist() == [1, -1, 127, -128]
    np.testing.assert_array_equal(halves.samples[0], [1.75, -1.75, 65504, -65504, np.nan])


def test_shape_holds_when_the_start_is_minus_half_a_pixel():
    def graph(lib, x):
        return lib.fn.slice(x, rel_start=[-0.25], shape=[4], axes=[0], out_of_bounds_policy="pad")

    assert run(graph, [np.arange(1, 7)])[0].samples[0].tolist() == [0, 0, 1, 2]


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_positional_integers_are_indices(dtype):
    rng = np.random.default_rng(0)
    anchors, shapes = (rows(rng.integers(0, 4, (len(LARGE_ENOUGH), 2)), dtype) for _ in range(2))

    def graph(lib, x, anchor, shape):
        return [
            lib.fn.slice(x, anchor, shape),
            lib.fn.slice(x, anchor, shape, axis_names="HW"),
            lib.fn.slice(x, [1, 2], [3, 4]),
            lib.fn.slice(x, [0.1, 0.2], [0.5, 0.5]),
        ]

    assert_matches_dali(graph, LARGE_ENOUGH, anchors, shapes, exact=True)


def test_axes():
    def graph(lib, x, axes, start):
        return [
            lib.fn.slice(x, start=[1], axes=[-1]),
            lib.fn.slice(x, start=[1, 2], axes=[-3, 1]),
            lib.fn.slice(x, start=[1, 2, 1], axes=[]),
            lib.fn.slice(x, start=[1, 2, 1], axis_names=""),
            lib.fn.slice(x, start=[1, 2], shape=[2, 2], axis_names="CH"),
            lib.fn.slice(x, start=start, axes=axes),
            lib.fn.slice(x, rel_start=[0.3, 0.1], rel_shape=[0.5, 0.6], axes=axes),
            lib.fn.slice(x, start=[-1, 2], shape=[5, 9], axes=axes, out_of_bounds_policy="wrap"),
        ]

    axes = rows([(0, 1), (1, 0), (-1, 0), (1, 2), (-2, -3)], np.int32)
    starts = rows([(0, 1), (2, 0), (1, 1), (3, 2), (5, 6)], np.int32)
    assert_matches_dali(graph, LARGE_ENOUGH, axes, starts, exact=True)


@pytest.mark.parametrize("layout", ["CHW", "WHC", "FHWC", "DHWC", "HW", ""])
def test_default_axes_are_width_and_height(layout):
    data = np.random.default_rng(0).integers(0, 255, (5, 6, 7, 8)[: len(layout) or 3], np.uint8)
    assert_matches_dali(
        lambda lib, x: lib.fn.slice(x, start=[1, 2], shape=[3, 2]), [data], layouts=[layout], exact=True
    )


@pytest.mark.parametrize("ndim", range(1, 9))
def test_any_number_of_axes(ndim):
    data = np.arange(3**ndim).reshape((3,) * ndim)

    def graph(lib, x):
        return lib.fn.slice(x, start=[1] * ndim, end=[4] * ndim, axes=[], out_of_bounds_policy="pad", fill_values=-1)

    (output,) = run(graph, [data], layouts=[""])
    np.testing.assert_array_equal(output.samples[0], np.pad(data[(slice(1, 3),) * ndim], (0, 1), constant_values=-1))


@pytest.mark.parametrize("policy", [*EXTENSIONS, "trim_to_shape"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_out_of_bounds(policy, dtype):
    rng = np.random.default_rng(1)
    images = random_images(dtype) * 4
    starts = rows(rng.integers((-25, -25, -3), (25, 25, 4), (len(images), 3)), np.int32)
    shapes = rows(rng.integers(1, (50, 50, 8), (len(images), 3)), np.int32)

    def graph(lib, x, start, shape):
        options = {"axes": [0, 1, 2], "out_of_bounds_policy": policy, "fill_values": 9}
        return [lib.fn.slice(x, start=start, shape=shape, dtype=to, **options) for to in (None, lib.types.FLOAT)]

    assert_matches_dali(graph, images, starts, shapes, exact=True)


@pytest.mark.parametrize("layout", ["HWC", ""])
def test_fill_values_follow_the_channels_of_the_output(layout):
    def graph(lib, x):
        options = {"axes": [0, 1, 2], "out_of_bounds_policy": "pad", "fill_values": [5, 6, 7, 8, 9]}
        return lib.fn.slice(x, start=[-1, 2, -1], shape=[4, 9, 5], **options)

    assert_matches_dali(graph, IMAGES, layouts=[layout], exact=True)


def test_padding_keeps_every_bit_of_wide_types():
    data = np.array([2**62 + 1, -(2**62) - 1])

    def graph(lib, x):
        options = {"start": [-1], "axes": [0], "out_of_bounds_policy": "pad", "fill_values": 3}
        return [lib.fn.slice(x, **options), lib.fn.slice(x, dtype=lib.types.UINT64, **options)]

    same, unsigned = run(graph, [data])
    assert same.samples[0].tolist() == [3, *data.tolist()]
    assert unsigned.samples[0].tolist() == [3, 2**62 + 1, 0]


def test_far_coordinates():
    def graph(lib, x):
        return [
            lib.fn.slice(x, start=[1], end=[2**63 - 1], axes=[0], out_of_bounds_policy="trim_to_shape"),
            lib.fn.slice(x, rel_start=[-1e30], rel_end=[1e300], axes=[0], out_of_bounds_policy="trim_to_shape"),
            lib.fn.slice(x, start=[2**40], shape=[2], axes=[0], out_of_bounds_policy="edge"),
        ]

    assert [output.samples[0].tolist() for output in run(graph, [np.arange(3)])] == [[1, 2], [0, 1, 2], [2, 2]]


@pytest.mark.parametrize("policy", EXTENSIONS)
def test_empty_result_with_a_very_long_axis(policy):
    (output,) = run(lambda lib, x: lib.fn.slice(x, shape=[0, 2**40], out_of_bounds_policy=policy), IMAGES)
    assert {sample.shape for sample in output.samples} == {(2**40, 0, 3)}


def test_empty_input_can_be_padded_but_not_repeated():
    empty = [np.zeros((0, 2, 1), np.uint8)]
    (output,) = run(lambda lib, x: lib.fn.slice(x, shape=[1, 2], out_of_bounds_policy="pad", fill_values=4), empty)
    assert output.samples[0].tolist() == [[[4]], [[4]]]
    with pytest.raises(Exception, match="nothing to repeat"):
        run(lambda lib, x: lib.fn.slice(x, shape=[1, 2], out_of_bounds_policy="wrap"), empty)


@pytest.mark.parametrize(
    ("inputs", "arguments", "message"),
    [
        ((), {}, "give either both an anchor and a shape"),
        (([0, 0],), {}, "give either both an anchor and a shape"),
        (([0, 0], [1, 1]), {"start": [0, 0]}, "give either both an anchor and a shape"),
        (([0, 0, 0], [1, 1]), {}, "anchor must have 1 or 2 numbers, not 3"),
        (([0.0, 0.0], [np.nan, 1.0]), {}, "shape must be finite"),
        ((), {"start": 0, "rel_start": 0}, "start and rel_start cannot both"),
        ((), {"end": 1, "rel_shape": 1}, "end and rel_shape cannot both"),
        ((), {"start": 0, "axes": [0], "axis_names": "H"}, "axes and axis_names cannot both"),
        ((), {"start": 0, "axes": [3]}, "axes must be from -3 to 2, not 3"),
        ((), {"start": 0, "axes": [0, -3]}, "axis 0 is named twice"),
        ((), {"start": 0, "axis_names": "D"}, "must be in the input's layout"),
        ((), {"start": 3, "end": 2}, "must not end before it starts"),
        ((), {"shape": -1}, "must not end before it starts"),
        ((), {"start": -1}, "out of bounds"),
        ((), {"start": [10, 0], "shape": 0}, "out of bounds"),
        ((), {"start": 2**63 - 1, "shape": 2}, "out of bounds"),
    ],
)
def test_errors(inputs, arguments, message):
    with pytest.raises(Exception, match=message):
        run(lambda lib, x: lib.fn.slice(x, *inputs, **arguments), LARGE_ENOUGH)


def test_errors_in_arguments_by_sample():
    axes = rows([[0]] * (len(SHAPES) - 1) + [[7]], np.int32)
    with pytest.raises(Exception, match="axes must be from -3 to 2, not 7"):
        run(lambda lib, x, axes: lib.fn.slice(x, start=0, axes=axes), IMAGES, axes)


def files():
    jpegs = [jpeg(picture(50 + 7 * i, 90 - 9 * i), sampling) for i, sampling in enumerate(("444", "422", "420"))]
    return [as_array(content) for content in (*jpegs, encode(picture(), "PNG"), encode(picture(), orientation=6))]


@pytest.mark.parametrize(
    "arguments",
    [
        {"start": [3, 17], "shape": [20, 9]},
        {"start": [3, 17], "axes": [0, 1]},
        {"start": [3, 17], "axes": [-1, -2]},
        {"rel_start": [0.3], "rel_end": [0.9], "axis_names": "H"},
    ],
)
def test_image_slice(arguments):
    assert_matches_dali(lambda lib, data: lib.fn.decoders.image_slice(data, **arguments), files(), exact=True)


def test_image_slice_by_sample():
    anchors, shapes = (rows(part, np.float32) for part in np.random.default_rng(0).uniform(0.05, 0.5, (2, 5, 2)))
    assert_matches_dali(lambda lib, *inputs: lib.fn.decoders.image_slice(*inputs), files(), anchors, shapes, exact=True)


def test_image_slice_errors():
    with pytest.raises(Exception, match=r"sample 3.*out of bounds"):
        run(lambda lib, data: lib.fn.decoders.image_slice(data, shape=[10, 40]), files())
    with pytest.raises(ValueError, match="axis_names='C'"):
        run(lambda lib, data: lib.fn.decoders.image_slice(data, start=1, axis_names="C"), files())
