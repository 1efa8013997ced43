import copy
import pickle
import pickletools
import random
from concurrent.futures import ThreadPoolExecutor

import albumentations as real
import numpy as np
import pytest
import torch

import stoker.albumentations as A
from stoker._lazy.report import Report, report_to
from tests.support.albumentations import make_image, make_mask

IMAGE, MASK = make_image(), make_mask()
BOXES = {"bboxes": [[2, 3, 20, 30], [30, 5, 50, 12], [1, 1, 4, 4]], "names": ["cat", "dog", "ant"]}


def make_pipeline(lib, *more, **options):
    nested = lib.Sequential([lib.Crop(0, 0, 40, 30), lib.OneOf([lib.VerticalFlip()], p=1)], p=1)
    return lib.Compose([lib.HorizontalFlip(p=1), nested, lib.InvertImg(p=1), *more], **options)


def assert_same(got, expected):
    assert type(got) is type(expected)
    if isinstance(expected, dict):
        assert got.keys() == expected.keys()
        got, expected = [got[key] for key in expected], list(expected.values())
    if isinstance(expected, list | tuple):
        for pair in zip(got, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, float | np.ndarray | torch.Tensor):
        np.testing.assert_allclose(got, expected, atol=1e-4, strict=True)
    else:
        assert got == expected


@pytest.mark.parametrize(
    "data",
    [
        {"image": IMAGE, "mask": None, "label": 3, "masks": []},
        {"image": IMAGE[..., 0], "masks": [MASK, MASK[::-1]]},
        {"image": IMAGE, "masks": (MASK,), "images": np.stack([IMAGE, IMAGE[::-1]])},
        {"images": [IMAGE, IMAGE[::-1]], "masks": MASK[None]},
        {"image": IMAGE, "other": IMAGE[::-1], "depth": np.float32(MASK)},
        {"volume": np.stack([IMAGE, IMAGE[::-1]]), "mask3d": np.stack([MASK, MASK[::-1]])},
    ],
)
def test_results_have_the_peers_keys_types_and_values(data):
    aliases = {"other": "image", "depth": "mask"}
    assert_same(*(make_pipeline(lib, additional_targets=aliases)(**data) for lib in (A, real)))


def test_batches_of_volumes_are_changed_slice_by_slice():
    volumes = np.arange(2 * 3 * 4 * 5, dtype=np.uint8).reshape(2, 3, 4, 5)
    results = A.Compose([A.HorizontalFlip(p=1)])(volumes=volumes, masks3d=volumes)
    assert_same(results, {"volumes": volumes[..., ::-1], "masks3d": volumes[..., ::-1]})


@pytest.mark.parametrize("each", [False, True])
def test_rows_are_filtered_when_the_peer_does(each):
    def run(lib):
        boxes = lib.BboxParams("pascal_voc", ["names"], min_area=10, min_visibility=0.3, check_each_transform=each)
        pipeline = make_pipeline(lib, lib.Resize(60, 80), bbox_params=boxes, keypoint_params={"format": "xy"})
        results = pipeline(image=IMAGE, keypoints=[[20, 5], [1, 1]], **BOXES)
        return {key: results[key] for key in ("bboxes", "names")}, len(results["keypoints"])

    assert_same(run(A), run(real))


def test_rows_and_lists_come_back_beside_tensors():
    def run(lib):
        pipeline = make_pipeline(lib, lib.ToTensorV2(), bbox_params=lib.BboxParams("coco", ["names"]))
        return pipeline(image=IMAGE, masks=[MASK], bboxes=[[20, 3, 10, 9]], names=["cat"])

    assert_same(run(A), run(real))
    assert type(A.Compose([A.ToTensorV2(), A.NoOp(p=1)])(image=IMAGE, masks=[MASK])["masks"][0]) is torch.Tensor


def test_an_inner_compose_prepares_the_rows_that_the_outer_does_not():
    inner = A.Compose([A.HorizontalFlip(p=1)], A.BboxParams("pascal_voc", ["names"]))
    expected = inner(image=IMAGE, **BOXES)
    assert_same(A.Compose([inner])(image=IMAGE, **BOXES), expected)
    assert_same(A.Compose([inner], A.BboxParams("pascal_voc", ["names"]))(image=IMAGE, **BOXES), expected)
    assert_same(inner(image=IMAGE, **BOXES), expected)


