"""torch's own DataLoader under stoker.accel."""

import copy
import gc
import os
import time
import weakref

import psutil
import pytest
import torch
from torch.utils.data import DataLoader, get_worker_info
from torch.utils.data.dataloader import _SingleProcessDataLoaderIter

import stoker
from stoker import accel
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


@pytest.mark.parametrize("workers", [0, 1])
def test_a_data_set_draws_from_the_seed_that_the_program_gave(workers):
    def run():
        torch.manual_seed(1)
        return take(DataLoader(Numbers(), 2, num_workers=workers, worker_init_fn=torch.manual_seed), 1)

    expected = run()
    accel.install()
    assert run() == expected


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
