"""The warps by maps."""

import albumentations as real
import cv2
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


@pytest.mark.parametrize(
    ("name", "keywords"),
    [("ElasticTransform", {}), ("GridDistortion", {"distort_limit": 0.2}), ("OpticalDistortion", {"distort_limit": 1})],
)
def test_interface(name, keywords):
    assert_same_interface(name, **keywords)


@pytest.mark.parametrize(
    ("name", "keywords", "dtype", "channels"),
    [
        ("ElasticTransform", {"alpha": 40, "sigma": 10, "fill": 200, "fill_mask": 3}, np.uint8, 3),
        ("ElasticTransform", {"alpha": 9, "approximate": True, "border_mode": cv2.BORDER_REFLECT}, np.float32, 2),
        ("GridDistortion", {"normalized": False, "interpolation": cv2.INTER_LANCZOS4}, np.uint8, None),
        ("OpticalDistortion", {"distort_limit": 0.3, "keypoint_remapping_method": "direct"}, np.float32, 5),
    ],
)
def test_all_targets_match(name, keywords, dtype, channels):
    data = make_targets(channels=channels, dtype=dtype)
    data["keypoints"][:, :2] = (10.2, 9), (20, 30.7), (30.5, 12), (41, 22), (25, 20)
    assert_matches(name, keywords, data)


def test_stacks_match():
    images, masks = (np.stack([make(seed=seed) for seed in range(3)]) for make in (make_image, make_mask))
    for name in "ElasticTransform", "GridDistortion", "OpticalDistortion":
        assert_matches(name, {}, {"images": images, "masks": masks}, seeds=1)


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("GridDistortion", {}),
        ("GridDistortion", {"normalized": False, "num_steps": 4}),
        ("OpticalDistortion", {}),
        ("OpticalDistortion", {"mode": "fisheye"}),
    ],
)
def test_fixed_arguments_give_the_same_maps(name, keywords):
    ours, theirs = (getattr(lib, name)(**keywords, distort_limit=(0.25, 0.25), p=1) for lib in (A, real))
    for transform in ours, theirs:
        transform(image=make_image(40, 53))
    for key in "map_x", "map_y":
        np.testing.assert_allclose(ours.params[key], theirs.params[key], atol=2e-5, strict=True)


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("ElasticTransform", {"alpha": 100, "sigma": 16}),
        ("ElasticTransform", {"alpha": 100, "sigma": 3, "noise_distribution": "uniform", "same_dxdy": True}),
        ("GridDistortion", {}),
    ],
)
def test_draws(name, keywords):
    """Noise is far stronger where an edge repeats it."""

    def measure(params, results):
        xs, ys = params["map_x"], params["map_y"]
        spots = np.s_[[0, 0, 30, 59, 59], [0, 40, 40, 0, 79]]
        return [*xs[spots], *ys[spots], xs[30, 44] - xs[30, 40], xs[30, 40] - ys[30, 40]]

    assert_same_draws(name, keywords, measure, {"image": make_image(60, 80, None)}, count=200)


@pytest.mark.parametrize("name", ["ElasticTransform", "GridDistortion", "OpticalDistortion"])
def test_one_pixel_with_a_repeated_edge_stays(name):
    image = np.array([[[10, 130, 250]]], np.uint8)
    np.testing.assert_array_equal(getattr(A, name)(border_mode=cv2.BORDER_REPLICATE, p=1)(image=image)["image"], image)


def shift(transform, pixels, **targets):
    ys, xs = np.mgrid[:20, :30].astype(np.float32)
    return transform.apply_with_params({"map_x": xs + pixels, "map_y": ys, "shape": (20, 30)}, **targets)


@pytest.mark.parametrize("method", ["mask", "direct"])
def test_key_points_are_lost_only_where_they_leave(method):
    keypoints = np.float32([[20, 10, 0, 0, 0, 1], [20, 10, 0, 0, 0, 2], [2, 10, 0, 0, 0, 3]])
    moved = shift(A.GridDistortion(keypoint_remapping_method=method), 8, keypoints=keypoints)["keypoints"]
    assert moved[:, 5].tolist() == [1, 2]
    assert moved.dtype == (np.float64 if method == "mask" else np.float32)
    assert np.abs(moved[:, :2] - (12, 10)).max() <= 1


def test_a_box_that_leaves_is_dropped_with_its_label():
    bboxes = np.float32([[0, 0, 0.1, 0.5, 1], [0.5, 0.1, 0.7, 0.5, 2]])
    np.testing.assert_allclose(shift(A.GridDistortion(), 6, bboxes=bboxes)["bboxes"], [[0.3, 0.1, 0.5, 0.5, 2]])


def test_many_strips_still_cover_the_image():
    transform = A.GridDistortion(num_steps=20, p=1)
    transform(image=make_image(37, 53))
    xs = transform.params["map_x"][0]
    assert (np.diff(xs) >= 0).all() and xs[-1] == 53
