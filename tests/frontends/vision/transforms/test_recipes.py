"""Idioms of real training code: shared seeds, raw annotations, and torchvision's transforms among ours."""

import time

import numpy as np
import pytest
import torch

from stoker import DataLoader, datasets
from stoker._frontends.vision.tracing import chains, programs
from stoker.transforms import v2 as T
from tests.support.loading import labels_of, numbered_set, write_numbered
from tests.support.vision import OURS, THEIRS, assert_same, pil, tensor


@pytest.mark.parametrize("version", [OURS.v1, OURS.T], ids=["v1", "v2"])
def test_one_seed_moves_image_and_mask_alike_however_their_chains_are_cut(version):
    steps = [version.RandomResizedCrop(16), version.RandomHorizontalFlip(), version.RandomRotation(30)]
    variants = [
        version.Compose(steps),
        version.Compose([steps[0], lambda image: image, *steps[1:]]),
        torch.nn.Sequential(*steps),
        version.Compose([type("Own", (type(steps[0]),), {"forward": type(steps[0]).forward})(16), *steps[1:]]),
    ]
    for seed in range(4):
        results = []
        for chain in variants:
            torch.manual_seed(seed)
            results.append(chain(tensor()))
        assert all(torch.equal(result, results[0]) for result in results)


def test_noise_differs_between_steps_images_and_calls():
    noisy = T.Compose([T.MultiView([T.GaussianNoise(clip=False)] * 2)], per_sample=True)
    firsts = [image[0, 0, 0].item() for _ in range(2) for view in noisy(torch.zeros(3, 1, 2, 2)) for image in view]
    assert len(set(firsts)) == 12


def test_raw_annotations_of_any_length_share_a_program(monkeypatch):
    compiled, real = [], programs.CompiledFunction.__init__
    monkeypatch.setattr(programs.CompiledFunction, "__init__", lambda *given: compiled.append(1) or real(*given))
    transform = T.Compose([T.RandomCrop(8), T.ToImage()])
    for count in range(4):
        annotations = [{"segmentation": [[1.5] * count], "id": number} for number in range(count)]
        _, target = transform(pil(), {"mask": OURS.tv.Mask(tensor()), "raw": annotations})
        assert target["mask"].shape == (3, 8, 8)
        assert target["raw"] == annotations and target["raw"] is not annotations
    assert len(compiled) == 1


def detection_sample(tv):
    boxes = tv.BoundingBoxes([[1.0, 2, 9, 9], [0, 0, 0, 0]], format="XYXY", canvas_size=(37, 53))
    points = tv.KeyPoints([[3.0, 4]], canvas_size=(37, 53))
    return pil(), {"masks": tv.Mask(tensor(channels=2)), "boxes": boxes, "points": points, "labels": torch.arange(2)}


@pytest.mark.parametrize("types", [OURS.tv, THEIRS.tv], ids=["our types", "their types"])
def test_torchvisions_transforms_move_everything_inside_our_containers(types):
    def chain(lib):
        padding = THEIRS.T.Pad(2, {THEIRS.tv.Image: 7, "others": 1})
        theirs = [THEIRS.T.RandomHorizontalFlip(1), lib.T.RandomApply([padding], 1), THEIRS.T.SanitizeBoundingBoxes()]
        return lib.T.Compose([lib.T.ToImage(), *theirs, lib.T.Pad(1)])

    image, target = chain(OURS)(*detection_sample(types))
    assert_same((image, target), chain(THEIRS)(*detection_sample(THEIRS.tv)), levels=0)
    assert type(image) is OURS.tv.Image and type(target["masks"]) is types.Mask
    assert type(target["boxes"].format) is types.BoundingBoxFormat


def test_a_data_set_gives_torchvisions_transform_its_own_types(tmp_path):
    def load(path):
        return pil(), OURS.tv.Mask(tensor())

    root, flip = write_numbered(tmp_path / "numbered", 1), THEIRS.T.RandomHorizontalFlip(1)
    for transform in (flip, torch.nn.Sequential(flip)):
        (_, mask), _ = datasets.ImageFolder(root, transform, loader=load)[0]
        assert type(mask) is OURS.tv.Mask and torch.equal(mask, tensor().flip(-1))


