import copy
import os
import pickle
import threading
import time

import numpy as np
import PIL.Image
import pytest
import torch
import torchvision
from torch.utils import data

import stoker
from stoker import DataLoader, datasets
from stoker.transforms import v2 as T
from tests.support.images import jpeg, picture
from tests.support.loading import WAYS, bytes_of, labels_of, numbered_set, options_for, unchanged, write_numbered
from tests.support.vision import OURS, THEIRS, assert_same

every_way = pytest.mark.parametrize("way", [*WAYS[:2], pytest.param(WAYS[2], marks=pytest.mark.slow)])


@pytest.fixture
def root(tmp_path):
    return write_numbered(tmp_path / "numbered")


def is_compiled(loader):
    return loader.explain().startswith("Everything is compiled")


def validation(lib):
    steps = [lib.T.Resize(32), lib.T.CenterCrop(24), lib.T.ToImage(), lib.T.ToDtype(torch.float32, scale=True)]
    return lib.T.Compose([*steps, lib.T.Normalize([0.5, 0.4, 0.3], [1, 0.9, 0.8])])


@pytest.mark.parametrize("workers", [0, 2])
def test_batches_are_torchs(photo_folder, workers):
    ours = DataLoader(datasets.ImageFolder(photo_folder, validation(OURS)), 5, num_workers=workers)
    theirs = data.DataLoader(torchvision.datasets.ImageFolder(photo_folder, validation(THEIRS)), 5)
    assert is_compiled(ours) and "a window" in ours.explain()
    assert isinstance(ours, data.DataLoader) and len(ours) == len(iter(ours)) == 3
    batches = list(ours)
    assert_same(batches, list(theirs), tolerance=1.01 / 255 / 0.8)
    assert batches[0][0].is_contiguous()


SAMPLING = {
    "shuffle": lambda dataset: {"batch_size": 4, "shuffle": True},
    "drop_last": lambda dataset: {"batch_size": 4, "shuffle": True, "drop_last": True},
    "generator": lambda dataset: {"batch_size": 3, "shuffle": True, "generator": torch.Generator().manual_seed(4)},
    "weighted": lambda dataset: {"batch_size": 4, "sampler": data.WeightedRandomSampler(range(len(dataset)), 9)},
    "distributed": lambda dataset: {"batch_size": 2, "sampler": data.DistributedSampler(dataset, 3, 1)},
    "tensor": lambda dataset: {"batch_size": 2, "sampler": data.SubsetRandomSampler(torch.tensor([5, -1, 0]))},
    "batches": lambda dataset: {"batch_sampler": [[1], [5, 4, 3, 2], [0, 0]]},
}


@every_way
@pytest.mark.parametrize("sampling", SAMPLING)
def test_a_seed_gives_torchs_order(root, sampling, way):
    whole = numbered_set(root, way)
    parts = data.random_split(whole, [4, 6], torch.Generator().manual_seed(0))
    dataset = data.ConcatDataset([parts[1], data.Subset(parts[0], [3, 1])])
    plain = [whole.targets[index] for index in (*parts[1].indices, parts[0].indices[3], parts[0].indices[1])]
    torch.manual_seed(1)
    theirs = data.DataLoader(plain, **SAMPLING[sampling](plain))
    expected = [[batch.tolist() for batch in theirs] for _ in range(2)]
    torch.manual_seed(1)
    ours = DataLoader(dataset, **SAMPLING[sampling](dataset), **options_for(way))
    assert is_compiled(ours) == (way == "engine")
    assert [labels_of(ours) for _ in range(2)] == expected


@every_way
def test_draws_follow_the_seed_and_not_the_workers(root, way):
    def epochs(seed, **options):
        torch.manual_seed(seed)
        loader = DataLoader(numbered_set(root, way), 4, **options)
        return bytes_of(loader), bytes_of(loader)

    first, second = epochs(1, **options_for(way))
    assert first != second
    assert (first, second) == epochs(1, num_workers=1 if way == "engine" else 0)
    assert first != epochs(2, **options_for(way))[0]
    images, _ = next(iter(DataLoader(numbered_set(root, way), 8, sampler=[3] * 8, **options_for(way))))
    assert len(images.unique(dim=0)) > 5


