"""Flips, turns, crops and padding, against Albumentations."""

import albumentations as real
import numpy as np
import pytest

import stoker.albumentations as A
from tests.support.albumentations import (
    assert_matches,
    assert_same_draws,
    assert_same_interface,
    assert_same_results,
    make_image,
    make_mask,
    make_targets,
)

SYMMETRIES = ("e", "r90", "r180", "r270", "v", "hvt", "h", "t")
POSITIONS = ("center", "top_left", "top_right", "bottom_left", "bottom_right", "random")
CASES = [
    ("HorizontalFlip", {}),
    ("VerticalFlip", {}),
    ("Transpose", {}),
    ("RandomRotate90", {}),
    ("SquareSymmetry", {}),
    ("Crop", {"x_min": 3, "y_min": 5, "x_max": 40, "y_max": 37}),
    ("Crop", {"x_min": 45, "y_min": 2, "x_max": 70, "y_max": 30, "pad_if_needed": True, "border_mode": 4}),
    ("CenterCrop", {"height": 20, "width": 32}),
    ("RandomCrop", {"height": 20, "width": 31}),
    ("RandomCrop", {"height": 50, "width": 31, "pad_if_needed": True, "fill": (1, 2, 3), "fill_mask": 9}),
    ("CropNonEmptyMaskIfExists", {"height": 9, "width": 12, "ignore_values": (7,)}),
    ("Pad", {"padding": [1, 2, 3, 4], "fill": 100}),
    ("Pad", {"padding": (0, 5)}),
    ("PadIfNeeded", {"min_height": None, "min_width": 60, "pad_height_divisor": 16}),
]


@pytest.mark.parametrize(("name", "keywords"), CASES)
def test_matches_albumentations(name, keywords):
    assert_same_interface(name, **keywords)
    assert_matches(name, keywords, allowed=0)


@pytest.mark.parametrize(("channels", "dtype"), [(None, np.uint8), (3, np.uint8), (3, np.float32), (5, np.uint8)])
def test_each_symmetry(channels, dtype):
    data = make_targets(channels=channels, dtype=dtype)
    for name in SYMMETRIES:
        params = {"group_element": name, "shape": data["image"].shape}
        assert_same_results(*(lib.D4().apply_with_params(params, **data) for lib in (A, real)), allowed=0)


@pytest.mark.parametrize("border_mode", range(5))
def test_borders_that_are_wider_than_the_image(border_mode):
    keywords = {"padding": (20, 3, 9, 17), "border_mode": border_mode, "fill": 2.5, "fill_mask": 300}
    assert_matches("Pad", keywords, make_targets(7, 9), seeds=1, allowed=0)


@pytest.mark.parametrize("position", POSITIONS)
def test_positions(position):
    assert_matches("PadIfNeeded", {"min_height": 44, "min_width": 58, "position": position}, seeds=1, allowed=0)
    keywords = {"pad_if_needed": True, "pad_position": position}
    assert_matches("Crop", {"x_min": 2, "x_max": 60, "y_max": 40, **keywords}, seeds=1, allowed=0)
    if position != "random":
        for name, sizes in ("CenterCrop", (44, 30)), ("Crop", (2, 0, 60, 40)):
            ours, theirs = (getattr(lib, name)(*sizes, **keywords)(image=make_image()) for lib in (A, real))
            assert_same_results(ours, theirs, allowed=0)


@pytest.mark.parametrize(("channels", "fill"), [(1, (9, 8, 7)), (3, (9,)), (6, (9, 8, 7)), (7, 5)])
def test_fills_that_differ_from_the_channels(channels, fill):
    assert_matches("Pad", {"padding": 2, "fill": fill}, {"image": make_image(channels=channels)}, seeds=1, allowed=0)


def test_each_band_may_have_its_own_fill():
    padded = A.Pad(1, fill=(1, 2, 3, 4, np.nan))(image=make_image(channels=5, dtype=np.float32))["image"]
    np.testing.assert_array_equal(padded[0, 0], (1, 2, 3, 4, np.nan))


