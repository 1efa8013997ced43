import numpy as np
import pytest

from tests.support.parity import SHAPES, assert_matches_dali, random_images, run


def test_constant_matches_dali():
    def graph(lib):
        constant, types = lib.fn.constant, lib.types
        return [
            constant(fdata=1.5),
            constant(idata=[1], shape=[]),
            constant(fdata=[1.5, -2.5, 300], dtype=types.UINT8),
            constant(idata=[1, -2, 300], dtype=types.UINT8),
            constant(fdata=[0.3, 0, 3], dtype=types.BOOL),
            constant(idata=list(range(6)), shape=[2, 3], layout="HW"),
            constant(fdata=0.25, shape=[30, 7, 3], layout="HWC", dtype=types.FLOAT16),
        ]

    assert_matches_dali(graph, batch_size=2, exact=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
def test_filling_matches_dali(dtype):
    def graph(lib, x, shape, color):
        fn, types = lib.fn, lib.types
        return [
            fn.zeros(),
            fn.ones(shape=[2, 3], dtype=types.FLOAT, layout="HW"),
            fn.zeros(shape=shape, dtype=types.UINT8),
            fn.ones(shape=shape, layout="HWC"),
            fn.zeros_like(x),
            fn.ones_like(x, dtype=types.FLOAT),
            fn.full(3, shape=[4]),
            fn.full(color, shape=shape),
            fn.full(np.int32([[1], [2]]), shape=[2, 3]),
            fn.full(x[0:1], shape=shape, layout="HWC"),
            fn.full(x[:, 0:1], shape=shape, layout="HWC")[:, -1],
            fn.full_like(x, 300.5),
            fn.full_like(x, color) + x,
        ]

    shapes = [np.int32([*shape, 3]) for shape in SHAPES]
    colors = [np.arange(row, row + 3).astype(dtype) for row in range(len(SHAPES))]
    assert_matches_dali(graph, random_images(dtype), shapes, colors, exact=True)


def test_one_hot_of_labels_matches_dali():
    def graph(lib, label):
        one_hot = lib.fn.one_hot
        return [
            one_hot(label, num_classes=1000),
            one_hot(label, num_classes=5, axis=-1),
            one_hot(label, num_classes=5, axis=0),
            one_hot(label, num_classes=5, axis_name="O", on_value=0.9, off_value=0.025),
            one_hot(label, num_classes=5, dtype=lib.types.UINT8, on_value=2.7),
            one_hot(label * 0.7, num_classes=5),
            one_hot(label),
        ]

    assert_matches_dali(graph, [np.int32([label]) for label in (0, 3, 4, 5, 999, -1, -3)], exact=True)


def test_one_hot_of_masks_matches_dali():
    def graph(lib, mask):
        placed = [lib.fn.one_hot(mask, num_classes=4, axis=axis, axis_name="C") for axis in (-1, 0, 1, 2)]
        return [*placed, lib.fn.one_hot(mask, num_classes=300, dtype=lib.types.UINT8)]

    masks = [image[..., 0] % 5 for image in random_images()]
    assert_matches_dali(graph, masks, layouts=["HW"], exact=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fn, x: fn.constant(), "either fdata or idata"),
        (lambda fn, x: fn.constant(idata=[1, 2], shape=[3]), "needs 1 or 3 values"),
        (lambda fn, x: fn.zeros(shape=[2], layout="HW"), "a letter for each"),
        (lambda fn, x: fn.ones(shape=[-2]), "at least 0"),
        (lambda fn, x: fn.full(x, shape=[2, 4]), r"shape \[2, 3\] cannot be broadcast to the shape \[2, 4\]"),
        (lambda fn, x: fn.full(x, shape=[3]), "cannot be broadcast"),
        (lambda fn, x: fn.one_hot(x, num_classes=2, axis=3), "between -1 and 2"),
        (lambda fn, x: fn.one_hot(x, num_classes=2, axis_name="C"), "needs an input with a layout"),
    ],
)
def test_errors(call, message):
    with pytest.raises((ValueError, RuntimeError), match=message):
        run(lambda lib, x: call(lib.fn, x), [np.zeros((2, 3), np.uint8)])


def test_a_readers_labels_count_as_scalars(tmp_path):
    for name in "abc":
        (tmp_path / name).mkdir()
        (tmp_path / name / "image.jpg").write_bytes(b"unread")

    def graph(lib):
        return lib.fn.one_hot(lib.fn.readers.file(file_root=str(tmp_path))[1], num_classes=3)

    (got,) = assert_matches_dali(graph, batch_size=3, exact=True)
    np.testing.assert_array_equal(got.samples, np.eye(3))
