"""Turning it on and off, untested versions, and what the user's objects show of stoker."""

import copy
import multiprocessing.spawn
import pickle
import sys
import threading
import warnings

import cv2
import numpy as np
import PIL
import pytest
import torch
import torchvision
from PIL import Image, ImageOps
from torch.utils.data import DataLoader

from stoker import accel
from stoker._lazy.image.image import LazyImage
from tests.accel.support import reporting
from tests.support import images

pytestmark = pytest.mark.filterwarnings("ignore:The image decoding")


@pytest.fixture
def path(large_jpegs):
    return str(large_jpegs / "0/0.jpg")


def take_snapshot():
    owners = cv2, Image, ImageOps, DataLoader, torch.ops.image, multiprocessing.spawn, torchvision.transforms.Compose
    attributes = {(owner.__name__, name): value for owner in owners for name, value in vars(owner).items()}
    return attributes | Image.OPEN | {"finders": list(sys.meta_path)}


def test_uninstall_puts_everything_back(path):
    def use():
        torchvision.io.decode_jpeg(torchvision.io.read_file(path)), torchvision.io.read_image(path)
        return list(DataLoader([1, 2]))

    Image.init(), use(), torch.ops.image.decode_png  # these are registered at first use
    before = take_snapshot()
    accel.install()
    accel.install()
    imread, image = cv2.imread, Image.open(path)
    use()
    assert take_snapshot() != before
    accel.uninstall()
    assert take_snapshot() == before
    assert isinstance(image, LazyImage) and not isinstance(Image.open(path), LazyImage)
    assert (imread(path)[..., ::-1] == np.asarray(image)).all()


def test_images_are_lazy_on_every_thread(path):
    opened = []
    accel.install()
    thread = threading.Thread(target=lambda: opened.append(Image.open(path)))
    thread.start(), thread.join()
    assert isinstance(opened[0], LazyImage)


def test_the_ipython_extension(path, tmp_path, monkeypatch):
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell = InteractiveShell(config=Config(HistoryManager={"enabled": False}))
    shell.run_line_magic("load_ext", "stoker.accel")
    image = Image.open(path)
    assert isinstance(image, LazyImage)
    shown = shell.display_formatter.format(image, include=["text/plain"])[0]
    shell.run_line_magic("unload_ext", "stoker.accel")
    image = Image.open(path)
    assert not isinstance(image, LazyImage)
    assert shown == shell.display_formatter.format(image, include=["text/plain"])[0]


class Photos(torch.utils.data.Dataset):
    def __init__(self, paths):
        self.images = [Image.open(path) for path in paths]
        self.thumbnails = [image.convert("RGB").resize((8, 8), Image.NEAREST) for image in self.images]
        self.readers = cv2.imread, torchvision.io.read_image, ImageOps.pad, Image.open
        self.transform = torchvision.transforms.Compose([torchvision.transforms.CenterCrop(4), np.array])

    def __len__(self):
        return len(self.images)

    def __getitem__(self, index):
        return self.transform(self.images[index].convert("RGB"))


def test_pickles_and_reprs_are_those_without_stoker(path, tmp_path):
    (tmp_path / "a.png").write_bytes(images.encode(images.picture(70, 80), "PNG", mode="P"))

    def run():
        loader = DataLoader(Photos([path, tmp_path / "a.png"]), 2, num_workers=1)
        list(loader)
        held = [*loader.dataset.images, *loader.dataset.thumbnails, loader.dataset.transform, loader]
        shown = [repr(item).partition(" at 0x")[0] for item in held]
        return loader, shown, sorted(vars(loader)), pickle.dumps(loader)

    _, *expected, plain = run()
    accel.install()
    loader, *found, pickled = run()
    assert found == expected
    assert b"stoker" not in pickled
    assert type(loader) is DataLoader and copy.deepcopy(loader)._iterator is None
    accel.uninstall()
    ours, theirs = pickle.loads(pickled), pickle.loads(plain)
    assert vars(ours.dataset).keys() == vars(theirs.dataset).keys()
    for name in ("images", "thumbnails", "readers"):
        assert getattr(ours.dataset, name) == getattr(theirs.dataset, name)


class Opened(list):
    def __getitem__(self, index):
        return np.array(Image.open(super().__getitem__(index)))


@pytest.mark.parametrize(
    ("module", "use", "trace"),
    [
        (cv2, lambda path: cv2.imread(path), "cv2"),
        (torchvision, torchvision.io.read_image, "torchvision"),
        (PIL, lambda path: list(DataLoader(Opened([path]), num_workers=1)), "decoding"),
        (torch, lambda path: list(DataLoader([path])), "DataLoader"),
    ],
)
def test_an_untested_version_warns_once_and_is_left_alone(module, use, trace, path, monkeypatch):
    with reporting() as report:
        use(path)
    assert trace in report.text
    monkeypatch.setattr(module, "__version__", f"{module.__version__.partition('.')[0]}99.1")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with reporting() as report:
            use(path), use(path)
    (message,) = [str(warning.message) for warning in caught if "stoker.accel" in str(warning.message)]
    assert f"not {module.__version__}" in message
    assert trace not in report.text


def test_the_report_says_what_fell_back_and_why_and_keeps_names_as_text(path, tmp_path):
    (tmp_path / "a.bmp").write_bytes(images.encode(images.picture(70, 80), "BMP"))
    with reporting() as report:
        for _ in range(3):
            Image.open(path).crop((0, 0, 9, 9)).split()
        Image.open(tmp_path / "a.bmp").load()
        list(DataLoader(type("Odd\x1b[2J\n", (list,), {})([1])))
    assert report.count("Fused", "^decoding, crop$") == 3
    assert report.count("Forced pixels to be computed", r"Image.split\(\) \(.*test_activation.py:\d+\): Crop") == 3
    assert report.count("Fell back", "Pillow's decoder, for BMP: only sound JPEG") == 1
    assert r"Odd\x1b[2J\n" in report.text