@pytest.mark.parametrize("dtype", [np.int64, np.bool_])
def test_stacks_and_masks_keep_their_type(dtype):
    images, masks = np.stack([make_image(seed=seed) for seed in range(2)]), np.stack([make_mask(dtype=dtype)] * 2)
    moves = [A.Transpose(p=1), A.RandomCrop(53, 39, pad_if_needed=True, fill_mask=1), A.HorizontalFlip(p=1)]
    got = A.Compose(moves)(images=images, masks=masks)
    for key, stack, fill in ("images", images, 0), ("masks", masks, 1):
        padding = [(0, 0), (0, 0), (1, 1), (0, 0)][: stack.ndim]
        expected = np.pad(stack.swapaxes(1, 2), padding, constant_values=fill)[:, :, ::-1]
        np.testing.assert_array_equal(got[key], expected, strict=True)


@pytest.mark.parametrize(
    ("name", "keywords", "measure"),
    [
        ("RandomRotate90", {}, lambda params: params["factor"]),
        ("D4", {}, lambda params: SYMMETRIES.index(params["group_element"])),
        ("RandomCrop", {"height": 10, "width": 11}, lambda params: params["crop_coords"]),
        ("PadIfNeeded", {"min_height": 14, "min_width": 21, "position": "random"}, lambda params: params["pad_left"]),
        (
            "CropNonEmptyMaskIfExists",
            {"height": 4, "width": 5, "ignore_values": [7], "ignore_channels": [1]},
            lambda params: params["crop_coords"],
        ),
    ],
)
def test_draws(name, keywords, measure):
    mask = np.zeros((12, 16, 2), np.uint8)
    mask[1, 2:5, 0], mask[9, 14, 0], mask[5, :, 0], mask[..., 1] = 1, 2, 7, 1
    data = {"image": make_image(12, 16), "mask": mask}
    assert_same_draws(name, keywords, lambda params, _: measure(params), data, count=300)


def test_a_crop_finds_the_one_marked_pixel_of_a_stack():
    masks = np.zeros((3, 37, 53), np.float32)
    masks[2, 30, 4] = 0.5
    assert A.CropNonEmptyMaskIfExists(3, 3)(image=make_image(), masks=masks)["masks"].sum() == 0.5


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: A.RandomCrop(38, 10), ValueError, r"\(38, 10\), which exceeds the image's \(37, 53\)"),
        (lambda: A.Crop(0, 0, 54, 10), ValueError, "lie inside the image"),
        (lambda: A.Crop(5, 0, 5, 10), ValueError, "x_max must be greater than x_min"),
        (lambda: A.CenterCrop(0, 10), ValueError, "height must be between 1 and"),
        (lambda: A.CropNonEmptyMaskIfExists(3, 3), RuntimeError, "needs a mask"),
        (lambda: A.Pad((1, 2, 3)), ValueError, "one, two or four"),
        (lambda: A.Pad(1, fill=(1, 2, 3, 4, 5)), ValueError, "each of the 3 channels"),
        (lambda: A.PadIfNeeded(pad_height_divisor=8), ValueError, "min_height and pad_height_divisor"),
    ],
)
def test_errors(make, error, message):
    with pytest.raises(error, match=message):
        make()(image=make_image())


@pytest.mark.parametrize(("channels", "dtype"), [(3, np.uint8), (5, np.float32)])
def test_moves_in_one_program_with_normalize(channels, dtype):
    image, mean = make_image(45, 53, channels, dtype), np.linspace(0, 1, channels).tolist()
    results = []
    for lib in A, real:
        moves = [lib.CenterCrop(33, 47, pad_if_needed=True), lib.Transpose(p=1), lib.VerticalFlip(p=1)]
        pipelines = (lib.Compose([*chain, lib.Normalize(mean, mean[-1])]) for chain in (moves, [lib.CenterCrop(9, 40)]))
        results.append({f"image{at}": pipeline(image=image)["image"] for at, pipeline in enumerate(pipelines)})
    assert_same_results(*results)