@every_way
@pytest.mark.parametrize("persistent", [False, True])
def test_each_loop_is_a_full_epoch(root, way, persistent):
    options = options_for(way) | {"persistent_workers": persistent and way != "caller"}
    loader = DataLoader(numbered_set(root, way), 4, **options)
    whole = [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]
    held = next(iter(loader))
    before = bytes_of([held])
    assert labels_of(loader) == whole
    pairs = list(zip(loader, loader, strict=True))
    assert labels_of(pair[0] for pair in pairs) == labels_of(pair[1] for pair in pairs) == whole
    assert bytes_of([held]) == before
    assert labels_of(pickle.loads(pickle.dumps(loader))) == labels_of(copy.copy(loader)) == whole


def test_parts_keep_their_own_transforms(root):
    def part(*steps):
        return datasets.ImageFolder(root, T.Compose([*steps, T.ToImage()]))

    joined = part(T.CenterCrop(8)) + part(T.CenterCrop(8), T.RandomVerticalFlip(1))
    loader = DataLoader(joined, 20)
    ((images, labels),) = loader
    assert is_compiled(loader) and labels.tolist() == [*range(10)] * 2
    assert torch.equal(images[:10], images[10:].flip(2))
    unlike = DataLoader(joined + part(T.CenterCrop(8), T.ToImage(), T.ToDtype(torch.float32)), 10)
    assert "different types" in unlike.explain()
    assert [images.dtype for images, _ in unlike] == [torch.uint8, torch.uint8, torch.float32]


def test_changes_take_effect_in_the_next_epoch(root):
    dataset = numbered_set(root, "engine")
    loader = DataLoader(dataset, 10)
    assert next(iter(loader))[0].shape == (10, 3, 8, 8)
    dataset.transform.transforms[0].size = (4, 6)
    del dataset.samples[7:]
    assert next(iter(loader))[0].shape == (7, 3, 4, 6)
    dataset.transform.transforms.append(lambda image: image[:1])
    assert next(iter(loader))[0].shape == (7, 1, 4, 6)
    dataset.transform = T.ToImage()
    assert next(iter(loader))[0].shape == (7, 3, 24, 32)


def test_several_views_come_from_one_decode(photo_folder):
    view = T.Compose([T.RandomResizedCrop(16), T.ToImage()])
    loader = DataLoader(datasets.ImageFolder(photo_folder, T.MultiView([view, view, validation(OURS)])), 6)
    (first, second, third), _ = next(iter(loader))
    assert loader.explain().count("= decode(") == 1
    assert first.shape == second.shape == (6, 3, 16, 16) and third.shape == (6, 3, 24, 24)
    assert not torch.equal(first, second)


def test_collate_fn_and_target_transform_get_torchvisions_values(photo_folder):
    for make in (lambda lib: None, lambda lib: lib.T.ToImage(), lambda lib: lib.T.FiveCrop(9)):
        ours, theirs = (
            loader(library.ImageFolder(photo_folder, make(lib), str), 5, collate_fn=lambda batch: batch)
            for loader, library, lib in ((DataLoader, datasets, OURS), (data.DataLoader, torchvision.datasets, THEIRS))
        )
        assert is_compiled(ours)
        assert_same(list(ours), list(theirs), levels=0)
    with pytest.raises(RuntimeError, match="equal size"):
        next(iter(DataLoader(datasets.ImageFolder(photo_folder, T.ToImage()), 2)))


def test_without_batching(root):
    image, label = next(iter(DataLoader(numbered_set(root, "engine"), None)))
    assert (image.shape, label) == ((3, 8, 8), 0)


def test_a_callable_gets_what_torchvision_would_give_it(root):
    seen = []

    def note(value):
        seen.append(PIL.Image.Image if isinstance(value, PIL.Image.Image) else type(value))
        return value

    steps = [note, T.RandomCrop(8), note, T.ToImage(), T.Lambda(note), T.ToDtype(torch.float32), T.ToPureTensor(), note]
    loader = DataLoader(datasets.ImageFolder(root, T.Compose(steps)), 2)
    next(iter(loader))
    assert seen == [PIL.Image.Image, PIL.Image.Image, stoker.tv_tensors.Image, torch.Tensor] * 2
    assert "the transform has note: it is the user's code" in loader.explain()
    assert "ToDtype, ToPureTensor" in loader.explain()


