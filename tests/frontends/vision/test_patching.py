"""Patches of the public modules reach the code behind them."""

import pickle
import shutil

from stoker import datasets, transforms
from stoker.datasets import folder
from tests.support.vision import pil


def test_more_extensions_list_more_files(photo_folder, tmp_path, monkeypatch):
    (tmp_path / "class").mkdir()
    shutil.copy(photo_folder / "class0/00.jpg", tmp_path / "class/a.jfif")
    with monkeypatch.context() as patch:
        patch.setattr(folder, "IMG_EXTENSIONS", (*folder.IMG_EXTENSIONS, ".jfif"))
        assert folder.is_image_file("a.jfif") and len(datasets.ImageFolder(tmp_path)) == 1
    assert not folder.is_image_file("a.jfif")


def test_a_replaced_loader_is_called_only_if_it_is_passed(photo_folder, monkeypatch):
    monkeypatch.setattr(folder, "pil_loader", lambda path: "replaced")
    assert datasets.ImageFolder(photo_folder)[0][0].mode == "RGB"
    assert datasets.ImageFolder(photo_folder, loader=folder.pil_loader)[0][0] == "replaced"


def test_a_class_calls_the_replaced_functional(monkeypatch):
    monkeypatch.setattr(
        transforms.functional, "center_crop", lambda img, _: transforms.functional.crop(img, 0, 0, 2, 3)
    )
    assert transforms.CenterCrop(5)(pil()).size == (3, 2)


def test_the_modules_are_pickled_by_name():
    assert pickle.loads(pickle.dumps(folder)) is folder
