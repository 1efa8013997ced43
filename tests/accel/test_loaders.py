"""torch's own DataLoader under stoker.accel."""

import copy
import gc
import os
import random
import time
import warnings
import weakref

import numpy as np
import PIL.Image
import PIL.ImageOps
import psutil
import pytest
import torch
from torch.utils.data import DataLoader, get_worker_info
from torch.utils.data.dataloader import _SingleProcessDataLoaderIter
from torchvision import transforms as T
from torchvision.datasets import MNIST, ImageFolder

import stoker
from stoker import accel
from stoker._frontends.vision.loading import twin
from tests.accel.support import reporting


class Numbers(torch.utils.data.Dataset):
    def __len__(self):
        return 6

    def __getitem__(self, index):
        return index, torch.rand(()), os.getpid()


def take(loader, field):
    return [value for batch in loader for value in batch[field].tolist()]


def is_running(pid):
    return psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE


def test_a_loader_made_before_shuffles_as_it_did_and_a_seed_repeats_its_draws():
    def run(seed, field):
        torch.manual_seed(seed)
        return take(loader, field)

    loader = DataLoader(Numbers(), 2, True, num_workers=2)
    order = run(0, 0)
    with reporting() as report:
        assert run(0, 0) == order
        draws = run(0, 1)
        assert run(0, 1) == draws and len({*draws, *take(loader, 1)}) == 12
        assert len(iter(loader)) == 3
    assert report.count("Fell back", "the data set's own code") == 12


def draw():
    return random.random(), np.random.rand(), torch.rand(()).item()


class Draws(Numbers):
    def __getitem__(self, index):
        return index, *draw()


class StreamOfDraws(torch.utils.data.IterableDataset):
    def __iter__(self):
        yield draw()


class EagerBatches:
    def __iter__(self):
        return iter(torch.randperm(6).view(2, 3).tolist())


def assert_as_without(run):
    """Returns the report."""

    def run_seeded():
        torch.manual_seed(1), random.seed(1), np.random.seed(1)
        return run(), draw()

    expected = run_seeded()
    with reporting() as report:
        assert run_seeded() == expected
    return report


@pytest.mark.parametrize(
    ("dataset", "options"),
    [
        (Draws(), {"shuffle": True}),
        (Draws(), {"num_workers": 2, "batch_sampler": EagerBatches()}),
        (Draws(), {"num_workers": 1, "worker_init_fn": torch.manual_seed}),
        (Draws(), {"num_workers": 1, "shuffle": True, "persistent_workers": True}),
        (StreamOfDraws(), {"num_workers": 1, "persistent_workers": True}),
    ],
)
def test_the_order_and_a_data_sets_draws_are_torchs_in_every_epoch(dataset, options):
    def run():
        loader = DataLoader(dataset, collate_fn=list, **options)
        return [list(loader) for _ in range(2)]

    assert_as_without(run)


def make_folder(root, crop=T.CenterCrop, **options):
    return ImageFolder(root, T.Compose([crop(8), T.PILToTensor()]), **options)


def test_compiled_loaders_in_step_keep_torchs_order_and_the_draws_of_your_code(large_jpegs):
    def run():
        folder = make_folder(large_jpegs, target_transform=lambda _: draw())
        first, second = (DataLoader(folder, 4, True, collate_fn=lambda rows: (str(rows), draw())) for _ in range(2))
        return list(zip(first, second, strict=True))

    assert assert_as_without(run).count("Fused", "ImageFolder: reading") == 4


@pytest.mark.parametrize(
    "change",
    [
        lambda subset, batches: setattr(subset.dataset, "transform", T.Compose([T.CenterCrop(3), T.PILToTensor()])),
        lambda subset, batches: setattr(subset.dataset.transform.transforms[0], "size", (2, 3)),
        lambda subset, batches: setattr(subset, "indices", subset.indices[::-1]),
        lambda subset, batches: next(batches._sampler_iter),
        lambda subset, batches: torch.manual_seed(2),
    ],
    ids=["transform", "setting", "indices", "skipping", "seed"],
)
def test_without_workers_a_change_is_heeded_from_the_next_batch(large_jpegs, change):
    def run():
        subset = torch.utils.data.Subset(make_folder(large_jpegs), range(8))
        first = next(batches := iter(DataLoader(subset, 2)))
        change(subset, batches)
        return [(images.tolist(), labels.tolist()) for images, labels in (first, *batches)]

    report = assert_as_without(run)
    assert report.count("Fused", "Subset: reading") == 1 and report.count("Fell back", "changed during the loop")


def test_a_compiled_data_set_follows_the_seeds_that_its_transform_would_draw_from(large_jpegs):
    def crop(**options):
        return next(iter(DataLoader(make_folder(large_jpegs, T.RandomCrop), 8, **options)))[0].tolist()

    accel.install()
    assert crop(num_workers=1, worker_init_fn=torch.manual_seed) == crop(
        num_workers=1, worker_init_fn=torch.manual_seed
    )
    crops = [torch.manual_seed(rank) and crop(generator=torch.Generator()) for rank in (0, 1, 0)]
    assert crops[0] == crops[2] != crops[1]


