"""A bad file is caught by the `except` clause that catches it with torchvision."""

import errno
import os
import pickle

import numpy as np
import PIL.Image
import pytest
import torch
import torchvision.transforms.v2

import stoker
import stoker.io
from stoker import datasets
from stoker.transforms import v2
from tests.support.images import encode, picture

JPEG, PNG = (encode(picture(40, 48, 3), format) for format in ("JPEG", "PNG"))
DAMAGE = {
    "missing": lambda path: None,
    "folder": lambda path: path.mkdir(),
    "empty": lambda path: path.write_bytes(b""),
    "text": lambda path: path.write_bytes(b"<html>Not found</html>"),
    "half a JPEG": lambda path: path.write_bytes(JPEG[: len(JPEG) * 3 // 4]),
    "a JPEG's start": lambda path: path.write_bytes(JPEG[:30]),
    "half a PNG": lambda path: path.write_bytes(PNG[: len(PNG) // 2]),
    "a PNG's start": lambda path: path.write_bytes(PNG[:20]),
    "bad PPM": lambda path: path.write_bytes(b"P6 2 2 0 " + bytes(12)),
    "too small": lambda path: path.write_bytes(encode(np.zeros((4, 4, 3), np.uint8), "PNG")),
}


def catch(function):
    with pytest.raises(Exception) as caught:
        function()
    return caught.value


def make_folders(root, damage):
    (root / "class").mkdir()
    (path := root / "class/a.jpg").touch()
    libraries = (datasets, v2), (torchvision.datasets, torchvision.transforms.v2)
    made = [sets.ImageFolder(root, T.Compose([T.RandomCrop(8), T.ToImage()])) for sets, T in libraries]
    path.unlink()
    DAMAGE[damage](path)
    return *made, str(path)


@pytest.mark.parametrize("damage", DAMAGE)
def test_data_sets_and_the_loader(tmp_path, damage):
    ours, theirs, path = make_folders(tmp_path, damage)
    expected = catch(lambda: theirs[0])
    sets = [ours, datasets.ImageList([path], transform=ours.transform)]
    errors = [catch(lambda dataset=dataset: dataset[0]) for dataset in sets]
    errors += [catch(lambda dataset=dataset: list(stoker.DataLoader(dataset))) for dataset in sets]
    for error in (*errors, *pickle.loads(pickle.dumps(errors))):
        assert isinstance(error, stoker.DataError) and isinstance(error, type(expected)) and error.source == path
        assert getattr(error, "errno", None) == getattr(expected, "errno", None)
        assert getattr(error, "filename", None) == getattr(expected, "filename", None)


@pytest.mark.parametrize("damage", ["missing", "text", "too small"])
@pytest.mark.parametrize("loader", [stoker.DataLoader, torch.utils.data.DataLoader], ids=["ours", "torch's"])
@pytest.mark.slow
def test_workers(tmp_path, damage, loader):
    ours, theirs, path = make_folders(tmp_path, damage)
    expected = type(catch(lambda: theirs[0]))
    for transform in (ours.transform, lambda image, steps=ours.transform: steps(image)):
        ours.transform = transform
        batches = iter(loader(ours, num_workers=1))
        with pytest.raises(expected, match=path):
            next(batches)
        assert not list(batches)  # which also ends the worker


def test_bytes_in_memory():
    dataset = datasets.ImageList([JPEG, b"text"], transform=v2.ToImage())
    assert type(catch(lambda: list(stoker.DataLoader(dataset, 2)))) is type(catch(lambda: dataset[1]))


@pytest.mark.parametrize("damage", [name for name in DAMAGE if name != "too small"])
@pytest.mark.parametrize("name", ["read_image", "decode_image", "decode_jpeg", "decode_png"])
def test_io(tmp_path, damage, name):
    DAMAGE[damage](path := tmp_path / "a.jpg")

    def read(io):
        return getattr(io, name)(str(path) if name == "read_image" else io.read_file(str(path)))

    assert isinstance(catch(lambda: read(stoker.io)), type(catch(lambda: read(torchvision.io))))


def test_pillow_does_not_search_all_of_a_huge_bad_jpeg(tmp_path, monkeypatch):
    (tmp_path / "class").mkdir()
    (tmp_path / "class/a.jpg").write_bytes(JPEG[:4] + bytes(2**22))
    sizes = []

    def refuse(file):
        sizes.append(file.seek(0, 2))
        raise PIL.UnidentifiedImageError

    monkeypatch.setattr(PIL.Image, "open", refuse)
    with pytest.raises(PIL.UnidentifiedImageError, match=r"a\.jpg"):
        datasets.ImageFolder(tmp_path)[0]
    assert set(sizes) == {2**20}


def test_an_io_error_leaves_no_class_empty(tmp_path, monkeypatch):
    def lstat(path, **options):
        if os.fspath(path).endswith("cats/"):
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return original(path, **options)

    (tmp_path / "cats").mkdir()
    (tmp_path / "cats/a.jpg").touch()
    original = os.lstat
    monkeypatch.setattr(os, "lstat", lstat)
    with pytest.raises(OSError, match=r"Input/output error.*cats"):
        datasets.ImageFolder(tmp_path, allow_empty=True)
