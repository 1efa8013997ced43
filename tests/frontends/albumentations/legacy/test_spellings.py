"""Which version's meaning a call has, and that it keeps it."""

import inspect
import json
import pickle
import random

import numpy as np
import pytest

import stoker.albumentations as A
from stoker._frontends.albumentations.construction import SPELLINGS
from tests.frontends.albumentations.legacy.test_results import FIXED, RANDOM
from tests.support import albumentations_1
from tests.support.albumentations import make_image

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:Using default interpolation")


def test_each_transform_that_both_have_has_the_old_signature():
    old = albumentations_1.load()
    ours = [name for name, cls in vars(A).items() if isinstance(cls, type) and issubclass(cls, A.BasicTransform)]
    shared = {name for name in ours if hasattr(old, name) and getattr(A, name).__module__.startswith("stoker.")}
    assert shared | {"ToTensorV2"} == SPELLINGS.keys()
    for name in shared:
        parameters = inspect.signature(getattr(old, name)).parameters.values()
        expected = [(one.name, "center" if one.name == "position" else one.default) for one in parameters]
        assert list(SPELLINGS[name].defaults.items()) == expected, name


@pytest.mark.parametrize(
    ("call", "meaning"),
    [
        ("RandomCrop(8, 8, True)", "RandomCrop(8, 8, pad_if_needed=True)"),
        ("RandomCrop(8, 8, False, 0.3)", "RandomCrop(8, 8, p=0.3)"),
        ("RandomResizedCrop(8, 9)", "RandomResizedCrop((8, 9))"),
        ("RandomResizedCrop((8, 9), always_apply=False)", "RandomResizedCrop((8, 9))"),
        (
            "RandomResizedCrop(height=8, width=9, mask_interpolation=1)",
            "RandomResizedCrop((8, 9), mask_interpolation=1)",
        ),
        ("LongestMaxSize(max_size_hw=(8, 9), always_apply=False)", "LongestMaxSize(max_size_hw=(8, 9))"),
        ("CoarseDropout(3, 16, 4)", "CoarseDropout((3, 3), (16, 16), (4, 4))"),
        ("CoarseDropout(num_holes_range=(1, 3), fill_value=7)", "CoarseDropout((1, 3), (8, 8), (8, 8), 7)"),
        ("GaussNoise(std_range=(0.1, 0.2), mean=0)", "GaussNoise((0.1, 0.2))"),
        ("ColorJitter(always_apply=False)", "ColorJitter(hue=(-0.2, 0.2))"),
        ("Sharpen(0.3, 0.7)", "Sharpen((0, 0.3), (0, 0.7))"),
        (
            "Downscale(interpolation=A.Downscale.Interpolation(upscale=2))",
            "Downscale((.25, .25), dict(upscale=2, downscale=0))",
        ),
        (
            "ImageCompression(quality_range=(5, 9), compression_type=A.ImageCompression.ImageCompressionType.WEBP)",
            "ImageCompression('webp', (5, 9))",
        ),
        ("Blur(5, strict=True)", "Blur(5)"),
        ("ChannelDropout((1, 2), fill_value=9)", "ChannelDropout((1, 2), 9)"),
        ("RandomResizedCrop(size=(8, 9), height=None, width=None)", "RandomResizedCrop((8, 9))"),
        ("ImageCompression(quality_lower=None, quality_range=(5, 9))", "ImageCompression('jpeg', (5, 9))"),
    ],
)
def test_what_2_0_8_can_say_becomes_its_arguments(call, meaning):
    assert eval(f"A.{call}").to_dict_private() == eval(f"A.{meaning}").to_dict_private()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("CoarseDropout(max_hole=3)", "CoarseDropout: there is no argument 'max_hole'.*Did you mean 'max_holes'"),
        ("Compose([], always_apply=True)", "no argument 'always_apply'"),
        ("Rotate(value=1, fill=2)", "either value or fill"),
        ("GaussNoise(var_limit=9, std_range=(0, 1))", "either var_limit or std_range"),
        ("ElasticTransform(alpha_affine=9, noise_distribution='gaussian')", "cannot be combined"),
        ("RandomResizedCrop(height=8)", "needs width"),
        ("RandomResizedCrop(size=(8, 8), scale=(0.5, 1.5))", "scale"),
        ("GaussNoise(std_range=(10, 50))", "std_range"),
        ("CoarseDropout(max_height=0.1)", "must both be"),
        ("CoarseDropout(max_holes=2, min_holes=3)", "min_holes"),
        ("HorizontalFlip(1.5)", "p must be between"),
        ("Blur(p=None)", "p must be a number"),
        ("Blur(3, False, 0.5, 1)", "at most 3 positional"),
        ("Blur(always_apply='no')", "always_apply must be True or False"),
        ("Blur(_weight=3)", "no argument '_weight'"),
        ("Lambda(bbox=3)", "bbox must be a function"),
        ("Affine(mode=17)", "Affine: mode must be"),
        ("RandomCrop(8)", "^RandomCrop: missing .* 'width'$"),
        ("RandomResizedCrop(224)", "size must be a pair.*1.3.1, it needs width"),
        ("RandomResizedCrop(8, 8, scale=3)", "1.3.1, scale must be a pair"),
        ("ImageCompression(90, 60)", "1.3.1, quality_lower must not exceed"),
        # 1.3.1 takes these, with a meaning that their authors would not expect.
        ("Solarize(0.5)", "threshold_range must be a pair.*add always_apply=False"),
        ("GaussNoise((0.3, 0.1))", "std_range must not decrease"),
        ("RandomGamma(80, 120)", "p must be between"),
        ("ElasticTransform(sigma=0.5)", "sigma must be"),
        ("ElasticTransform(alpha=-1)", "alpha must be [^.]*$"),
        ("ToGray(0.2)", "num_output_channels"),
        ("CenterCrop(8, 8, 0.5)", "pad_if_needed.*always_apply must be True or False"),
    ],
)
def test_errors_name_the_argument(call, message):
    with pytest.raises(ValueError, match=message):
        eval(f"A.{call}")


