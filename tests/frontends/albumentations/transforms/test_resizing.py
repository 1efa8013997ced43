import albumentations as real
import cv2
import numpy as np
import pytest

import stoker
import stoker.albumentations as A
from stoker.datasets import ImageFolder
from tests.support.albumentations import (
    assert_matches,
    assert_same_draws,
    assert_same_image,
    assert_same_interface,
    assert_same_results,
    make_image,
    make_mask,
    make_targets,
)

CASES = [
    ("Resize", {"height": 20, "width": 70}),
    ("Resize", {"height": 37, "width": 53}),
    ("Resize", {"height": 20, "width": 70, "area_for_downscale": "image", "interpolation": 2}),
    ("RandomScale", {"scale_limit": 0.6}),
    ("RandomScale", {"scale_limit": -0.2, "mask_interpolation": 6}),
    ("RandomScale", {"scale_limit": [0.3, -0.7], "area_for_downscale": "image"}),
    ("LongestMaxSize", {"max_size": (20, 31, 90)}),
    ("LongestMaxSize", {"max_size": 1}),
    ("LongestMaxSize", {"max_size_hw": [20, 40]}),
    ("SmallestMaxSize", {"max_size": 24, "area_for_downscale": "image"}),
    ("SmallestMaxSize", {"max_size_hw": (20, 40)}),
    ("SmallestMaxSize", {"max_size_hw": (None, 40)}),
    ("RandomResizedCrop", {"size": [30, 24]}),
    ("RandomResizedCrop", {"size": (30, 24), "area_for_downscale": "image", "mask_interpolation": 6}),
    ("RandomSizedCrop", {"min_max_height": (45, 10), "size": (30, 24), "w2h_ratio": 1.4, "interpolation": 4}),
    ("RandomSizedCrop", {"min_max_height": 30, "size": (30, 24)}),
    ("BBoxSafeRandomCrop", {"erosion_rate": 0.3}),
    ("Downscale", {}),
    ("Downscale", {"scale_range": (0.995, 1), "interpolation_pair": {"downscale": 1, "upscale": 1}}),
    ("Downscale", {"scale_range": (0.2, 0.9), "interpolation_pair": {"downscale": 3, "upscale": 1}}),
    ("Downscale", {"scale_range": (0.2, 0.9), "interpolation_pair": {"downscale": 6, "upscale": 3}}),
    ("RandomSizedBBoxSafeCrop", {"height": 30, "width": 24, "interpolation": 2, "mask_interpolation": 6}),
]


@pytest.mark.parametrize(("name", "keywords"), CASES)
def test_matches(name, keywords):
    assert_same_interface(name, **keywords)
    assert_matches(name, keywords)


@pytest.mark.parametrize("interpolation", range(7))
@pytest.mark.parametrize(("channels", "dtype"), [(3, np.uint8), (None, np.float32), (6, np.uint8)])
def test_interpolations(interpolation, channels, dtype):
    noise = np.random.default_rng(0).integers(0, 256, (36, 54, channels or 1), np.uint8)
    image = noise if channels else np.float32(noise[..., 0] / 255)
    for source in image, image[:1, :1], image[::-2, ::-1]:
        for size in (18, 27), (12, 18), (25, 11), (50, 81), (20, 70), (1, 1):
            got, expected = (lib.Resize(*size, interpolation)(image=source)["image"] for lib in (A, real))
            if size != source.shape[:2]:
                is_exact = interpolation in ((0, 1, 5, 6) if channels == 3 else (0, 6))
                assert_same_image(got, expected, **{"allowed": 0} if is_exact else {})


def test_downscale_rounds_floats_to_bytes():
    image = np.random.default_rng(0).random((20, 30), np.float32)
    assert_matches("Downscale", {"interpolation_pair": {"downscale": 1, "upscale": 5}}, {"image": image})
    single, double = (A.Downscale(p=1)(image=image.astype(dtype))["image"] for dtype in (np.float32, np.float64))
    assert_same_image(double, single)


