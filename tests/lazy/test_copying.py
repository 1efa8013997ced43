import itertools

import numpy as np
import pytest

from stoker._ir.primitives import Border
from stoker._lazy.arrays.copying import copy_view, pad_array


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4", "i8"])
def test_every_order_and_direction_of_three_axes(dtype):
    for channels in 1, 3, 5, 17:
        image = np.random.default_rng(0).integers(0, 256, (19, 70, channels)).astype(dtype)
        for order, steps in itertools.product(itertools.permutations(range(3)), itertools.product((1, -1), repeat=3)):
            view = image[:: steps[0], :: steps[1], :: steps[2]].transpose(order)
            result = copy_view(view)
            assert result.flags.c_contiguous and result.dtype == dtype
            assert np.array_equal(result, view), (channels, order, steps)


@pytest.mark.parametrize("size", [6, 8, 12])
def test_transposing_rows_that_are_a_page_apart(size):
    rows = np.random.default_rng(0).integers(0, 256, (19, 4096), np.uint8)
    view = rows[:, : 21 * size].reshape(19, 21, size).swapaxes(0, 1)
    np.testing.assert_array_equal(copy_view(view), view)


def test_objects_are_left_to_numpy():
    assert copy_view(np.array([None, "a"])[::-1]).tolist() == ["a", None]


def test_broadcast_sparse_and_empty_views():
    image = np.arange(40 * 60 * 3, dtype=np.uint8).reshape(40, 60, 3)
    for view in np.broadcast_to(image[:1, :, :1], image.shape), image[::2, ::3].swapaxes(0, 1), image[:0, ::-1]:
        np.testing.assert_array_equal(copy_view(view), view, strict=True)


@pytest.mark.parametrize("dtype", ["u1", "f2", "i8", "?"])
@pytest.mark.parametrize("border", Border)
def test_a_padded_window_is_that_of_numpy(border, dtype):
    mode = ["constant", "edge", "symmetric", "reflect", "wrap"][border]
    for shape in (1, 1), (9, 70), (5, 1, 1), (7, 40, 3), (3, 2, 5):
        image = np.random.default_rng(0).integers(0, 3, shape).astype(dtype)[::-1]
        padded = np.pad(image, [(8, 8), (90, 90), (0, 0)][: image.ndim], mode)
        for top, left, height, width in (-8, -90, *padded.shape[:2]), (0, -3, 4, 80), (-2, 1, 5, 1):
            result = pad_array(image, top, left, height, width, np.zeros(1), border=border)
            np.testing.assert_array_equal(result, padded[top + 8 :, left + 90 :][:height, :width], strict=True)


def test_padding_an_array_that_is_not_aligned():
    image = np.frombuffer(bytes(range(25)), np.float32, offset=1).reshape(2, 3)
    result = pad_array(image, -1, -1, 4, 5, np.full(1, 7.0), border=Border.CONSTANT)
    np.testing.assert_array_equal(result, np.pad(image, 1, constant_values=7), strict=True)
