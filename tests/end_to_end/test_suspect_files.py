"""A JPEG with data left over after its blocks, in pipelines, loaders and data sets."""

import multiprocessing
import os
import pickle
import shutil
import warnings

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image, ImageFile

import stoker
from stoker import DataError, DataWarning, fn, pipeline_def
from stoker._core import suspects
from stoker.datasets import ImageFolder
from stoker.plugin.pytorch import DALIGenericIterator
from stoker.transforms import v2
from tests.support.images import jpeg, pad_restarts, picture, with_leftover

CLEAN = [jpeg(picture(96, 128, seed=seed), restart_interval=4) for seed in range(4)]
TRANSFORM = v2.Compose([v2.CenterCrop(16), v2.PILToTensor()])


@pytest.fixture(autouse=True)
def nothing_named_yet():
    suspects._NAMED_IN_PROCESS._digests[:] = memoryview(bytes(8 * suspects.MAX_NAMED)).cast("Q")


@pytest.fixture
def suspect(tmp_path):
    """The third of four files, each in a class of its own. The second has plain padding."""
    for label, content in enumerate([CLEAN[0], pad_restarts(CLEAN[1], b"\0"), with_leftover(CLEAN[2]), CLEAN[3]]):
        (tmp_path / str(label)).mkdir()
        (tmp_path / str(label) / "a.jpg").write_bytes(content)
    return str(tmp_path / "2" / "a.jpg")


def sources_of(caught):
    assert all(warning.category is DataWarning for warning in caught)
    return [warning.message.source for warning in caught]


@pipeline_def(batch_size=4, seed=1, num_threads=2, enable_conditionals=True)
def corners(root, device="cpu"):
    files, labels = fn.readers.file(file_root=root, name="reader")
    if labels[0] > 0:
        images = fn.decoders.image_crop(files, crop=(8, 8), crop_pos_y=0, device=device)
    else:
        images = fn.decoders.image_crop(files, crop=(8, 8), device=device)
    return images, labels


PIPELINES = [{}, {"debug": True}, {"optimize": False}, {"image_cache_bytes": 2**20}, {"device": "mixed"}]


@pytest.mark.filterwarnings("ignore:.*on the CPU")
@pytest.mark.parametrize("options", PIPELINES, ids=str)
def test_a_pipeline_warns_once_skips_or_raises(tmp_path, suspect, options, recwarn):
    warnings.simplefilter("always", DataWarning)
    pipe = corners(tmp_path, **options)
    for _ in range(3):
        images, labels = pipe.run()
        assert labels.as_array().ravel().tolist() == [0, 1, 2, 3]
        np.testing.assert_array_equal(images.as_cpu().at(2), np.asarray(Image.open(suspect))[:8, 60:68])
    (warning,) = [warning for warning in recwarn if warning.category is DataWarning]
    assert (warning.message.source, warning.filename) == (suspect, __file__)
    assert str(warning.message).startswith(f"{suspect}: possibly damaged JPEG")

    skipping, strict = corners(tmp_path, on_error="skip", **options), corners(tmp_path, strict_decoding=True, **options)
    for _ in range(3):
        assert 2 not in skipping.run()[1].as_array()
        with pytest.raises(DataError, match="left over") as caught:
            strict.run()
        assert skipping.skipped == [caught.value.source] == [suspect]
    assert sum(warning.category is DataWarning for warning in recwarn) == 1


@pytest.mark.parametrize("debug", [False, True])
def test_an_iterator_warns_once(tmp_path, suspect, debug):
    with pytest.warns(DataWarning) as caught:
        pipe = corners(tmp_path, debug=debug)
        iterator = DALIGenericIterator(pipe, ["image", "label"], reader_name="reader", auto_reset=True)
        assert [len(list(iterator)) for _ in range(3)] == [1, 1, 1]
    assert sources_of(caught) == [suspect]


def test_both_files_of_a_pair_are_named(tmp_path, suspect):
    paths = [suspect, str(shutil.copy(suspect, tmp_path / "mask.jpg"))]
    with stoker.Pipeline(batch_size=1) as pipe:
        pipe.set_outputs(*(fn.decoders.image(fn.readers.file(files=[path])[0]) for path in paths))
    with pytest.warns(DataWarning) as caught:
        pipe.run()
    assert sorted(sources_of(caught)) == sorted(paths)


def test_only_so_many_files_are_named(tmp_path):
    (tmp_path / "class").mkdir()
    for number in range(suspects.MAX_NAMED + 20):
        (tmp_path / "class" / f"{number}.jpg").write_bytes(with_leftover(jpeg(picture(8, 8))))
    pipe, dataset = corners(tmp_path, batch_size=60), ImageFolder(tmp_path)
    for load_all in (lambda: (pipe.run(), pipe.run()), lambda: list(dataset)):
        with pytest.warns(DataWarning) as caught:
            load_all(), load_all()
        assert len(set(sources_of(caught))) == len(caught) == suspects.MAX_NAMED
        assert ["stoker check" in str(warning.message) for warning in caught[-2:]] == [False, True]


