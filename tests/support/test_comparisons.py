"""The helpers that compare stoker with its peers fail when they should."""

import numpy as np
import pytest
import torch
from torchvision import tv_tensors

import stoker
from stoker.tensors import TensorListCPU
from tests.support import on_gpu, parity
from tests.support.tolerances import assert_equal_but_for_ties, assert_within
from tests.support.vision import (
    OURS,
    THEIRS,
    assert_matches_torchvision,
    assert_same,
    assert_transform_matches,
    ours,
    pil,
    tensor,
)

FAILURE = AssertionError, pytest.fail.Exception


def changed(values, *changes):
    values = values.copy()
    for place, value in changes:
        values[place] = value
    return values


def test_a_share_needs_a_maximum():
    with pytest.raises(TypeError, match="together"):
        assert_same(tensor(), tensor(), share=0.999)
    with pytest.raises(TypeError, match="together"):
        assert_same(tensor(), tensor(), maximum=3)


@pytest.mark.parametrize(("place", "value"), [(0, 4), (0, -4), (0, np.nan), (slice(2), 2)])
def test_outliers_are_few_and_bounded(place, value):
    zeros = np.zeros(1000)
    assert_within(changed(zeros + 1, (0, 3)), zeros, 1, share=0.999, maximum=3)
    with pytest.raises(AssertionError):
        assert_within(changed(zeros, (place, value)), zeros, 1, share=0.999, maximum=3)


@pytest.mark.parametrize(("place", "value"), [(0, 4), (0, np.nan), (slice(2), 2), (-1, 0)])
def test_outliers_on_the_gpu_are_few_and_bounded(place, value):
    expected = changed(np.zeros(1001, np.float32), (-1, np.inf))

    def compare(change, **bounds):
        on_gpu.assert_close(TensorListCPU([changed(expected, change)]), TensorListCPU([expected]), **bounds)

    compare((0, 3), share=0.999, maximum=3)
    with pytest.raises(TypeError, match="together"):
        compare((0, 3), share=0.999)
    with pytest.raises(AssertionError):
        compare((place, value), share=0.999, maximum=3)


def test_shapes_are_not_broadcast():
    with pytest.raises(AssertionError):
        assert_within(np.zeros(3), np.zeros(1), 1)


def test_a_tie_takes_the_next_pixel_or_the_fill():
    (image,) = parity.random_images(shapes=[(40, 50)])

    def compare(*changes):
        assert_equal_but_for_ties([changed(image, *changes)], [image], [image], fill=[7, 8, 9])

    compare(((5, 5), image[6, 6]), ((0, 9), [7, 8, 9]))
    for wrong in [((5, 5), image[5, 7]), ((5, 5), [7, 8, 9]), ((0, 9), 0), ((5, 5, 0), image[5, 6, 0])]:
        with pytest.raises(AssertionError, match="not neighbours"):
            compare(wrong)
    with pytest.raises(AssertionError, match="of the values are close"):
        compare(((5, slice(3)), image[6, :3]))


def test_ties_of_tensors_are_checked():
    image = tensor()
    got = image.clone()
    got[:, 5, 5] = image[:, 5, 6]
    assert_same(got, image, ties=(image, 0))
    got[:, 5, 5] = image[:, 5, 5] + 1
    with pytest.raises(AssertionError, match="not neighbours"):
        assert_same(got, image, ties=(image, 0))


def test_masks_flags_and_palettes_have_no_tolerance():
    labels, palette = tensor() // 40, pil(mode="P")
    assert_same(labels + 1, labels)
    for got, expected in [
        (ours(tv_tensors.Mask(labels + 1)), tv_tensors.Mask(labels)),
        (labels > 2, labels <= 2),
        (palette.point(lambda index: index ^ 1), palette),
    ]:
        with pytest.raises(AssertionError, match="off by up to 1"):
            assert_same(got, expected)


def test_an_error_in_both_libraries_is_no_match():
    with pytest.raises(TypeError, match="sise"):
        assert_matches_torchvision(lambda lib, image: lib.F.resize(image, sise=9), tensor())
    with pytest.raises(TypeError, match="sise"):
        assert_transform_matches(lambda lib: lib.T.Resize(sise=9), tensor())


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        (None, None),
        (None, RuntimeError),
        (RuntimeError, None),
        (TypeError, RuntimeError),
        (RuntimeError, TypeError),
        (RuntimeError, NotImplementedError),
    ],
)
def test_an_expected_error_must_come_from_both(mine, theirs):
    def raising(mine, theirs):
        def code(lib, _):
            if error := mine if lib is OURS else theirs:
                raise error

        return code

    assert_matches_torchvision(raising(RuntimeError, RuntimeError), None, raises=RuntimeError)
    with pytest.raises((*FAILURE, TypeError)):
        assert_matches_torchvision(raising(mine, theirs), None, raises=RuntimeError)


@pytest.mark.parametrize(
    "fault",
    [lambda x: x + 2, lambda x: x.short(), lambda x: x[:1], lambda x: [x], lambda x: x.add_(1)],
    ids=["values", "type", "shape", "structure", "changed input"],
)
def test_a_difference_from_torchvision_is_found(fault):
    with pytest.raises(AssertionError):
        assert_matches_torchvision(lambda lib, x: x if lib is THEIRS else fault(x), torch.ones(3, 4, dtype=torch.uint8))


@pytest.mark.parametrize(("difference", "exact"), [(2, False), (1, True)])
def test_a_difference_from_dali_is_found(difference, exact):
    def graph(lib, x):
        return x + (difference if lib is stoker else 0)

    with pytest.raises(AssertionError, match="sample 0"):
        parity.assert_matches_dali(graph, [np.int32([5, 6])], exact=exact)


def test_an_error_in_dali_too_is_no_match():
    with pytest.raises(KeyError, match="horisontal"):
        parity.assert_matches_dali(lambda lib, x: lib.fn.flip(x, horisontal=1), parity.random_images())
