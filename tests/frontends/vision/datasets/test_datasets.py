import json
import os
import pickle
import shutil

import numpy as np
import pytest
import torch
import torchvision.datasets

import stoker
from stoker import datasets
from tests.support.vision import OURS, THEIRS, assert_same

EXACT = {"levels": 0, "tolerance": 0}


@pytest.fixture
def folder(photo_folder, tmp_path):
    root = shutil.copytree(photo_folder, tmp_path / "photos")
    for name in ("class0/deep/er/b.JPG", "class0/deep-x/a.jpeg", "class0/deep/z.png", "class2/notes.txt"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(root / "class0/00.jpg", root / name)
    return root


def test_an_image_folder_is_torchvisions(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    for root in (folder, "photos"):
        ours, theirs = datasets.ImageFolder(root), torchvision.datasets.ImageFolder(root)
        for index in (*range(len(theirs)), -1):
            assert_same(ours[index], theirs[index], **EXACT)
        for name in ("samples", "imgs", "targets", "classes", "class_to_idx", "root", "extensions"):
            assert getattr(ours, name) == getattr(theirs, name)
        assert repr(ours) == repr(theirs)
        assert ours.imgs is ours.samples
    with pytest.raises(IndexError):
        datasets.ImageFolder(folder)[len(theirs)]


def test_transforms_and_a_loader_of_ones_own(folder):
    def make(library, lib):
        transform = lib.T.Compose([lib.T.ToImage(), lambda image: image[:, :9]])
        return library.ImageFolder(
            folder,
            transform,
            lambda label: [label],
            is_valid_file=lambda path: "1" in path[-6:] or "z" in path[-6:],
            allow_empty=True,
        )

    ours, theirs = make(datasets, OURS), make(torchvision.datasets, THEIRS)
    assert_same(list(ours), list(theirs), **EXACT)
    texts = datasets.DatasetFolder(folder, os.path.basename, (".txt",), str.upper, allow_empty=True)
    assert list(texts) == [("NOTES.TXT", 2)]


def test_hidden_files_and_circular_links_are_left_out(folder):
    before = datasets.ImageFolder(folder).samples
    shutil.copytree(folder / "class1", folder / ".ipynb_checkpoints")
    shutil.copytree(folder / "class1", folder / "class1/.ipynb_checkpoints")
    (folder / "class0/._00.jpg").write_bytes(b"resource fork")
    (folder / "class0/deep/up").symlink_to(folder / "class0")
    os.mkfifo(folder / "class0/pipe.jpg")
    assert datasets.ImageFolder(folder).samples == before


def test_folders_without_samples(tmp_path, folder):
    (folder / "empty").mkdir()
    with pytest.raises(FileNotFoundError, match=r"\['empty'\] have no file"):
        datasets.ImageFolder(folder)
    assert datasets.ImageFolder(folder, allow_empty=True).class_to_idx["empty"] == 3
    with pytest.raises(FileNotFoundError, match="no class folders"):
        datasets.ImageFolder(folder / "empty")
    with pytest.raises(FileNotFoundError, match="missing"):
        datasets.ImageFolder(tmp_path / "missing")


def test_subclasses_and_changed_samples(folder):
    class TwoClasses(datasets.ImageFolder):
        def find_classes(self, directory):
            return ["class2", "class1"], {"class2": 0, "class1": 7}

    class Listed(datasets.ImageFolder):
        def make_dataset(self, directory, class_to_idx, **options):
            return super().make_dataset(directory, class_to_idx, **options)[::2]

    assert TwoClasses(folder).targets == [7] * 4 + [0] * 4
    assert Listed(folder).imgs == datasets.ImageFolder(folder).samples[::2]
    dataset = datasets.ImageFolder(folder)
    dataset.samples = dataset.samples[:2]
    dataset.samples[1] = (dataset.samples[1][0], "changed")
    assert [label for _, label in pickle.loads(pickle.dumps(dataset))] == [0, "changed"]


@pytest.mark.parametrize("transform", [None, OURS.T.ToImage(), np.asarray])
def test_a_bad_file_is_named(folder, transform):
    dataset = datasets.ImageFolder(folder, transform)
    (folder / "class0/00.jpg").write_bytes((folder / "class0/00.jpg").read_bytes()[:900])
    (folder / "class0/01.jpg").unlink()
    (folder / "class0/02.jpg").write_text("text")
    for index in range(3):
        with pytest.raises(stoker.DataError, match=f"0{index}.jpg") as caught:
            dataset[index]
        assert isinstance(caught.value, OSError)
        assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.fixture
def coco(photo_folder, tmp_path):
    names = ["class0/00.jpg", "class0/01.jpg", "class0/02.jpg"]
    shared = {"iscrowd": 0, "area": 1.0, "caption": "a wave"}
    annotations = [
        {"id": 1, "image_id": 5, "category_id": 3, "bbox": [1.5, 2, 20, 9], "segmentation": [[2, 2, 20, 3, 9, 10]]},
        {
            "id": 2,
            "image_id": 5,
            "category_id": 8,
            "bbox": [4, 4, 8, 8],
            "segmentation": {"size": [40, 170], "counts": [50, 30, 6720]},
        },
        {"id": 3, "image_id": 6, "category_id": 3, "bbox": [0, 0, 5, 5.0], "segmentation": [[0, 0, 5, 0, 5, 5]]},
    ]
    content = {
        "images": [{"id": 5 + number, "file_name": name} for number, name in enumerate(names)][::-1],
        "annotations": [shared | annotation for annotation in annotations],
        "categories": [{"id": 3}, {"id": 8}],
    }
    (tmp_path / "coco.json").write_text(json.dumps(content))
    return photo_folder, tmp_path / "coco.json"


@pytest.mark.parametrize("name", ["CocoDetection", "CocoCaptions"])
def test_coco_is_torchvisions(coco, name):
    for options in (
        lambda lib: {},
        lambda lib: {"transform": lib.T.ToImage(), "target_transform": len},
        lambda lib: {"transforms": lib.T.PILToTensor()},
    ):
        ours, theirs = (
            getattr(datasets, name)(*coco, **options(OURS)),
            getattr(torchvision.datasets, name)(*coco, **options(THEIRS)),
        )
        assert ours.ids == theirs.ids
        assert_same(list(ours), list(theirs), **EXACT)


@pytest.mark.parametrize("keys", [None, "all", ["masks", "area"]])
def test_typed_coco_targets(coco, keys):
    ours, theirs = (
        library.wrap_dataset_for_transforms_v2(library.CocoDetection(*coco, transforms=lib.T.ToImage()), keys)
        for library, lib in ((datasets, OURS), (torchvision.datasets, THEIRS))
    )
    assert isinstance(ours, datasets.CocoDetection) and len(ours) == 3
    for index in (0, 1):
        (image, target), (their_image, their_target) = pickle.loads(pickle.dumps(ours))[index], theirs[index]
        assert_same((image, dict(sorted(target.items()))), (their_image, dict(sorted(their_target.items()))), **EXACT)
    empty = ours[2][1]
    assert empty.keys() == target.keys()
    assert empty.get("boxes", torch.empty(0, 4)).shape == (0, 4)
    assert empty.get("masks", torch.empty(0, 66, 152)).shape == (0, 66, 152)


def test_a_damaged_annotation_file_is_named(coco):
    coco[1].write_text("{")
    with pytest.raises(ValueError, match=r"coco\.json"):
        datasets.CocoDetection(*coco)