def test_the_warning_survives_pickling():
    warning = pickle.loads(pickle.dumps(DataWarning("a.jpg", "it is odd")))
    assert (warning.source, warning.cause, str(warning)) == ("a.jpg", "it is odd", "a.jpg: it is odd")


class Wrapper(torch.utils.data.Dataset):
    """Takes a loader off the engine."""

    def __init__(self, dataset):
        self.dataset = dataset

    def __len__(self):
        return len(self.dataset)

    def __getitem__(self, index):
        return self.dataset[index]


class Stream(Wrapper, torch.utils.data.IterableDataset):
    def __iter__(self):
        return map(self.dataset.__getitem__, range(len(self.dataset)))


def do_nothing(worker):
    pass


def list_labels(loader):
    return [label for _, labels in loader for label in labels.tolist()]


@pytest.mark.parametrize(
    ("wrap", "options"),
    [
        (None, {}),
        (None, {"image_cache_bytes": 2**20}),
        (Wrapper, {}),
        (Wrapper, {"image_cache_bytes": 2**20}),
        (Stream, {}),
        pytest.param(None, {"num_workers": 1, "worker_init_fn": do_nothing}, marks=pytest.mark.slow),
        pytest.param(Wrapper, {"num_workers": 1}, marks=pytest.mark.slow),
    ],
)
def test_a_loader_warns_once_skips_or_raises(tmp_path, suspect, wrap, options):
    def make_loader(**own):
        dataset = ImageFolder(tmp_path, TRANSFORM)
        return stoker.DataLoader(wrap(dataset) if wrap else dataset, 2, **options, **own)

    loader = make_loader()
    with pytest.warns(DataWarning) as caught:
        assert list_labels(loader) == list_labels(loader) == [0, 1, 2, 3]
    assert sources_of(caught) == [suspect]

    loader = make_loader(on_error="skip")
    with pytest.warns(UserWarning, match="Skipped") as caught:
        assert 2 not in list_labels(loader) + list_labels(loader)
    assert (len(caught), loader.skipped) == (1, [suspect])

    with pytest.raises(DataError, match="left over") as error:
        list_labels(make_loader(strict_decoding=True))
    assert error.value.source == suspect and isinstance(error.value, OSError)


@pytest.mark.parametrize("loads_truncated", [False, True])
def test_a_data_set_warns_once(tmp_path, suspect, monkeypatch, loads_truncated):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", loads_truncated)
    dataset = ImageFolder(tmp_path)
    with pytest.warns(DataWarning) as caught:
        for index in [0, 1, 2, 3] * 2:
            np.testing.assert_array_equal(dataset[index][0], Image.open(dataset.samples[index][0]))
    assert sources_of(caught) == [suspect]


def test_stoker_io_warns_once(suspect):
    with pytest.warns(DataWarning) as caught:
        for _ in range(2):
            np.testing.assert_array_equal(stoker.io.decode_image(suspect).permute(1, 2, 0), Image.open(suspect))
    assert sources_of(caught) == [suspect]


class OpensWithPillow(Wrapper):
    def __getitem__(self, index):
        return TRANSFORM(Image.open(self.dataset[index]).convert("RGB")), index


@pytest.mark.parametrize("options", [{}, {"on_error": "skip"}], ids=str)
def test_what_pillow_opens_is_named_but_not_refused(tmp_path, suspect, options):
    loader = stoker.DataLoader(OpensWithPillow(sorted(tmp_path.glob("*/*.jpg"))), 2, **options)
    with pytest.warns(DataWarning) as caught:
        assert list_labels(loader) == list_labels(loader) == [0, 1, 2, 3]
    assert sources_of(caught) == [suspect]


@pytest.mark.parametrize("options", [{}, {"on_error": "skip"}], ids=str)
def test_so_is_what_pillow_decodes_for_torchvisions_compiled_folder(tmp_path, suspect, options):
    (tmp_path / "1" / "a.jpg").write_bytes(CLEAN[1])
    loader = stoker.DataLoader(torchvision.datasets.ImageFolder(tmp_path, TRANSFORM), 2, **options)
    with pytest.warns(DataWarning) as caught:
        assert list_labels(loader) == list_labels(loader) == [0, 1, 2, 3]
    assert sources_of(caught) == [suspect] and loader.explain().startswith("Everything is compiled")


@pytest.mark.slow
def test_forked_workers_do_not_repeat_each_other(tmp_path, suspect):
    def count_warnings():
        with warnings.catch_warnings(record=True, action="always", category=DataWarning) as caught:
            ImageFolder(tmp_path)[2]
        os._exit(len(caught))

    workers = [multiprocessing.get_context("fork").Process(target=count_warnings) for _ in range(2)]
    for worker in workers:
        worker.start()
        worker.join()
    assert [worker.exitcode for worker in workers] == [1, 0]
