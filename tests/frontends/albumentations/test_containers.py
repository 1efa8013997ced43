import collections
import random

import albumentations as real
import numpy as np
import pytest
from scipy.stats import chi2_contingency

import stoker.albumentations as A
from tests.support.albumentations import make_image

IMAGE = make_image(4, 5)


def make_parts(lib):
    class Mark(lib.NoOp):
        def __init__(self, letter, p):
            super().__init__(p)
            self.letter = letter

        def apply_with_params(self, params, **data):
            return data | {"marks": data["marks"] + self.letter}

    return [Mark("a", 0.9), Mark("b", 0.3), Mark("c", 0.6)]


@pytest.mark.parametrize(
    "make",
    [
        lambda lib, parts: lib.OneOf(parts, p=0.7),
        lambda lib, parts: lib.SomeOf(parts, 2, p=0.8),
        lambda lib, parts: lib.SomeOf(parts, 2, replace=True),
        lambda lib, parts: lib.RandomOrder(parts, 2),
        lambda lib, parts: lib.OneOrOther(parts[0], parts[1], p=0.2),
        lambda lib, parts: lib.Sequential(parts),
        lambda lib, parts: lib.OneOf([lib.Compose(parts[:2], p=0.3), lib.SomeOf(parts[2:], p=0.5)], p=1),
    ],
)
def test_choices_have_the_peers_distribution(make):
    counts = []
    for lib in A, real:
        pipeline = lib.Compose([make(lib, make_parts(lib))])
        pipeline.set_random_state(np.random.default_rng(0), random.Random(len(counts)))
        counts.append(collections.Counter(pipeline(image=IMAGE, marks="")["marks"] for _ in range(800)))
    assert counts[0].keys() == counts[1].keys()
    assert chi2_contingency([[count[key] for key in counts[0]] for count in counts]).pvalue > 1e-3


def test_parts_may_be_added_later():
    pipeline = A.Compose([choice := A.OneOf([], p=1)])
    assert pipeline(image=IMAGE)["image"] is IMAGE
    choice.transforms.append(A.HorizontalFlip())
    pipeline.transforms.append(A.VerticalFlip(p=1))
    np.testing.assert_array_equal(pipeline(image=IMAGE)["image"], IMAGE[::-1, ::-1])


def test_selected_channels_match():
    got, expected = (
        lib.SelectiveChannelTransform([lib.InvertImg(p=1), lib.HorizontalFlip(p=1)], (2, 0))(image=IMAGE, mask=IMAGE)
        for lib in (A, real)
    )
    np.testing.assert_equal(got, expected)
    with pytest.raises(ValueError, match=r"with the channels \[3\]"):
        A.SelectiveChannelTransform([A.InvertImg()], [3])(image=IMAGE)


def test_wrong_arguments():
    with pytest.warns(UserWarning, match="only 1 transforms"):
        assert A.SomeOf([A.NoOp()], 3).n == 1
    with pytest.raises(ValueError, match=r"OneOf: .* a p above 0"):
        A.OneOf([A.NoOp(p=0)])
    with pytest.raises(ValueError, match="both first and second"):
        A.OneOrOther(A.NoOp())
