import numpy as np
import pytest
import torch
from torchvision import tv_tensors
from torchvision.transforms.v2 import functional as theirs

from tests.support.vision import OURS, assert_matches_torchvision, assert_transform_matches, numbers, ours, pil

CANVAS = 37, 53
UPRIGHT, ROTATED = ["XYXY", "XYWH", "CXCYWH"], ["XYWHR", "CXCYWHR", "XYXYXYXY"]
CORNERS = [[0, 0], [52, 0], [52, 36], [0, 36]], [[5, 3], [47, 6], [50, 31], [2, 34]]
DISPLACEMENT = torch.randn(1, *CANVAS, 2, generator=torch.Generator().manual_seed(0)) / 20
CALLS = [
    ("hflip",),
    ("vflip",),
    ("crop", 3, -5, 20, 30),
    ("center_crop", (40, 20)),
    ("pad", [1, -2, 3, 4]),
    ("resize", (50, 30)),
    ("resize", 37),
    ("resized_crop", 3, 5, 30, 40, [24, 28]),
    ("affine", 17, [3, -2], 1.2, [11, -6]),
    ("rotate", 27.0, "nearest", False, [20, 11]),
    ("perspective", *CORNERS),
    ("elastic", DISPLACEMENT),
]


def boxes(format, clamping_mode="soft", dtype=torch.float32, count=12, angles=(-50, 150)):
    low, high = [5, 5, 4, 4, angles[0]], [48, 32, 25, 25, angles[1]]
    values = torch.from_numpy(np.random.default_rng(0).uniform(low, high, (count, 5)))
    old = "CXCYWHR" if format in ROTATED else "CXCYWH"
    values = theirs.convert_bounding_box_format(values[:, : len(old) - 2], old, format).to(dtype)
    return tv_tensors.BoundingBoxes(values, format=format, canvas_size=CANVAS, clamping_mode=clamping_mode)


def keypoints(*shape, dtype=torch.float32):
    values = np.random.default_rng(0).uniform(-5, 50, (*shape, 2))
    return tv_tensors.KeyPoints(values, canvas_size=CANVAS, dtype=dtype)


def assert_calls_match(sample, calls=CALLS):
    for name, *arguments in calls:
        try:
            assert_matches_torchvision(lambda lib, x, n=name, a=arguments: getattr(lib.F, n)(x, *a), sample)
        except AssertionError as error:
            raise AssertionError(name) from error
    assert_matches_torchvision(lambda lib, x: lib.F.pad(x, 1, None, "edge"), sample, raises=ValueError)


@pytest.mark.parametrize("format", UPRIGHT + ROTATED)
@pytest.mark.parametrize("clamping_mode", ["soft", "hard", None])
def test_boxes_move_as_in_torchvision(format, clamping_mode):
    assert_calls_match(boxes(format, clamping_mode, torch.float64))


@pytest.mark.parametrize("format", UPRIGHT)
def test_whole_and_empty_boxes(format):
    assert_calls_match(boxes(format, dtype=torch.int64))
    assert_calls_match(boxes(format, count=0))


@pytest.mark.parametrize("sample", [keypoints(7), keypoints(3, 4, dtype=torch.int32), keypoints(0)])
def test_key_points(sample):
    assert_calls_match(sample)
    assert_transform_matches(lambda lib: lib.T.ClampKeyPoints(), sample)


@pytest.mark.parametrize("clamping_mode", ["soft", "hard"])
def test_clamping_rotated_boxes_at_any_angle(clamping_mode):
    # Within a few degrees of level, torchvision can mistake one corner for another.
    for start in (-180, -90, 0, 90):
        sample = boxes("XYXYXYXY", None, torch.float64, 150, (start + 8, start + 82))
        spread = tv_tensors.wrap(sample * 1.6 - 14, like=sample)
        assert_transform_matches(lambda lib: lib.T.ClampBoundingBoxes(clamping_mode), spread)
    level = tv_tensors.BoundingBoxes([[-3.0, 30, 10, 20, 0], [50, 9, 20, 8, 90]], format="XYWHR", canvas_size=CANVAS)
    assert_transform_matches(lambda lib: lib.T.ClampBoundingBoxes(clamping_mode), level)


@pytest.mark.parametrize("angle", [0.02, -0.5, 89.9, 179.6])
def test_a_nearly_level_box_keeps_what_can_be_seen(angle):
    box = OURS.tv.BoundingBoxes([[48.0, 20, 20, 20, angle]], format="CXCYWHR", canvas_size=CANVAS)
    x, y, *sides, kept_angle = OURS.F.clamp_bounding_boxes(box)[0].tolist()
    np.testing.assert_allclose([x, y, *sorted(sides), kept_angle], [45.5, 20, 15, 20, angle], atol=0.1)


@pytest.mark.parametrize("angle", [33.0, 90, -120.0, 180])
def test_an_expanded_canvas_is_that_of_the_image(angle):
    image, points = OURS.T.RandomRotation((angle, angle), expand=True)(pil(), ours(keypoints(5)))
    assert points.canvas_size == (image.height, image.width)
    np.testing.assert_allclose(numbers(points), numbers(theirs.rotate(keypoints(5), angle, expand=True)), atol=1e-4)