def test_the_additional_targets_of_a_part_count_only_there():
    def run(lib):
        inner = lib.Compose([lib.HorizontalFlip(p=1)], additional_targets={"other": "image"})
        return lib.Compose([inner, lib.VerticalFlip(p=1)])(image=IMAGE, other=IMAGE)

    assert_same(run(A), run(real))
    with pytest.warns(UserWarning, match="'other' will stay as it is"):
        A.Compose([A.HorizontalFlip()], additional_targets={"other": "img"})


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        ({"img": IMAGE}, KeyError, r"must have image, images or a volume, but has only \['img'\]"),
        ({"image": None}, ValueError, "must have image"),
        ({"image": IMAGE.tolist()}, TypeError, "image must be a NumPy array, not list"),
        ({"image": IMAGE[None]}, ValueError, r"image must have the axes HW or HWC, but its shape is \(1, 37, 53, 3\)"),
        ({"image": IMAGE[:0]}, ValueError, "image must have at least one row"),
        ({"image": IMAGE.astype(object)}, TypeError, "image must hold integers, floats"),
        ({"image": IMAGE, "mask": torch.zeros(37, 53)}, TypeError, "mask must be a NumPy array, not Tensor"),
        ({"image": IMAGE, "mask": MASK.T}, ValueError, "mask must have the height and width of image"),
        ({"image": IMAGE, "masks": MASK}, TypeError, "masks must have the axes NHW or NHWC"),
        ({"image": IMAGE, "masks": [MASK, MASK.T]}, ValueError, "all masks must have one shape"),
        ({"image": IMAGE, "masks": [MASK, None]}, TypeError, r"masks\[1\] must be a NumPy array"),
        ({"volume": MASK[None], "mask3d": np.stack([MASK] * 2)}, ValueError, "mask3d must have the depth of volume"),
        ({"image": IMAGE, **BOXES}, ValueError, "the Compose needs bbox_params"),
        ({"image": IMAGE, "keypoints": [3, 4]}, ValueError, "keypoints must be rows"),
    ],
)
def test_an_error_names_the_target_and_the_rule(data, error, message):
    with pytest.raises(error, match=message):
        make_pipeline(A)(**data)


def test_wrong_calls_and_orders_are_refused():
    with pytest.raises(KeyError, match="by name"):
        make_pipeline(A)(IMAGE)
    with pytest.raises(TypeError, match="ToTensorV2 must come last"):
        make_pipeline(A, A.ToTensorV2(), A.HorizontalFlip(p=1))(image=IMAGE)
    with pytest.raises(TypeError, match=r"write HorizontalFlip\(\)"):
        A.Compose([A.HorizontalFlip])


def test_what_no_transform_wants_may_be_anything():
    mask, data = torch.zeros(2), {"image": IMAGE, **BOXES}
    assert A.InvertImg(p=1)(image=IMAGE, mask=mask)["mask"] is mask
    assert A.Compose([A.InvertImg(p=1)])(**data)["bboxes"] is BOXES["bboxes"]
    assert A.Compose([A.InvertImg(p=1)], p=0)(**data)["image"] is IMAGE


def test_user_code_may_take_other_shapes():
    pipeline = A.Compose([A.Lambda(lambda clip, **params: clip[0]), A.HorizontalFlip(p=1)])
    assert_same(pipeline(image=IMAGE[None]), {"image": IMAGE[:, ::-1]})


def test_a_mask_may_have_no_channels():
    data = {"image": IMAGE, "mask": np.zeros((37, 53, 0), bool)}
    assert make_pipeline(A)(**data)["mask"].shape == (30, 40, 0)
    assert make_pipeline(A, A.ToTensorV2(transpose_mask=True))(**data)["mask"].shape == (0, 30, 40)


def test_strict_and_is_check_shapes():
    with pytest.raises(ValueError, match="the key 'label' must be one of"):
        make_pipeline(A, strict=True)(image=IMAGE, label=1)
    with pytest.raises(ValueError, match="keypoints needs a Compose with keypoint_params"):
        make_pipeline(A, strict=True)(image=IMAGE, keypoints=[[1, 2]])
    assert A.Compose([A.Resize(4, 5)], is_check_shapes=False)(image=IMAGE, mask=MASK.T)["mask"].shape == (4, 5)