def test_it_warns_if_only_one_of_two_loaders_with_one_seed_is_compiled(large_jpegs):
    def start(seed, **options):
        folder = make_folder(large_jpegs, T.RandomCrop, **options)
        return iter(DataLoader(folder, 8, num_workers=1, generator=torch.Generator().manual_seed(seed)))

    accel.install()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        loops = [start(0), start(0), start(1, loader=PIL.Image.open)]
        assert not any("side by side" in str(warning.message) for warning in caught)
    with pytest.warns(UserWarning, match="side by side with one seed.* loader is the user's code"):
        loops.append(start(0, loader=PIL.Image.open))


def test_images_in_memory_are_compiled_only_for_batches_that_pay_for_it():
    dataset = object.__new__(MNIST)
    vars(dataset).update(data=torch.eye(8).byte().repeat(8, 1, 1), targets=range(8))
    vars(dataset).update(transform=T.ToTensor(), target_transform=None)
    report = assert_as_without(lambda: [images.tolist() for size in (1, 8) for images, _ in DataLoader(dataset, size)])
    assert report.count("Fell back", "so small a batch") == 8 and report.count("Fused", "MNIST: reading") == 1


def test_a_compiled_folder_heeds_changes_to_pillow(large_jpegs, monkeypatch):
    def run():
        return [images.tolist() for images, _ in DataLoader(make_folder(large_jpegs), 8)]

    monkeypatch.setattr(twin, "DEFAULT_MAX_PIXELS", 100)
    monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", None)
    assert assert_as_without(run).count("Fused", "ImageFolder: reading") == 1
    with monkeypatch.context() as patch:
        patch.setattr(PIL.Image, "open", lambda file, open=PIL.Image.open: PIL.ImageOps.invert(open(file)))
        assert assert_as_without(run).count("Fell back", "PIL.Image.open is patched") == 1
    accel.install()
    monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", 1000)
    with pytest.raises(PIL.Image.DecompressionBombError):
        run()


def test_a_data_set_that_can_be_compiled_needs_no_workers(large_jpegs):
    folder = stoker.datasets.ImageFolder(large_jpegs, stoker.transforms.Compose([stoker.transforms.CenterCrop(8)]))
    loader = DataLoader(folder, 4, collate_fn=lambda samples: [image.tobytes() for image, _ in samples])
    expected = list(loader)
    with reporting() as report:
        assert list(loader) == list(loader) == expected
    assert report.count("Fused", "DataLoader over ImageFolder: reading") == report.count("Fell back", "collate_fn") == 4


@pytest.mark.parametrize("end", ["delete", "shut down", "uninstall"])
def test_persistent_workers_stay_and_then_go(end):
    accel.install()
    loader = DataLoader(Numbers(), 2, num_workers=1, persistent_workers=True)
    (worker,) = {*take(loader, 2), *take(loader, 2)}
    assert is_running(worker)
    if end == "delete":
        del loader
    else:
        accel.uninstall() if end == "uninstall" else loader._iterator._shutdown_workers()
        assert take(loader, 0) == list(range(6))
    assert not is_running(worker)


def test_a_loader_that_its_collate_fn_refers_to_is_collected():
    class Own(DataLoader):
        def collate(self, samples):
            return len(samples)

    accel.install()
    loader = Own(Numbers(), 3, num_workers=1)
    loader.collate_fn = loader.collate
    assert list(loader) == [3, 3]
    loader = weakref.ref(loader)
    gc.collect()
    assert loader() is None


def test_a_copy_has_its_own_options_and_an_iterator_can_be_shut_down():
    accel.install()
    loader = DataLoader(Numbers(), 2, num_workers=1)
    worker = int(next(batches := iter(loader))[2][0])
    other = copy.copy(loader)
    other.collate_fn = len
    assert list(other) == [2, 2, 2]
    assert next(batches)[0].tolist() == [2, 3]
    batches._shutdown_workers()
    assert not is_running(worker)


@pytest.mark.parametrize("persistent", [False, True])
def test_a_subclass_may_keep_its_iterator_where_torch_does(persistent):
    class Keeping(DataLoader):
        def __iter__(self):
            self._iterator = super().__iter__()
            return self._iterator

    with reporting() as report:
        loader = Keeping(Numbers(), 3, num_workers=1, persistent_workers=persistent)
        assert len({*take(loader, 2), *take(loader, 2)}) == 2 - persistent
    assert report.count("Fell back", "the data set's own code") == 4
    assert take(loader, 0) == list(range(6))


def test_what_stays_in_torchs_loop_is_reported():
    class OwnIterator(DataLoader):
        def _get_iterator(self):
            return _SingleProcessDataLoaderIter(self)

    started = DataLoader(Numbers(), 3, num_workers=1, persistent_workers=True)
    workers = take(started, 2)
    with reporting() as report:
        assert take(started, 2) == workers
        assert take(OwnIterator(Numbers(), 3), 0) == list(range(6))
        assert take(DataLoader(Numbers(), 3), 0) == list(range(6))
        assert take(stoker.DataLoader(Numbers(), 3), 0) == list(range(6))
    for reason in ("before install", "_get_iterator", "no workers, and Numbers.__getitem__"):
        assert report.count("Fell back", f"torch's own loop .*{reason}") == 2
    assert report.count("Fell back") == 6


def test_the_report_has_the_time_that_workers_spend():
    class Slow(torch.utils.data.IterableDataset):
        def __iter__(self):
            time.sleep(0.1)
            yield get_worker_info().id

    with reporting() as report:
        assert [int(batch) for batch in DataLoader(Slow(), num_workers=2)] == [0, 1]
    (row,) = report.list_rows()
    assert row.seconds >= 0.2 and row.calls == 2 and "IterableDataset" in row.text