@pytest.mark.parametrize("old", UPRIGHT + ROTATED)
def test_formats(old):
    for new in UPRIGHT + ROTATED:
        for dtype in (torch.float32, torch.int64)[: 1 + (old in UPRIGHT)]:
            sample = boxes(old, dtype=dtype)
            options = {"levels": 0} if (old in UPRIGHT) == (new in UPRIGHT) else {"raises": ValueError}
            assert_transform_matches(lambda lib, new=new: lib.T.ConvertBoundingBoxFormat(new), sample, **options)


def test_tensors_without_a_type_need_their_attributes():
    typed = boxes("XYWH")
    plain, points = typed.as_subclass(torch.Tensor), keypoints(3)
    for code, boxes_error, points_error in (
        (lambda lib, x: lib.F.clamp_bounding_boxes(x), None, TypeError),
        (lambda lib, x: lib.F.clamp_keypoints(x), TypeError, None),
        (lambda lib, x: lib.F.sanitize_bounding_boxes(x), None, ValueError),
        (lambda lib, x: lib.F.convert_bounding_box_format(x, new_format="xyxy"), None, TypeError),
    ):
        assert_matches_torchvision(code, typed, raises=boxes_error)
        assert_matches_torchvision(code, points, raises=points_error)
        for sample in (plain, points.as_subclass(torch.Tensor)):
            assert_matches_torchvision(code, sample, raises=ValueError)
    for code in (
        lambda lib, x: lib.F.clamp_bounding_boxes(x, lib.tv.BoundingBoxFormat.XYWH, (20, 30), "hard"),
        lambda lib, x: lib.F.sanitize_bounding_boxes(x, "xywh", (30, 40), min_size=6),
        lambda lib, x: lib.F.convert_bounding_box_format(x, "XYWH", "CXCYWH"),
    ):
        assert_matches_torchvision(code, plain)
        assert_matches_torchvision(code, typed, raises=ValueError)
    stacked = plain.view(3, 4, 4)
    assert_matches_torchvision(lambda lib, x: lib.F.convert_bounding_box_format(x, "XYWH", "CXCYWH"), stacked)
    given = typed.as_subclass(torch.Tensor).clone()
    OURS.F.convert_bounding_box_format(given, "XYWH", "XYXY", inplace=True)
    np.testing.assert_allclose(given, numbers(theirs.convert_bounding_box_format(typed, new_format="XYXY")))


def test_a_new_clamping_mode_holds_for_what_follows():
    for mode in ("hard", None):
        steps = lambda lib, mode=mode: lib.T.Compose([lib.T.SetClampingMode(mode), lib.T.CenterCrop(30)])  # noqa: E731
        assert_transform_matches(steps, boxes("XYWHR"))


@pytest.mark.parametrize("format", [*UPRIGHT, "CXCYWHR"])
@pytest.mark.parametrize("count", [0, 12])
def test_sanitizing_boxes(format, count):
    target = {
        "boxes": boxes(format, count=count),
        "Labels": torch.arange(count),
        "masks": tv_tensors.Mask(torch.arange(count * 20).reshape(count, 4, 5)),
        "scene": tv_tensors.Mask(torch.ones(CANVAS)),
        "crowd": torch.arange(count),
    }
    assert_transform_matches(lambda lib: lib.T.SanitizeBoundingBoxes(), (pil(), target))
    assert_transform_matches(lambda lib: lib.T.SanitizeBoundingBoxes(labels_getter="default"), target)
    for wrong in (3, torch.ones(5)):
        sample = {**target, "Labels": wrong}
        assert_transform_matches(lambda lib: lib.T.SanitizeBoundingBoxes(), sample, raises=ValueError)
    assert_matches_torchvision(lambda lib, _: lib.T.SanitizeBoundingBoxes(1, 1, "labels"), None, raises=ValueError)
    for getter in (None, lambda sample: (sample["Labels"], sample["crowd"])):
        assert_matches_torchvision(lambda lib, x, g=getter: lib.T.SanitizeBoundingBoxes(1, 1, g)(x), target)
    if format in UPRIGHT:
        assert_transform_matches(lambda lib: lib.T.SanitizeBoundingBoxes(8, 150), target)


def test_rotated_boxes_are_weeded_by_their_true_sides():
    values = [[20.0, 20, 10, 3, 30], [20, 20, 3, 10, 30], [20, 20, 6, 6, 30]]
    sample = OURS.tv.BoundingBoxes(values, format="CXCYWHR", canvas_size=CANVAS)
    assert OURS.F.sanitize_bounding_boxes(sample, min_size=5)[1].tolist() == [False, False, True]


def test_a_mask_of_the_scene_keeps_its_rows():
    sample = ours((boxes("XYXY", count=CANVAS[0]), tv_tensors.Mask(torch.ones(CANVAS))))
    kept, mask = OURS.T.SanitizeBoundingBoxes(labels_getter=None)(sample)
    assert len(kept) < CANVAS[0] and mask.shape == CANVAS


@pytest.mark.parametrize("shape", [(9,), (9, 2), (0, 3)])
def test_sanitizing_key_points(shape):
    sample = {"points": keypoints(*shape), "label": torch.arange(shape[0])}
    assert_transform_matches(lambda lib: lib.T.SanitizeKeyPoints("default"), sample)
    assert_matches_torchvision(lambda lib, given: lib.T.SanitizeKeyPoints()(given), sample)
