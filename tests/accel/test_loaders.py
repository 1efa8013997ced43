"""torch's own DataLoader under stoker.accel."""

import copy
import gc
import os
import time
import weakref

import psutil
import pytest
import torch
from torch.utils.data import DataLoader, Subset, TensorDataset, get_worker_info
from torch.utils.data.dataloader import _SingleProcessDataLoaderIter
from torch.utils.data.datapipes.iter import IterableWrapper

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


def test_a_loader_made_before_shuffles_as_torchs_and_draws_as_stokers():
    def run(loader, field):
        torch.manual_seed(0)
        return take(loader, field)

    loaders = [DataLoader(Numbers(), 2, True, num_workers=workers) for workers in (0, 1)]
    order, draws = run(loaders[0], 0), run(stoker.DataLoader(Numbers(), 2, True), 1)
    assert run(loaders[1], 1) != draws
    accel.install()
    for loader in loaders:
        assert (run(loader, 0), run(loader, 1)) == (order, draws)
        assert len(iter(loader)) == 3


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
    loader = Own(Numbers(), 3)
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


def test_what_stays_in_torchs_loop_is_reported():
    class OwnIterator(DataLoader):
        def _get_iterator(self):
            return _SingleProcessDataLoaderIter(self)

    started = DataLoader(Numbers(), 3, num_workers=1, persistent_workers=True)
    workers = take(started, 2)
    with reporting() as report:
        assert take(started, 2) == workers
        assert take(OwnIterator(Numbers(), 3), 0) == list(range(6))
        assert take(DataLoader(Subset(TensorDataset(torch.arange(6)), [4, 1])), 0) == [4, 1]
        assert take(DataLoader(IterableWrapper([(7,), (8,)])), 0) == [7, 8]
        assert take(stoker.DataLoader(Numbers(), 3), 0) == list(range(6))
    for reason in ("before install", "_get_iterator", "nothing to gain", "data pipe"):
        assert report.count("Fell back", f"torch's own loop .*{reason}") == 2
    assert report.count("Fell back") == 8


def test_the_report_has_the_time_that_workers_spend():
    class Slow(torch.utils.data.IterableDataset):
        def __iter__(self):
            time.sleep(0.1)
            yield get_worker_info().id

    with reporting() as report:
        assert [int(batch) for batch in DataLoader(Slow(), num_workers=2)] == [0, 1]
    (row,) = report.list_rows()
    assert row.seconds >= 0.2 and row.calls == 2 and "IterableDataset" in row.text