def test_the_interface_is_the_peers():
    options = {"bbox_params": {"format": "coco", "label_fields": ["names"]}, "additional_targets": {"other": "image"}}
    ours, theirs = (make_pipeline(lib, lib.Resize(4, 5), mask_interpolation=1, **options) for lib in (A, real))
    assert (repr(ours), ours.to_dict(), len(ours)) == (repr(theirs), theirs.to_dict(), len(theirs))
    assert (ours.available_keys, ours[2].available_keys) == (theirs.available_keys, theirs[2].available_keys)
    assert ours[-1].mask_interpolation == 1


def test_applied_transforms_are_the_peers():
    got, expected = (make_pipeline(lib, lib.NoOp(p=0), save_applied_params=True)(image=IMAGE) for lib in (A, real))
    assert got["applied_transforms"] == expected["applied_transforms"]


def make_random(**options):
    return A.Compose([A.RandomCrop(8, 8), A.OneOf([A.HorizontalFlip(), A.RandomGamma()])], **options)


def draw(pipeline):
    return [pipeline(image=IMAGE)["image"].tobytes() for _ in range(5)]


def test_a_seed_repeats_the_draws_and_copies_go_on_from_there():
    pipeline = make_random(seed=3)
    first = draw(pipeline)
    assert first == draw(make_random(seed=3)) == draw(A.Compose([make_random(seed=3)])) != draw(make_random(seed=4))
    assert draw(copy.deepcopy(pipeline)) == draw(pickle.loads(pickle.dumps(pipeline))) == draw(pipeline) != first
    pipeline.set_random_seed(3)
    assert draw(pipeline) == first and pipeline[0].seed == 3
    pipeline.set_random_state(np.random.default_rng(0), generator := random.Random(3))
    assert draw(pipeline) == first and pipeline.py_random is generator


def test_pickles_name_public_paths_only():
    pipeline = make_pipeline(A, A.GaussNoise(p=1), A.ToTensorV2(), bbox_params={"format": "coco"}, seed=1)
    pipeline(image=IMAGE, bboxes=[])
    words = [argument for _, argument, _ in pickletools.genops(pickle.dumps(pipeline)) if isinstance(argument, str)]
    assert "stoker.albumentations" in words and not [word for word in words if word.startswith("stoker._")]


def test_built_in_transforms_are_one_program_and_equal_pipelines_one_family():
    with report_to(report := Report()):
        make_pipeline(A)(image=IMAGE)
    assert [event.kind for event in report.take_new()] == ["fused"]
    assert make_pipeline(A)._family == make_pipeline(A)._family != make_pipeline(A, A.NoOp())._family


def test_threads_keep_masks_and_labels_with_their_images():
    pipeline = A.Compose([A.RandomCrop(8, 8), A.HorizontalFlip()], A.BboxParams("coco", ["names"]))

    def is_paired(number):
        results = pipeline(image=MASK, masks=[MASK], bboxes=[[0, 0, 53, 37]], names=[str(number)])
        return np.array_equal(results["image"], results["masks"][0]) and results["names"] == [str(number)]

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_paired, range(200)))


@pytest.mark.parametrize("wrap", [lambda part: part, lambda part: A.Compose([part, A.NoOp()])])
def test_a_reversed_view_is_contiguous_after_a_transform_with_nothing_to_do(wrap):
    view = np.arange(36, dtype=np.uint8).reshape(3, 4, 3)[..., ::-1]
    result = wrap(A.PadIfNeeded(2, 2))(image=view)["image"]
    assert result.flags.c_contiguous
    np.testing.assert_array_equal(result, view)
    assert A.Compose([A.HorizontalFlip(p=0)])(image=view)["image"] is view


@pytest.mark.parametrize("make", [lambda: A.RandomCrop(2, 2, p=0.5), lambda: A.Lambda(image=lambda x, **_: x[::-1])])
def test_a_compose_of_one_transform_draws_and_checks_as_any_other(make):
    image = np.arange(90, dtype=np.uint8).reshape(5, 6, 3)
    quick, usual = A.Compose([make()]), A.Compose([make()])
    for seed in range(8):
        random.seed(seed)
        result = quick(image=image, mask=image[..., 0].copy())
        random.seed(seed)
        for key, expected in usual(image=image, mask=image[..., 0].copy(), label=1).items():
            np.testing.assert_array_equal(result.get(key, 1), expected)
        assert quick[0].params == usual[0].params
    with pytest.raises(ValueError, match="mask must have the height and width of image"):
        quick(image=image, mask=image[1:])
