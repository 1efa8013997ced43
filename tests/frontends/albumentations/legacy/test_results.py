"""Calls in 1.3.1's spelling give what the real 1.3.1 gives."""

import itertools
import random

import cv2
import numpy as np
import pytest

import stoker.albumentations as A
from stoker._frontends.albumentations.legacy.filters import make_line
from tests.support import albumentations_1
from tests.support.albumentations import make_image, make_mask
from tests.support.distributions import assert_same_distribution
from tests.support.tolerances import assert_within

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:Using (default|lambda)|blur_limit and")

# Each has only one outcome.
FIXED = [
    "RandomResizedCrop(20, 30, (1, 1), (53 / 37, 53 / 37))",
    "RandomSizedCrop((37, 37), height=20, width=30, w2h_ratio=1.44)",
    "LongestMaxSize(40, 0)",
    "CenterCrop(20, 30, False, 1.0)",
    "PadIfNeeded(50, 60, always_apply=True)",
    "PadIfNeeded(50, 60, border_mode=0, value=200, mask_value=9, position=A.PadIfNeeded.PositionType.TOP_RIGHT)",
    "Rotate((30, 30), value=(1, 2, 3), p=1)",
    "Rotate((30, 30), 1, 0, (10, 20, 30), 9, p=1)",
    "SafeRotate((20, 20), border_mode=0, value=99, p=1)",
    "ShiftScaleRotate((0.1, 0.1), (0.2, 0.2), (25, 25), always_apply=True)",
    "Affine({'x': 1.2, 'y': 0.9}, 0.07, rotate=20, shear={'x': 12, 'y': -7}, cval=(9, 8, 7), cval_mask=3, p=1)",
    "Affine(translate_px=3, rotate=-35, mode=2, fit_output=True, p=1)",
    "GridDistortion(4, (0.2, 0.2), value=0, p=1)",
    "OpticalDistortion((0.5, 0.5), shift_limit=(4, 4), p=1)",
    "Solarize(100, p=1)",
    "Equalize('pil', always_apply=True)",
    "Posterize(8, p=1)",
    "Posterize([(0, 0), (2, 2), (5, 5)], always_apply=True)",
    "RandomBrightness((0.1, 0.1), True)",
    "RandomContrast(limit=(0.3, 0.3), p=1)",
    "RandomBrightnessContrast((0.4, 0.4), (-0.5, -0.5), False, always_apply=True)",
    "RGBShift((1, 1), (-0.5, -0.5), (30, 30), always_apply=True)",
    "RandomGamma((70, 70), eps=1e-7, p=1)",
    "Normalize(0.5, 0.25, 255, True)",
    "Blur((4, 4), always_apply=True)",
    "GaussianBlur((7, 7), always_apply=True)",
    "GaussianBlur((11, 11), always_apply=True)",
    "GaussianBlur(0, (1.3, 1.3), True, 0.1)",
    "MultiplicativeNoise(1.3, p=1)",
    "GaussNoise(var_limit=0, mean=-7.5, p=1)",
    "JpegCompression(40, 40, p=1)",
    "ImageCompression(30, 30, A.ImageCompression.ImageCompressionType.JPEG, p=1)",
    "Downscale(0.5, 0.5, p=1)",
    "GridDropout(holes_number_x=4, shift_x=2, shift_y=30, fill_value=9, mask_fill_value=3, p=1)",
    "GridDropout(0.3, always_apply=True)",
    "CoarseDropout(1, 37, 53, fill_value=(1, 2, 3), mask_fill_value=9, p=1)",
    "PixelDropout(1, False, (1, 2, 3), 9, True)",
]


def build_both(call):
    return [eval(f"A.{call}", {"A": library}) for library in (A, albumentations_1.load())]


@pytest.mark.parametrize("call", FIXED)
def test_the_same_pixels(call):
    got, expected = (transform(image=make_image(), mask=make_mask()) for transform in build_both(call))
    assert got["image"].dtype == expected["image"].dtype
    assert_within(got["image"], expected["image"], 1 if got["image"].dtype == np.uint8 else 1e-4)
    np.testing.assert_array_equal(got["mask"], expected["mask"], strict=True)


@pytest.mark.parametrize(
    "call",
    [
        "Solarize(threshold=0.3, p=1)",
        "GaussNoise(0, 0.1, p=1, always_apply=False)",
        "RGBShift((0.1, 0.1), (-2, -2), (0, 0), always_apply=True)",
        "ToFloat(255, always_apply=True)",
        "FromFloat(always_apply=True)",
        "FromFloat('int16', 1000)",
    ],
)
def test_levels_are_those_of_the_type(call):
    got, expected = (transform(image=make_image(dtype=np.float32))["image"] for transform in build_both(call))
    assert got.dtype == expected.dtype
    assert_within(got, expected, 1e-4 if got.dtype.kind == "f" else 1)