@pytest.mark.slow
@pytest.mark.parametrize("place", ["transform", "target_transform", "collate_fn", "worker_init_fn", "subclass"])
def test_the_users_code_gets_a_process(root, tmp_path, place):
    def note(value):
        (tmp_path / f"pid{os.getpid()}").touch()
        assert data.get_worker_info().dataset is dataset
        return value

    class Noting(datasets.ImageFolder):
        def __getitem__(self, index):
            return note(super().__getitem__(index))

    transform = T.Compose([T.ToImage(), note] if place == "transform" else [T.ToImage()])
    folder = Noting if place == "subclass" else datasets.ImageFolder
    dataset = folder(root, transform, note if place == "target_transform" else None)
    options = {"collate_fn": lambda batch: note(data.default_collate(batch)), "worker_init_fn": note}
    loader = DataLoader(dataset, 5, num_workers=2, **{name: options[name] for name in options if name == place})
    assert labels_of(loader) == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]
    pids = {path.name for path in tmp_path.glob("pid*")}
    assert len(pids) == 2 and f"pid{os.getpid()}" not in pids
    assert "in 2 worker process(es)" in loader.explain()
    assert is_compiled(loader) == (place not in ("transform", "subclass"))


class Counting(data.IterableDataset):
    def __iter__(self):
        worker = data.get_worker_info()
        return iter(range(worker.id, 7, worker.num_workers) if worker else range(7))


class InBatches(data.Dataset):
    def __len__(self):
        return 5

    def __getitems__(self, indices):
        if 3 in indices:
            raise OSError("unreadable")
        return [{"index": index, "together": len(indices)} for index in indices]


@pytest.mark.parametrize("workers", [0, pytest.param(2, marks=pytest.mark.slow)])
def test_other_data_sets(workers):
    for dataset in (Counting(), data.TensorDataset(torch.arange(7)), data.Subset(InBatches(), [4, 2, 1, 0]), "abc"):
        ours, theirs = (loader(dataset, 3, num_workers=workers) for loader in (DataLoader, data.DataLoader))
        assert_same(list(ours), list(theirs), levels=0)
        assert "called for each sample" in ours.explain()
    with pytest.warns(UserWarning, match="Skipped sample 3: OSError: unreadable"):
        (batch,) = DataLoader(InBatches(), 5, num_workers=workers, on_error="skip")
    assert batch["together"].tolist() == [5] * 5 and 3 not in batch["index"]


@pytest.mark.slow
@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_our_data_sets_under_torchs_loader(root, context):
    dataset = numbered_set(root, "engine")
    dataset.transform(torch.zeros(4, 3, 9, 9))  # starts threads, which a forked worker does not have
    loader = data.DataLoader(dataset, 4, sampler=[2] * 8, num_workers=1, multiprocessing_context=context)
    first, second = loader
    assert labels_of([first, second]) == [[2] * 4] * 2 and not torch.equal(first[0], second[0])


def break_files(root, *numbers):
    for number in numbers:
        (root / f"{number:02}" / f"image{number}.png").write_bytes(b"\xff\xd8\xff not an image")


@every_way
def test_a_bad_sample_raises_and_the_epoch_goes_on(root, way):
    dataset = numbered_set(root, way)
    break_files(root, 5)
    (root / "08/image8.png").unlink()
    PIL.Image.new("RGB", (4, 4)).save(root / "01/image1.png")
    epoch = iter(DataLoader(dataset, 2, **options_for(way)))
    for outcome in ("image1.png: RandomCrop", [2, 3], "image5.png", [6, 7], "image8.png"):
        if isinstance(outcome, list):
            assert labels_of([next(epoch)]) == [outcome]
        else:
            with pytest.raises(stoker.DataError, match=outcome):
                next(epoch)
    assert list(epoch) == []


