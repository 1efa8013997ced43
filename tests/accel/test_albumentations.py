import copy
import pickle
import random
import warnings
import weakref

import albumentations as real
import numpy as np
import pytest
import torch
from albumentations.pytorch import ToTensorV2

import stoker
from stoker import accel
from stoker._frontends.albumentations.transforms.moves import flips
from stoker.datasets import ImageFolder, ImageList
from tests.accel.support import reporting
from tests.support.albumentations import make_image, make_mask, make_targets

IMAGE = make_image()
SIZED = {
    **dict.fromkeys(("Resize", "CenterCrop", "RandomCrop", "CropNonEmptyMaskIfExists"), (24, 28)),
    "RandomSizedBBoxSafeCrop": (24, 28),
    "RandomResizedCrop": ((24, 28),),
    "RandomSizedCrop": ((10, 30), (24, 28)),
    "LongestMaxSize": (30,),
    "SmallestMaxSize": (30,),
    "Crop": (2, 3, 30, 20),
    "Pad": (3,),
    "PadIfNeeded": (50, 60),
}


def list_twinned():
    classes = (getattr(real, name, None) for name in stoker.albumentations.__all__ if name != "Lambda")
    return [cls for cls in classes if getattr(cls, "__module__", "").startswith("albumentations.augmentations")]


def make_chain(*more, **options):
    steps = [real.RandomResizedCrop((24, 28)), real.OneOf([real.HorizontalFlip(), real.Rotate(20)], p=0.9), *more]
    return real.Compose([*steps, real.RandomGamma(), real.Normalize(), ToTensorV2()], **options)


def test_every_twin_runs_and_agrees_with_its_original():
    classes = list_twinned()
    assert len(classes) > 55
    with reporting(verify=True) as report:
        for cls in classes:
            transform = cls(*SIZED.get(cls.__name__, ()), p=1)
            transform.set_random_seed(0)
            transform(**make_targets(dtype=np.float32 if cls is real.FromFloat else np.uint8))
    assert "of which none differed" in report.text
    assert report.count("Fell back") == 0
    assert f"Verified: {len(classes) - 1} calls" in report.text  # ISONoise has noise of its own


def test_a_compose_is_fused_and_keeps_its_results_types():
    transform = make_chain(bbox_params=real.BboxParams("coco", ["labels"]), additional_targets={"other": "image"})
    data = {"image": IMAGE, "other": IMAGE, "mask": make_mask(), "bboxes": [[0, 0, 53, 37]], "labels": ["cat"], "id": 3}
    expected = transform(**data)
    with reporting() as report:
        results = transform(**data)
    assert report.count("Fused", "RandomResizedCrop, HorizontalFlip, Rotate, RandomGamma, Normalize, ToTensorV2") == 1
    assert {key: type(value) for key, value in results.items()} == {key: type(value) for key, value in expected.items()}
    assert torch.equal(results["image"], results["other"])
    assert (results["labels"], results["id"], results["mask"].shape) == (["cat"], 3, (24, 28))


def test_verify_compares_a_fused_run_and_finds_a_wrong_twin(monkeypatch):
    with reporting(verify=True) as report:
        make_chain()(image=IMAGE, mask=make_mask())
    assert "fused, against one by one" in report.text and "of which none differed" in report.text
    monkeypatch.setattr(flips.HorizontalFlip, "_apply", lambda self, image, params: image)
    with reporting(verify=True) as report:
        real.Compose([real.HorizontalFlip(p=1), real.InvertImg()])(image=IMAGE)
    assert "values of image differ by more than 1" in report.text


def test_verify_allows_for_wide_and_blended_masks():
    transform = real.Compose([real.OpticalDistortion(p=1), real.Resize(30, 40)], seed=0)
    with reporting(verify=True) as report:
        transform(image=IMAGE, mask=make_mask().astype(np.int64))
        transform.set_mask_interpolation(1)
        transform(image=IMAGE, mask=IMAGE[..., 0])
    assert "of which none differed" in report.text