@pytest.mark.parametrize("interpolation", [0, 1, 3, 5])
@pytest.mark.parametrize(("channels", "dtype"), [(3, np.uint8), (1, np.uint8), (3, np.float32), (1, np.float32)])
def test_views_around_a_resize_change_no_bit(interpolation, channels, dtype):
    image = make_image(40, 60, channels, dtype)
    for size in (20, 30), (17, 23), (70, 95), (17, 95):
        flip, resize, crop = A.HorizontalFlip(p=1), A.Resize(*size, interpolation), A.Crop(3, 5, 21, 17)
        mirrored = image[:, ::-1].copy()
        whole = resize(image=mirrored)["image"]
        for source, steps, expected in (
            (image, [flip, resize, flip], whole[:, ::-1]),
            (image, [flip, resize, flip, crop], whole[:, ::-1][5:17, 3:21]),
            (mirrored, [resize, crop], whole[5:17, 3:21]),
        ):
            np.testing.assert_array_equal(A.Compose(steps)(image=source)["image"], expected)


def test_area_rounds_halves_to_even():
    image = np.random.default_rng(0).integers(0, 256, (32, 48, 3), np.uint8)
    got = A.Resize(8, 24, cv2.INTER_AREA)(image=image)["image"]
    np.testing.assert_array_equal(got, cv2.resize(image, (24, 8), interpolation=cv2.INTER_AREA))


@pytest.mark.parametrize("interpolation", [cv2.INTER_AREA, cv2.INTER_LANCZOS4])
def test_long_rows_lose_slivers_and_precision_as_in_opencv(interpolation):
    image = np.random.default_rng(0).random((2, 6001), np.float32)
    got = A.Resize(1, 3333, interpolation)(image=image)["image"]
    assert_same_image(got, cv2.resize(image, (3333, 1), interpolation=interpolation))


@pytest.mark.parametrize("interpolation", [cv2.INTER_NEAREST, cv2.INTER_NEAREST_EXACT])
def test_nearest_picks_the_same_pixels_at_any_size(interpolation):
    for old, new in np.random.default_rng(0).integers(1, 300, (150, 2)).tolist():
        mask = np.arange(old * 7, dtype=np.int32).reshape(7, old)
        got = A.Resize(21, new, mask_interpolation=interpolation)(image=mask.astype(np.uint8), mask=mask)["mask"]
        np.testing.assert_array_equal(got, cv2.resize(mask, (new, 21), interpolation=interpolation))


@pytest.mark.parametrize("dtype", [bool, np.int16, np.int64, np.float16, np.float64])
def test_a_mask_keeps_its_type_and_bits(dtype):
    mask = make_mask(dtype=dtype)
    mask = mask + 2**60 + 1 if dtype == np.int64 else mask
    places = cv2.resize(np.arange(mask.size, dtype=np.int32).reshape(mask.shape), (70, 20), interpolation=0)
    got = A.Resize(20, 70)(image=make_image(), mask=mask)["mask"]
    np.testing.assert_array_equal(got, mask.flat[places], strict=True)


@pytest.mark.parametrize("side", [20, 80])
def test_area_for_masks(side):
    def compare(got, expected):
        assert_same_image(got.pop("mask"), expected.pop("mask"))
        assert_same_results(got, expected)

    for name, size in (
        ("Resize", {"height": side, "width": side}),
        ("LongestMaxSize", {"max_size": side}),
        ("RandomResizedCrop", {"size": (side, side)}),
    ):
        assert_matches(name, size | {"area_for_downscale": "image_mask"}, compare=compare)


def test_stacks():
    data = {
        "images": np.stack([make_image(seed=i) for i in (0, 1)]),
        "masks": np.stack([make_mask(seed=i) for i in (0, 1)]),
    }
    assert_matches("RandomResizedCrop", {"size": (30, 24)}, data)


