"""Boxes and key points on their way through `Compose`, against Albumentations."""

import copy

import albumentations as real
import numpy as np
import pytest
from albumentations.core import bbox_utils, keypoints_utils

import stoker.albumentations as A
from stoker._frontends.albumentations.targets import bboxes, geometry, keypoints
from tests.support.albumentations import make_image

HEIGHT, WIDTH = 37, 53
IMAGE, SHAPE = make_image(HEIGHT, WIDTH), {"height": HEIGHT, "width": WIDTH}
BOX_FORMATS = ("pascal_voc", "coco", "yolo", "albumentations")
POINT_FORMATS = ("xy", "yx", "xya", "xys", "xyas", "xysa", "xyz")


def make_boxes(format, count):
    rng = np.random.default_rng(count)
    start = rng.integers(0, (WIDTH - 15, HEIGHT - 15), (count, 2))
    sides, size = rng.integers(1, 15, (count, 2)), (WIDTH, HEIGHT)
    halves = {
        "pascal_voc": (start, start + sides),
        "coco": (start, sides),
        "yolo": ((start + sides / 2) / size, sides / size),
        "albumentations": (start / size, (start + sides) / size),
    }
    return np.hstack(halves[format])


def make_points(format, count):
    rng, ranges = np.random.default_rng(count), {"x": WIDTH, "y": HEIGHT, "z": 9, "a": 700, "s": 4}
    return np.column_stack([rng.uniform(0, ranges[name], count) for name in format])


def run(lib, options, **data):
    moves = [lib.Crop(9, 4, 40, 25), lib.HorizontalFlip(p=1)]
    return lib.Compose(moves, **options)(image=IMAGE, **data)


def assert_same(options, **data):
    before = copy.deepcopy(data)
    got, expected = run(A, options, **data), run(real, options, **copy.deepcopy(data))
    np.testing.assert_equal(data, before)
    assert got.keys() == expected.keys()
    for key, value in expected.items():
        assert type(got[key]) is type(value), key
        np.testing.assert_allclose(got[key], value, atol=1e-4, strict=True, err_msg=key)
    return got


@pytest.mark.parametrize("count", [0, 6, 40])
@pytest.mark.parametrize("format", BOX_FORMATS)
def test_formats_of_boxes(format, count):
    rows, options = make_boxes(format, count), {"bbox_params": {"format": format, "label_fields": ["ids"]}}
    assert_same(options, bboxes=rows.tolist(), ids=list(range(count)))
    assert_same(options, bboxes=np.column_stack([rows, np.arange(count) / 3]), ids=np.arange(count))


@pytest.mark.parametrize("count", [0, 6, 40])
@pytest.mark.parametrize("format", POINT_FORMATS)
def test_formats_of_key_points(format, count):
    rows, params = make_points(format, count), {"format": format, "label_fields": ["ids"]}
    assert_same({"keypoint_params": params}, keypoints=rows.tolist(), ids=list(range(count)))
    params |= {"remove_invisible": False, "angle_in_degrees": False}
    assert_same({"keypoint_params": params}, keypoints=np.column_stack([rows, rows[:, 0]]), ids=np.arange(count))


@pytest.mark.parametrize(
    "rule", [{"min_area": 30}, {"min_visibility": 0.5}, {"min_width": 5}, {"min_height": 5}, {"max_accept_ratio": 2}]
)
@pytest.mark.parametrize("count", [20, 40])
def test_filters(rule, count):
    rows = make_boxes("coco", count)
    kept, unfiltered = (assert_same({"bbox_params": {"format": "coco", **one}}, bboxes=rows) for one in (rule, {}))
    assert 0 < len(kept["bboxes"]) < len(unfiltered["bboxes"])


@pytest.mark.parametrize("option", ["clip", "filter_invalid_bboxes"])
def test_boxes_that_reach_outside(option):
    rows = [[-5, 3, 20, 50], [12, 6, 20, 20]] + [[20, 20, 15, 24]] * (option != "clip")
    assert len(assert_same({"bbox_params": {"format": "pascal_voc", option: True}}, bboxes=rows)["bboxes"]) == 2


@pytest.mark.parametrize("each", [True, False])
def test_what_leaves_the_image_comes_back_only_without_checks(each):
    params = A.BboxParams("coco", check_each_transform=each), A.KeypointParams("xy", check_each_transform=each)
    got = A.Compose([A.Crop(9, 9, 30, 30), A.Pad(9)], *params)(image=IMAGE, bboxes=[[1, 2, 3, 4]], keypoints=[[1, 2]])
    np.testing.assert_allclose(got["bboxes"], [] if each else [[1, 2, 3, 4]], atol=1e-5)
    assert got["keypoints"] == ([] if each else [[1, 2]])


