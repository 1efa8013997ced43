"""Labels of any type stay with their boxes and key points."""

import albumentations as real
import numpy as np
import pytest
import torch

import stoker.albumentations as A
from tests.support.albumentations import make_image

IMAGE = make_image()
# The crop drops the second of each.
BOXES, POINTS = [[11, 11, 5, 5], [0, 0, 3, 3], [20, 12, 5, 5]], [[11, 11], [0, 0], [20, 12]]


def run(lib, labels, *more):
    params = lib.BboxParams("coco", ["of_boxes"]), lib.KeypointParams("xy", ["of_points"])
    pipeline = lib.Compose([lib.Crop(9, 9, 40, 30), lib.VerticalFlip(p=1), *more], *params)
    got = pipeline(image=IMAGE, bboxes=BOXES, keypoints=POINTS, of_boxes=labels, of_points=labels)
    assert repr(got["of_boxes"]) == repr(got["of_points"])
    return got["of_boxes"]


@pytest.mark.parametrize(
    "labels",
    [
        [5, 6, 7],
        (0.5, 1, True),
        ("dog", "cat", "ant"),
        list(np.arange(3)),
        np.array([5, 6, 7], np.uint8),
        np.array([[0.1], [0.2], [0.3]], np.float32),
        np.array(["dog", "cat", "an ant"]),
        np.array([True, True, False]),
    ],
    ids=repr,
)
def test_labels_come_back_as_from_albumentations(labels):
    assert repr(run(A, labels)) == repr(run(real, labels))


@pytest.mark.parametrize(
    "labels",
    [
        [2**24 + 1, 2**24, 2**70 + 1],
        [0.1, 0.2, 0.3],
        [0.1, 0.2, 0.1 + 1e-12],
        [1, None, "1"],
        [{"id": 1}, {}, [1, 2]],
        np.array([2**63 + 1, 0, 2**24 + 1], np.uint64),
        np.array([0.1, 0.2, np.nan]),
        np.eye(3),
        torch.tensor([2**40 + 1, 5, 6]),
    ],
    ids=lambda labels: str(labels[2]),
)
def test_labels_that_albumentations_changes_or_refuses_stay_exact(labels):
    got = run(A, labels)
    assert (type(got), getattr(got, "dtype", None)) == (type(labels), getattr(labels, "dtype", None))
    got, expected = (one if isinstance(one, list) else one.tolist() for one in (got, labels[::2]))
    np.testing.assert_equal(got, expected)


def test_rows_may_end_in_any_labels():
    rows = [(*box, name, 2**24 + 1, 0.5) for box, name in zip(BOXES, ("dog", "cat", "ant"), strict=True)]
    pipeline = A.Compose([A.Crop(9, 9, 40, 30)], A.BboxParams("coco", ["ids"]))
    got = pipeline(image=IMAGE, bboxes=rows, ids=["a", "b", "c"])
    assert [row[4:] for row in got["bboxes"]] == [["dog", 2**24 + 1, 0.5], ["ant", 2**24 + 1, 0.5]]
    assert got["ids"] == ["a", "c"]


def test_label_fields_belong_to_the_main_target():
    pipeline = A.Compose([A.Crop(9, 9, 40, 30)], A.BboxParams("coco", ["ids"]), additional_targets={"more": "bboxes"})
    got = pipeline(image=IMAGE, more=[[*BOXES[0], "dog"]], bboxes=BOXES, ids=[4, 5, 6])
    assert (got["ids"], got["more"][0][4:]) == ([4, 6], ["dog"])
    assert pipeline(image=IMAGE, more=[], bboxes=BOXES, ids=[4, 5, 6])["ids"] == [4, 6]


class ChangeRows(A.DualTransform):
    def __init__(self, change):
        super().__init__(p=1)
        self.change = change

    def apply(self, image, **params):
        return image

    def apply_to_bboxes(self, bboxes, **params):
        return self.change(bboxes)

    apply_to_keypoints = apply_to_bboxes


def test_user_code_may_change_the_column_of_labels():
    add_one = ChangeRows(lambda rows: rows + np.eye(rows.shape[1])[-1])
    assert run(A, [5, 6, 7], add_one) == [6, 8]
    assert run(A, ["a", "c", "b"], add_one) == ["b", "c"]
    with pytest.raises(ValueError, match="stands for no label"):
        run(A, ["a", "b", "c"], add_one)
    with pytest.raises(ValueError, match="must keep the last columns"):
        run(A, [5, 6, 7], ChangeRows(lambda rows: rows[:, :-1]))


def test_user_code_may_add_the_first_box():
    paste = ChangeRows(lambda rows: np.array([[0, 0, 1, 1, 7.0]]))
    got = A.Compose([paste], A.BboxParams("coco", ["ids"]))(image=IMAGE, bboxes=[], ids=[])
    assert (got["bboxes"], got["ids"]) == ([[0, 0, 53, 37]], [7])


@pytest.mark.parametrize("labels", [np.array([True]), np.array([3]), np.array(["a"]), [np.int64(3)]])
def test_labels_widen_key_points_as_in_albumentations(labels):
    data = {"image": np.zeros((9, 9), np.uint8), "keypoints": np.float32([[1, 2]]), "labels": labels}
    got, expected = (
        lib.Compose([lib.Resize(4, 4)], keypoint_params=lib.KeypointParams("xy", ["labels"]))(**data)["keypoints"]
        for lib in (A, real)
    )
    assert got.dtype == expected.dtype