def _with_boxes(count):
    return {"image": make_image(), "bboxes": make_targets()["bboxes"][:count]}


@pytest.mark.parametrize(
    ("name", "keywords", "data"),
    [
        ("RandomResizedCrop", {"size": (4, 4)}, None),
        ("RandomResizedCrop", {"size": (4, 4), "scale": (0.7, 1), "ratio": (0.3, 0.9)}, None),
        ("RandomResizedCrop", {"size": (4, 4), "scale": (0.7, 1), "ratio": (1.8, 4)}, None),
        ("RandomSizedCrop", {"min_max_height": (3, 14), "size": (4, 4), "w2h_ratio": 1.3}, None),
        *[("BBoxSafeRandomCrop", {"erosion_rate": 0.6}, _with_boxes(count)) for count in (0, 1, 4)],
    ],
)
def test_windows_are_drawn_alike(name, keywords, data):
    def measure(params, results):
        left, top, right, bottom = params["crop_coords"]
        return left, top, right - left, bottom - top

    assert_same_draws(name, keywords, measure, data, count=300)


@pytest.mark.parametrize(("name", "keywords"), [("RandomScale", {}), ("SmallestMaxSize", {"max_size": [5, 8, 9]})])
def test_scales_are_drawn_alike(name, keywords):
    assert_same_draws(name, keywords, lambda params, results: params["scale"], count=300)


def test_a_window_is_never_empty():
    speck = np.float32([[0.1, 0.1, 0.11, 0.11]])
    for transform in A.BBoxSafeRandomCrop(), A.BBoxSafeRandomCrop(1), A.RandomResizedCrop((1, 1), ratio=(9, 9)):
        assert transform(image=make_image(1, 1), bboxes=speck)["image"].shape == (1, 1, 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: A.Resize(0, 5), "height must be at least 1"),
        (lambda: A.Resize(5, 5, mask_interpolation=7), "mask_interpolation must be one of"),
        (lambda: A.Resize(5, 5, area_for_downscale="mask"), "area_for_downscale must be one of"),
        (lambda: A.LongestMaxSize(5, (5, 5)), "exactly one of max_size and max_size_hw"),
        (lambda: A.LongestMaxSize(max_size=[]), "at least one size"),
        (lambda: A.SmallestMaxSize(max_size_hw=(None, None)), "max_size_hw must be a height and a width"),
        (lambda: A.RandomResizedCrop((5, 5), scale=(0.5, 2)), "scale must be between 0 and 1"),
        (lambda: A.RandomResizedCrop((5, 5), ratio=(0, 2)), "ratio must be above 0"),
        (lambda: A.RandomScale((-1, -1), p=1)(image=make_image()), "scale_limit .* leaves no pixel"),
        (lambda: A.Downscale(interpolation_pair={"upscale": 1}), "interpolation_pair must be a dictionary"),
        (lambda: A.Downscale(p=1)(image=make_image(1, 9)), "scale_range .* leaves no pixel"),
        (lambda: A.BBoxSafeRandomCrop()(image=make_image()), "needs bboxes"),
    ],
)
def test_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("interpolation", [0, 1, 3, 6])
def test_crops_on_both_sides_move_into_the_decoder(interpolation, photo_folder):
    steps = [A.CenterCrop(36, 60), A.Resize(5, 70, interpolation), A.Crop(9, 2, 50, 4), A.HorizontalFlip(p=1)]
    loader = stoker.DataLoader(ImageFolder(photo_folder, A.Compose(steps)), batch_size=12)
    assert "a window" in loader.explain()
    ((images, _),) = loader
    for image, (path, _) in zip(images, loader.dataset.samples, strict=True):
        expected = np.array(loader.dataset.loader(path))
        for step in steps:
            expected = step(image=expected)["image"]
        np.testing.assert_array_equal(image, expected)
