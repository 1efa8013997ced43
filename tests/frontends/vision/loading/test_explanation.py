import inspect
import pickle
import random

import numpy as np
import PIL.Image
import pytest
import torch
from torch.utils import data

from stoker import DataLoader, datasets, fn, pipeline_def
from stoker.transforms import v2 as T
from tests.support.images import jpeg, picture


class Photos(data.Dataset):
    def __init__(self, path):
        self.path, self.calls, self.transform = path, 0, T.Compose([T.RandomCrop(8), T.ToImage()])

    def __len__(self):
        return 4

    def __getitem__(self, index):
        self.calls += 1
        image = PIL.Image.open(self.path).convert("RGB")
        fused = self.transform(image)
        image.putpixel((0, 0), (1, 2, 3))
        return fused


def find_line(text):
    lines, first = inspect.getsourcelines(Photos)
    return f"{__file__}:{first + next(number for number, line in enumerate(lines) if text in line)}"


@pytest.fixture
def photos(tmp_path):
    (path := tmp_path / "photo.jpg").write_bytes(jpeg(picture(100, 120)))
    return Photos(path)


def assert_tells_all(text):
    fused, forced = text.split("Forced")
    assert f"{find_line('fused =')}: decoding, RandomCrop, ToImage" in fused
    assert forced.count(find_line("putpixel")) == 1 and "Crop and resize before it" in forced


@pytest.mark.parametrize("workers", [0, 2])
def test_it_tells_what_the_batches_did(photos, workers):
    list(loader := DataLoader(photos, 2, num_workers=workers))
    assert_tells_all(loader.explain())
    list(plain := DataLoader(photos, 2, lazy_images=False))
    assert "lazy_images=False" in plain.explain() and "decoding" not in plain.explain()


def test_a_trial_disturbs_nothing(photos):
    def capture():
        states = torch.get_rng_state().tolist(), random.getstate(), np.random.get_state()[1].tolist()
        return states, loader.state_dict(), loader.stats(), photos.calls

    loader = DataLoader(photos, 2, shuffle=True, num_workers=2)
    before = capture()
    assert_tells_all(loader.explain())
    assert capture() == before


def test_no_trial_where_that_is_unsafe(photos):
    for options in ({}, {"num_workers": 1, "sampler": iter([1, 2])}):
        assert "known after the first batch" in DataLoader(photos, **options).explain() and not photos.calls


def test_stokers_data_sets_are_tried_without_workers(photo_folder):
    assert "to_image" in DataLoader(datasets.ImageFolder(photo_folder, lambda image: T.ToImage()(image))).explain()
    assert "ZeroDivisionError" in DataLoader(datasets.ImageFolder(photo_folder, lambda image: 1 / 0)).explain()


def test_a_notebook_shows_lines_and_no_markup():
    class Printer(list):
        text = list.append

    def named(images):
        return images

    named.__name__ = "<b>"

    @pipeline_def(batch_size=2)
    def define():
        return fn.python_function(fn.random.uniform(), function=named)

    (pipe := define()).run()
    loader = DataLoader(type("<b>", (list,), {})([1]))
    for shown in (loader.explain(), pipe.explain(), pipe.stats(), loader.stats()):
        shown._repr_pretty_(printer := Printer(), False)
        assert printer == [str(shown)] and shown._repr_html_().startswith("<pre") and "<b>" not in shown._repr_html_()
    assert "&lt;b&gt;" in loader.explain()._repr_html_() and "&lt;b&gt;" in pipe.stats()._repr_html_()
    assert isinstance(pipe.explain(), str) and type(pickle.loads(pickle.dumps(loader.explain()))) is str