@pytest.mark.parametrize(
    "call",
    [
        "PadIfNeeded(90, 120, value=0)",
        "Rotate((30, 30), always_apply=True)",
        "SafeRotate((30, 30), value=0, p=1)",
        "ShiftScaleRotate((0.1, 0.1), (-0.6, -0.6), (25, 25), mask_value=0, p=1)",
        "Affine(0.4, rotate=20, shear=5, mode=4, p=1)",
        "Lambda(bbox=lambda b, cols, **_: (b[0], b[1], b[2] + 5 / cols, b[3]), keypoint=lambda k, **_: (k[1], *k[:3]))",
    ],
)
def test_boxes_and_key_points_move_and_are_not_mirrored(call):
    data = {"image": make_image(), "bboxes": [(10, 8, 30, 20, 1)], "keypoints": [(20.0, 15.0), (31.5, 22.0)]}
    got, expected = (
        library.Compose([transform], {"format": "pascal_voc"}, {"format": "xy"})(**data)
        for library, transform in zip((A, albumentations_1.load()), build_both(call), strict=True)
    )
    np.testing.assert_allclose(got["bboxes"], expected["bboxes"], atol=1e-3)
    np.testing.assert_allclose(got["keypoints"], expected["keypoints"], atol=1e-3)


RANDOM = [
    "Flip(True)",
    "RandomResizedCrop(height=12, width=16, scale=(0.5, 1.4))",
    "ShiftScaleRotate(0.1, 0.3, 10, value=0, p=1)",
    "Affine(mode=1, p=1)",
    "Perspective((0.05, 0.2), pad_mode=1, p=1)",
    "Perspective(keep_size=False, fit_output=True, pad_mode=1, p=1)",
    "ElasticTransform(1, 9, 5, p=1)",
    "ElasticTransform(30, 2, alpha_affine=0, p=1)",
    "GridDistortion(always_apply=True)",
    "OpticalDistortion(1, shift_limit=3, p=1)",
    "Blur((2, 7), always_apply=True)",
    "MotionBlur(always_apply=True)",
    "MotionBlur((3, 9), False, True)",
    "GaussianBlur(9, 2, always_apply=True)",
    "GaussNoise(var_limit=(1, 300), p=1)",
    "GaussNoise((1, 9), 2, False, p=1)",
    "Solarize(threshold=(50, 200))",
    "ISONoise(intensity=(0.3, 0.9), always_apply=True)",
    "CoarseDropout(max_holes=4, min_holes=1, max_height=9, min_height=2, p=1)",
    "CoarseDropout(3, 0.5, 0.3, min_width=0.1, p=1)",
    "GridDropout(unit_size_min=4, unit_size_max=9, random_offset=True, p=1)",
    "Cutout(2, 9, 14, 200)",
]


@pytest.mark.parametrize("call", RANDOM)
def test_the_same_distribution(call):
    ys, xs = np.mgrid[:24, :32]
    transforms = build_both(call)
    is_warp = isinstance(transforms[0], A.DualTransform)
    # A warp shows where it reads.
    image = np.uint8(np.dstack([xs * 8, ys * 10, ys + xs])) if is_warp else make_image(24, 32)

    def measure(result):
        picks = result[0, 1, 0], result[-2, -1, 1], result[len(result) // 2, 5, 0]
        levels = *picks, result.mean(), result.std(), np.abs(np.diff(result, axis=1)).mean()
        # The libraries may round differently, which a little noise hides.
        return *result.shape[:2], *(level + random.uniform(-3, 3) for level in levels)

    random.seed(0)
    columns = [
        np.array([measure(transform(image=image)["image"].astype(float)) for _ in range(200)]).T
        for transform in transforms
    ]
    for ours, theirs in zip(*columns, strict=True):
        assert_same_distribution(ours, theirs)


def test_each_box_is_eroded_on_each_side():
    def draw_sizes(transform):
        data = {"image": make_image(), "bboxes": [(0.1, 0.2, 0.9, 0.7, 1), (0.3, 0.3, 0.5, 0.9, 1)]}
        return np.array([transform(**data)["image"].shape for _ in range(200)])

    random.seed(0)
    ours, theirs = map(draw_sizes, build_both("BBoxSafeRandomCrop(0.3, always_apply=True)"))
    np.testing.assert_allclose(ours.mean(0), theirs.mean(0), atol=2)


def test_hue_saturation_and_value_of_floats():
    transforms = build_both("HueSaturationValue((40, 40), (-0.2, -0.2), (-0.1, -0.1), always_apply=True)")
    got, expected = (transform(image=make_image(dtype=np.float32))["image"] for transform in transforms)
    assert np.abs(got - expected).mean() < 1.5 / 255  # it goes through bytes, as in 2.0.8


def test_a_motion_blur_has_the_lines_of_opencv():
    for x, y, last_x, last_y in itertools.product(range(5), repeat=4):
        line = cv2.line(np.zeros((5, 5), np.uint8), (x, y), (last_x, last_y), 1)
        np.testing.assert_allclose(make_line(5, (x, last_x), (y, last_y)), line / line.sum(), rtol=1e-6)


def test_always_apply_in_containers():
    def count(library):
        add = [library.RandomBrightness((n / 255 + 1e-3,) * 2, True, p) for n, p in ((1, 0.9), (2, 0.1), (10, 0.2))]
        pipeline = library.Compose([library.OneOf(add[:2], p=1), add[2], library.InvertImg(p=1)], p=0.7)
        return np.array([pipeline(image=np.zeros((1, 1), np.uint8))["image"].item() for _ in range(400)])

    random.seed(0)
    ours, theirs = count(A), count(albumentations_1.load())
    assert set(ours) == set(theirs) == {13, 243, 244}
    assert_same_distribution(ours, theirs)