@every_way
def test_substitutes_come_from_the_sampler(root, way):
    break_files(root, 2, 4)
    loader = DataLoader(numbered_set(root, way), 2, sampler=[1, 2, 3, 4, 2, 4], on_error="skip", **options_for(way))
    with pytest.warns(UserWarning, match="Skipped") as warned:
        epochs = [np.ravel(labels_of(loader)).tolist() for _ in range(3)]
    assert all(set(labels) == {1, 3} and len(labels) == 6 and labels[0:3:2] == [1, 3] for labels in epochs)
    assert sorted(os.path.basename(path) for path in loader.skipped) == ["image2.png", "image4.png"]
    assert len([warning for warning in warned if "Skipped" in str(warning.message)]) == 2


@every_way
def test_skipping_gives_up_and_respects_max_pixels(root, way):
    loader = DataLoader(numbered_set(root, way), 1, on_error="skip", max_pixels=100, **options_for(way))
    with pytest.raises(stoker.DataError, match=r"max_pixels=100.*gave up"):
        next(iter(loader))


def test_mistakes_in_code_are_never_skipped(root):
    with pytest.raises(ZeroDivisionError):
        next(iter(DataLoader(datasets.ImageFolder(root, lambda image: 1 / 0), on_error="skip")))
    with pytest.raises(TypeError, match="Normalize"):
        next(iter(DataLoader(datasets.ImageFolder(root, T.Normalize([0], [1])), on_error="skip")))
    with pytest.raises(IndexError):
        next(iter(DataLoader(numbered_set(root, "engine"), sampler=[10], on_error="skip")))
    with pytest.raises(ValueError, match="on_error"):
        DataLoader([], on_error="ignore")


def test_a_timeout_loses_no_batch(root, monkeypatch):
    dataset = numbered_set(root, "engine")
    go, reader = threading.Event(), type(dataset._sample_reader)
    fetch = reader.fetch
    monkeypatch.setattr(reader, "fetch", lambda *arguments: go.wait(20) and fetch(*arguments))
    loader = DataLoader(dataset, 10, num_workers=1, timeout=0.05)
    epoch = iter(loader)
    with pytest.raises(RuntimeError, match="timed out"):
        next(epoch)
    loader.timeout = 60
    go.set()
    assert loader.state_dict()["batches"] == 0 and labels_of(epoch) == [[*range(10)]]


@pytest.mark.slow
def test_a_timeout_of_the_workers_loses_no_batch(tmp_path):
    class Waiting(data.Dataset):
        def __len__(self):
            return 1

        def __getitem__(self, index):
            while not (tmp_path / "go").exists():
                time.sleep(0.01)
            return 7

    loader = DataLoader(Waiting(), num_workers=1, timeout=2)
    epoch = iter(loader)
    with pytest.raises(RuntimeError, match="timed out"):
        next(epoch)
    assert loader.state_dict()["batches"] == 0
    (tmp_path / "go").touch()
    assert next(epoch).tolist() == [7] and loader.state_dict()["batches"] == 1


@pytest.mark.parametrize("workers", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_an_error_uses_up_its_batch_whatever_it_says(workers):
    def collate(samples):
        raise RuntimeError("DataLoader timed out, says the user's own code")

    loader = DataLoader(range(3), num_workers=workers, collate_fn=collate)
    epoch = iter(loader)
    for batches in (1, 2, 3):
        with pytest.raises(RuntimeError, match="user's own code"):
            next(epoch)
        assert loader.state_dict()["batches"] == batches


@every_way
def test_the_cache_and_scaled_decoding(tmp_path, way):
    (tmp_path / "class").mkdir()
    (tmp_path / "class/large.jpg").write_bytes(jpeg(picture(320, 400)))
    dataset = datasets.ImageFolder(tmp_path, T.Compose([T.Resize(16), T.ToImage(), *[unchanged] * (way != "engine")]))
    exact, cached, scaled = (
        DataLoader(dataset, **options, **options_for(way))
        for options in ({}, {"image_cache_bytes": 2**22}, {"scaled_decoding": True})
    )
    assert bytes_of(exact) == bytes_of(cached) == bytes_of(cached) != bytes_of(scaled)
    assert (
        cached._decode_options.image_cache.counts()
        != pickle.loads(pickle.dumps(cached))._decode_options.image_cache.counts()
    )
    assert_same(list(scaled), list(exact), levels=10)