@pytest.mark.parametrize("params", [{"min_visibility": 1}, {"check_each_transform": False}])
def test_whole_boxes_stay_where_albumentations_loses_them_or_fails(params):
    got = run(A, {"bbox_params": {"format": "coco", **params}}, bboxes=[[0, 0, 3, 3], [9, 4, 5, 6]])
    np.testing.assert_allclose(got["bboxes"], [[26, 0, 5, 6]], atol=1e-5)


@pytest.mark.parametrize(
    ("params", "rows", "message"),
    [
        (A.BboxParams("coco"), [[1, 1, 2, 2], [50, 1, 9, 2]], r"bboxes\[1\] is \[50.0.*x_max must be in the range"),
        (A.BboxParams("coco"), [[1, 1, 2, 2]] * 30 + [[1, 1, 2, 0]], r"bboxes\[30\].*y_max must be greater"),
        (A.BboxParams("yolo", clip=True), [[None, 0.5, 0.1, 0.1]], r"bboxes\[0\].*x_min.*nan"),
        (A.BboxParams("coco"), [1, 1, 2, 2], r"bboxes\[0\] must be a row"),
        (A.BboxParams("coco"), np.ones((2, 3)), r"bboxes\[0\] must have at least 4"),
        (A.BboxParams("coco"), [[1, 1, 2, 2], [1, 1, 2, 2, 0]], r"bboxes\[1\] has 5 values"),
        (A.BboxParams("xyxy"), [], "the format of bboxes must be one of"),
        (A.BboxParams("coco", ["ids"]), [[1, 1, 2, 2]], "ids must have one label for each of the 1 rows of bboxes"),
        (A.BboxParams("coco", ["other"]), [], "label_fields of bboxes name 'other'"),
        (A.KeypointParams("yx"), [[1, 1], [HEIGHT, 1]], r"keypoints\[1\]: y must be inside the image"),
        (A.KeypointParams("xya"), [[1, 1]], r"keypoints\[0\] must have at least 3"),
    ],
)
def test_errors_name_the_target_the_row_and_the_rule(params, rows, message):
    option, key = ("bbox_params", "bboxes") if isinstance(params, A.BboxParams) else ("keypoint_params", "keypoints")
    with pytest.raises(ValueError, match=message):
        run(A, {option: params}, **{key: rows}, ids=[1, 2])


def test_key_points_in_the_form_that_transforms_see():
    assert_same({"keypoint_params": {"format": "albumentations"}}, keypoints=[[20, 9, 1, 2, 3, 4]])


def test_params_are_saved_as_albumentations_saves_them():
    for name, arguments in ("BboxParams", ("coco", ["ids"], 1, 0.5)), ("KeypointParams", ("xy", None, False)):
        assert getattr(A, name)(*arguments).to_dict_private() == getattr(real, name)(*arguments).to_dict_private()
    assert A.BboxParams(**A.BboxParams("coco", filter_invalid_bboxes=True).to_dict_private()).filter_invalid_bboxes


def test_public_functions():
    shares, points = make_boxes("albumentations", 5), np.abs(make_points("xyzas", 5))
    calls = [
        (geometry, bbox_utils, name, shares, (HEIGHT, WIDTH)) for name in ("normalize_bboxes", "denormalize_bboxes")
    ]
    calls += [(bboxes, bbox_utils, "filter_bboxes", shares + 0.4, SHAPE)]
    for format in BOX_FORMATS[:3]:
        calls += [(bboxes, bbox_utils, "convert_bboxes_to_albumentations", make_boxes(format, 5), format, SHAPE, True)]
        calls += [(bboxes, bbox_utils, "convert_bboxes_from_albumentations", shares, format, SHAPE, True)]
    for name in "convert_keypoints_to_albumentations", "convert_keypoints_from_albumentations":
        calls += [(keypoints, keypoints_utils, name, points, "xysa", SHAPE, True)]
    for ours, theirs, name, *arguments in calls:
        got, expected = (getattr(module, name)(*arguments) for module in (ours, theirs))
        np.testing.assert_allclose(got, expected, rtol=1e-6, strict=True, err_msg=name)