def test_a_probability_in_the_place_of_always_apply_is_true_with_a_warning():
    with pytest.warns(UserWarning, match="Did you mean p=0.5"):
        assert A.Flip(0.5).p == 1


@pytest.mark.parametrize(("arguments", "p"), [((False, 0.3), 0.3), ((True, 0.3), 1), ((0.3, None), 0.3), ((0.3,), 0.3)])
def test_a_subclass_may_pass_always_apply_on(arguments, p):
    class Own(A.ImageOnlyTransform):
        def __init__(self):
            super().__init__(*arguments)

    assert (Own().p, Own().always_apply) == (p, p == 1)


def _swap_axes(bbox, **params):
    return bbox[1], bbox[0], bbox[3], bbox[2]


def test_a_lambda_for_single_boxes_is_pickled_without_private_names():
    stored = pickle.dumps(A.Lambda(bbox=_swap_axes))
    assert b"stoker._" not in stored
    bboxes = pickle.loads(stored)(image=make_image(), bboxes=np.array([[0, 0.25, 0.5, 1, 7]]))["bboxes"]
    np.testing.assert_array_equal(bboxes, [[0.25, 0, 1, 0.5, 7]])


def _run(transform):
    random.seed(3)
    return [transform(image=make_image())["image"] for _ in range(2)]


@pytest.mark.parametrize("call", FIXED + RANDOM)
def test_the_meaning_survives(call):
    transform = eval(f"A.{call}")
    stored = json.loads(json.dumps(A.to_dict(transform)))
    for copy in pickle.loads(pickle.dumps(transform)), eval(f"A.{transform!r}"), A.from_dict(stored):
        assert copy._weight == transform._weight
        np.testing.assert_equal(_run(copy), _run(transform))
    recorded = A.ReplayCompose([transform])(image=make_image())
    replayed = A.ReplayCompose.replay(recorded["replay"], image=make_image())
    np.testing.assert_array_equal(replayed["image"], recorded["image"])
