import sys
from types import SimpleNamespace

import albumentations as real
import numpy as np
import pytest

import stoker.albumentations as A
from tests.support.albumentations import (
    assert_matches,
    assert_same_draws,
    assert_same_interface,
    make_image,
    make_mask,
    make_targets,
)
from tests.support.distributions import assert_same_distribution

PIXELS = {"hole_height_range": (2, 40), "hole_width_range": (3, 9)}


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("CoarseDropout", {"num_holes_range": (2, 6), "fill": (1, 2.7, 3), "fill_mask": 7}),
        ("CoarseDropout", PIXELS | {"fill": "inpaint_ns"}),
        ("Erasing", {"fill": 200, "fill_mask": 40}),
        ("GridDropout", {"unit_size_range": (4, 12), "fill_mask": 7}),
    ],
)
def test_holes_are_filled_as_by_albumentations(name, keywords):
    assert_same_interface(name, **keywords)
    assert_matches(name, keywords, allowed=0)


@pytest.mark.parametrize("fill", [0.25, "inpaint_telea"])
def test_grey_floats_and_stacks(fill):
    images = np.stack([make_image(channels=None, dtype=np.float32, seed=seed) for seed in range(2)])
    data = {"images": images, "masks": np.stack([make_mask(dtype=np.int64)] * 2)}
    assert_matches("CoarseDropout", {"fill": fill, "fill_mask": -1}, data)


def _measure_holes(params, results):
    holes = params["holes"]
    return len(holes), *(holes[-1] if len(holes) else [0] * 4), np.prod(holes[:, 2:] - holes[:, :2], 1).sum()


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("CoarseDropout", {"hole_height_range": (0.1, 0.7)}),
        ("CoarseDropout", PIXELS),
        ("Erasing", {"ratio": (0.5, 4)}),
        ("GridDropout", {"unit_size_range": (3, 8), "ratio": 0.4}),
        ("GridDropout", {"holes_number_xy": (5, 3), "random_offset": False, "shift_xy": (4, 1)}),
    ],
)
def test_holes_are_drawn_as_by_albumentations(name, keywords):
    assert_same_draws(name, keywords, _measure_holes, count=300)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_random_fills(dtype):
    image, white = np.zeros((30, 40, 3), dtype), 256 if dtype == np.uint8 else 1
    params = {"holes": np.array([[1, 2, 21, 12], [25, 5, 30, 30], [3, 20, 3, 25]]), "seed": 5, "shape": image.shape}
    inside = A.CoarseDropout(fill=1).apply_with_params(params, image=image)["image"] > 0
    noisy, plain = (
        A.CoarseDropout(fill=fill).apply_with_params(params, image=image)["image"]
        for fill in ("random", "random_uniform")
    )
    assert not noisy[~inside].any() and not plain[~inside].any()
    assert_same_distribution(noisy[inside], np.random.default_rng(0).uniform(0, white, inside.sum()).astype(dtype))
    assert len(np.unique(plain[inside].reshape(-1, 3), axis=0)) == 2
    assert (plain[2:12, 1:21] == plain[2, 1]).all()


@pytest.mark.parametrize("limits", [(0, 0), (60, 0), (0, 0.7)])
@pytest.mark.parametrize("name", ["Erasing", "GridDropout", "PixelDropout"])
def test_hidden_boxes_and_key_points_are_dropped(name, limits):
    params = SimpleNamespace(min_area=limits[0], min_visibility=limits[1], remove_invisible=True)
    keywords = {"dropout_prob": 0.35} if name == "PixelDropout" else {}
    ours, theirs = (getattr(lib, name)(p=1, **keywords) for lib in (A, real))
    ours.processors = theirs.processors = dict.fromkeys(("bboxes", "keypoints"), SimpleNamespace(params=params))
    theirs.set_random_seed(0)
    for seed in range(8):
        data = make_targets(seed=seed)
        expected = theirs(**data)
        got = ours.apply_with_params(theirs.params, **data)
        for key in "bboxes", "keypoints":
            np.testing.assert_allclose(got[key], expected[key], atol=1e-6)


@pytest.mark.parametrize("name", ["CoarseDropout", "Erasing", "GridDropout"])
def test_one_pixel_has_no_room_for_a_hole(name):
    assert getattr(A, name)(p=1)(image=np.full((1, 1), 9, np.uint8))["image"].tolist() == [[9]]


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("CoarseDropout", {"fill": "noise"}, "fill must be one of"),
        ("CoarseDropout", {"fill": (1, 2)}, "one for each of 3 channel"),
        ("CoarseDropout", {"fill": 300}, "range of uint8"),
        ("CoarseDropout", {"num_holes_range": (0, 2)}, "num_holes_range must be at least 1"),
        ("CoarseDropout", {"hole_height_range": (50, 60)}, "must fit into the image"),
        ("GridDropout", {"ratio": 0}, "ratio must be above 0"),
        ("GridDropout", {"unit_size_range": (4, 40)}, "must not exceed"),
    ],
)
def test_bad_arguments_are_named(name, keywords, message):
    with pytest.raises(ValueError, match=message):
        getattr(A, name)(**keywords, p=1)(image=make_image())


def test_inpainting_names_opencv_if_that_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(ImportError, match="OpenCV"):
        A.Erasing(fill="inpaint_ns", p=1)(image=make_image())
