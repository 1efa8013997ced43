"""torchvision's and timm's objects in stoker's data sets and loader, with nothing patched."""

import json
import random

import numpy as np
import PIL.Image
import PIL.ImageFile
import pytest
import torch
import torchvision
from timm.data import create_transform
from torchvision import transforms as T
from torchvision.transforms import v2

import stoker
import stoker.datasets
from tests.support import images
from tests.support.vision import assert_same

COMPILED = "Everything is compiled"


@pytest.fixture
def root(tmp_path):
    for number in range(16):
        (tmp_path / str(number % 2)).mkdir(exist_ok=True)
        content = images.jpeg(images.picture(120, 130, seed=number), "444", quality=97)
        (tmp_path / str(number % 2) / f"{number:02}.jpg").write_bytes(content)
    return tmp_path


def assert_compiled_like_torch(dataset, **options):
    loader = stoker.DataLoader(dataset, 4, **options)
    assert loader.explain().startswith(COMPILED)
    for got, expected in zip(loader, torch.utils.data.DataLoader(dataset, 4, **options), strict=True):
        assert_same(got, expected, levels=0)


def test_a_folder_is_compiled_and_follows_changes_to_its_transform(root):
    crop = v2.CenterCrop(20)
    dataset = torchvision.datasets.ImageFolder(root, v2.Compose([crop, v2.RandomVerticalFlip(1), v2.ToImage()]))
    assert_compiled_like_torch(dataset)
    loader = stoker.DataLoader(dataset, 16, collate_fn=list)
    assert type(next(iter(loader))[0][0]) is torchvision.tv_tensors.Image
    crop.size = 8, 9
    assert next(iter(loader))[0][0].shape == (3, 8, 9)


def test_unusual_files_of_a_compiled_folder_have_pillows_pixels(root, monkeypatch):
    deep = images.picture(120, 130, 1, dtype=np.uint16)[..., 0] // 128
    PIL.Image.fromarray(deep).save(root / "0" / "02.jpg", "PNG")
    (root / "0" / "06.jpg").write_bytes(images.encode(images.picture(120, 130), mode="CMYK"))
    damaged = bytearray((root / "1" / "03.jpg").read_bytes())
    damaged[3000:3400] = bytes(400)
    (root / "1" / "03.jpg").write_bytes(damaged)
    (root / "1" / "07.jpg").write_bytes((root / "1" / "07.jpg").read_bytes()[:5000])
    dataset = torchvision.datasets.ImageFolder(root, T.PILToTensor())
    with pytest.raises(OSError, match=r"07\.jpg.*truncated"):
        list(stoker.DataLoader(dataset, 4))
    monkeypatch.setattr(PIL.ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    assert_compiled_like_torch(dataset)


def test_coco_is_compiled_if_its_transform_takes_only_the_image(root):
    listed = [{"id": at, "file_name": str(path.relative_to(root))} for at, path in enumerate(root.glob("*/*"))]
    notes = [{"id": at, "image_id": at, "caption": f"number {at}"} for at in range(16)]
    (file := root / "notes.json").write_text(json.dumps({"images": listed, "annotations": notes}))
    assert_compiled_like_torch(torchvision.datasets.CocoCaptions(root, file, T.ToTensor()))
    joint = torchvision.datasets.CocoDetection(root, file, transforms=v2.ToImage())
    assert "take each sample's annotations" in stoker.DataLoader(joint).explain()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"loader": lambda path: PIL.Image.new("RGB", (9, 9))}, "loader is the user's code"),
        ({"transform": T.Compose([T.ToTensor(), torch.neg])}, "neg is inside it"),
        ({"transform": T.Compose([T.RandomApply([T.Normalize(0, 1)], 1e-9), T.ToTensor()])}, "refuse it: Normalize"),
    ],
)
def test_a_folder_that_cannot_be_compiled_is_called(root, options, reason):
    dataset = torchvision.datasets.ImageFolder(root, **{"transform": T.ToTensor()} | options)
    loader = stoker.DataLoader(dataset, 2)
    assert_same(next(iter(loader))[0][1], dataset[1][0])
    assert reason in loader.explain()


def test_timms_transform_for_evaluation_is_compiled(root):
    dataset = torchvision.datasets.ImageFolder(root, create_transform(32, interpolation="nearest"))
    assert_compiled_like_torch(dataset)


def test_a_data_set_fuses_what_draws_nothing_and_keeps_the_numbers_of_the_rest(root):
    transform = create_transform(48, is_training=True, interpolation="nearest", re_prob=0.5, auto_augment="rand-n0")
    samples = []
    for library in (torchvision, stoker):
        random.seed(0), torch.manual_seed(0)
        dataset = library.datasets.ImageFolder(root, transform)
        samples.append([dataset[at] for at in range(8)])
    assert_same(*samples)
    loader = stoker.DataLoader(dataset, 2)
    next(iter(loader))
    assert "MaybeToTensor, Normalize" in loader.explain()