def test_a_lone_container_is_fused_and_a_lone_flip_is_left():
    with reporting() as report:
        real.Sequential([real.Resize(8, 8), real.RandomGamma()], p=1)(image=IMAGE)
        for seed in None, 1:
            real.Compose([real.HorizontalFlip(p=1)], seed=seed)(image=IMAGE)
    assert report.count("Fused", "Resize, RandomGamma") == report.count("Fused", "HorizontalFlip") == 1
    assert report.count("Fell back", "Compose: so little work") == 1


def test_originals_inside_can_read_and_add_labels():
    accel.install()
    boxes = real.BboxParams("pascal_voc", ["labels"])
    data = {"image": np.zeros((40, 40, 3), np.uint8), "bboxes": [[0, 0, 40, 40]], "labels": ["cat"]}
    mosaic = real.Compose([real.Mosaic((2, 2), (40, 40), (40, 40), p=1), real.HorizontalFlip()], boxes)
    others = [{**data, "labels": ["dog"]}] * 3
    assert sorted(mosaic(**data, mosaic_metadata=others)["labels"]) == ["cat", "dog", "dog", "dog"]
    holes = real.ConstrainedCoarseDropout(fill=9, bbox_labels=["cat"], p=1)
    assert real.Compose([holes], boxes)(**data)["image"].max() == 9


def test_a_call_does_not_keep_the_one_before_alive():
    accel.install()
    transform = real.GaussNoise(p=1)
    transform(image=IMAGE)
    first = weakref.ref(transform.params)
    transform(image=IMAGE)
    assert first() is None


def test_a_seed_repeats_and_changes_to_attributes_are_followed():
    accel.install()
    first, second = make_chain(seed=3), make_chain(seed=3)
    runs = [[transform(image=IMAGE)["image"] for _ in range(3)] for transform in (first, second)]
    assert all(map(torch.equal, *runs)) and not torch.equal(*runs[0][:2])
    first.set_random_seed(3)
    assert torch.equal(first(image=IMAGE)["image"], runs[0][0])
    first[0].size = (8, 9)
    assert first(image=IMAGE)["image"].shape == (3, 8, 9)


def test_objects_keep_their_parameters_and_pickles():
    accel.install()
    transform = real.Compose([real.GaussNoise(p=1), real.RandomGamma(p=1), real.Blur(p=0)])
    result = transform(image=IMAGE)["image"]
    noise, gamma, blur = (part.get_applied_params() for part in transform)
    assert noise["noise_map"].shape == IMAGE.shape and 0.8 <= gamma["gamma"] <= 1.2 and blur == {}
    stored = pickle.dumps(transform)
    assert b"stoker" not in stored
    accel.uninstall()
    image = IMAGE
    for part in pickle.loads(stored)[:2]:
        image = part.apply_with_params(part.params, image=image)["image"]
    assert np.abs(image.astype(int) - result).max() <= 2


class Brighten(real.ImageOnlyTransform):
    calls = 0

    def apply(self, img, **params):
        self.calls += 1
        if img.shape[0] == 1:
            raise ValueError("too flat")
        return np.maximum(img, 200)


def test_what_has_no_twin_runs_as_itself_and_is_reported(monkeypatch):
    patched = real.VerticalFlip(p=1)
    patched.should_apply = lambda force_apply: False
    monkeypatch.setattr(real.InvertImg, "apply", lambda self, img, **params: img)
    parts = [real.HorizontalFlip(p=1), Brighten(p=1), real.Emboss((0, 0), p=1), patched, real.InvertImg(p=1)]
    with reporting() as report:
        result = real.Compose(parts)(image=IMAGE)["image"]
    np.testing.assert_array_equal(result, np.maximum(IMAGE[:, ::-1], 200))
    for reason in "subclass of ImageOnlyTransform", "no twin", "should_apply is patched", "InvertImg.apply is patched":
        assert report.count("Fell back", reason) == 1


def test_errors_are_the_originals_and_user_code_runs_once():
    transform, brighten = real.Compose([real.RandomCrop(99, 99)]), Brighten(p=1)
    with pytest.raises(Exception) as expected:
        transform(image=IMAGE)
    accel.install()
    with pytest.raises(expected.type) as got:
        transform(image=IMAGE)
    assert str(got.value) == str(expected.value)
    with pytest.raises(ValueError, match="too flat"):
        real.Compose([real.HorizontalFlip(), brighten])(image=IMAGE[:1])
    assert brighten.calls == 1


