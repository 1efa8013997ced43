import numpy as np
import pytest

from tests.support.parity import assert_matches_dali, random_images, run

GRAY = random_images(channels=1)
RGBA = random_images(channels=4)


def test_squeeze_and_expand_dims_match_dali():
    def graph(lib, x):
        wider = lib.fn.expand_dims(x, axes=[4, 0], new_axis_names="AB")
        return [
            wider,
            lib.fn.expand_dims(x, axes=[1, 2]),
            lib.fn.expand_dims(lib.fn.ones(), axes=0, new_axis_names="A"),
            lib.fn.squeeze(x, axes=2),
            lib.fn.squeeze(x, axis_names="C"),
            lib.fn.squeeze(wider, axis_names="AB"),
            lib.fn.squeeze(wider, axes=[3, 0]),
        ]

    assert_matches_dali(graph, GRAY, exact=True)


def test_squeeze_takes_axes_for_each_sample_and_from_the_end():
    samples = [np.arange(6).reshape(shape) for shape in [(1, 2, 3), (2, 1, 3), (3, 2, 1)]]
    axes = [np.int32([axis]) for axis in (0, 1, -1)]
    (got,) = run(lambda lib, x, a: lib.fn.squeeze(x, axes=a), samples, axes)
    assert [s.tolist() for s in got.samples] == [s.squeeze().tolist() for s in samples]


def test_an_empty_sample_can_lose_a_longer_axis():
    assert_matches_dali(lambda lib, x: lib.fn.squeeze(x, axes=0), [np.zeros((3, 0), np.uint8)], exact=True)


def test_reinterpret_matches_dali():
    def graph(lib, x):
        fn, types = lib.fn, lib.types
        return [
            fn.reinterpret(x, dtype=types.INT16),
            fn.reinterpret(x, dtype=types.INT8, layout="ABC"),
            fn.reinterpret(x, dtype=types.UINT32, shape=[-1]),
            fn.reinterpret(x, dtype=types.INT16, rel_shape=[1, 1, 0.5]),
            fn.reinterpret(x, dtype=types.INT16, rel_shape=[1, -1]),
            fn.reinterpret(x, shape=[2, -1]),
            fn.reinterpret(fn.reinterpret(fn.flip(x), dtype=types.INT32), dtype=types.UINT16),
            fn.reinterpret(x, dtype=types.UINT16)[:, :, 1],
            fn.reinterpret(fn.reshape(x, shape=[-1])[1:3], dtype=types.INT16) + 1,
            fn.reinterpret(fn.ones(), dtype=types.FLOAT),
        ]

    assert_matches_dali(graph, RGBA, exact=True)


def test_bytes_read_as_bools_are_true_or_false():
    (got,) = run(lambda lib, x: lib.fn.reinterpret(x, dtype=lib.types.BOOL), [np.uint8([0, 1, 2, 255])])
    assert got.samples[0].view(np.uint8).tolist() == [0, 1, 1, 1]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_cast_like_copy_and_shapes_match_dali():
    def graph(lib, x):
        fn = lib.fn
        return [fn.cast_like(x * 1.7 - 40, x), fn.copy(x), fn.shapes(x), fn.shapes(x, dtype=lib.types.FLOAT)]

    assert_matches_dali(graph, RGBA, exact=True)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("squeeze", {}, "either axes or axis_names"),
        ("squeeze", {"axes": 0}, r"\[0\] must have extent 1, but the shape is \[2, 1, 3\]"),
        ("squeeze", {"axes": [1, -2]}, "axis 1 is named twice"),
        ("squeeze", {"axes": 3}, "no axis 3"),
        ("squeeze", {"axis_names": "F"}, "layout 'HWC'"),
        ("expand_dims", {"axes": [4]}, "different places"),
        ("expand_dims", {"axes": [1, 1]}, "different places"),
        ("expand_dims", {"axes": 0, "new_axis_names": "AB"}, "a letter for each"),
        ("reinterpret", {}, "give a dtype"),
        ("reinterpret", {"dtype": np.int16}, "3 bytes are not a whole number of int16"),
        ("reinterpret", {"dtype": np.int16, "shape": [4]}, "cannot be given the shape"),
    ],
)
def test_errors(name, arguments, message):
    with pytest.raises((ValueError, RuntimeError), match=message):
        run(lambda lib, x: getattr(lib.fn, name)(x, **arguments), [np.zeros((2, 1, 3), np.uint8)])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("channels", [1, 3])
def test_mirrored_and_transposed_copies_of_more_than_a_block(dtype, channels):
    rng = np.random.default_rng(0)
    images = [rng.integers(0, 256, (*size, channels)).astype(dtype) for size in [(16, 16), (37, 83), (70, 300)]]
    cases = [(order, mirror) for order in [(0, 1, 2), (1, 0, 2), (2, 0, 1), (2, 1, 0)] for mirror in (0, 1)]
    outputs = run(
        lambda lib, x: [lib.fn.transpose(lib.fn.flip(x, horizontal=m), perm=order) for order, m in cases], images
    )
    for (order, mirror), output in zip(cases, outputs, strict=True):
        for got, image in zip(output.samples, images, strict=True):
            np.testing.assert_array_equal(got, image[:, :: 1 - 2 * mirror].transpose(order))