@pytest.mark.parametrize("name", ["_AUGMENTATION_SPACE", "_policies", "_apply_image_or_video_transform"])
def test_other_choices_for_automatic_augmentation_are_refused(name):
    changed = T.AutoAugment()
    changed(pil())
    setattr(changed, name, {})
    for transform in (changed, type("Own", (T.RandAugment,), {name: {}})()):
        with pytest.raises(NotImplementedError, match=name):
            transform(pil())


@pytest.mark.parametrize(
    "make",
    [
        lambda v1, f, i: v1.ColorJitter(f(0.25), hue=(f(0), f(0.25))),
        lambda v1, f, i: v1.RandomCrop(i(8), padding=(i(2), i(1))),
        lambda v1, f, i: v1.GaussianBlur(i(3), sigma=f(1)),
        lambda v1, f, i: v1.RandAugment(i(1), i(3)),
    ],
)
def test_the_first_version_takes_numpys_numbers(make):
    assert make(THEIRS.v1, np.float32, np.int64)(tensor()).dtype is torch.uint8
    results = []
    for numbers in ((np.float32, np.int64), (float, int)):
        torch.manual_seed(0)
        results.append(make(OURS.v1, *numbers)(tensor()))
    assert torch.equal(*results)


def test_images_keep_their_labels_if_the_data_set_changes_during_a_loop(tmp_path):
    dataset = numbered_set(write_numbered(tmp_path / "numbered"), "engine")
    batches = iter(DataLoader(dataset, 2))
    next(batches)
    time.sleep(0.2)  # for the next batches to be read ahead
    dataset.samples.reverse()
    assert len(labels_of(batches)) == 4


@pytest.mark.parametrize("noise", [T.Dropout(0.3), T.AdditiveGaussianNoise(scale=20), T.SaltAndPepper(0.3)], ids=repr)
def test_views_have_noise_of_their_own_in_a_compiled_loader(tmp_path, noise):
    view = T.Compose([noise, T.ToImage()])
    loader = DataLoader(datasets.ImageFolder(write_numbered(tmp_path / "numbered", 1), T.MultiView([view, view])))
    assert loader.explain().startswith("Everything is compiled")
    assert len({images.numpy().tobytes() for _ in range(2) for views, _ in loader for images in views}) == 4


def test_a_patch_of_a_class_runs_on_every_call(monkeypatch):
    tops = iter(range(3))
    monkeypatch.setattr(OURS.v1.RandomCrop, "get_params", staticmethod(lambda image, size: (next(tops), 0, *size)))
    chains.find_override.cache_clear()  # as if no crop had been called yet
    transform = OURS.v1.Compose([OURS.v1.RandomCrop(4)])
    try:
        assert all(torch.equal(transform(tensor()), tensor()[:, top : top + 4, :4]) for top in range(3))
    finally:
        chains.find_override.cache_clear()


def test_no_class_of_ours_counts_as_patched():
    classes = [cls for version in (OURS.v1, T) for cls in vars(version).values() if isinstance(cls, type)]
    assert len(classes) > 100
    assert not [cls for cls in classes if issubclass(cls, chains.Fusable) and chains.find_override(cls)]


@pytest.mark.slow
def test_transforms_can_be_part_of_a_compiled_model():
    layers = torch.nn.Sequential(T.RandomCrop(9), OURS.v1.Normalize([0.5], [0.25]), torch.nn.Conv2d(3, 1, 1))

    def model(images):
        return layers(T.functional.resize(images * 2, [12]))

    for size in (20, 21):
        results = []
        for run in (model, torch.compile(model, backend="eager")):
            torch.manual_seed(size)
            results.append(run(tensor(size, dtype=np.float32, leading=(2,))))
        torch.testing.assert_close(*results)