def test_replay_and_ignored_old_arguments_behave_as_installed():
    accel.install()
    with warnings.catch_warnings(action="ignore"):
        assert real.Compose([real.InvertImg(p=0, always_apply=True)])(image=IMAGE)["image"] is IMAGE
    results = real.ReplayCompose([real.RandomCrop(9, 9), real.RandomGamma()])(image=IMAGE)
    np.testing.assert_array_equal(real.ReplayCompose.replay(results["replay"], image=IMAGE)["image"], results["image"])


def test_another_version_is_left_alone(monkeypatch):
    monkeypatch.setattr(real, "__version__", "1.4.24")
    original = real.Compose.__call__
    with pytest.warns(UserWarning, match="Albumentations 2.0.8, not 1.4.24"):
        accel.install()
    assert real.Compose.__call__ is original


class Augmented(torch.utils.data.Dataset):
    def __init__(self, make):
        self.make, self.transform = make, make(0)

    def __len__(self):
        return 6

    def __getitem__(self, index):
        return (self.transform or self.make(index))(image=IMAGE)["image"]


@pytest.mark.slow
@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_loaders_draws_differ_by_sample_and_epoch_but_not_by_workers(is_compiled):
    accel.install()
    dataset, runs = Augmented(lambda index: make_chain(seed=5)), []
    if is_compiled:
        dataset = ImageList(np.stack([IMAGE] * 8), transform=dataset.transform)
    for workers in 0, 2:
        loader = torch.utils.data.DataLoader(copy.deepcopy(dataset), 8 if is_compiled else 2, num_workers=workers)
        torch.manual_seed(0)
        runs.append(torch.cat([batch[0] if isinstance(batch, list) else batch for batch in [*loader, *loader]]))
    assert torch.equal(*runs) and len(runs[0].unique(dim=0)) == 2 * len(dataset)


class Derived(real.Compose):
    pass


@pytest.mark.parametrize(
    "make",
    [
        lambda: real.ReplayCompose([real.RandomCrop(9, 9)]),
        lambda: Derived([real.RandomCrop(9, 9)], p=0.99),
        lambda: real.Emboss(p=1),
        lambda: real.RandomCrop(9, 9),
    ],
)
def test_originals_draw_by_the_samples_place_too(make):
    accel.install()
    runs = []
    for dataset in Augmented(lambda index: make()), Augmented(lambda index: make()):
        torch.manual_seed(0)
        runs.append(torch.cat([*stoker.DataLoader(dataset, 2)]))
    assert torch.equal(*runs) and len(runs[0].unique(dim=0)) == 6


def test_an_object_that_was_given_the_global_generator_keeps_to_it():
    accel.install()
    (transform := make_chain()).set_random_state(np.random.default_rng(), random)
    dataset = Augmented(lambda index: random.seed(index) or transform)
    dataset.transform = None
    assert torch.equal(torch.cat([*stoker.DataLoader(dataset, 2)]), torch.stack([dataset[at] for at in range(6)]))


def test_our_data_sets_leave_an_original_without_a_twin_as_it_is(large_jpegs):
    accel.install()
    transform = Derived([real.Resize(8, 8)], real.BboxParams("coco"), strict=True)
    loader = stoker.DataLoader(ImageFolder(large_jpegs, transform), 2)
    assert next(iter(loader))[0].shape == (2, 8, 8, 3) and "subclass of Compose" in loader.explain()
    assert transform.main_compose and transform.strict and transform.processors


def test_an_object_that_a_sample_seeds_draws_from_that_seed():
    accel.install()
    dataset = Augmented(lambda index: make_chain(seed=index))
    dataset.transform = None
    assert torch.equal(torch.cat([*stoker.DataLoader(dataset, 2)]), torch.stack([dataset[at] for at in range(6)]))


def test_our_data_sets_compile_an_original(large_jpegs):
    accel.install()
    loader = stoker.DataLoader(ImageFolder(large_jpegs, make_chain()), 4)
    assert next(iter(loader))[0].shape == (4, 3, 24, 28)
    assert "a window" in loader.explain()
